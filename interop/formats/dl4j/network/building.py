"""A whole network as a model."""

from collections.abc import Sequence
from functools import partial

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.formats.dl4j.network.coefficients import hand_out
from interop.formats.dl4j.network.folding import fold
from interop.formats.dl4j.network.input_shapes import fitting_shape, steps_axis
from interop.formats.dl4j.network.normalizers import Normalizer, Scaling
from interop.formats.dl4j.network.parsing import typed
from interop.formats.dl4j.network.reading import READERS, read_vertex
from interop.formats.dl4j.network.reading.plain import class_axis
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import LOSSES, RECURRENT, SPARSE_LOSS, Network, Vertex
from interop.models.builder import UNKNOWN, Builder
from interop.models.graph import Model
from interop.models.layout import without_needless_transposes
from interop.models.losses import Loss
from interop.models.refusals import require
from interop.models.values import BATCH, Array, Value, shape_text

_LOSS_NAMES = {kind: name for name, kind in LOSSES.items()}
_LOSS_NAMES |= dict.fromkeys((SPARSE_LOSS, "LossNegativeLogLikelihood"), "cross_entropy")
_SUMMED = {"LossL2": "mse", "LossL1": "mae"}


def model_of(
    network: Network,
    coefficients: Array,
    shapes: Sequence[Sequence[int] | None],
    normalizer: Normalizer,
    builder: Builder,
    feature_masks: bool,
) -> Model:
    # The block of an unsupported layer has an unknown size, and hides where the later ones start.
    every = network.vertices
    unknown = [v for v in every if v.kind not in READERS or v.options.get("hasLayerNorm")]
    if not unknown:
        hand_out(coefficients, network)
    inputs = {
        name: builder.attempt(name, "float32", partial(_input, builder, network, name, x), "input")
        for name, x in zip(network.inputs, shapes, strict=True)
    }
    masks = _masks(builder, network, inputs) if feature_masks else {}
    values = _scaled(builder, inputs, normalizer.inputs, "normalized")
    fold(network)
    kept = network.by_name()
    for vertex in unknown:
        if vertex.name not in kept:
            with builder.refusals.about(vertex.name, vertex.kind):
                raise InteropError("it is not supported")
    _read_vertices(builder, network, values, masks)
    if not feature_masks and any(map(_goes_by_masks, every)):
        builder.notes.append(
            "The model takes every time step as real. For padded batches, "
            f"{spelled('feature_masks')} adds DL4J's masks as inputs."
        )
    names = {*network.inputs, *(vertex.name for vertex in every)} - set(network.outputs)
    ends = {_output_name(name, names): name for name in network.outputs}
    outputs = {name: values[end] for name, end in ends.items()}
    losses = {name: _loss(builder, kept[end]) for name, end in ends.items() if end in kept}
    reverting = [scaling.undone() for scaling in normalizer.labels]
    stated = {name: loss for name, loss in losses.items() if loss}
    model = builder.finish(_scaled(builder, outputs, reverting, "reverted"), stated)
    return without_needless_transposes(model)


def _read_vertices(
    builder: Builder, network: Network, values: dict[str, Value], input_masks: dict[str, Value]
) -> None:
    in_rows, masks = set[str](), dict[str, Value | None](input_masks)
    made: dict[str, tuple[Value, ...]] = {}
    for vertex in network.vertices:
        takes_rows, own = not in_rows.isdisjoint(vertex.inputs), list(map(masks.get, vertex.inputs))
        step = Step(builder, vertex, takes_rows, own, input_masks, made)
        read = partial(read_vertex, step, [values[name] for name in vertex.inputs])
        values[vertex.name] = builder.attempt(vertex.name, vertex.kind, read)
        masks[vertex.name] = step.mask
        if step.in_rows:
            in_rows.add(vertex.name)
            if vertex.name in network.outputs:
                with builder.refusals.about(vertex.name, vertex.kind):
                    raise InteropError("it gives a row for each time step; use an RnnOutputLayer")


def _input(builder: Builder, network: Network, name: str, shape: Sequence[int] | None) -> Value:
    if shape is not None:
        return builder.input(name, (BATCH, *shape))
    fit = fitting_shape(network, name)
    if not fit:
        raise InteropError(f"DL4J does not save its shape; give it with {spelled('input_shape')}")
    if fit.bounds:
        smallest, largest = map(shape_text, fit.bounds)
        builder.notes.append(
            f"DL4J does not save the shape of {name!r}. Any from {smallest} to {largest} fits, "
            f"so it is free. Fix it with {spelled('input_shape')}."
        )
    return builder.input(name, fit.shape)


def _masks(builder: Builder, network: Network, inputs: dict[str, Value]) -> dict[str, Value]:
    """A further input for each that is a sequence."""
    masks = {
        name: builder.input(f"{name}_mask", (x.shape[0], x.shape[axis]), "bool")
        for name, x in inputs.items()
        if x is not UNKNOWN and (axis := steps_axis(network, name, x.rank))
    }
    require(masks or builder.refusals, f"no input is a sequence; drop {spelled('feature_masks')}")
    return masks


def _goes_by_masks(vertex: Vertex) -> bool:
    if vertex.kind in RECURRENT:
        return "MaskZeroLayer" not in vertex.wrappers
    return bool(vertex.options.get("takesMask"))


def _loss(builder: Builder, vertex: Vertex) -> Loss | None:
    options = vertex.options
    if not options.get("lossFn"):
        return None
    kind, own = typed(options["lossFn"])
    kind = kind if "." in kind else "Loss" + kind.removeprefix("Loss")
    if own.get("weights") or not (name := _LOSS_NAMES.get(kind) or _SUMMED.get(kind)):
        weighted = " with weights" * bool(own.get("weights"))
        builder.notes.append(f"The loss of {vertex.name!r}, {kind}{weighted}, is not carried over.")
        return None
    weight = float(options.get("weight", 1)) * (options["nout"] or 1 if kind in _SUMMED else 1)
    return Loss(name, bool(options.get("logits")), class_axis(vertex), kind == SPARSE_LOSS, weight)


def _scaled(
    builder: Builder, values: dict[str, Value], scalings: list[Scaling], suffix: str
) -> dict[str, Value]:
    if not scalings:
        return values
    require(
        len(scalings) == len(values),
        f"its normaliser is for {len(scalings)} arrays, not for {', '.join(values)}",
    )
    return {
        name: builder.attempt(
            name, "normaliser", partial(scaling.applied, builder, f"{name}_{suffix}", x), "array"
        )
        for (name, x), scaling in zip(values.items(), scalings, strict=True)
    }


def _output_name(name: str, others: set[str]) -> str:
    """The writer adds `_loss` to an output's name where a layer has it too."""
    return stem if (stem := name.removesuffix("_loss")) in others else name
