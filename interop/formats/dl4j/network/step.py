"""Reading one vertex: what several kinds have in common."""

import math
from collections.abc import Callable

from interop.formats.dl4j.network.parsing import typed
from interop.formats.dl4j.network.vertices import ACTIVATIONS, Vertex, complement
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Value
from interop.models.layers import Layer, Shape
from interop.models.layout import add_along
from interop.models.refusals import require


class Step:
    """Its layers have the vertex's name, with suffixes if there are several."""

    def __init__(self, builder: Builder, vertex: Vertex, in_rows: bool) -> None:
        self.builder, self.vertex = builder, vertex
        self.name, self.options = vertex.name, vertex.options
        self.in_rows = in_rows
        """Whether DL4J holds the value [N,T,F] as N*T rows: first the input, then the output."""

    def add(self, layer: Layer, x: Value, axis: int = 1) -> Value:
        """The chief layer, with the weights, for an input whose channels are on `axis`."""
        weights = self.vertex.weights if layer.weight_shapes() else None
        return add_along(self.builder, axis, self.name, layer, x, weights)

    def add_plain(self, layer: Layer, x: Value, suffix: str = "") -> Value:
        return self.builder.add(self.name + suffix, layer, x)

    def activation(self, axis: int = -1, alone: bool = False) -> Callable[[Value], Value]:
        """Judges the activation at once, and gives the function that adds it."""
        node = self.options.get("activationFn") or {self.options["activationFunction"]: {}}
        kind, options = typed(node)
        kind = kind.removeprefix("Activation")
        known = {name.lower(): layer for name, layer in ACTIVATIONS.items()}.get(kind.lower())
        if not known and kind.lower() != "identity":
            self.builder.refusals.add(f"the activation {kind} is not supported")
        for option, neutral in (("max", None), ("negativeSlope", 0), ("threshold", 0)):
            if known and options.get(option) not in (None, neutral):
                self.builder.refusals.add(
                    f"{kind} with {option}={options[option]} is not supported"
                )

        def apply(x: Value) -> Value:
            if not known:
                return x
            along = {"axis": axis % (len(x.shape) + 1)} if known is layers.Softmax else {}
            return self.add_plain(known(**along), x, "" if alone else f"_{kind.lower()}")

        return apply

    def dropped(self, x: Value, suffix: str = "_dropout") -> Value:
        if not self.options.get("idropout"):
            return x
        kind, options = typed(self.options["idropout"])
        require(kind == "Dropout", f"{kind} is not supported")
        require(not options.get("pschedule"), "dropout with a schedule is not supported")
        return self.add_plain(layers.Dropout(complement(options["p"])), x, suffix)

    def reshaped(self, x: Value, shape: Shape, suffix: str = "") -> Value:
        if x.shape == shape:
            return x
        is_flat = shape == (math.prod(x.shape),)
        return self.add_plain(layers.Flatten() if is_flat else layers.Reshape(shape), x, suffix)

    def time_swapped(self, x: Value, key: str = "rnnDataFormat", suffix: str = "") -> Value:
        """Between [N,T,F] and the layout that the option names."""
        if self.options.get(key) == "NWC":
            return x
        return self.add_plain(layers.Transpose((0, 2, 1)), x, suffix)
