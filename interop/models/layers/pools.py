"""Pools of any rank."""

import math
from dataclasses import dataclass

from interop.models.body import Body, Operands
from interop.models.layers.base import Unary
from interop.models.layers.windows import Padding, Window
from interop.models.refusals import require
from interop.models.values import Shape, Size, Value, shape_text


@dataclass(frozen=True)
class _Pool(Window):
    kernel_size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: Padding = ()
    dilation: tuple[int, ...] = ()
    ceil_mode: bool = False
    """Whether a last window may hang over the end. What hangs over is never counted."""

    def shape(self, x: Value) -> list[Size | None]:
        self._require_flags("ceil_mode")
        require(
            not (self.ceil_mode and self._needs_pad),
            f"ceil_mode does not go with the padding {self.padding!r}",
        )
        if self.padding == "same":
            require(not self.ceil_mode, 'ceil_mode does not go with padding="same"')
        else:
            require(
                all(max(side) < n for side, n in zip(self.padding, self.reach, strict=True)),
                f"padding {self.padding} is as wide as its window",
            )
        return [*x.shape[:2], *self._positions(x, self.ceil_mode)]

    @property
    def _needs_pad(self) -> bool:
        """onnxruntime wants padding narrower than the kernel, however far that is dilated."""
        if self.padding == "same":
            return self._pads is None
        return any(max(side) >= k for side, k in zip(self.padding, self.kernel_size, strict=True))

    def _pooled(self, b: Body, kind: str, x: Value, **options: int) -> str:
        if not self.ceil_mode:
            return b.one(kind, x, **self._attributes, **self._pads or {}, **options)
        # ONNX's inference counts a last window that starts in the padding, and no runtime does.
        # So whatever lies after the true last window is cut off.
        image, (starts, ends) = x.name, map(list, zip(*self.sides, strict=True))
        for at, (n, count) in enumerate(zip(x.shape[2:], self._positions(x, True), strict=True)):
            if isinstance(n, int) and isinstance(count, int):
                seen = (count - 1) * self.stride[at] + self.reach[at] - starts[at]
                ends[at] = min(ends[at], max(seen - n, 0))
                image = b.Slice(image, [0], [seen], [2 + at]) if seen < n else image
        return b.one(kind, image, **self._attributes, pads=starts + ends, ceil_mode=1, **options)


class MaxPool(_Pool):
    """Padding never wins."""

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        if self._needs_pad:
            return b.MaxPool(self.padded(b, x, -math.inf), **self._attributes)
        return self._pooled(b, "MaxPool", x)


@dataclass(frozen=True)
class AvgPool(_Pool):
    count_include_pad: bool = False

    def shape(self, x: Value) -> list[Size | None]:
        self._require_flags("count_include_pad")
        return super().shape(x)

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        if not self._needs_pad:
            return self._pooled(b, "AveragePool", x, count_include_pad=self.count_include_pad)
        mean = b.AveragePool(self.padded(b, x, 0.0), **self._attributes)
        if self.count_include_pad:
            return mean
        inside = self.padded(b, b.Expand(1.0, b.Shape(x)), 0.0)
        return b.Div(mean, b.AveragePool(inside, **self._attributes))


class _GlobalPool(Unary):
    """Gives [N, channels, 1, ...]."""

    def shape(self, x: Value) -> Shape:
        require(x.rank > 2, f"expected [N,channels,...], found {shape_text(x.shape)}")
        return (*x.shape[:2], *[1] * (x.rank - 2))


class GlobalMaxPool(_GlobalPool):
    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        return b.GlobalMaxPool(x)


class GlobalAvgPool(_GlobalPool):
    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        return b.GlobalAveragePool(x)
