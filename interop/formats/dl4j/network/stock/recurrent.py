"""DL4J's LSTM and SimpleRnn. They have one bias, start from zeros, and give no cell state."""

from interop.formats.dl4j.network.draft import Draft, is_batched, sizes
from interop.formats.dl4j.network.preparing import is_neutral
from interop.formats.dl4j.network.printing import activation
from interop.formats.dl4j.network.stock.plain import Writer
from interop.formats.dl4j.network.vertices import ACTIVATIONS, Options
from interop.models.graph import Node
from interop.models.layers import LSTM, Recurrent
from interop.models.values import Value

_REVERSAL = "ReverseTimeSeriesVertex"


def _recurrent(draft: Draft, node: Node, layer: Recurrent, x: str) -> str | None:
    sequence, *states = node.outputs
    used, lasts = [y for y in node.outputs if y in draft.model.takers], states[:: layer.states]
    if not (_is_exact(node, layer) and set(used) <= {sequence, *lasts}):
        return None
    if layer.direction == "forward" and len(used) == 1:
        x = draft.chief(node, *_cell(layer, "NWC"), x)
        if used == lasts:
            draft.network.vertices[-1].wrappers["LastTimeStep"] = {}
        draft.at[used[0]] = x
        return x
    steps = _steps_input(draft, node.input)
    if used != [sequence] and not steps:
        return None
    return _each_way(draft, node, layer, x, {"maskArrayInputName": steps})


def _each_way(draft: Draft, node: Node, layer: Recurrent, x: str, mask: Options) -> str:
    """A layer for each direction, between reversals that leave the padding where it is.

    `Bidirectional` would read the padding first, and `setLearningRate` passes it over.
    """
    x, ways, takers = draft.swapped(node, x, 1, 2), [], draft.model.takers
    lasts = node.outputs[1 :: layer.states]
    for end, reverse, last in zip(layer.suffixes, layer.reversals, lasts, strict=True):
        y = draft.helper(node, "reversed", _REVERSAL, mask, x) if reverse else x
        y = draft.helper(node, "reverse" if reverse else "forward", *_cell(layer, "NCW"), y)
        cell = draft.network.vertices[-1]
        cell.weights = {
            key.removesuffix("_reverse"): w for key, w in node.weights.items() if key.endswith(end)
        }
        cell.frozen = not node.parameters
        if last in takers:
            draft.at[last] = draft.helper(node, "last", "LastTimeStepVertex", mask, y)
        if node.output in takers:
            ways.append(draft.helper(node, "restored", _REVERSAL, mask, y) if reverse else y)
    if not ways:
        return node.name
    return draft.swapped(
        node, draft.named(node.name, "MergeVertex", {"mergeAxis": 1}, *ways).name, 1, 2
    )


def _cell(layer: Recurrent, layout: str) -> tuple[str, Options]:
    options = sizes(layer.input_size, layer.hidden_size) | activation(layer.activation)
    options["rnnDataFormat"] = layout
    if not isinstance(layer, LSTM):
        return "SimpleRnn", options
    return "LSTM", options | {
        "gateActivationFn": activation(layer.recurrent_activation)["activationFn"]
    }


def _is_exact(node: Node, layer: Recurrent) -> bool:
    functions = [layer.activation, layer.options.get("recurrent_activation", "Sigmoid")]
    second = {key: weight for key, weight in node.stored.items() if key.startswith("bias_hh")}
    return (
        (len(node.inputs), layer.num_layers, layer.bias) == (1, 1, True)
        and is_batched(node.input)
        and all(name in ACTIVATIONS for name in functions)
        and all(is_neutral(weight, 0) for weight in second.values())
        and len({weight.role for key, weight in node.stored.items() if key not in second}) == 1
    )


def _steps_input(draft: Draft, x: Value) -> str | None:
    """The one input of the network whose mask is that of `x`."""
    alike = [each.name for each in draft.model.inputs if x.shape[1] in each.shape[1:]]
    return alike[0] if len(alike) == 1 else None


WRITERS: dict[str, Writer] = {"LSTM": _recurrent, "RNN": _recurrent}
