"""The vertices that a network needs besides its layers, to run, train and be read back."""

from collections import Counter
from collections.abc import Sequence

from interop.formats.dl4j.network.input_shapes import fitting_shape
from interop.formats.dl4j.network.printing import is_sequence
from interop.formats.dl4j.network.vertices import (
    CROPPINGS,
    EMBEDDINGS,
    IN_PLACE,
    SHAPE_MARK,
    Network,
    Options,
    Vertex,
)
from interop.models.values import BATCH, Shape, Value, is_fixed, shape_text

_VIEWS = (*CROPPINGS, "MergeVertex", "SubsetVertex")
"""Like pre-processors, they may give a view of their input."""


def reshape(shape: Shape, target: Shape) -> tuple[str, Options]:
    if len(shape) == 3 and len(target) == 1:
        sizes = zip(("numChannels", "inputHeight", "inputWidth"), shape, strict=True)
        return "CnnToFeedForwardPreProcessor", dict(sizes)
    options = {"inputShape": shape, "targetShape": target, "hasMiniBatchDimension": False}
    return "ReshapePreprocessor", options


def finished(network: Network, inputs: Sequence[Value]) -> Network:
    free = Counter(size for x in inputs for size in x.shape[1:] if isinstance(size, str))
    for value in inputs:
        fit = fitting_shape(network, value.name)
        shape = [None if free.get(str(size)) == 1 else size for size in value.shape]
        if not fit or fit.bounds or [None if n == "T" else n for n in fit.shape] != shape:
            _state_shape(network, value)
    _stop_gradients(network)
    if not is_sequence(network):
        _copy_shared_values(network)
    return network


def _state_shape(network: Network, value: Value) -> None:
    """DL4J has no place for an input's shape, but it saves a reshape that changes nothing.

    No reshape has free sizes, so those go into the name of a layer that does nothing.
    """
    if value.shape[:1] == (BATCH,) and is_fixed(example := value.shape[1:]):
        name, (kind, options) = f"{value.name}_shape", reshape(example, example)
    else:
        name, kind, options = (
            value.name + SHAPE_MARK + shape_text(value.shape),
            "ActivationLayer",
            {},
        )
    name = network.names.claim(name)
    for vertex in network.vertices:
        vertex.inputs = [name if each == value.name else each for each in vertex.inputs]
    network.vertices.insert(0, Vertex(name, kind, options, [value.name]))


def _stop_gradients(network: Network) -> None:
    """A vertex that gets no gradient must not ask for one, and an embedding passes none back."""
    takers, vertices = network.takers(), []
    for vertex in network.vertices:
        if vertex.kind in EMBEDDINGS and len(takers[vertex.inputs[0]]) > 1:
            vertices.append(_before(network, vertex, "indices", "ElementWiseVertex", {"op": "Add"}))
        vertices.append(vertex)
    network.vertices, reached = vertices, set(network.outputs)
    for vertex in reversed(vertices):
        vertex.stops |= vertex.name not in reached
        if not (vertex.stops or vertex.kind in EMBEDDINGS):
            reached.update(vertex.inputs)


def _copy_shared_values(network: Network) -> None:
    """Some layers overwrite their input, even if it is a view of what another branch needs."""
    shared = {*network.inputs, *(x for x, takers in network.takers().items() if len(takers) > 1)}
    vertices = []
    for vertex in network.vertices:
        if vertex.inputs[0] in shared and (vertex.is_preprocessor or vertex.kind in _VIEWS):
            shared.add(vertex.name)
        elif vertex.inputs[0] in shared and vertex.kind in IN_PLACE:
            vertices.append(_before(network, vertex, "copy", "ElementWiseVertex", {"op": "Add"}))
            vertices[-1].stops = vertex.stops
        vertices.append(vertex)
    network.vertices = vertices


def _before(network: Network, vertex: Vertex, role: str, kind: str, options: Options) -> Vertex:
    added = Vertex(network.names.claim(f"{vertex.name}_{role}"), kind, options, vertex.inputs)
    vertex.inputs = [added.name]
    return added
