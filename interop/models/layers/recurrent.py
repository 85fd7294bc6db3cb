"""Recurrent layers on [N, T, features]."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from interop.models.body import Body, Operand, Operands
from interop.models.layers.activations import ACTIVATIONS, Activation
from interop.models.layers.base import Inputs, Layer, Result, Shapes, given, optional, require_size
from interop.models.layers.dense import linear
from interop.models.refusals import require
from interop.models.values import Shape, may_equal, shape_text

_NATIVE = ("ReLU", "Sigmoid", "Tanh")
"""Those that ONNX's recurrent operators take without a parameter."""
_MAX_STACK = 256


class _Cell(NamedTuple):
    """The weights of one layer of a stack, in one direction."""

    weight_ih: Operand
    weight_hh: Operand
    bias_ih: Operand
    bias_hh: Operand


@dataclass(frozen=True)
class Recurrent(Layer):
    """Takes `x, mask, *states` and gives `sequence, *states`. All but `x` are optional.

    `mask` is bool [N,T], true for the steps that count. Each state is [N, hidden_size]; they go
    cell by cell as in `suffixes`, and an LSTM has h and then c. The sequence is in the order of
    `x` in any direction, with the forward features first.

    | `masking` | at a masked step, the state | and the output | as in |
    |---|---|---|---|
    | "repeat" | stays | is the one before, or 0 | Keras |
    | "zero" | stays | is 0 | Keras's `zero_output_for_mask`; PyTorch's packed sequences |
    | "reset" | becomes 0 | is 0 | DL4J |

    A source with one bias has a frozen `bias_hh` of zeros, so that it trains as it did.
    """

    input_size: int
    hidden_size: int
    num_layers: int = 1
    bias: bool = True
    direction: Literal["forward", "reverse", "both"] = "forward"
    dropout: float = 0.0
    """In training, between the layers of a stack."""
    masking: Literal["repeat", "zero", "reset"] = "zero"
    activation: str = "Tanh"

    is_function = True
    states: ClassVar[int] = 1
    """Of each cell."""
    gates: ClassVar[tuple[int, ...]] = (0,)
    """For each of ONNX's gates, its place among PyTorch's."""

    @property
    def reversals(self) -> tuple[bool, ...]:
        """For each direction, whether it goes from the last step to the first."""
        return (False, True) if self.direction == "both" else (self.direction == "reverse",)

    @property
    def suffixes(self) -> list[str]:
        """What the names of each cell's weights end in."""
        ends = ("", "_reverse")[: len(self.reversals)]
        return [f"_l{level}{end}" for level in range(self.num_layers) for end in ends]

    def weight_shapes(self) -> Shapes:
        rows, ways, shapes = len(self.gates) * self.hidden_size, len(self.reversals), Shapes()
        for at, suffix in enumerate(self.suffixes):
            features = self.input_size if at < ways else ways * self.hidden_size
            shapes[f"weight_ih{suffix}"] = (rows, features)
            shapes[f"weight_hh{suffix}"] = (rows, self.hidden_size)
            if self.bias:
                shapes[f"bias_ih{suffix}"] = shapes[f"bias_hh{suffix}"] = (rows,)
        return shapes

    def infer(self, inputs: Inputs) -> list[Result]:
        self._require_options()
        x = given(inputs, 0, "float32")
        require(x.rank == 3, f"expected [N,T,features], found {shape_text(x.shape)}")
        require_size(x, -1, self.input_size)
        count, state = self.states * len(self.suffixes), (x.shape[0], self.hidden_size)
        require(len(inputs[2:]) in (0, count), f"expected {count} states, found {len(inputs[2:])}")
        wanted: dict[int, tuple[Shape, str]] = dict.fromkeys(
            range(2, len(inputs)), (state, "float32")
        )
        if optional(inputs, 1):
            wanted[1] = (x.shape[:2], "bool")
        for at, (shape, dtype) in wanted.items():
            found = given(inputs, at, dtype).shape
            require(
                may_equal(found, shape),
                f"expected {shape_text(shape)} for input {at}, found {shape_text(found)}",
            )
        sequence = Result((*x.shape[:2], len(self.reversals) * self.hidden_size))
        return [sequence, *[Result(state)] * count]

    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        x, mask = b.Transpose(inputs[0], perm=[1, 0, 2]), optional(inputs, 1)
        firsts, lasts = [given(inputs, at).name for at in range(2, len(inputs))], list[str]()
        keep = None
        if mask:
            keep = b.Unsqueeze(b.Transpose(b.Cast(mask, to="float32"), perm=[1, 0]), [2])
        is_native = not keep and set(self._activations) <= set(_NATIVE)
        cells = (
            _Cell(*(weights.get(name + end) for name in _Cell._fields)) for end in self.suffixes
        )
        for level in range(self.num_layers):
            x, ways = b.dropped(x, self.dropout) if level else x, []
            for reverse in self.reversals:
                first = firsts[len(lasts) : len(lasts) + self.states]
                if is_native:
                    sequence, *last = self._native(b, x, next(cells), first, reverse)
                else:
                    sequence, *last = self._scanned(b, x, keep, next(cells), first, reverse)
                ways.append(sequence)
                lasts += last
            x = b.join(ways, axis=2)
        return [b.Transpose(x, perm=[1, 0, 2]), *lasts]

    @property
    def _activations(self) -> tuple[str, ...]:
        """As ONNX's operator lists them."""
        return (self.activation,)

    @property
    def _attributes(self) -> dict[str, Any]:
        return {}

    @abstractmethod
    def _step(self, b: Body, seen: str, cell: _Cell, states: list[str]) -> list[str]:
        """The next states. `seen` is the step's input, through `weight_ih` and `bias_ih`."""

    def _require_options(self) -> None:
        self._require_whole("input_size", "hidden_size", "num_layers")
        self._require_between("num_layers", 1, _MAX_STACK)
        self._require_between("dropout", 0, 1)
        self._require_flags("bias")
        self._require_among("direction", ("forward", "reverse", "both"))
        self._require_among("masking", ("repeat", "zero", "reset"))
        self._require_among("activation", ACTIVATIONS)

    def _activate(self, b: Body, x: str) -> str:
        return Activation(self.activation).apply(b, x, {})

    def _native(self, b: Body, x: str, cell: _Cell, first: list[str], reverse: bool) -> list[str]:
        def reordered(weight: Operand) -> str:
            parts = b.split(weight, len(self.gates))
            return b.Unsqueeze(b.join([parts[gate] for gate in self.gates]), [0])

        w, r, *biases = (reordered(each) for each in cell if each is not None)
        sequence, *last = b.several(
            1 + self.states,
            self.kind,
            *(x, w, r, b.join(biases, axis=1) if biases else None, None),
            *(b.Unsqueeze(state, [0]) for state in first),
            hidden_size=self.hidden_size,
            direction="reverse" if reverse else "forward",
            activations=[ACTIVATIONS[name].operator for name in self._activations],
            **self._attributes,
        )
        return [b.Squeeze(sequence, [1]), *(b.Squeeze(state, [0]) for state in last)]

    def _scanned(
        self, b: Body, x: str, keep: str | None, cell: _Cell, first: list[str], reverse: bool
    ) -> list[str]:
        def step(b: Body, before: list[str], items: list[str]) -> list[str]:
            after = self._step(b, items[0], cell, before[: self.states])
            if not keep:
                return [*after, after[0]]
            counts = b.Greater(items[1], 0.0)
            output = b.Where(counts, after[0], before[-1] if repeats else 0.0)
            kept = [
                b.Where(counts, new, 0.0 if self.masking == "reset" else old)
                for new, old in zip(after, before, strict=False)
            ]
            return [*kept, *[output] * repeats, output]

        repeats = bool(keep) and self.masking == "repeat"
        size = b.Concat(b.Shape(x, start=1, end=2), [self.hidden_size], axis=0)
        zeros = b.ConstantOfShape(size, value=np.zeros(1, np.float32))
        states = [*(first or [zeros] * self.states), *[zeros] * repeats]
        seen = linear(b, x, cell.weight_ih, cell.bias_ih)
        *last, sequence = b.scan(step, states, [seen, keep] if keep else [seen], reverse)
        return [sequence, *last[: self.states]]


class RNN(Recurrent):
    def _step(self, b: Body, seen: str, cell: _Cell, states: list[str]) -> list[str]:
        return [self._activate(b, b.Add(seen, _recalled(b, states[0], cell)))]


@dataclass(frozen=True)
class _Gated(Recurrent):
    recurrent_activation: str = "Sigmoid"
    """That of the gates."""

    def _require_options(self) -> None:
        super()._require_options()
        self._require_among("recurrent_activation", ACTIVATIONS)

    def _gate(self, b: Body, x: str) -> str:
        return Activation(self.recurrent_activation).apply(b, x, {})


class LSTM(_Gated):
    """The rows of its weights are the gates input, forget, cell and output."""

    states = 2
    gates = (0, 3, 1, 2)

    @property
    def _activations(self) -> tuple[str, ...]:
        return self.recurrent_activation, self.activation, self.activation

    def _step(self, b: Body, seen: str, cell: _Cell, states: list[str]) -> list[str]:
        h, c = states
        i, f, g, o = b.split(b.Add(seen, _recalled(b, h, cell)), 4, axis=1)
        c = b.Add(b.Mul(self._gate(b, f), c), b.Mul(self._gate(b, i), self._activate(b, g)))
        return [b.Mul(self._gate(b, o), self._activate(b, c)), c]


@dataclass(frozen=True)
class GRU(_Gated):
    """The rows of its weights are the gates reset, update and new."""

    reset_after: bool = True
    """Whether the reset gate acts after `weight_hh` and `bias_hh`, as in PyTorch, or before."""

    gates = (1, 0, 2)

    @property
    def _activations(self) -> tuple[str, ...]:
        return self.recurrent_activation, self.activation

    @property
    def _attributes(self) -> dict[str, Any]:
        return {"linear_before_reset": self.reset_after}

    def _require_options(self) -> None:
        super()._require_options()
        self._require_flags("reset_after")

    def _step(self, b: Body, seen: str, cell: _Cell, states: list[str]) -> list[str]:
        [h] = states
        ours, recalled = (b.split(each, 3, axis=1) for each in (seen, _recalled(b, h, cell)))
        reset, update = (self._gate(b, b.Add(ours[gate], recalled[gate])) for gate in (0, 1))
        if self.reset_after:
            past = b.Mul(reset, recalled[2])
        else:
            past = b.split(_recalled(b, b.Mul(reset, h), cell), 3, axis=1)[2]
        new = self._activate(b, b.Add(ours[2], past))
        return [b.Add(b.Mul(update, h), b.Mul(b.Sub(1.0, update), new))]


def _recalled(b: Body, h: str, cell: _Cell) -> str:
    return b.Gemm(h, cell.weight_hh, cell.bias_hh, transB=1)
