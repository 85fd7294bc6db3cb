"""What convolutions and pools have in common: a window that slides over [N, channels, ...]."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias

from interop.models.body import Body, Operand
from interop.models.layers.base import Inputs, Unary, given
from interop.models.limits import MAX_PADDING, MAX_STEP
from interop.models.refusals import require
from interop.models.values import Size, Value, shape_text

Sides: TypeAlias = tuple[tuple[int, int], ...]
"""The cells before and after, on each axis of the window."""
Padding: TypeAlias = Sides | Literal["same"]


def same_padding(size: Sequence[Size], reach: Sequence[int], stride: Sequence[int]) -> Padding:
    """What gives ceil(size / stride) positions, with the odd cell at the end.

    It stays "same" if it depends on a free size.
    """
    totals = []
    for n, span, step in zip(size, reach, stride, strict=True):
        if isinstance(n, str) and step > 1 and span > 1:
            return "same"
        totals.append(max(span - ((n % step if isinstance(n, int) else 0) or step), 0))
    return tuple((total // 2, total - total // 2) for total in totals)


class Window(Unary):
    """Its rank is that of `kernel_size`. An empty stride, padding or dilation means none.

    In a node all are spelled out, and `padding` is "same" only where a stride meets a free size.
    """

    kernel_size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: Padding
    dilation: tuple[int, ...]

    @property
    def kind(self) -> str:
        return f"{type(self).__name__}{self.rank}d"

    @property
    def rank(self) -> int:
        return len(self.kernel_size)

    @property
    def reach(self) -> tuple[int, ...]:
        """The cells that one window spans on each axis."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel_size, self.dilation, strict=True))

    @property
    def sides(self) -> Sides:
        """The padding, for a target that needs it in numbers."""
        require(
            self.padding != "same",
            "its padding depends on a free size; fix that with --input-shape (input_shape=)",
        )
        return () if self.padding == "same" else self.padding

    @property
    def even_padding(self) -> tuple[int, ...] | None:
        """One number for each axis, if opposite sides are padded alike."""
        if self.padding == "same" or any(start != end for start, end in self.padding):
            return None
        return tuple(start for start, _ in self.padding)

    def settled(self, inputs: Inputs) -> Self:
        x = given(inputs, 0)
        require(
            isinstance(self.kernel_size, tuple) and 0 < self.rank == x.rank - 2,
            f"a window of {self.kernel_size} does not fit the axes of {shape_text(x.shape)}",
        )
        ones = (1,) * self.rank
        layer = self._with(stride=self.stride or ones, dilation=self.dilation or ones)
        layer._require_per_axis("kernel_size", "stride", "dilation")
        require(
            max(*layer.kernel_size, *layer.stride, *layer.dilation) <= MAX_STEP,
            f"its window, stride or dilation is over the limit of {MAX_STEP:,} cells",
        )
        if self.padding == "same":
            layer = layer._same(x)
        layer = layer._with(padding=layer.padding or ((0, 0),) * self.rank)
        layer._require_padding()
        return layer

    def _with(self, **options: Any) -> Self:
        return replace(self, **options)

    def _same(self, x: Value) -> Self:
        return self._with(padding=same_padding(x.shape[2:], self.reach, self.stride))

    def _require_per_axis(self, *options: str, least: int = 1) -> None:
        self._require_whole(*options, least=least)
        for option in options:
            value = getattr(self, option)
            require(
                isinstance(value, tuple) and list(map(type, value)) == [int] * self.rank,
                f"expected {self.rank} numbers for {option}, found {value!r}",
            )

    def _require_padding(self) -> None:
        if self.padding == "same":
            widest = max(self.reach) // 2
        else:
            self._require_whole("padding", least=0)
            require(
                isinstance(self.padding, tuple)
                and [isinstance(each, tuple) and list(map(type, each)) for each in self.padding]
                == [[int, int]] * self.rank,
                f"expected {self.rank} pairs for padding, found {self.padding!r}",
            )
            widest = max(map(max, self.padding))
        require(widest <= MAX_PADDING, f"its padding is over the limit of {MAX_PADDING:,} cells")

    def _positions(self, x: Value, ceil_mode: bool = False) -> list[Size | None]:
        found: list[Size | None] = []
        for axis, (n, reach, step) in enumerate(
            zip(x.shape[2:], self.reach, self.stride, strict=True)
        ):
            start, end = (0, reach - 1) if self.padding == "same" else self.padding[axis]
            if isinstance(n, str):
                found.append(n if (step, start + end) == (1, reach - 1) else None)
                continue
            last = (n + start + end - reach + ceil_mode * (step - 1)) // step
            last -= ceil_mode and last * step >= n + start  # No window starts in the end's padding.
            require(
                last >= 0,
                f"a window of {'x'.join(map(str, self.reach))} does not fit {shape_text(x.shape)}",
            )
            found.append(last + 1)
        return found

    @property
    def _attributes(self) -> dict[str, Any]:
        """ONNX's, but for the padding."""
        dilated = {"dilations": self.dilation} if max(self.dilation) > 1 else {}
        return {"kernel_shape": self.kernel_size, "strides": self.stride, **dilated}

    @property
    def _pads(self) -> dict[str, Any] | None:
        """ONNX's attribute. None where onnxruntime refuses or misplaces `SAME_UPPER`."""
        if self.padding != "same":
            return {"pads": [side[end] for end in (0, 1) for side in self.padding]}
        covers = all(k >= s for k, s in zip(self.kernel_size, self.stride, strict=True))
        return {"auto_pad": "SAME_UPPER"} if covers and max(self.dilation) == 1 else None

    def padded(self, b: Body, x: Operand, fill: float) -> str:
        """With the padding as a step of its own."""
        if self.padding != "same":
            starts, ends = zip(*self.padding, strict=True)
            return b.Pad(x, [0, 0, *starts, 0, 0, *ends], fill)
        last = b.Mod(b.Sub(b.Shape(x, start=2), 1), self.stride)
        total = b.Max(b.Sub([reach - 1 for reach in self.reach], last), 0)
        half = b.Div(total, 2)
        return b.Pad(x, b.Concat([0, 0], half, [0, 0], b.Sub(total, half), axis=0), fill)
