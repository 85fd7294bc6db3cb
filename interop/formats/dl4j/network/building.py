"""A whole network as a model."""

from collections.abc import Sequence
from functools import partial

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.formats.dl4j.network.coefficients import hand_out
from interop.formats.dl4j.network.folding import fold
from interop.formats.dl4j.network.input_shapes import fitting_shapes
from interop.formats.dl4j.network.normalizers import Normalizer, Scaling
from interop.formats.dl4j.network.reading import KNOWN, read_vertex
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import Network
from interop.models.builder import Builder
from interop.models.graph import Model, Value
from interop.models.layers import Array, Shape, shape_text
from interop.models.layout import without_needless_transposes
from interop.models.refusals import require


def model_of(
    network: Network,
    coefficients: Array,
    shapes: Sequence[Shape | None],
    normalizer: Normalizer,
    builder: Builder,
) -> Model:
    # The block of an unsupported layer has an unknown size, and hides where the later ones start.
    unknown = [v for v in network.vertices if v.kind not in KNOWN or v.options.get("hasLayerNorm")]
    if not unknown:
        hand_out(coefficients, network)
    inputs = {
        name: builder.attempt(name, "float32", partial(_input, builder, network, name, x), "input")
        for name, x in zip(network.inputs, shapes, strict=True)
    }
    values = _scaled(builder, inputs, normalizer.inputs, "normalized")
    every = network.vertices
    fold(network)
    kept = network.by_name()
    for vertex in unknown:
        if vertex.name not in kept:
            with builder.refusals.about(vertex.name, vertex.kind):
                raise InteropError("it is not supported")
    in_rows: set[str] = set()
    for vertex in network.vertices:
        step = Step(builder, vertex, not in_rows.isdisjoint(vertex.inputs))
        read = partial(read_vertex, step, [values[name] for name in vertex.inputs])
        values[vertex.name] = builder.attempt(vertex.name, vertex.kind, read)
        if step.in_rows:
            in_rows.add(vertex.name)
    for name in in_rows.intersection(network.outputs):
        with builder.refusals.about(name, kept[name].kind):
            raise InteropError("it gives a row for each time step; use an RnnOutputLayer")
    names = {*network.inputs, *(vertex.name for vertex in every)} - set(network.outputs)
    outputs = {_output_name(name, names): values[name] for name in network.outputs}
    reverting = [scaling.undone() for scaling in normalizer.labels]
    model = builder.finish(_scaled(builder, outputs, reverting, "reverted"))
    return without_needless_transposes(model)


def _input(builder: Builder, network: Network, name: str, shape: Shape | None) -> Value:
    if shape is not None:
        return builder.input(name, shape)
    fit = fitting_shapes(network, name)
    if not fit:
        raise InteropError(f"DL4J does not save its shape; give it with {spelled('input_shape')}")
    if fit.smallest != fit.largest:
        builder.notes.append(
            f"DL4J does not save the shape of {name!r}. Any from {shape_text(fit.smallest)} to "
            f"{shape_text(fit.largest)} fits; {shape_text(fit.likeliest)} was taken. "
            f"Choose another with {spelled('input_shape')}."
        )
    return builder.input(name, fit.likeliest)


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
