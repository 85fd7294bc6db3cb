"""What the rule for a Keras layer has to work with."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.keras.config import Spec
from interop.formats.keras.dialects import NEUTRAL, is_idle
from interop.models import limits
from interop.models.builder import Builder, blank
from interop.models.layers import Activation, Layer
from interop.models.layout import add_along
from interop.models.refusals import require
from interop.models.values import Array, Role, Value, Weight

Arrange = Callable[..., Mapping[str, Array]]
"""From the arrays of some slots to our weights."""


class Slot(NamedTuple):
    """A weight as Keras stores it."""

    role: str
    shape: tuple[int, ...]
    part: str = ""
    """The path of the inner layer that holds it, such as `forward_layer/cell`."""
    is_trained: bool = True


class Holding(NamedTuple):
    """Weights whose values come later: from the slots of a file, or else from `initial`."""

    slots: Sequence[Slot]
    arrange: Arrange
    weights: dict[str, Weight]
    initial: Callable[[str, "np.random.Generator"], Array]


@dataclass
class Reading:
    builder: Builder
    is_keras_3: bool
    backend: str
    version: str
    """Of the Keras that wrote the weights; empty if there are none or it is not recorded."""
    data_format: str = "channels_last"
    """For the layers of Keras 1 that do not record their own."""
    masks: dict[Value, Value] = field(default_factory=dict)
    """The mask that Keras hands on with a value. It is bool, and lacks the last axis."""
    holdings: dict[Spec, dict[str, Holding]] = field(default_factory=dict)
    """For each layer, in the order of its weights in a file."""
    twins: dict[Spec, Spec] = field(default_factory=dict)
    """For a layer that several nested models list, the listing that holds its weights."""
    untrained: dict[str, list[str]] = field(default_factory=dict)
    """What only training would do and the model lacks, with the layers that do it."""
    masks_are_spent: bool = False
    """Whether a MultiHeadAttention takes the masks off its inputs, so that order matters."""
    weight_count: int = 0

    def is_before(self, *release: int) -> bool:
        """Whether an earlier Keras wrote the file. One that does not say is taken to be recent."""
        found = re.match(r"(\d{1,9})\.(\d{1,9})", self.version)
        major = 3 if self.is_keras_3 else 2
        return (tuple(map(int, found.groups())) if found else (major, math.inf)) < release


class Step(NamedTuple):
    """One call of one layer."""

    reading: Reading
    spec: Spec
    name: str
    is_frozen: bool = False
    is_inference: bool = False
    """Whether training too calls it with `training=False`."""

    @property
    def builder(self) -> Builder:
        return self.reading.builder

    def part(self, suffix: str) -> "Step":
        """A step for a further part of the same layer."""
        return self._replace(name=f"{self.name}_{suffix}")

    def refuse(self, reason: str) -> None:
        self.builder.refusals.add(reason)

    def refuse_unless_idle(self, options: dict[str, Any]) -> None:
        for option, value in options.items():
            if not is_idle(option, value):
                allowed = f"; only {shown(NEUTRAL[option][0])} is" if option in NEUTRAL else ""
                self.refuse(f"{option}={shown(value)} is not supported{allowed}")
            elif value and option.endswith(("_regularizer", "_constraint")) and not self.is_frozen:
                self.drops(f"the {option.rpartition('_')[2]}s")

    def note(self, text: str) -> None:
        self.builder.notes.append(f"layer {self.name!r}: {text}")

    def drops(self, what: str) -> None:
        """Say that training would have done this, and now will not."""
        if not self.is_inference:
            self.reading.untrained.setdefault(what, []).append(self.name)

    def op(self, kind: str, /, *inputs: Any, **options: Any) -> Value:
        """An operator on the way to the layer's output."""
        return self.builder.op(f"{self.name}_{kind.lower()}", kind, *inputs, **options)

    def end(self, kind: str, /, *inputs: Any, **options: Any) -> Value:
        """The operator that takes the layer's name."""
        return self.builder.op(self.name, kind, *inputs, **options)

    def cast(self, x: Value, dtype: str = "float32") -> Value:
        if not isinstance(x, Value):
            raise InteropError(f"expected a tensor, found {shown(x)}")
        return x if x.dtype == dtype else self.op("Cast", x, to=dtype)

    def add(
        self,
        layer: Layer,
        x: Value,
        weights: Mapping[str, Weight] | None = None,
        channels: int | None = None,
    ) -> Value:
        """Apply `layer` to floats. `channels` is the axis that it wants to come first."""
        if channels is None:
            return self.builder.add(self.name, layer, self.cast(x), weights=weights)
        return add_along(self.builder, channels, self.name, layer, self.cast(x), weights)

    def copy(self, x: Value) -> Value:
        """The same numbers, without the mask."""
        if x.dtype == "float32":
            return self.add(Activation("Identity"), x)
        return self.end("Identity", x)

    def mask_of(self, x: Value, given: Value | None = None) -> Value | None:
        return self.reading.masks.get(x) if given is None else self.cast(given, "bool")

    def masked(self, y: Value, mask: Value | None) -> Value:
        if mask:
            self.reading.masks[y] = mask
        return y

    def stepwise(self, y: Value, mask: Value | None) -> Value:
        """`masked`, for the recurrent layers and TimeDistributed. Keras 3.16 ends a mask there."""
        if mask and self.reading.is_keras_3 and not self.reading.version:
            self.note(
                "its mask ends here, as from Keras 3.16; a .keras file would name its release"
            )
        return self.masked(y, mask if self.reading.is_before(3, 16) else None)

    def weights(
        self,
        layer: Layer,
        slots: Sequence[Slot],
        arrange: Arrange | None = None,
        fixed: Mapping[str, float] = {},
        tag: str = "",
    ) -> dict[str, Weight]:
        """Those of `layer`, the same at each call. Without `arrange` they are the slots in order.

        `fixed` has the value of those that Keras lacks. `tag` tells the parts of a layer apart.
        """
        shapes = layer.weight_shapes()
        own = [key for key in shapes if key not in fixed]

        def filled(*arrays: Array) -> dict[str, Array]:
            found = arrange(*arrays) if arrange else dict(zip(own, arrays, strict=True))
            return {**found, **{key: np.full(shapes[key], fixed[key], np.float32) for key in fixed}}

        def role(key: str) -> Role:
            if key in layer.statistics:
                return "statistic"
            return "frozen" if self.is_frozen or key in fixed else "trained"

        weights = {key: _blank(key, shape, role(key)) for key, shape in shapes.items()}
        return self._held(tag, Holding(slots, filled, weights, layer.initial))

    def weight(
        self,
        slot: Slot,
        initial: float | None,
        shape: Sequence[int] | None = None,
        change: Callable[[Array], Array] = lambda array: array,
        name: str = "",
    ) -> Weight:
        """One for operators, in any `shape` of the slot's size. `initial` None is Glorot's."""
        key, shape = (
            f"{self.name}.{name or slot.role}",
            tuple(slot.shape if shape is None else shape),
        )

        def drawn(_: str, random: "np.random.Generator") -> Array:
            if initial is not None:
                return np.full(shape, initial, np.float32)
            limit = math.sqrt(6 / (shape[0] + math.prod(shape[1:])))
            return (random.random(shape, np.float32) * 2 - 1) * np.float32(limit)

        role: Role = "frozen" if self.is_frozen or not slot.is_trained else "trained"
        weights = {key: _blank(key, shape, role)}
        holding = Holding([slot], lambda a: {key: change(a).reshape(shape)}, weights, drawn)
        [weight] = self._held(slot.role, holding).values()
        return weight

    def passes_over(self, slot: Slot) -> None:
        """For a slot that the outputs do not depend on."""
        self._held(slot.role, Holding([slot], lambda _: {}, {}, lambda *_: blank(())))

    def _held(self, tag: str, holding: Holding) -> dict[str, Weight]:
        reading = self.reading
        own = reading.holdings.setdefault(reading.twins.get(self.spec, self.spec), {})
        if tag not in own:
            reading.weight_count += sum(each.values.size for each in holding.weights.values())
            require(
                reading.weight_count <= limits.MAX_WEIGHTS,
                f"it takes the model over the limit of {limits.MAX_WEIGHTS:,} weights",
            )
        known = own.setdefault(tag, holding)
        require(known.slots == holding.slots, "its calls need weights of different shapes")
        return known.weights


def _blank(name: str, shape: Sequence[int], role: Role) -> Weight:
    require(
        all(type(size) is int and size > 0 for size in shape),
        f"expected whole numbers from 1 for the sizes of its weights, found {list(shape)}",
    )
    require(
        math.prod(shape) <= limits.MAX_WEIGHTS,
        f"it takes the model over the limit of {limits.MAX_WEIGHTS:,} weights",
    )
    return Weight.of(name, blank(shape), role)


def bias_slots(size: int, use_bias: bool, part: str = "") -> list[Slot]:
    return [Slot("bias", (size,), part)] if use_bias else []


def channel_axis(data_format: str | None) -> int:
    require(
        data_format in ("channels_first", "channels_last", None),
        f"data_format={shown(data_format)} is not supported",
    )
    return 1 if data_format == "channels_first" else -1


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def per_axis(value: Any, rank: int) -> tuple[int, ...]:
    sizes = value if isinstance(value, list) else [value] * rank
    require(
        list(map(type, sizes)) == [int] * rank,
        f"expected {rank} whole numbers, found {shown(value)}",
    )
    return tuple(sizes)


def shown(value: Any) -> str:
    text = json.dumps(value, default=lambda _: "a tensor")
    return text if len(text) <= 60 else text[:57] + "..."
