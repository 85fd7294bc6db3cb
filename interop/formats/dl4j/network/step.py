"""Reading one vertex: what several kinds have in common."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from interop.formats.dl4j.network.parsing import typed
from interop.formats.dl4j.network.vertices import ACTIVATIONS, Options, Vertex, complement
from interop.models import layers
from interop.models.builder import Builder
from interop.models.layers import Activation, Layer
from interop.models.layout import add_along
from interop.models.refusals import require
from interop.models.values import Shape, Value, is_fixed, product

_KINDS = {function.name.lower(): kind for kind, function in ACTIVATIONS.items()}
_KINDS["leakyrelu"] = "LeakyReLU"


@dataclass
class Step:
    """Its layers have the vertex's name, with suffixes if there are several."""

    builder: Builder
    vertex: Vertex
    in_rows: bool
    """Whether DL4J holds the value [N,T,F] as N*T rows: first the input, then the output."""
    masks: list[Value | None]
    """The feature mask [N,T] of each input."""
    input_masks: dict[str, Value]
    """Those of the network's inputs."""
    made: dict[str, tuple[Value, ...]]
    """The outputs of the nodes that several vertices stand for."""

    def __post_init__(self) -> None:
        self.name, self.options = self.vertex.name, self.vertex.options
        self.mask = self.masks[0]
        """First that of the first input, then that of the output."""

    def add(self, layer: Layer, x: Value, axis: int = 1, frozen: Collection[str] = ()) -> Value:
        """The chief layer, with the weights, for an input whose channels are on `axis`."""
        weights = self.vertex.weights if layer.weight_shapes() else None
        fixed = self.vertex.frozen or frozen
        return add_along(self.builder, axis, self.name, layer, x, weights, fixed)

    def op(self, suffix: str, kind: str, /, *inputs: Any, **options: Any) -> Value:
        return self.builder.op(self.name + suffix, kind, *inputs, **options)

    def cast(self, x: Value, dtype: str = "float32") -> Value:
        return x if x.dtype == dtype else self.op(f"_{dtype}", "Cast", x, to=dtype)

    def function(self, key: str = "activationFn") -> Activation:
        """Softmax has that name too. One that is refused gives the identity."""
        name, options = typed(self.options.get(key) or {self.options["activationFunction"]: {}})
        name = name.removeprefix("Activation")
        kind = _KINDS.get(name.lower())
        if not kind:
            self.builder.refusals.add(f"the activation {name} is not supported")
            return Activation("Identity")
        return (
            self._rectifier(options)
            if kind == "ReLU"
            else Activation(kind, options.get(ACTIVATIONS[kind].parameter))
        )

    def activation(self, axis: int = -1, alone: bool = False) -> Callable[[Value], Value]:
        """Judges the activation at once, and gives the function that adds it."""
        function = self.function()
        suffix = "" if alone else f"_{function.name.lower()}"
        if function.name == "Identity":
            return lambda x: x
        if function.name == "Softmax":
            return lambda x: self.op(suffix, "Softmax", x, axis=axis)
        return lambda x: self.builder.add(self.name + suffix, function, x)

    def dropped(self, x: Value, suffix: str = "_dropout") -> Value:
        if not self.options.get("idropout") or self.vertex.frozen:
            return x
        kind, options = typed(self.options["idropout"])
        require(kind in ("Dropout", "SpatialDropout"), f"{kind} is not supported")
        require(not options.get("pschedule"), "dropout with a schedule is not supported")
        shared = tuple(range(2, x.rank)) if kind == "SpatialDropout" else ()
        layer = layers.Dropout(complement(options["p"]), shared)
        return self.builder.add(self.name + suffix, layer, x)

    def reshaped(self, x: Value, shape: Shape, suffix: str = "") -> Value:
        """To this shape of one example."""
        if x.shape[1:] == shape:
            return x
        if shape == (product(x.shape[1:]),) and is_fixed(shape):
            return self.op(suffix, "Flatten", x)
        return self.op(suffix, "Reshape", x, [0, *(n if isinstance(n, int) else -1 for n in shape)])

    def time_swapped(self, x: Value, key: str = "rnnDataFormat", suffix: str = "") -> Value:
        """Between [N,T,F] and the layout that the option names."""
        if self.options.get(key) == "NWC":
            return x
        return self.op(suffix, "Transpose", x, perm=(0, 2, 1))

    def masked(self, x: Value) -> Value:
        """[N,T,F], with zeros at the steps that the mask leaves out."""
        if not self.mask:
            return x
        return self.op("_masked", "Where", self.op("_counts", "Unsqueeze", self.mask, [2]), x, 0)

    def _rectifier(self, options: Options) -> Activation:
        top, slope, start = (options.get(key) for key in ("max", "negativeSlope", "threshold"))
        if (top, slope or 0, start or 0) == (6, 0, 0):
            return Activation("ReLU6")
        if top is not None or start:
            stated = f"max={top}" if top is not None else f"threshold={start}"
            self.builder.refusals.add(f"ReLU with {stated} is not supported")
        return Activation("LeakyReLU", slope) if slope else Activation("ReLU")
