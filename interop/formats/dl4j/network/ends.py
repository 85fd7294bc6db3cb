"""The layers that end a network. DL4J trains only one whose outputs are layers with a loss."""

from interop.formats.dl4j.network.draft import Draft, sizes
from interop.formats.dl4j.network.printing import activation
from interop.formats.dl4j.network.vertices import (
    GENERAL_LOSS,
    JAR,
    LOSSES,
    SPARSE_LOSS,
    Options,
    Vertex,
    has_activation,
)
from interop.models.graph import Model, Node
from interop.models.losses import Loss
from interop.models.values import Value

_LOSS_LAYERS: dict[tuple[int, int], tuple[str, Options]] = {
    (2, 1): ("LossLayer", {}),
    (3, 1): ("RnnLossLayer", {"rnnDataFormat": "NCW"}),  # With NWC, its score mixes up the axes.
    (4, 1): ("CnnLossLayer", {"format": "NCHW"}),
    (4, 3): ("CnnLossLayer", {"format": "NHWC"}),
}
"""By the rank of the output and the axis of its classes."""
_FROM_LOGITS = {"cross_entropy": "Softmax", "binary_cross_entropy": "Sigmoid"}


def final_activations(model: Model) -> dict[Value, Node]:
    """Those that become part of a loss layer, which then has stable gradients."""
    heads = {
        node.output: node
        for node in model.nodes
        if has_activation(node.layer) and set(model.takers[node.output]) == {None} and node.sources
    }
    for name, value in model.outputs.items():
        loss, head = model.loss_of(name), heads.get(value)
        if head and not (
            loss and not loss.logits and head.layer.options.get("axis") in (None, loss.axis)
        ):
            del heads[value]
    return heads


def end(draft: Draft, name: str, head: Node | None) -> None:
    model, network = draft.model, draft.network
    value, loss = model.outputs[name], model.loss_of(name)
    source = head.input if head else value
    x, is_own = draft.at[source], _serves_only(draft, source, value)
    kind, options = _loss_layer(loss, value) if loss else ("ActivationLayer", activation())
    if head:
        options |= activation(head.layer.kind, head.layer.options.get("alpha"))
    if is_own and not loss and (model.is_chain or x == name) and network.by_name()[x].is_layer:
        network.outputs.append(x)
        return
    dense = is_own and loss and _is_plain(loss, value) and _last_dense(draft, source, loss)
    if dense and (model.is_chain or dense.name == name):
        _join(draft, dense, options)
        return
    if head and name == head.name:
        draft.named(name, kind, options, x)
    else:
        network.add(f"{name}_loss" if name in draft.own else name, kind, options, x)
    network.outputs.append(network.vertices[-1].name)


def _serves_only(draft: Draft, source: Value, output: Value) -> bool:
    """Whether `source` has a vertex that nothing but this output needs."""
    takers, vertices = draft.model.takers, list(draft.at.values())
    is_alone = len(takers[source]) == len(takers[output]) == vertices.count(draft.at[source]) == 1
    return is_alone and source not in draft.model.inputs


def _is_plain(loss: Loss, value: Value) -> bool:
    return not loss.logits and loss.weight == 1 and not (loss.sparse and value.rank > 2)


def _loss_layer(loss: Loss, value: Value) -> tuple[str, Options]:
    name = SPARSE_LOSS if loss.sparse else LOSSES[loss.name]
    package = "" if name.startswith(JAR) else "org.nd4j.linalg.lossfunctions.impl."
    size = value.shape[loss.axis] if loss.axis else 1
    options = {"lossFn": {"@class": package + name}, **sizes(size if isinstance(size, int) else 0)}
    options |= activation(_FROM_LOGITS.get(loss.name, "Identity") if loss.logits else "Identity")
    if _is_plain(loss, value) and (value.rank, loss.axis) in _LOSS_LAYERS:
        kind, layout = _LOSS_LAYERS[value.rank, loss.axis]
        return kind, options | layout
    return GENERAL_LOSS, options | {"axis": loss.axis, "logits": loss.logits, "weight": loss.weight}


def _join(draft: Draft, dense: Vertex, options: Options) -> None:
    """A dense layer and its loss as one layer, which takes whole sequences if it has any."""
    network, own = draft.network, {key: options[key] for key in ("lossFn", "activationFn")}
    dense.kind, dense.options = "OutputLayer", dense.options | own
    for steps in network.takers()[dense.name]:
        rows = network.by_name()[dense.inputs[0]]
        dense.kind, dense.inputs = "RnnOutputLayer", rows.inputs
        dense.options |= steps.options
        network.vertices = [
            each for each in network.vertices if each is not rows and each is not steps
        ]
    network.outputs.append(dense.name)


def _last_dense(draft: Draft, source: Value, loss: Loss) -> Vertex | None:
    """The one that gives `source`, as it is or with its rows as time steps."""
    vertices = draft.network.by_name()
    last = vertices[draft.at[source]]
    if last.kind == "FeedForwardToRnnPreProcessor":
        last = vertices[last.inputs[0]]
    fits = last.kind == "DenseLayer" and not last.frozen and loss.axis == source.rank - 1
    return last if fits else None
