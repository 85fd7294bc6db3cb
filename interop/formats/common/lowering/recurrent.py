"""Recurrent layers: libtorch's own where they are exact, and otherwise a loop over the steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from interop.formats.common.lowering.arithmetic import ACTIVATING, pointwise
from interop.formats.common.lowering.context import Lowering, Rule
from interop.formats.common.lowering.layers import activated, dropped
from interop.formats.common.lowering.program import Append, Assign
from interop.formats.common.lowering.terms import TRAINING, Tensor, Term, Whole, joined, where
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers import GRU, LSTM, RNN, Recurrent
from interop.models.refusals import require
from interop.models.values import Value

Function: TypeAlias = Callable[[Tensor], Tensor]
_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_STATES = ("h", "c")


@dataclass(frozen=True)
class _Cell:
    """One direction of one layer, with its gates in PyTorch's order."""

    low: Lowering
    kind: str
    size: int
    weights: Sequence[Any]
    """As in `_WEIGHTS`."""
    functions: Sequence[Function]
    """As ONNX lists them: that of the gates comes first."""
    reset_after: bool = True
    peepholes: Sequence[Tensor] = ()
    """Of the input, output and forget gates."""

    def step(self, seen: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        if self.kind == "RNN":
            return [self.functions[0](seen + self._recalled(states[0]))]
        return (self._lstm if self.kind == "LSTM" else self._gru)(seen, *states)

    def _lstm(self, seen: Tensor, *states: Tensor) -> list[Tensor]:
        (gate, candidate, squash), (h, c) = self.functions, states
        i, f, g, o = self._split("gates", seen + self._recalled(h), 4)
        if self.peepholes:
            i, f = i + self.peepholes[0] * c, f + self.peepholes[2] * c
        c = self.low.let("next_c", gate(f) * c + gate(i) * candidate(g))
        return [gate(o + self.peepholes[1] * c if self.peepholes else o) * squash(c), c]

    def _gru(self, seen: Tensor, *states: Tensor) -> list[Tensor]:
        (gate, candidate), [h] = self.functions, states
        ours, past = self._split("now", seen, 3), self._split("past", self._recalled(h), 3)
        reset, update = gate(ours[0] + past[0]), self.low.let("update", gate(ours[1] + past[1]))
        if self.reset_after:
            recalled = reset * past[2]
        else:
            recalled = self._split("reset", self._recalled(reset * h), 3)[2]
        return [update * h + (1.0 - update) * candidate(ours[2] + recalled)]

    def _recalled(self, h: Tensor) -> Tensor:
        return h.then("linear", self.weights[1], self.weights[3])

    def _split(self, wish: str, gates: Tensor, count: int) -> list[Tensor]:
        whole = self.low.let(wish, gates)
        return [whole.then("narrow", 1, at * self.size, self.size) for at in range(count)]


@dataclass(frozen=True)
class _Scan:
    """What all the cells of a node have in common."""

    low: Lowering
    steps: Whole
    zeros: Tensor
    """In the shape of a state."""
    mask: Tensor | None
    masking: str

    def run(self, cell: _Cell, x: Tensor, first: Sequence[Any], reverse: bool) -> list[Tensor]:
        """The sequence, and then the last states."""

        def turned(sequence: Tensor) -> Tensor:
            return sequence.then("flip", (1,)) if reverse else sequence

        low, projected = self.low, x.then("linear", cell.weights[0], cell.weights[2])
        seen = low.variable("inputs", Term("unbind", turned(projected), 1))
        counts = self.mask and low.variable(
            "mask", Term("unbind", turned(self.mask).then("unsqueeze", 2), 1)
        )
        pairs = zip(_STATES, first, strict=False)
        states = [low.variable(name, state or self.zeros) for name, state in pairs]
        repeated = low.variable("last", self.zeros) if counts and self.masking == "repeat" else None
        outputs = low.variable("outputs", Term("list"))
        with low.loop(self.steps) as step:
            after = cell.step(Tensor("at", seen, step), states)
            output = after[0] = low.let("next_h", after[0])
            if counts:
                keep = Tensor("at", counts, step)
                output = where(keep, output, repeated or self.zeros)
                before = [self.zeros] * len(states) if self.masking == "reset" else states
                after = [where(keep, *pair) for pair in zip(after, before, strict=True)]
            if repeated:
                low.emit(Assign((repeated,), output))
            low.emit(Append(outputs, repeated or output))
            for state, value in zip(states, after, strict=True):
                low.emit(Assign((state,), value))
        return [low.let("sequence", turned(Tensor("stack", outputs, 1))), *states]


def _recurrent(low: Lowering, node: Node) -> list[Tensor]:
    layer: Any = node.layer
    if native := _native(low, node, layer):
        return native
    zeros = low.let("zeros", low.full([low.size(node.input, 0), layer.hidden_size], 0.0))
    scan = _Scan(low, low.size(node.input, 1), zeros, low.optional(1), layer.masking)
    gates = [] if isinstance(layer, RNN) else [layer.recurrent_activation]
    names = [*gates, *[layer.activation] * layer.states]
    functions = [partial(activated, low, name) for name in names]
    x, suffixes, lasts = low.input(), iter(layer.suffixes), list[Tensor]()
    for level in range(layer.num_layers):
        x, ways = low.let("input", dropped(x, layer.dropout) if level else x), []
        for reverse in layer.reversals:
            suffix, reset_after = next(suffixes), getattr(layer, "reset_after", True)
            weights = [low.weight(name + suffix) for name in _WEIGHTS]
            cell = _Cell(low, layer.kind, layer.hidden_size, weights, functions, reset_after)
            first = [low.optional(2 + len(lasts) + at) for at in range(layer.states)]
            sequence, *last = scan.run(cell, x, first, reverse)
            ways.append(sequence)
            lasts += last
        x = joined(ways, 2)
    return [x, *lasts]


def _native(low: Lowering, node: Node, layer: Recurrent) -> list[Tensor] | None:
    kind = "ReLURNN" if (layer.kind, layer.activation) == ("RNN", "ReLU") else layer.kind
    if (
        low.optional(1)
        or (layer.activation != "Tanh" and kind != "ReLURNN")
        or getattr(layer, "recurrent_activation", "Sigmoid") != "Sigmoid"
        or not getattr(layer, "reset_after", True)
    ):
        return None
    count, cells = layer.states, len(layer.suffixes)
    dropout, both = float(layer.dropout) * (layer.num_layers > 1), layer.direction == "both"
    options = layer.num_layers, bool(layer.bias), dropout, both
    x = low.input().then("flip", (1,)) if layer.direction == "reverse" else low.input()
    states = [low.input(at) for at in range(2, len(node.inputs))]
    first = [Tensor("stack", states[at::count], 0) for at in range(count) if states]
    if module := low.module(kind, layer.input_size, layer.hidden_size, *options):
        call = Term("apply", module, [x, Term("pair", *first)] if first[1:] else [x, *first])
    elif kind in low.library.calls:
        zeros = low.full([cells, low.size(node.input, 0), layer.hidden_size], 0.0)
        first, weights = first or [zeros] * count, [low.weight(name) for name in node.stored]
        call = Term(kind, x, first if first[1:] else first[0], weights, *options, TRAINING)
    else:
        return None
    y, *lasts = low.results(("sequence", *_STATES[:count]), call)
    return [
        y.then("flip", (1,)) if layer.direction == "reverse" else y,
        *(last.then("select", 0, cell) for cell in range(cells) for last in lasts),
    ]


def _operator(low: Lowering, node: Node) -> list[Tensor]:
    """ONNX's own, whose weights are inputs with an axis for the direction."""
    options, kind = node.layer.options, node.layer.kind
    require(not options.get("input_forget"), "input_forget=1 is not supported")
    gates, batch = getattr(layers, kind).gates, options["layout"]
    recalling: Any = node.inputs[2]
    size, direction = recalling.size(2), options["direction"]
    reversals = (False, True) if direction == "bidirectional" else (direction == "reverse",)
    x = low.let("input", low.input() if batch else low.input().permute(1, 0, 2))
    steps, lengths = low.size(node.input, batch), low.optional(4)
    mask = lengths and low.let("counts", low.arange(steps) < lengths.then("unsqueeze", 1))
    zeros = low.full([low.size(node.input, 1 - batch), size], 0.0, node.input.dtype)
    scan = _Scan(low, steps, low.let("zeros", zeros), mask, "zero")
    functions, ways = _functions(low, node, len(reversals)), []

    def parts(index: int, way: int, places: Sequence[int]) -> list[Tensor]:
        own = low.optional(index)
        return [own.then("select", 0, way).then("narrow", 0, n * size, size) for n in places if own]

    for way, reverse in enumerate(reversals):
        order = [gates.index(gate) for gate in range(len(gates))]
        sources = [(1, order), (2, order), (3, order), (3, [len(gates) + n for n in order])]
        weights = [
            low.let(name, joined(found, 0)) if (found := parts(index, way, places)) else None
            for name, (index, places) in zip(_WEIGHTS, sources, strict=True)
        ]
        reset_after = bool(options.get("linear_before_reset"))
        cell = _Cell(low, kind, size, weights, functions[way], reset_after, parts(7, way, range(3)))
        given = [low.optional(5 + at) for at in range(1 + (kind == "LSTM"))]
        first = [state and state.then("select", batch, way) for state in given]
        ways.append(scan.run(cell, x, first, reverse))
    sequences, *states = map(list, zip(*ways, strict=True))
    y = Tensor("stack", sequences, 2)
    return [y if batch else y.permute(1, 2, 0, 3), *(Tensor("stack", s, batch) for s in states)]


def _functions(low: Lowering, node: Node, ways: int) -> list[list[Function]]:
    """For each direction. An activation takes the next alpha or beta only if it has one."""
    options = node.layer.options
    usual = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
    count = len(usual[node.layer.kind])
    names = options.get("activations") or usual[node.layer.kind] * ways
    require(len(names) >= count * ways, f"expected {count * ways} activations, found {len(names)}")
    given: dict[str, Iterator[float]] = {
        name: iter(options.get(f"activation_{name}", ())) for name in ("alpha", "beta")
    }
    functions: list[Function] = []
    for at, name in enumerate(names):
        require(name in ACTIVATING, f"the activation {name} is not supported")
        own = layers.Operator(name).settled([node.input]).options
        own |= {key: next(given[key], own[key]) for key in own if key in given}
        clip = None if at % count == 2 else options.get("clip")
        functions.append(partial(_clipped, low, name, own, node.input, clip))
    return [functions[way * count : (way + 1) * count] for way in range(ways)]


def _clipped(
    low: Lowering, name: str, options: Any, like: Value, clip: float | None, x: Tensor
) -> Tensor:
    return pointwise(low, name, options, x if clip is None else x.clamp(-clip, clip), like.dtype)


LAYERS: dict[type, Rule] = dict.fromkeys((LSTM, GRU, RNN), _recurrent)
OPERATORS: dict[str, Rule] = dict.fromkeys(("LSTM", "GRU", "RNN"), _operator)
