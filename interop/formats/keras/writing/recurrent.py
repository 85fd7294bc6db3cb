"""Recurrent layers in Keras, which has one for each level of a stack."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interop.formats.keras.layers.recurrent import KINDS, has_two_biases, in_other_order
from interop.formats.keras.writing.draft import Draft
from interop.formats.keras.writing.functional import Tensor, stored
from interop.formats.keras.writing.layers import NAMES
from interop.models.graph import Node
from interop.models.layers import GRU, LSTM, Activation
from interop.models.layers.base import optional
from interop.models.refusals import require
from interop.models.values import Array, Weight

_CLASSES = {layer: kind for kind, layer in KINDS.items()}
_STEEPER: dict[type, tuple[float, ...]] = {LSTM: (1.2, 1.2, 1, 1.2), GRU: (1.2, 1.2, 1)}
"""For each gate, the factor that makes Keras 3's hard sigmoid that of Keras 2."""


def recurrent(d: Draft, node: Node) -> list[Tensor | None]:
    layer: Any = node.layer
    x, mask = d.tensor(node.input), optional(node.inputs, 1)
    require(not mask or layer.masking != "reset", "Keras cannot reset the states at a masked step")
    ways, lasts = len(layer.reversals), list[Tensor | None]()
    for level in range(layer.num_layers):
        if level and layer.dropout:
            x = d.layer("Dropout", x, suffix="_dropout", rate=layer.dropout)
        is_whole = level + 1 < layer.num_layers or d.is_used(node.output)
        cells = range(level * ways, (level + 1) * ways)
        is_joint = not (mask and is_whole and layer.masking == "repeat")
        parts = [
            _cells(d, node, x, some, is_whole) for some in ([cells] if is_joint else zip(cells))
        ]
        lasts += [state for _, states in parts for state in states]
        x = (
            d.layer("Concatenate", [y for y, _ in parts], suffix="_both")
            if parts[1:]
            else parts[0][0]
        )
    return [x, *lasts]


def _cells(
    d: Draft, node: Node, x: Tensor, cells: Sequence[int], is_whole: bool
) -> tuple[Tensor, list[Tensor | None]]:
    """The sequence, if it `is_whole`, and the last states of one cell or of a pair."""
    layer: Any = node.layer
    places = [cell * layer.states + state for cell in cells for state in range(layer.states)]
    given: dict[str, Any] = {}
    if mask := optional(node.inputs, 1):
        given["mask"] = d.tensor(mask)
    if firsts := [d.tensor(each) for at in places if (each := optional(node.inputs, 2 + at))]:
        given["initial_state"] = firsts
    is_shared = len(d.model.takers[next(iter(node.stored.values()))]) > 1
    used = [at for at in places if d.is_used(node.outputs[1 + at])]
    is_whole |= is_shared
    needs_states = is_whole or bool(mask and firsts) or any(at % layer.states for at in used)
    options = _options(layer) | {"return_sequences": is_whole}
    options["return_state"] = is_shared or (needs_states and bool(used))
    options["zero_output_for_mask"] = (
        is_whole and layer.masking == "zero" and bool(mask or is_shared)
    )
    is_reverse = layer.reversals[cells[0] % len(layer.reversals)]
    own = [_trained(node, layer.suffixes[cell]) for cell in cells]
    arrays = [_arrays(d, node, layer.suffixes[cell]) for cell in cells]
    kind, weights = _CLASSES[type(layer)], {"cell": arrays[0]}
    if cells[1:]:
        inner = options | {"name": kind.lower(), "trainable": own[0][0].role == "trained"}
        kind, options = "Bidirectional", {"layer": stored(kind, inner)}
        options["merge_mode"] = "concat" if is_whole else None
        weights = {"forward_layer/cell": arrays[0], "backward_layer/cell": arrays[1]}
    else:
        options["go_backwards"] = is_reverse
    suffix = layer.suffixes[cells[0]] if cells[0] else ""
    held = [weight for each in own for weight in each]
    y = d.call(d.weighted(node, kind, options, weights, held, suffix), x, **given)
    start = 1 if is_whole else len(cells)
    states: list[Tensor | None] = [Tensor(y.call, start + at) for at in range(len(places))]
    if not needs_states:
        states = [Tensor(y.call, at // layer.states) for at in range(len(places))]
    if is_whole and (is_reverse or mask):  # An operation also ends the mask that Keras hands on.
        y = d.op("Flip", y, axis=1) if is_reverse else d.op("Copy", y)
    return y, states


def _options(layer: Any) -> dict[str, Any]:
    options = {"units": layer.hidden_size, "use_bias": layer.bias}
    options["activation"] = _name(layer.activation)
    if gates := getattr(layer, "recurrent_activation", None):
        options["recurrent_activation"] = _name(gates.removeprefix("Steep"))
    return options | ({"reset_after": layer.reset_after} if isinstance(layer, GRU) else {})


def _name(kind: str) -> str:
    activation = Activation(kind).settled([])
    require(activation in NAMES, f"Keras has no recurrent layer with {kind}")
    return NAMES[activation]


def _trained(node: Node, suffix: str) -> list[Weight]:
    """A cell's weights, but for a frozen second bias: that is only added to the first."""
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    *own, last = [node.stored[name + suffix] for name in names if name + suffix in node.stored]
    return (
        own
        if own[2:] and last.role == "frozen" and not has_two_biases(node.layer)
        else [*own, last]
    )


def _arrays(d: Draft, node: Node, suffix: str) -> list[Array]:
    layer: Any = node.layer
    arrays = [array for key, array in node.weights.items() if key.endswith(suffix)]
    if getattr(layer, "recurrent_activation", None) == "SteepHardsigmoid":
        factors = np.repeat(np.array(_STEEPER[type(layer)], np.float32), layer.hidden_size)
        arrays = [(array.T * factors).T for array in arrays]
        d.notes.append(
            f"layer {node.name!r}: its gates' weights are scaled for Keras 3's hard_sigmoid"
        )
    kernel, recurrent_kernel, *biases = (in_other_order(layer, array) for array in arrays)
    if biases and has_two_biases(layer):
        return [kernel.T, recurrent_kernel.T, np.stack(biases)]
    if biases and node.stored[f"bias_hh{suffix}"].role == "trained":
        d.notes.append(
            f"layer {node.name!r}: its two biases are now one, which trains half as fast"
        )
    return [kernel.T, recurrent_kernel.T, *([biases[0] + biases[1]] if biases else [])]


WRITERS: dict[type, Callable[[Draft, Node], Any]] = dict.fromkeys(_CLASSES, recurrent)
