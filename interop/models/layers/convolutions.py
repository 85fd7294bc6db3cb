"""Convolutions of any rank. A depthwise one has a group for each input channel."""

from dataclasses import dataclass
from typing import Self

from interop.models.body import Body, Operands
from interop.models.layers.base import Inputs, Shapes, require_size
from interop.models.layers.windows import Padding, Window
from interop.models.refusals import require
from interop.models.values import Size, Value, product, shape_text


@dataclass(frozen=True)
class _Convolution(Window):
    in_channels: int
    out_channels: int
    kernel_size: tuple[int, ...]
    stride: tuple[int, ...] = ()
    padding: Padding = ()
    dilation: tuple[int, ...] = ()
    groups: int = 1
    bias: bool = True

    def _shapes(self, rows: int, columns: int) -> Shapes:
        weight = (rows, columns // self.groups, *self.kernel_size)
        return {"weight": weight, **({"bias": (self.out_channels,)} if self.bias else {})}

    def _require_channels(self, x: Value) -> None:
        self._require_whole("in_channels", "out_channels", "groups")
        self._require_flags("bias")
        require_size(x, 1, self.in_channels, "channels")
        require(
            self.in_channels % self.groups == self.out_channels % self.groups == 0,
            f"groups={self.groups} does not divide its channels",
        )


class Conv(_Convolution):
    def weight_shapes(self) -> Shapes:
        return self._shapes(self.out_channels, self.in_channels)

    def shape(self, x: Value) -> list[Size | None]:
        self._require_channels(x)
        return [x.shape[0], self.out_channels, *self._positions(x)]

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        image, pads = (x, self._pads) if self._pads else (self.padded(b, x, 0.0), {})
        return b.Conv(image, *weights.values(), **self._attributes, **pads, group=self.groups)


@dataclass(frozen=True)
class ConvTranspose(_Convolution):
    """`padding` is cut from the output. "same" gives size * stride, and never stays in a node."""

    output_padding: tuple[int, ...] = ()
    """Cells added at the end of each axis, fewer than the stride."""

    def weight_shapes(self) -> Shapes:
        return self._shapes(self.in_channels, self.out_channels)

    def settled(self, inputs: Inputs) -> Self:
        layer = super().settled(inputs)
        layer = layer._with(output_padding=layer.output_padding or (0,) * layer.rank)
        layer._require_per_axis("output_padding", least=0)
        require(
            all(
                extra < step for extra, step in zip(layer.output_padding, layer.stride, strict=True)
            ),
            f"output_padding={layer.output_padding} is not below its stride",
        )
        return layer

    def _same(self, x: Value) -> Self:
        require(not self.output_padding, 'padding="same" leaves no choice of output_padding')
        spare = [reach - step for reach, step in zip(self.reach, self.stride, strict=True)]
        return self._with(
            padding=[(max(each, 0) // 2, (max(each, 0) + 1) // 2) for each in spare],
            output_padding=[max(-each, 0) for each in spare],
        )

    def shape(self, x: Value) -> list[Size | None]:
        self._require_channels(x)
        shape: list[Size | None] = [x.shape[0], self.out_channels]
        for axis, (n, step) in enumerate(zip(x.shape[2:], self.stride, strict=True)):
            more = self.reach[axis] - step - sum(self.sides[axis]) + self.output_padding[axis]
            if isinstance(n, int):
                require(n * step + more > 0, f"its padding leaves nothing of {shape_text(x.shape)}")
                shape.append(n * step + more)
            else:
                shape.append(None if more else product([n, step]))
        return shape

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        options = self._attributes | (self._pads or {}) | {"output_padding": self.output_padding}
        return b.ConvTranspose(x, *weights.values(), **options, group=self.groups)
