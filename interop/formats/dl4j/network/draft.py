"""A network while it is being written."""

from interop.formats.dl4j.network import wiring
from interop.formats.dl4j.network.vertices import Network, Options, Vertex
from interop.models.graph import Model, Node
from interop.models.layers import BatchNorm, Dropout
from interop.models.limits import MAX_SIZES
from interop.models.names import Names
from interop.models.values import BATCH, Shape, Value, is_fixed, product


class Draft:
    """A node's chief vertex has its name. Those that only arrange values for it get suffixes."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.own = {value.name for value in (*model.inputs, *model.makers)}
        self.network = Network([value.name for value in model.inputs], names=Names(self.own))
        self.at = {value: value.name for value in model.inputs}
        """The vertex that gives each value."""
        self.live: set[Value] = {weight for weight in model.keys if weight.role == "trained"}
        """The values that a gradient must reach, or that are others in training."""
        self.sizes: set[Value] = set()
        """The values that are computed from shapes alone."""
        for node in model.nodes:
            if node.layer.kind in ("Shape", "Size") or self._is_of_sizes(node):
                self.sizes.update(node.outputs)
            elif _differs_in_training(node) or not self.live.isdisjoint(node.sources + node.held):
                self.live.update(node.outputs)

    def named(self, name: str, kind: str, options: Options, *inputs: str) -> Vertex:
        """A vertex under the name of one of the model's values."""
        self.network.vertices.append(Vertex(name, kind, options, list(inputs)))
        return self.network.vertices[-1]

    def chief(self, node: Node, kind: str, options: Options, *inputs: str) -> str:
        vertex = self.named(node.name, kind, options, *inputs)
        vertex.weights = node.weights
        vertex.frozen = bool(node.stored) and node.parameters == 0
        vertex.stops = vertex.frozen and node.output not in self.live
        return node.name

    def helper(self, node: Node, role: str, kind: str, options: Options, *inputs: str) -> str:
        return self.network.add(f"{node.name}_{role}", kind, options, *inputs)

    def reshaped(self, node: Node, x: str, shape: Shape, target: Shape) -> str:
        """Between these shapes of one example."""
        if shape == target:
            return x
        return self.helper(node, "reshape", *wiring.reshape(shape, target), x)

    def swapped(self, node: Node, x: str, first: int, second: int, rank: int = 0) -> str:
        """`PermutePreprocessor` uses the same order backwards, so it must be its own inverse."""
        if first == second:
            return x
        axes = list(range(rank or node.input.rank))
        axes[first], axes[second] = second, first
        return self.helper(node, "swap", "PermutePreprocessor", {"permutationIndices": axes}, x)

    def _is_of_sizes(self, node: Node) -> bool:
        counts = [product(y.shape) for y in node.outputs]
        return (
            all(x in self.sizes for x in node.sources)
            and all(weight.role == "constant" for weight in node.held)
            and all(isinstance(count, int) and count <= MAX_SIZES for count in counts)
        )


def sizes(sources: int, size: int | None = None) -> Options:
    return {"nin": sources, "nout": size or sources}


def is_batched(*values: Value) -> bool:
    return all(value.shape[:1] == (BATCH,) for value in values)


def is_regular(*values: Value) -> bool:
    """Whether only the batch is free, as DL4J's reshapes need it."""
    return is_batched(*values) and all(is_fixed(value.shape[1:]) for value in values)


def _differs_in_training(node: Node) -> bool:
    layer = node.layer
    return isinstance(layer, Dropout) or (
        isinstance(layer, BatchNorm) and not layer.frozen_statistics
    )
