"""Choosing Keras layers for a model."""

import re
from collections.abc import Callable
from typing import Any

from interop.formats.keras.config import ENCODING_KEY
from interop.formats.keras.losses import CLASSES
from interop.formats.keras.step import listed
from interop.formats.keras.writing import attention, layers, moves, operators, recurrent, windows
from interop.formats.keras.writing.draft import Draft, Held, natural
from interop.formats.keras.writing.functional import LAYERS, KerasCall, Network, Tensor, stored
from interop.models.graph import Model, Node
from interop.models.layers import Operator
from interop.models.losses import Loss
from interop.models.names import Names
from interop.models.refusals import FollowsRefusalError, Refusals, require
from interop.models.values import Value, Weight

_LAYERS: dict[type, Callable[[Draft, Node], Any]] = {
    **layers.WRITERS,
    **windows.WRITERS,
    **recurrent.WRITERS,
    **attention.WRITERS,
}
_OPERATORS = {**operators.WRITERS, **moves.WRITERS}
"""Each gives its output, or a list of them: a `Held`, or a tensor in the output's own order."""


def to_keras(model: Model) -> Network:
    draft, refusals = Draft(model), Refusals()
    inputs = [_input(draft, value) for value in model.inputs]
    for node in model.nodes:
        with refusals.about(node.name, node.layer.kind):
            _write(draft, node)
    refusals.raise_any("Keras cannot compute the model exactly")
    outputs = [_output(draft, name, value) for name, value in model.outputs.items()]
    calls, names = _needed(draft.calls, [*inputs, *outputs]), Names()
    weighted = (call.layer for call in calls if call.layer.weights)
    ends = (tensor.layer for tensor in (*inputs, *outputs))
    for layer in dict.fromkeys((*ends, *weighted, *(call.layer for call in calls))):
        layer.name = names.claim(_fit(layer.name))
    notes = list(dict.fromkeys(draft.notes))
    extras = {ENCODING_KEY: model.encoding.to_json()} if model.encoding else {}
    return Network(_fit(model.name), calls, inputs, outputs, _compiled(model), notes, extras)


def _input(draft: Draft, value: Value) -> Tensor:
    draft.name, shape = (
        value.name,
        [size if isinstance(size, int) else None for size in value.shape],
    )
    tensor = draft.layer("InputLayer", batch_shape=shape, dtype=value.dtype)
    draft.held[value] = Held(tensor, natural(value))
    return tensor


def _write(draft: Draft, node: Node) -> None:
    is_operator = isinstance(node.layer, Operator)
    require(not is_operator or node.layer.kind in _OPERATORS, "Keras has no such operation")
    if not all(isinstance(x, Weight) or x in draft.held for x in node.sources):
        raise FollowsRefusalError
    draft.name = node.name
    write = _OPERATORS[node.layer.kind] if is_operator else _LAYERS[type(node.layer)]
    for value, made in zip(node.outputs, listed(write(draft, node)), strict=False):
        if made:
            draft.held[value] = made if isinstance(made, Held) else Held(made, natural(value))


def _output(draft: Draft, name: str, value: Value) -> Tensor:
    """Keras knows an output by the name of its layer."""
    draft.name, tensor = name, draft.tensor(value)
    is_alone = sum(call.layer is tensor.layer for call in draft.calls) == 1 and not tensor.index
    is_layer = tensor.layer.module == LAYERS and tensor.call.arguments
    return (
        tensor
        if tensor.layer.name == name and is_layer and is_alone
        else draft.layer("Identity", tensor)
    )


def _needed(calls: list[KerasCall], ends: list[Tensor]) -> list[KerasCall]:
    needed = {tensor.call for tensor in ends}
    for call in reversed(calls):
        if call in needed:
            needed.update(call.sources)
    return [call for call in calls if call in needed]


def _compiled(model: Model) -> dict[str, Any]:
    if not model.losses:
        return {}
    losses = [model.loss_of(name) for name in model.outputs]
    stated = [
        loss and _loss(loss, y) for loss, y in zip(losses, model.outputs.values(), strict=True)
    ]
    shares = [loss.weight if loss else 1.0 for loss in losses]
    return {
        "loss": stated if stated[1:] else stated[0],
        "loss_weights": None if set(shares) == {1} else shares,
    }


def _loss(loss: Loss, output: Value) -> dict[str, Any]:
    options: dict[str, Any] = {"from_logits": loss.logits} if "cross_entropy" in loss.name else {}
    if loss.name in ("cross_entropy", "cosine") and loss.axis != output.rank - 1:
        options["axis"] = loss.axis
    kind = "Sparse" * (loss.sparse and loss.name == "cross_entropy") + CLASSES[loss.name]
    return stored(kind, options, "keras.losses")


def _fit(name: str) -> str:
    """A name that every backend takes, and that Keras will not give to a `Pad`."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name).lstrip("_-") or "layer"
    return f"layer_{name}" if re.fullmatch(r"pad(_\d+)?", name) else name
