"""What the rule for a Keras layer has to work with."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from interop.errors import InteropError
from interop.formats.keras.config import Spec
from interop.models.builder import Builder
from interop.models.graph import Value
from interop.models.layers import NO_PADDING, Array, Layer, Padding, Shape
from interop.models.layout import add_along
from interop.models.refusals import require


class Slot(NamedTuple):
    """A weight as Keras stores it."""

    role: str
    shape: Shape
    ours: str
    arrange: Callable[[Array], Array] = lambda array: array


class Padded(NamedTuple):
    """The graph has no layer for padding, so it waits for a window to take it in."""

    value: Value
    padding: Padding
    fill: float
    channels: int | None
    """The axis, 1 or -1. Keras 1 does not record it, and it is then that of the window."""
    name: str
    cropping: Padding = NO_PADDING
    """What was then cut off."""

    def refusal(self) -> InteropError:
        if self.cropping != NO_PADDING:
            return InteropError(f"it follows the Cropping2D {self.name!r}, which is not supported")
        return InteropError(
            f"it follows the padding {self.name!r}, which is supported only straight before a "
            "convolution or pooling of the same data_format"
        )


class Made(NamedTuple):
    layer: Layer
    x: Value
    channels: int | None


@dataclass
class Reading:
    builder: Builder
    backend: str
    version: str
    """Of the Keras that wrote the weights; empty if there are none or it is not recorded."""
    made: dict[Value, Made] = field(default_factory=dict)
    slots: dict[Spec, Sequence[Slot]] = field(default_factory=dict)
    owners: dict[int, Spec] = field(default_factory=dict)
    """By the `id` of a layer in `made`, the Keras layer whose weights it takes."""


class Step(NamedTuple):
    """One call of one layer."""

    reading: Reading
    spec: Spec
    name: str
    arguments: Sequence[Value | Padded]

    @property
    def inputs(self) -> list[Value]:
        for each in self.arguments:
            if isinstance(each, Padded):
                raise each.refusal()
        return [each for each in self.arguments if isinstance(each, Value)]

    @property
    def x(self) -> Value:
        require(len(self.arguments) == 1, f"expected one input, found {len(self.arguments)}")
        return self.inputs[0]

    def axis(self, axis: Any) -> int:
        """Counted from the front."""
        if isinstance(axis, list):
            require(len(axis) == 1, f"axis={axis} is not supported; it must be a single axis")
            (axis,) = axis
        require(type(axis) is int, f"axis={shown(axis)} is not supported")
        return axis + (len(self.inputs[0].shape) + 1) * (axis < 0)

    def refuse(self, reason: str) -> None:
        self.reading.builder.refusals.add(reason)

    def note(self, text: str) -> None:
        self.reading.builder.notes.append(f"layer {self.name!r}: {text}")

    def on(self, x: Value, suffix: str = "") -> "Step":
        """A step for another input, or for a further part of the same layer."""
        return self._replace(name=self.name + suffix, arguments=[x])

    def add(
        self,
        layer: Layer,
        slots: Sequence[Slot] = (),
        channels: int | None = None,
        weights: Mapping[str, Array] | None = None,
    ) -> Value:
        """Apply `layer`. `channels` is the axis of the input that it wants to come first."""
        builder = self.reading.builder
        if channels is None:
            output = builder.add(self.name, layer, *self.inputs, weights=weights)
        else:
            output = add_along(builder, channels, self.name, layer, self.x)
        self.reading.made[output] = Made(layer, self.inputs[0], channels)
        if slots:
            known = self.reading.slots.setdefault(self.spec, slots)
            require(known[0].shape == slots[0].shape, "its calls need weights of different shapes")
            self.reading.owners[id(layer)] = self.spec
        return output


def shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."
