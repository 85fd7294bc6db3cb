"""The Loop in which tf2onnx leaves Keras's GRU, SimpleRNN and masked LSTM, as that layer.

The body is read once, on stand-ins for what changes from step to step, and must be that formula.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.foreign.calls import Call
from interop.formats.common.onnx.foreign.patterns import Formulas, Match, Pattern, number_of, select
from interop.models.layers import GRU, LSTM, RNN, Activation, Recurrent
from interop.models.layers.base import given, optional
from interop.models.refusals import require
from interop.models.values import Array, Value

_UNKNOWN = "a loop is supported only as the LSTM, GRU or SimpleRNN that Keras exports"
_SEEN: Pattern = ("MatMul", ("Gather", "x", "step"), "kernel")
_RECALLED: Pattern = ("MatMul", "h", "recurrent")
_SUM: Pattern = [
    ("Add", ("Add", _SEEN, _RECALLED), "bias"),
    ("Add", ("Add", _SEEN, "bias"), _RECALLED),
    ("Add", _SEEN, _RECALLED),
]
_CELL: Pattern = (
    "Add",
    ("Mul", ("Sigmoid", "f"), "c"),
    ("Mul", ("Sigmoid", "i"), [("Tanh", "g"), ("ReLU", "g")]),
)
_LSTM: Pattern = ("Mul", ("Sigmoid", "o"), [("Tanh", "cell"), ("ReLU", "cell")])
_UPDATE: Pattern = ("Sigmoid", ("Add", "xz", "hz"))
_RESET: Pattern = ("Sigmoid", ("Add", "xr", "hr"))
_NEW: Pattern = ("Add", "xn", [("Mul", _RESET, "hn"), ("MatMul", ("Mul", _RESET, "h"), "last")])
_GRU: Pattern = (
    "Add",
    ("Mul", _UPDATE, "h"),
    ("Mul", ("Sub", 1, _UPDATE), [("Tanh", _NEW), ("ReLU", _NEW)]),
)


class _Cell(NamedTuple):
    kind: type[Recurrent]
    parts: dict[str, Value]
    """By the names in the patterns."""
    activation: str
    states: dict[Value, Value]
    """Each after the step, by what it is before."""


def recurrent_layer(call: Call, body: Callable[[list[Value]], Sequence[Value]]) -> list[Value]:
    """The loop's outputs. `body` reads one step."""
    try:
        return _Loop(call, body).outputs()
    except InteropError as error:
        raise InteropError(_UNKNOWN) from error


class _Loop:
    def __init__(self, call: Call, body: Callable[[list[Value]], Sequence[Value]]) -> None:
        self._call, self._formulas = call, Formulas(call.builder.node_of)
        graph = call.options["body"]
        firsts = [given(call.inputs, at) for at in range(2, len(call.inputs))]
        require(len(graph.input) == len(call.inputs) == len(graph.output), _UNKNOWN)
        self._count, self._goes = (
            Value(f"{call.name}:{name}", (), dtype)
            for name, dtype in (("count", "int64"), ("goes", "bool"))
        )
        self._carried = [
            x if a.name == b.name else Value(f"{call.name}:carried{at}", x.shape, x.dtype)
            for at, (x, a, b) in enumerate(
                zip(firsts, graph.input[2:], graph.output[1:], strict=False)
            )
        ]
        self._again, *nexts, self._output = body([self._count, self._goes, *self._carried])
        self._first = dict(zip(self._carried, firsts, strict=True))
        self._next = dict(zip(self._carried, nexts, strict=True))

    def outputs(self) -> list[Value]:
        call, formulas = self._call, self._formulas
        masked = formulas.match(select(("Gather", "mask", "step"), "new", "old"), self._output)
        cell = self._cell(masked["new"] if masked else self._output)
        x, step = cell.parts["x"], cell.parts["step"]
        self._require_every_step(x, step)
        masking, mask = "zero", None
        if masked:
            masking = self._masking(masked, cell)
            mask = call.op("Transpose", call.op("Squeeze", masked["mask"], [2]), perm=[1, 0])
        else:
            require(all(self._next.get(a) == b for a, b in cell.states.items()), _UNKNOWN)
        weights = self._weights(cell)
        inputs, hidden = (weights[f"weight_{side}_l0"].shape[1] for side in ("ih", "hh"))
        options: dict[str, Any] = {"masking": masking, "activation": cell.activation}
        options |= {"reset_after": False} if "last" in cell.parts else {}
        layer = cell.kind(inputs, hidden, bias="bias" in cell.parts, **options)
        firsts = [self._first[state] for state in cell.states]
        sequence, *lasts = call.builder.add_all(
            call.name.removesuffix("/while_loop"),
            layer,
            *(call.op("Transpose", x, perm=[1, 0, 2]), mask),
            *(() if all(map(formulas.is_zero, firsts)) else firsts),
            weights=weights,
            frozen=() if "bias_hh" in cell.parts else ("bias_hh_l0",),
        )
        ends = dict(zip(cell.states, lasts, strict=True))
        ends[step] = call.op("Cast", call.op("Gather", call.op("Shape", x), 0), to=step.dtype)
        for each in self._carried:
            if each not in ends and self._next[each] == self._output:
                ends[each] = call.op("Gather", sequence, -1, axis=1)
        require(all(x in ends or self._next[x] == x for x in self._carried), _UNKNOWN)
        steps = call.op("Transpose", sequence, perm=[1, 0, 2])
        return [*(ends.get(x, self._first[x]) for x in self._carried), steps]

    def _cell(self, h: Value) -> _Cell:
        formulas = self._formulas
        for last in formulas.matches(_LSTM, h):
            for found in formulas.matches(_CELL, last["cell"], last):
                if sums := self._gates(found, "i f g o", _SUM):
                    states = {sums["h"]: h, found["c"]: found["cell"]}
                    return _Cell(LSTM, sums.values, _activation(found), states)
        for found in formulas.matches(_GRU, h):
            seen = self._gates(found, "xz xr xn", [("Add", _SEEN, "bias"), _SEEN])
            if (
                "last" in found.values
            ):  # The reset comes first, and so this gate has its own product.
                past = self._gates(found, "hz hr", _RECALLED)
                if seen and past and past["h"] == found["h"]:
                    parts = seen.values | past.values | {"last": found["last"]}
                    return _Cell(GRU, parts, _activation(found), {past["h"]: h})
                continue
            past = self._gates(found, "hz hr hn", [("Add", _RECALLED, "bias_hh"), _RECALLED])
            if seen and past and past["h"] == found["h"]:
                require(("bias" in seen.values) == ("bias_hh" in past.values), _UNKNOWN)
                return _Cell(GRU, seen.values | past.values, _activation(found), {past["h"]: h})
        node = formulas.maker(h)
        is_activation = node and isinstance(node.layer, Activation) and node.layer.alpha is None
        if node and is_activation and (sums := self._summed(_SUM, node.input)):
            return _Cell(RNN, sums.values, node.layer.kind, {sums["h"]: h})
        raise InteropError(_UNKNOWN)

    def _gates(self, found: Match, names: str, pattern: Pattern) -> Match | None:
        """If these values are the equal parts of such a sum, in this order."""
        gates, wholes = [found[name] for name in names.split()], set()
        for at, gate in enumerate(gates):
            node, size = self._formulas.maker(gate), gate.shape[-1:]
            if not (node and gate.rank == 2 and size == gates[0].shape[-1:]):
                return None
            if node.layer.kind == "Slice":
                starts, axes = node.constant(1), node.constant(3, [0, 1])
                is_part = starts[-1] == at * gate.size(1) and axes[-1] in (1, -1)
                is_part = is_part and not any(starts[:-1]) and set(node.constant(4, [1])) == {1}
                is_part = is_part and all(end >= 2**31 - 1 for end in node.constant(2)[:-1])
            else:
                is_part = node.layer.kind == "Split" and node.outputs == tuple(gates)
            if not (is_part and node.input.size(1) == len(gates) * gate.size(1)):
                return None
            wholes.add(node.input)
        return self._summed(pattern, wholes.pop()) if len(wholes) == 1 else None

    def _summed(self, pattern: Pattern, value: Value) -> Match | None:
        for found in self._formulas.matches(pattern, value):
            gathers = (node for node in found.nodes if node.layer.kind == "Gather")
            is_carried = "h" not in found.values or found["h"] in self._first
            if is_carried and not any(node.layer.options["axis"] for node in gathers):
                return found
        return None

    def _masking(self, masked: Match, cell: _Cell) -> str:
        """A masked step must keep every state."""
        formulas, mask = self._formulas, masked["mask"]
        require(mask.shape[2:] == (1,) and masked["step"] == cell.parts["step"], _UNKNOWN)
        for before, after in cell.states.items():
            known = Match(masked.values | {"new": after, "old": before})
            pattern = select(("Gather", "mask", "step"), "new", "old")
            kept = next(formulas.matches(pattern, self._next.get(before), known), None)
            nodes = (*masked.nodes, *(kept.nodes if kept else ()))
            require(kept and not any(node.layer.options.get("axis") for node in nodes), _UNKNOWN)
        if formulas.is_zero(old := masked["old"]):
            return "zero"
        require(self._next.get(old) == self._output, _UNKNOWN)
        require(formulas.is_zero(self._first[old]), _UNKNOWN)
        return "repeat"

    def _require_every_step(self, x: Value, step: Value) -> None:
        """From 0 to the last, by ones, with no other way out."""
        call, formulas = self._call, self._formulas
        most = optional(call.inputs, 0)
        require(x.rank == 3 and (not most or self._is_length(most, x)), _UNKNOWN)
        ends = bool(most)
        counts = step.rank == 0 and number_of(self._first.get(step)) == 0
        following = counts and formulas.match(("Add", "step", 1), self._next[step])
        require(following and following["step"] == step, _UNKNOWN)
        pending, seen = [optional(call.inputs, 1), self._again], set()
        while pending:
            if (condition := pending.pop()) is None or condition in seen:
                continue
            seen.add(condition)
            if node := formulas.maker(condition):
                if node.layer.kind == "And":
                    pending += node.inputs
                    continue
                require(node.layer.kind == "Less", _UNKNOWN)
                low, high = (self._uncast(given(node.inputs, at)) for at in (0, 1))
                is_counter = low in (self._count, self._next[step]) or number_of(low) == 0
                require(is_counter and self._is_length(high, x), _UNKNOWN)
                ends = ends or low == self._next[step]
            else:
                require(condition == self._goes or number_of(condition), _UNKNOWN)
        require(ends, _UNKNOWN)

    def _is_length(self, value: Value, x: Value) -> bool:
        known = self._call.builder.sizes.of(value)
        return known is not None and known.ravel().tolist() == [x.shape[0]]

    def _uncast(self, value: Value) -> Value:
        node = self._formulas.maker(value)
        return (
            node.input if node and node.layer.kind == "Cast" and value.dtype == "float32" else value
        )

    def _weights(self, cell: _Cell) -> dict[str, Array]:
        def rows(name: str) -> Array:
            if not (stored := self._formulas.stored(cell.parts[name])):
                raise InteropError(_UNKNOWN)
            values = stored.values.T
            if name == "recurrent" and "last" in cell.parts:
                last = self._formulas.stored(cell.parts["last"])
                if not (last and values.shape == (2 * len(last.values), *last.values.shape[1:])):
                    raise InteropError(_UNKNOWN)
                values = np.concatenate([values, last.values.T])
            require(values.ndim == 1 + ("bias" not in name), _UNKNOWN)
            if cell.kind is not GRU:
                return values
            require(len(values) % 3 == 0, _UNKNOWN)
            update, reset, new = np.split(values, 3)
            return np.concatenate([reset, update, new])

        weights = {"weight_ih_l0": rows("kernel"), "weight_hh_l0": rows("recurrent")}
        if "bias" in cell.parts:
            weights["bias_ih_l0"] = bias = rows("bias")
            weights["bias_hh_l0"] = (
                rows("bias_hh") if "bias_hh" in cell.parts else np.zeros_like(bias)
            )
        return weights


def _activation(found: Match) -> str:
    kinds = {node.layer.kind for node in found.nodes} & {"Tanh", "ReLU"}
    require(len(kinds) == 1, _UNKNOWN)
    return kinds.pop()
