"""The rules for LSTM, GRU and RNN, whose operators take time first and keep directions apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from interop.formats.common.onnx.foreign.idioms import transposed
from interop.formats.common.onnx.foreign.patterns import Pattern, Stored, number_of
from interop.formats.common.onnx.foreign.plans import Plan, Raising
from interop.formats.common.onnx.foreign.weighted import stored
from interop.models.graph import Model, Node
from interop.models.layers import GRU, LSTM, RNN, Operator, Recurrent
from interop.models.layers.base import given, optional
from interop.models.layout import without_needless_transposes
from interop.models.refusals import require
from interop.models.values import Value

_KINDS: dict[str, tuple[type[Recurrent], tuple[str, ...]]] = {
    "LSTM": (LSTM, ("Sigmoid", "Tanh", "Tanh")),
    "GRU": (GRU, ("Sigmoid", "Tanh")),
    "RNN": (RNN, ("Tanh",)),
}
_DIRECTIONS = {"forward": "forward", "reverse": "reverse", "bidirectional": "both"}
_ACTIVATIONS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "ReLU"}
_LENGTHS, _STATES, _PEEPHOLES = 4, 5, 7
_SIDE_BY_SIDE: Pattern = ("Concat", ("Squeeze", ("Slice", "y")), ("Squeeze", ("Slice", "y")))


def without_time_first(model: Model) -> Model:
    """Without the transposes around recurrent layers, where they cancel."""
    is_recurrent = any(isinstance(node.layer, Recurrent) for node in model.nodes)
    return without_needless_transposes(model, keep_weights=True) if is_recurrent else model


def stack(raising: Raising, node: Node) -> Plan:
    """This operator, with those before it that the same module wrote."""
    members, layer, name = [node], _layer(raising, node), _name(raising, node)
    while raising.stacks and (before := _stacked_on(raising, members[0], node, name)):
        members.insert(0, before)
    first = members[0]
    layer = replace(_layer(raising, first), num_layers=len(members))
    weights = _weights(raising, layer, members)
    raising.require_fit(layer, weights)
    firsts = [optional(each.inputs, _STATES + at) for each in members for at in range(layer.states)]
    firsts = [] if all(map(raising.formulas.is_zero, firsts)) else firsts
    lengths, is_batch_first = optional(first.inputs, _LENGTHS), first.layer.options["layout"]
    require(not (lengths and firsts), "an empty sequence would lose its first state")
    order = (0, 1, 2) if is_batch_first else (1, 0, 2)
    layer.infer([replace(first.input, shape=tuple(first.input.shape[at] for at in order))])
    builder, ways = raising.builder, len(layer.reversals)

    def op(kind: str, *inputs: Any, **options: Any) -> Value:
        return builder.op(f"{name}_{kind}", kind, *inputs, **options)

    def state(level: int, way: int, which: int) -> Value:
        own = firsts[level * layer.states + which]
        known = raising.new(own or next(filter(None, firsts)))
        whole = known if own else op("Expand", 0.0, op("Shape", known))
        return op("Gather", whole, way, axis=is_batch_first)

    def make() -> Sequence[Value]:
        x, mask = transposed(raising, f"{name}_batch_first", raising.new(first.input), order), None
        if lengths:
            steps = op("Range", 0, op("Gather", op("Shape", x), 1), 1)
            ends = op("Unsqueeze", op("Cast", raising.new(lengths), to="int64"), [1])
            mask = op("Less", steps, ends)
        cells = np.ndindex(len(members), ways, layer.states) if firsts else ()
        unused = [k for k, each in weights.items() if "bias_hh" in k and not each.values.any()]
        own = raising.weights_for(
            name, layer, weights, unused * (raising.origins.producer != "pytorch")
        )
        y, *lasts = builder.add_all(
            name, layer, x, mask, *(state(*at) for at in cells), weights=own
        )
        raising.sequences[node] = y
        for level, member in enumerate(members):
            for which, old in enumerate(member.outputs[1:]):
                parts = lasts[level * ways * layer.states + which :: layer.states][:ways]
                wide = [op("Unsqueeze", part, [is_batch_first]) for part in parts]
                new = op("Concat", *wide, axis=is_batch_first) if wide[1:] else wide[0]
                raising.values[old] = new
                if not is_batch_first:
                    raising.states[old] = parts
        y = op("Reshape", y, [0, 0, ways, layer.hidden_size])
        return [y if is_batch_first else op("Transpose", y, perm=[1, 2, 0, 3])]

    raising.plans |= {member: Plan((), tuple) for member in members[:-1]}
    return Plan([first.input, lengths, *firsts], make)


def sequence(raising: Raising, node: Node) -> Plan | None:
    """What takes the axis of directions out of a recurrent operator's output."""
    if not (source := _source(raising, node.output)):
        return None

    def make() -> Sequence[Value]:
        if source in raising.sequences:
            return [transposed(raising, node.name, raising.sequences[source], (1, 0, 2))]
        op, y = raising.builder.op, raising.new(source.output)
        y = op(f"{node.name}_Transpose", "Transpose", y, perm=[0, 2, 1, 3])
        return [op(node.name, "Reshape", y, [0, 0, -1])]

    return Plan([source.output], make)


def states(raising: Raising, node: Node) -> Plan:
    """What joins the last states of a stack, or picks one of them."""
    plan, kind = raising.copy(node), node.layer.kind

    def make() -> Sequence[Value]:
        known = [raising.states.get(x) if x else None for x in node.inputs]
        if (parts := known[0]) and not node.layer.options.get("axis"):
            if kind == "Concat" and all(known):
                raising.states[node.output] = [part for each in known for part in each or ()]
            elif kind == "Squeeze" and node.output.shape == parts[0].shape and len(parts) == 1:
                return parts
            elif kind == "Gather" and node.output.rank == 2:
                at = number_of(node.inputs[1])
                if at is not None and -len(parts) <= at < len(parts):
                    return [parts[int(at)]]
        return plan.make()

    return Plan(plan.needs, make)


def _source(raising: Raising, value: Value) -> Node | None:
    """The recurrent operator whose output this is, as [T, N, features]."""
    forms: Pattern = [("Squeeze", "y"), ("Reshape", ("Transpose", "y")), _SIDE_BY_SIDE]
    found = raising.formulas.match(forms, value)
    source = found and raising.formulas.maker(found["y"])
    if not (found and source and isinstance(source.layer, Operator) and found["y"].rank == 4):
        return None
    if source.layer.kind not in _KINDS or source.layer.options["layout"]:
        return None
    (steps, ways, batch, size), last = found["y"].shape, found.nodes[0]
    if not (isinstance(ways, int) and isinstance(size, int) and value.rank == 3):
        return None
    if last.layer.kind == "Concat":
        cuts = [[node.constant(at, [1]) for at in (1, 3, 4)] for node in found.nodes[2::2]]
        is_it = cuts == [[[0], [1], [1]], [[1], [1], [1]]] and len(last.inputs) == ways == 2
        is_it = is_it and all(node.constant(1) == [1] for node in found.nodes[1::2])
        is_it = is_it and last.layer.options["axis"] == 2
    elif last.layer.kind == "Squeeze":
        is_it = last.constant(1) in ([1], [-3])
    else:
        is_it = found.nodes[1].layer.options["perm"] == (0, 2, 1, 3)
        is_it = is_it and value.shape == (steps, batch, ways * size)
    return source if is_it else None


def _stacked_on(raising: Raising, node: Node, last: Node, name: str) -> Node | None:
    before = _source(raising, node.input)
    if not before or before.layer != node.layer or _name(raising, before) != name:
        return None
    forms = [(optional(n.inputs, _LENGTHS), bool(optional(n.inputs, 3))) for n in (before, node)]
    takers = (taker for y in before.outputs[1:] for taker in raising.model.takers.get(y, ()))
    is_used_early = any(taker and raising.order[taker] <= raising.order[last] for taker in takers)
    is_plain = not optional(before.inputs, _PEEPHOLES)
    return before if forms[0] == forms[1] and is_plain and not is_used_early else None


def _name(raising: Raising, node: Node) -> str:
    return raising.name_for([node], [stored(raising, node.inputs[1])])


def _layer(raising: Raising, node: Node) -> Recurrent:
    options, (kind, usual) = node.layer.options, _KINDS[node.layer.kind]
    require(
        not ("clip" in options or options.get("input_forget") or optional(node.inputs, _PEEPHOLES))
        and options["direction"] in _DIRECTIONS
        and options["layout"] in (0, 1),
        "the layer has no such option",
    )
    ways = 1 + (options["direction"] == "bidirectional")
    stated = options.get("activations") or usual * ways
    names = [_ACTIVATIONS.get(each.lower()) for each in stated][: len(usual) * ways]
    own = names[: len(usual)]
    require(names == own * ways and len(own) == len(usual) and all(own), "other activations")
    require(len(set(own[1:])) < 2, "other activations")
    further: dict[str, Any] = {
        "direction": _DIRECTIONS[options["direction"]],
        "activation": own[-1],
    }
    if kind is not RNN:
        further["recurrent_activation"] = own[0]
    if kind is GRU:
        further["reset_after"] = bool(options["linear_before_reset"])
    features, hidden = (given(node.inputs, at).size(2) for at in (1, 2))
    layer = kind(features, hidden, bias=bool(optional(node.inputs, 3)), **further)
    require(options.get("hidden_size", layer.hidden_size) == layer.hidden_size, "other sizes")
    return layer


def _weights(raising: Raising, layer: Recurrent, members: Sequence[Node]) -> dict[str, Stored]:
    weights, suffixes, ways = {}, iter(layer.suffixes), len(layer.reversals)
    rows = len(layer.gates) * layer.hidden_size
    for member in members:
        w, r, *b = (stored(raising, each) for each in member.inputs[1 : 3 + layer.bias])
        shapes = [w.values.shape[:2], r.values.shape[:2], *(each.values.shape for each in b)]
        require(shapes == [(ways, rows)] * 2 + [(ways, 2 * rows)] * len(b), "other shapes")
        for way in range(ways):
            cell = {"weight_ih": (w.values[way], w.origin), "weight_hh": (r.values[way], r.origin)}
            for biases, origin in b:
                cell["bias_ih"] = biases[way, :rows], origin
                cell["bias_hh"] = biases[way, rows:], origin
            suffix = next(suffixes)
            for key, (values, origin) in cell.items():
                gates = np.split(values, len(layer.gates))
                ordered = np.concatenate([gates[at] for at in np.argsort(layer.gates)])
                weights[key + suffix] = Stored(ordered, origin)
    return weights
