"""A Keras model in the making.

Images are channels-last inside, since TensorFlow's CPU kernels want that. A value stays in whatever
order of axes it was made in, and is permuted only for a layer or an output that needs another.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.keras.writing.functional import KerasCall, KerasLayer, Tensor
from interop.models.graph import Model, Node
from interop.models.refusals import require
from interop.models.rewrite import Rewrite
from interop.models.sizes import Sizes
from interop.models.values import Array, Size, Value, Weight

Axes = tuple[int, ...]
_MAX_IN_JSON = 4096
"""Values in a constant of floats. A larger one goes among the weights."""
_MODULES = {
    "Cast": "core",
    **dict.fromkeys(("Erf", "Logsumexp", "TopK"), "math"),
    **dict.fromkeys(("Gelu", "Celu", "SoftShrink", "HardShrink", "OneHot"), "nn"),
}
"""Of the operations that are not in `numpy`."""
FIX_SIZES = "fix the free sizes with --input-shape (input_shape=)"


class Held(NamedTuple):
    """The tensor that has a value, transposed by `axes`."""

    tensor: Tensor
    axes: Axes


def natural(x: Value) -> Axes:
    return tuple(range(x.rank))


def channels_last(x: Value) -> Axes:
    return (0, *range(2, x.rank), 1)


class Draft:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = ""
        """That of the node that is being written."""
        self.calls: list[KerasCall] = []
        self.notes: list[str] = []
        self.columns: dict[Value, Array] = {}
        """For a flattened value, which of its columns stands in each place."""
        self.held: dict[Value, Held] = {}
        self._made: dict[Hashable, Any] = {}

    def layer(self, kind: str, *arguments: Any, suffix: str = "", **options: Any) -> Tensor:
        """A call of a new layer without weights."""
        return self.call(KerasLayer(kind, self.name + suffix, options), *arguments)

    def op(self, kind: str, /, *arguments: Any, **options: Any) -> Tensor:
        """A call of one of `keras.ops`. `options` are for its class."""
        module = f"keras.src.ops.{_MODULES.get(kind, 'numpy')}"
        return self.call(
            KerasLayer(kind, f"{self.name}_{kind.lower()}", options, module), *arguments
        )

    def call(self, layer: KerasLayer, *arguments: Any, **options: Any) -> Tensor:
        self.calls.append(KerasCall(layer, list(arguments), options))
        return Tensor(self.calls[-1])

    def weighted(
        self,
        node: Node,
        kind: str,
        options: dict[str, Any],
        weights: dict[str, list[Array]],
        own: Iterable[Weight] | None = None,
        suffix: str = "",
    ) -> KerasLayer:
        """The layer for `own` of the node's weights. Other calls with them get the same."""
        require(
            self.is_whole(node), "Keras cannot tie some weights of a layer to another kind of use"
        )
        own = tuple(node.stored.values() if own is None else own)
        roles = {weight.role for weight in own} - {"statistic"}
        require(len(roles) < 2, "Keras cannot store a layer with only some of its weights frozen")
        options = {"trainable": "frozen" not in roles} | options
        layer = KerasLayer(kind, self.name + suffix, options, weights=weights)
        if not own:
            return layer
        first: KerasLayer = self._made.setdefault((own, suffix), layer)
        require(first.options == options, "Keras cannot share weights among layers that differ")
        return first

    def is_whole(self, node: Node) -> bool:
        """Whether the node's weights are shared only by calls of the same layer."""
        path = self.model.paths[node.name]
        users = (user for weight in node.stored.values() for user in self.model.takers[weight])
        return all(user and self.model.paths[user.name] == path for user in users)

    def is_used(self, x: Value) -> bool:
        return x in self.model.takers

    def axes(self, x: Value) -> Axes:
        return self.held[x].axes if x in self.held else natural(x)

    def ending_in(self, x: Value, last: int) -> Axes:
        return (*(axis for axis in self.axes(x) if axis != last), last)

    def tensor(self, x: Value, axes: Axes | None = None) -> Tensor:
        """In this order of axes, or else its own. With more axes than it has, it broadcasts."""
        axes = natural(x) if axes is None else axes
        if isinstance(x, Weight):
            return self._stored(x, axes)
        tensor, has = self.held[x]
        if extra := len(axes) - x.rank:
            if list(axes) == sorted(axes) or not x.rank:
                return self.tensor(x)
            for _ in range(extra):
                tensor = self.op("ExpandDims", tensor, axis=0)
            has = (*range(extra), *(axis + extra for axis in has))
        return self._transposed(tensor, tuple(map(has.index, axes)))

    def operand(self, x: Value, axes: Axes | None = None) -> Any:
        """The same for an operation, which takes small constants as they are."""
        if not isinstance(x, Weight) or x.role != "constant" or _is_large(x):
            return self.tensor(x, axes)
        values = _arranged(x.values, natural(x) if axes is None else axes)
        return values if x.rank else values.item()

    def sizes(self, x: Value | None) -> list[Size]:
        """What is known of a tensor that was computed from shapes."""
        known = x.values if isinstance(x, Weight) else self._sizes.of(x)
        require(known is not None and None not in known, f"Keras cannot compute it; {FIX_SIZES}")
        return [] if known is None else known.ravel().tolist()

    def zeros(self, size: str) -> Tensor:
        """A vector of int32, of a free size. `keras.ops` has no other way to name one."""
        if size not in self._made:
            x = next((x for x in self.held if size in x.shape), None)
            if x is None:
                raise InteropError(f"Keras cannot compute its size; {FIX_SIZES}")
            tensor, axes = self.held[x]
            key = tuple(slice(None) if at == x.shape.index(size) else 0 for at in axes)
            self._made[size] = self._zeroed(self.op("GetItem", tensor, key))
        found: Tensor = self._made[size]
        return found

    @cached_property
    def _sizes(self) -> Sizes:
        again = Rewrite(self.model)
        again.finish()
        return again.builder.sizes

    @cached_property
    def _zero(self) -> Tensor:
        """Everything in a Keras graph must come from an input."""
        x = self.model.inputs[0]
        return self._zeroed(self.op("GetItem", self.held[x].tensor, (0,) * x.rank))

    def _zeroed(self, tensor: Tensor) -> Tensor:
        return self.op("ZerosLike", self.op("Cast", tensor, dtype="int32"))

    def _stored(self, x: Weight, axes: Axes) -> Tensor:
        """A weight outside any layer is the one row of an Embedding."""
        if x not in self._made:
            if x.role == "constant" and not _is_large(x):
                whole = self.op("Add", self.op("Cast", self._zero, dtype=x.dtype), x.values)
            else:
                options = {"trainable": x.role == "trained", "input_dim": 1}
                options |= {"output_dim": x.values.size}
                rows = {"": [x.values.reshape(1, -1)]}
                row = self.call(
                    KerasLayer(
                        "Embedding", self.model.keys.get(x, "constant"), options, weights=rows
                    ),
                    self._zero,
                )
                whole = self.op("Reshape", row, newshape=x.shape)
            self._made[x] = whole
        tensor: Tensor = self._made[x]
        if len(axes) > x.rank > 0 and list(axes) != sorted(axes):
            tensor = self.op("Reshape", tensor, newshape=(*[1] * (len(axes) - x.rank), *x.shape))
        return self._transposed(tensor, axes) if x.rank else tensor

    def _transposed(self, tensor: Tensor, order: Sequence[int]) -> Tensor:
        if list(order) == sorted(order):
            return tensor
        if (tensor, order) not in self._made:
            if order[0]:
                self._made[tensor, order] = self.op("Transpose", tensor, axes=order)
            else:
                permute = KerasLayer(
                    "Permute", f"{tensor.layer.name}_permuted", {"dims": order[1:]}
                )
                self._made[tensor, order] = self.call(permute, tensor)
        found: Tensor = self._made[tensor, order]
        return found


def _is_large(x: Weight) -> bool:
    return x.dtype == "float32" and x.values.size > _MAX_IN_JSON


def _arranged(values: Array, axes: Axes) -> Array:
    if list(axes) == sorted(axes):
        return values
    return np.expand_dims(values, tuple(range(len(axes) - values.ndim))).transpose(axes)
