"""A model's forward pass as calls to libtorch, which each language spells in its own way.

No text of the user's reaches the source as it is. Names become identifiers, or `Model.paths`.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, ClassVar

from interop.models.graph import Model, Node
from interop.models.layers import (
    Add,
    AvgPool2d,
    Conv2d,
    Embedding,
    Flatten,
    MaxPool2d,
    Pair,
    Window,
)
from interop.models.names import Names
from interop.models.refusals import Refusals, require

_PASSING = "x"


class Forward(ABC):
    """A value that only the next layer takes is called `x`. The others keep their names."""

    CALLS: ClassVar[Mapping[str, str]]
    """A template for each kind of layer, and for pad, pad_lowest, ones, divide and to_indices."""
    RESERVED: ClassVar[frozenset[str]]
    """The words that no variable may be."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.layers = [node for node in model.nodes if node.weights]
        """Those that are fields of the network."""
        fields, names = Names(self.RESERVED), Names([*self.RESERVED, _PASSING])
        self.fields = {node.name: fields.claim(_identifier(node.name)) for node in self.layers}
        self.variables = {x.name: names.claim(_identifier(x.name)) for x in model.inputs}
        uses = Counter(value.name for node in model.nodes for value in node.inputs)
        for name, value in model.outputs.items():
            self.variables.setdefault(value.name, names.claim(_identifier(name)))
        for node, following in pairwise(model.nodes):
            if node.name not in self.variables:
                passes = node.output in following.inputs and uses[node.name] == 1
                wish = _identifier(node.name)
                self.variables[node.name] = _PASSING if passes else names.claim(wish)

    @abstractmethod
    def literal(self, value: Any) -> str: ...

    def signatures(self) -> Iterator[str]:
        """A line of documentation for each input and output."""
        for verb, values in (("takes", self.model.inputs), ("gives", self.model.outputs.values())):
            for value in values:
                yield f"{verb} {self.variables[value.name]}, {value.signature}"

    def statements(self) -> Iterator[tuple[str, str, bool]]:
        """A variable, the expression for it, and whether this is where it first appears."""
        declared, refusals = set(), Refusals()
        for node in self.model.nodes:
            with refusals.about(node.name, node.layer.kind):
                require(node.layer.kind in self.CALLS, "no source can be written for it")
                variable = self.variables[node.name]
                yield variable, self.expression(node), variable not in declared
                declared.add(variable)
        refusals.raise_any("the model cannot be written exactly")

    def expression(self, node: Node) -> str:
        layer, (x, *others) = node.layer, (self.variables[value.name] for value in node.inputs)
        options = self.options(node)
        if isinstance(layer, Add):
            for other in others:
                x = self.call("Add", x=x, other=other)
            return x
        if isinstance(layer, Flatten) and not node.inputs[0].shape:
            return self.call("Reshape", x=x, **options)
        if isinstance(layer, Embedding) and node.inputs[0].dtype == "float32":
            x = self.call("to_indices", x=x)
        if isinstance(layer, Window) and _own_padding(layer) is None:
            sides = self.literal((*layer.padding[1], *layer.padding[0]))
            if isinstance(layer, AvgPool2d) and not layer.count_include_pad:
                # The mean of padded ones is the share of each window that lies in the image.
                sums, shares = (
                    self.call(layer.kind, x=self.call("pad", x=each, sides=sides), **options)
                    for each in (x, self.call("ones", x=x))
                )
                return self.call("divide", x=sums, other=shares)
            x = self.call("pad_lowest" if isinstance(layer, MaxPool2d) else "pad", x=x, sides=sides)
        return self.call(layer.kind, x=x, inputs=", ".join([x, *others]), **options)

    def call(self, kind: str, **parts: str) -> str:
        return self.CALLS[kind].format(**parts)

    def options(self, node: Node) -> dict[str, str]:
        """What a template can use besides its inputs."""
        layer = node.layer
        options = layer.options | {"shape": (-1, *node.output.shape)}
        if isinstance(layer, Window):
            options["padding"] = _own_padding(layer) or (0, 0)
        literals = {option: self.literal(value) for option, value in options.items()}
        return literals | {"field": self.fields.get(node.name, "")}


def _own_padding(layer: Window) -> Pair | None:
    """The padding, if libtorch's operation can do it: evenly, and for a pool by half a window."""
    even = layer.even_padding
    if even and not isinstance(layer, Conv2d):
        return even if all(even[i] <= layer.kernel_size[i] // 2 for i in (0, 1)) else None
    return even


def _identifier(name: str) -> str:
    """In camel case, from the ASCII letters and digits of `name`."""
    words = re.findall(r"[A-Za-z0-9]+", name[:80])
    if not words or words[0][0].isdigit():
        words.insert(0, "layer")
    first, *rest = (word.lower() if word.isupper() else word for word in words)
    return first[0].lower() + first[1:] + "".join(word[0].upper() + word[1:] for word in rest)
