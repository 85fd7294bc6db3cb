"""DL4J's LSTM and SimpleRnn. They have one bias, start from zeros, and give no cell state."""

from interop.formats.dl4j.network.draft import Draft, is_batched, sizes
from interop.formats.dl4j.network.preparing import is_neutral
from interop.formats.dl4j.network.printing import activation
from interop.formats.dl4j.network.stock.plain import Writer
from interop.formats.dl4j.network.vertices import ACTIVATIONS, Options
from interop.models.graph import Node
from interop.models.layers import LSTM, Recurrent
from interop.models.values import Value


def _recurrent(draft: Draft, node: Node, layer: Recurrent, x: str) -> str | None:
    sequence, *states = node.outputs
    used = [y for y in node.outputs if y in draft.model.takers]
    lasts = states[:: layer.states]
    if not (_is_exact(node, layer) and set(used) <= {sequence, *lasts}):
        return None
    is_last_only = used == lasts and layer.direction == "forward"
    steps = _steps_input(draft, node.input)
    if used != [sequence] and not (is_last_only or steps):
        return None
    options = sizes(layer.input_size, layer.hidden_size) | activation(layer.activation)
    options["rnnDataFormat"] = "NWC"
    if isinstance(layer, LSTM):
        options["gateActivationFn"] = activation(layer.recurrent_activation)["activationFn"]
    x = draft.chief(node, "LSTM" if isinstance(layer, LSTM) else "SimpleRnn", options, x)
    wrappers = draft.network.vertices[-1].wrappers
    if layer.direction == "both":
        wrappers["Bidirectional"] = {"mode": "CONCAT"}
    if is_last_only:
        wrappers["LastTimeStep"] = {}
        draft.at[lasts[0]] = x
        return x
    for way, state in enumerate(lasts):
        if state in used:
            draft.at[state] = _last(draft, node, layer, way, {"maskArrayInputName": steps})
    return x


def _is_exact(node: Node, layer: Recurrent) -> bool:
    functions = [layer.activation, layer.options.get("recurrent_activation", "Sigmoid")]
    second = {key: weight for key, weight in node.stored.items() if key.startswith("bias_hh")}
    return (
        (len(node.inputs), layer.num_layers, layer.bias) == (1, 1, True)
        and layer.direction != "reverse"
        and is_batched(node.input)
        and all(name in ACTIVATIONS for name in functions)
        and all(is_neutral(weight, 0) for weight in second.values())
        and len({weight.role for key, weight in node.stored.items() if key not in second}) == 1
    )


def _steps_input(draft: Draft, x: Value) -> str | None:
    """The one input of the network whose mask is that of `x`."""
    alike = [each.name for each in draft.model.inputs if x.shape[1] in each.shape[1:]]
    return alike[0] if len(alike) == 1 else None


def _last(draft: Draft, node: Node, layer: Recurrent, way: int, mask: Options) -> str:
    """One direction's last output. DL4J cannot train `Bidirectional` around `LastTimeStep`."""
    x, size = draft.swapped(node, node.name, 1, 2), layer.hidden_size
    if layer.direction == "both":
        half = {"from": way * size, "to": (way + 1) * size - 1}
        x = draft.helper(node, "half", "SubsetVertex", half, x)
    if way:
        x = draft.helper(node, "reversed", "ReverseTimeSeriesVertex", mask, x)
    return draft.helper(node, "last", "LastTimeStepVertex", mask, x)


WRITERS: dict[str, Writer] = {"LSTM": _recurrent, "RNN": _recurrent}
