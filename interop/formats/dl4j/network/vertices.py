"""The one form of a `MultiLayerNetwork` and a `ComputationGraph`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from interop.models.layers import Layer
from interop.models.names import Names
from interop.models.values import Array

Options = dict[str, Any]
Weights = dict[str, Array]


class Function(NamedTuple):
    """One of DL4J's activations."""

    name: str
    parameter: str = ""
    """Its key for `alpha`."""


ACTIVATIONS = {
    "Identity": Function("Identity"),
    "ReLU": Function("ReLU"),
    "ReLU6": Function("ReLU6"),
    "LeakyReLU": Function("LReLU", "alpha"),
    "ThresholdedReLU": Function("ThresholdedReLU", "theta"),
    "ELU": Function("ELU", "alpha"),
    "SELU": Function("SELU"),
    "SiLU": Function("Swish"),
    "Mish": Function("Mish"),
    "Sigmoid": Function("Sigmoid"),
    "SteepHardsigmoid": Function("HardSigmoid"),
    "Tanh": Function("TanH"),
    "Hardtanh": Function("HardTanH"),
    "Softplus": Function("SoftPlus"),
    "Softsign": Function("SoftSign"),
    "Softmax": Function("Softmax"),
}
"""By the kind of the node. Our jar computes the others."""
JAR = "tensorinterop.layers."
OPERATOR, WEIGHT, GENERAL_LOSS = (
    JAR + name for name in ("OperatorVertex", "WeightLayer", "GeneralLossLayer")
)
LOSSES = {
    "cross_entropy": "LossMCXENT",
    "binary_cross_entropy": "LossBinaryXENT",
    "kl_divergence": "LossKLD",
    "poisson": "LossPoisson",
    "mse": "LossMSE",
    "mae": "LossMAE",
    "mape": "LossMAPE",
    "msle": "LossMSLE",
    "huber": JAR + "LossHuber",
    "hinge": "LossHinge",
    "squared_hinge": "LossSquaredHinge",
    "cosine": "LossCosineProximity",
}
SPARSE_LOSS = "LossSparseMCXENT"

DENSE = ("DenseLayer", "OutputLayer", "RnnOutputLayer")
EMBEDDINGS = ("EmbeddingLayer", "EmbeddingSequenceLayer")
RECURRENT = {"LSTM": 4, "SimpleRnn": 1}
"""With the number of their gates."""
# These have the number of axes that they work along.
PLAIN_CONVOLUTIONS = {"Convolution1DLayer": 1, "ConvolutionLayer": 2, "Convolution3D": 3}
DECONVOLUTIONS = {"Deconvolution2D": 2, "Deconvolution3D": 3}
CONVOLUTIONS = {**PLAIN_CONVOLUTIONS, "DepthwiseConvolution2D": 2, "SeparableConvolution2D": 2}
POOLS = {"Subsampling1DLayer": 1, "SubsamplingLayer": 2, "Subsampling3DLayer": 3}
PADDINGS = {"ZeroPadding1DLayer": 1, "ZeroPaddingLayer": 2, "ZeroPadding3DLayer": 3}
CROPPINGS = {"Cropping1D": 1, "Cropping2D": 2, "Cropping3D": 3}
UPSAMPLINGS = {"Upsampling1D": 1, "Upsampling2D": 2, "Upsampling3D": 3}
RANKS = CONVOLUTIONS | DECONVOLUTIONS | POOLS | PADDINGS | CROPPINGS | UPSAMPLINGS
LOSS_LAYERS = ("LossLayer", "CnnLossLayer", "RnnLossLayer", GENERAL_LOSS)
IN_PLACE = ("ActivationLayer", "DropoutLayer", *LOSS_LAYERS)
"""The layers that may overwrite their input, or give it as their output."""
WRAPPED = {
    "FrozenLayer": "layer",
    "FrozenLayerWithBackprop": "underlying",
    "Bidirectional": "fwd",
    "LastTimeStep": "underlying",
    "MaskZeroLayer": "underlying",
    "FrozenVertex": "underlying",
    "PreprocessorVertex": "preProcessor",
}
"""The key under which each wrapper holds what it wraps."""
SHAPE_MARK = " has the shape "
"""In the name of a layer that is there only to record the free sizes of an input."""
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
    """Whether training leaves its weights alone, and runs it as for inference."""
    stops: bool = False
    """Whether it passes no gradient back."""
    wrappers: dict[str, Options] = field(default_factory=dict)
    """Those around a recurrent layer, from the outside in."""

    @property
    def is_preprocessor(self) -> bool:
        return self.kind.lower().endswith("preprocessor")

    @property
    def is_layer(self) -> bool:
        return not (self.is_preprocessor or self.kind.endswith("Vertex"))

    @property
    def channels_last(self) -> bool:
        if self.kind == "Convolution1DLayer" or self.kind in RECURRENT:
            return self.options.get("rnnDataFormat") == "NWC"
        return any(self.options.get(key) in ("NHWC", "NDHWC") for key in _FORMAT_KEYS)

    @property
    def has_bias(self) -> bool:
        return bool(self.options.get("hasBias", self.kind != "EmbeddingSequenceLayer"))

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Of a recurrent layer's weights, in each direction."""
        return ("_l0", "_l0_reverse") if "Bidirectional" in self.wrappers else ("_l0",)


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


def has_activation(layer: Layer) -> bool:
    """DL4J's ELU passes its gradient back as if `alpha` were 1."""
    return layer.kind in ACTIVATIONS and (layer.kind != "ELU" or layer.options["alpha"] == 1)


def of_rank(kinds: dict[str, int], rank: int) -> str | None:
    return next((kind for kind in kinds if kinds[kind] == rank), None)


def complement(share: float) -> float:
    """DL4J states what dropout keeps, and how much of a statistic stays. 0.9 must give 0.1."""
    return round(1 - share, 15)
