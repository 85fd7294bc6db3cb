"""The vertices that a network needs besides its layers, to run, train and be read back."""

from collections.abc import Sequence

from interop.formats.dl4j.network.input_shapes import fitting_shapes
from interop.formats.dl4j.network.printing import is_sequence
from interop.formats.dl4j.network.vertices import EMBEDDINGS, IN_PLACE, Network, Options, Vertex
from interop.models.graph import Value
from interop.models.layers import Shape


def reshape(shape: Shape, target: Shape) -> tuple[str, Options]:
    if len(shape) == 3 and len(target) == 1:
        sizes = zip(("numChannels", "inputHeight", "inputWidth"), shape, strict=True)
        return "CnnToFeedForwardPreProcessor", dict(sizes)
    options = {"inputShape": shape, "targetShape": target, "hasMiniBatchDimension": False}
    return "ReshapePreprocessor", options


def finished(network: Network, inputs: Sequence[Value]) -> Network:
    for value in inputs:
        _state_shape(network, value)
    _freeze_indices(network)
    if not is_sequence(network):
        _copy_shared_values(network)
    return network


def _state_shape(network: Network, value: Value) -> None:
    """DL4J has no place for an input's shape, but it saves a reshape that changes nothing."""
    if fitting_shapes(network, value.name) != (value.shape, value.shape, value.shape):
        name = network.names.claim(f"{value.name}_shape")
        for vertex in network.vertices:
            vertex.inputs = [name if each == value.name else each for each in vertex.inputs]
        network.vertices.insert(0, Vertex(name, *reshape(value.shape, value.shape), [value.name]))


def _freeze_indices(network: Network) -> None:
    """Only a frozen vertex can do without a gradient, and an embedding passes none back."""
    takers, vertices = network.takers(), []
    for vertex in network.vertices:
        if vertex.kind in EMBEDDINGS and len(takers[vertex.inputs[0]]) > 1:
            shape = (vertex.options["inputLength"],)
            vertices.append(_before(network, vertex, "indices", *reshape(shape, shape)))
        vertices.append(vertex)
    network.vertices, indices = vertices, set()
    for vertex in reversed(vertices):
        is_unused = not takers[vertex.name] and vertex.name not in network.outputs
        vertex.frozen = is_unused or vertex.name in indices
        if vertex.frozen or vertex.kind in EMBEDDINGS:
            indices.update(vertex.inputs)


def _copy_shared_values(network: Network) -> None:
    """Some layers overwrite their input, even if it is a view of what another branch needs."""
    shared = {*network.inputs, *(x for x, takers in network.takers().items() if len(takers) > 1)}
    vertices = []
    for vertex in network.vertices:
        if vertex.inputs[0] in shared and vertex.is_preprocessor:
            shared.add(vertex.name)
        elif vertex.inputs[0] in shared and vertex.kind in IN_PLACE:
            vertices.append(_before(network, vertex, "copy", "ElementWiseVertex", {"op": "Add"}))
        vertices.append(vertex)
    network.vertices = vertices


def _before(network: Network, vertex: Vertex, role: str, kind: str, options: Options) -> Vertex:
    added = Vertex(network.names.claim(f"{vertex.name}_{role}"), kind, options, vertex.inputs)
    vertex.inputs = [added.name]
    return added
