"""The one form of a `MultiLayerNetwork` and a `ComputationGraph`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from interop.models.layers import Layer, ReLU, Sigmoid, Softmax, Tanh, Weights
from interop.models.names import Names

Options = dict[str, Any]
ACTIVATIONS: dict[str, type[Layer]] = {
    "ReLU": ReLU,
    "Sigmoid": Sigmoid,
    "TanH": Tanh,
    "Softmax": Softmax,
}
DENSE = ("DenseLayer", "OutputLayer", "RnnOutputLayer")
EMBEDDINGS = ("EmbeddingLayer", "EmbeddingSequenceLayer")
CONVOLUTIONS = ("ConvolutionLayer", "DepthwiseConvolution2D")
WINDOWS = (*CONVOLUTIONS, "SubsamplingLayer")
IN_PLACE = ("ActivationLayer", "DropoutLayer", "LossLayer", "CnnLossLayer", "RnnLossLayer")
"""The layers that may overwrite their input, or give it as their output."""
_FORMAT_KEYS = ("cnn2dDataFormat", "cnn2DFormat", "format", "dataFormat")


@dataclass
class Vertex:
    """A layer, a graph vertex or a pre-processor."""

    name: str
    kind: str
    """Its class, without the package if that is DL4J's."""
    options: Options
    inputs: list[str]
    weights: Weights | None = None
    """As the model graph names and arranges them."""
    frozen: bool = False

    @property
    def is_preprocessor(self) -> bool:
        return self.kind.lower().endswith("preprocessor")

    @property
    def is_layer(self) -> bool:
        return not (self.is_preprocessor or self.kind.endswith("Vertex"))

    @property
    def channels_last(self) -> bool:
        return any(self.options.get(key) == "NHWC" for key in _FORMAT_KEYS)

    @property
    def has_bias(self) -> bool:
        return bool(self.options.get("hasBias", self.kind != "EmbeddingSequenceLayer"))


@dataclass
class Network:
    inputs: list[str]
    vertices: list[Vertex] = field(default_factory=list)
    """In the order of their coefficients, which is one in which they can run."""
    outputs: list[str] = field(default_factory=list)
    names: Names = field(default_factory=Names)

    def add(self, name: str, kind: str, options: Options, *inputs: str) -> str:
        """Append a vertex under a free name like `name`, and give that."""
        self.vertices.append(Vertex(self.names.claim(name), kind, options, list(inputs)))
        return self.vertices[-1].name

    def by_name(self) -> dict[str, Vertex]:
        return {vertex.name: vertex for vertex in self.vertices}

    def takers(self) -> defaultdict[str, list[Vertex]]:
        takers = defaultdict(list)
        for vertex in self.vertices:
            for name in vertex.inputs:
                takers[name].append(vertex)
        return takers


def complement(share: float) -> float:
    """DL4J states what dropout keeps, and how much of a statistic stays. 0.9 must give 0.1."""
    return round(1 - share, 15)
