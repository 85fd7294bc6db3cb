"""A network while it is being written, and the loss layers that end it."""

from collections import Counter

from interop.formats.dl4j.network import wiring
from interop.formats.dl4j.network.printing import activation
from interop.formats.dl4j.network.vertices import (
    ACTIVATIONS,
    Network,
    Options,
    Vertex,
)
from interop.models.graph import Model, Node, Value
from interop.models.layers import Shape
from interop.models.names import Names
from interop.models.refusals import require

ACTIVATION_NAMES = {layer: name for name, layer in ACTIVATIONS.items()}
_LOSSES = {"Softmax": "MCXENT", "Sigmoid": "BinaryXENT"}
_LOSS_LAYERS: dict[tuple[int, int], tuple[str, Options]] = {
    (1, 1): ("LossLayer", {}),
    (2, 1): ("RnnLossLayer", {"rnnDataFormat": "NCW"}),  # With NWC, its score mixes up the axes.
    (3, 1): ("CnnLossLayer", {"format": "NCHW"}),
    (3, 3): ("CnnLossLayer", {"format": "NHWC"}),
}
"""By the rank of an example and the axis of its features."""


def final_activations(model: Model) -> dict[str, Node]:
    """Those that become part of a loss layer, which then has stable gradients."""
    uses = Counter(value.name for node in model.nodes for value in node.inputs)
    return {
        node.name: node
        for node in model.nodes
        if type(node.layer) in ACTIVATION_NAMES
        and not uses[node.name]
        and (len(node.output.shape), node.layer.options.get("axis", 1)) in _LOSS_LAYERS
    }


class Draft:
    """A node's chief vertex has its name. Those that only arrange values for it get suffixes."""

    def __init__(self, model: Model) -> None:
        inputs = [value.name for value in model.inputs]
        self._own = {*inputs, *(node.name for node in model.nodes)}
        self.network = Network(inputs, names=Names(self._own))
        self._is_chain = model.is_chain
        self._uses = Counter(value.name for node in model.nodes for value in node.inputs)
        self._uses.update(value.name for value in model.outputs.values())
        self.indices = set(inputs)
        """The values that are inputs, or only rearrange them."""
        self.at = {name: name for name in self._own}
        """The vertex that gives each value."""

    def end(self, name: str, value: Value, head: Node | None) -> None:
        """DL4J trains only networks whose outputs are layers with a loss."""
        rank, axis = len(value.shape), head.layer.options.get("axis", 1) if head else 1
        require((rank, axis) in _LOSS_LAYERS, "DL4J's losses take outputs of two to four axes")
        source = head.inputs[0] if head else value
        function = ACTIVATION_NAMES[type(head.layer)] if head else "Identity"
        loss = {"@class": f"org.nd4j.linalg.lossfunctions.impl.Loss{_LOSSES.get(function, 'MSE')}"}
        options = activation(function) | {"lossFn": loss}
        last = self.network.by_name().get(self.at[source.name])
        if (
            last
            and last.kind == "DenseLayer"
            and (self._is_chain or last.name == name)
            and self._uses[source.name] == self._uses[value.name] == 1
        ):
            last.kind, last.options = "OutputLayer", last.options | options
            self.network.outputs.append(last.name)
            return
        kind, layout = _LOSS_LAYERS[rank, axis]
        options |= layout | sizes(value.shape[axis - 1])
        x = self.at[source.name]
        if head and name == head.name:
            self.chief(head, kind, options, x)
        else:
            self.network.add(f"{name}_loss" if name in self._own else name, kind, options, x)
        self.network.outputs.append(self.network.vertices[-1].name)

    def chief(self, node: Node, kind: str, options: Options, *inputs: str) -> str:
        self.network.vertices.append(Vertex(node.name, kind, options, list(inputs), node.weights))
        return node.name

    def reshaped(self, node: Node, x: str, shape: Shape, target: Shape) -> str:
        if shape == target:
            return x
        return self.network.add(f"{node.name}_reshape", *wiring.reshape(shape, target), x)

    def swapped(self, node: Node, x: str, first: int, second: int) -> str:
        """`PermutePreprocessor` uses the same order backwards, so it must be its own inverse."""
        if first == second:
            return x
        axes = list(range(len(node.output.shape) + 1))
        axes[first], axes[second] = second, first
        options = {"permutationIndices": axes}
        return self.network.add(f"{node.name}_swap", "PermutePreprocessor", options, x)


def sizes(sources: int, size: int | None = None) -> Options:
    return {"nin": sources, "nout": size or sources}
