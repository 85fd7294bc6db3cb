"""Freeing a batch size that an exporter fixed.

The batch is followed through every node. It is freed only if none mixes examples, so that each
example of any batch gives what it gave in the file.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.foreign.idioms import reshaping
from interop.models import layers
from interop.models.graph import Model, Node
from interop.models.layers.base import given, optional
from interop.models.refusals import require
from interop.models.rewrite import Rewrite
from interop.models.values import BATCH, Value, Weight, constant_of, is_fixed, product

_MIXES = "it works across the first axis"
_ALONG_AXIS = ("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "Split", "TopK")
_ON_IMAGES = (
    *("AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "DepthToSpace", "LRN"),
    *("GlobalAveragePool", "GlobalMaxPool", "InstanceNormalization", "SpaceToDepth"),
)


class _Place(NamedTuple):
    """Where a value has the batch. An axis may hold more, as [heads * N] or [N * heads] does."""

    axis: int
    inner: int = 1
    """The steps along it from one example to the next."""


def with_free_batch(model: Model) -> Model:
    sizes = {x.shape[0] if x.rank else None for x in model.inputs}
    if len(sizes) > 1 or not isinstance(size := sizes.pop(), int):
        return model
    if any(BATCH in x.shape for x in model.inputs):
        return model
    try:
        return _Freeing(model, size).finish()
    except InteropError as error:
        cause = str(error).partition("\n")[0]
        note = f"its inputs' first axis stays fixed at {size}, as in the file ({cause})"
        return replace(model, notes=(*model.notes, note))


class _Freeing(Rewrite):
    def __init__(self, model: Model, size: int) -> None:
        super().__init__(model, [(BATCH, *x.shape[1:]) for x in model.inputs])
        self._size, self._places = size, dict.fromkeys(model.inputs, _Place(0))

    def finish(self) -> Model:
        freed = super().finish()
        for name, value in self.model.outputs.items():
            is_whole = value in self._places and BATCH in freed.outputs[name].shape
            require(is_whole, f"the output {name!r} has no axis of examples")
        return freed

    def visit(self, node: Node) -> Sequence[Value]:
        if not any(x in self._places for x in node.sources):
            return super().visit(node)
        inputs: list[Any] = [x and self.new(x) for x in node.inputs]
        kind, place = node.layer.kind, self._places.get(node.input)
        if kind in layers.ELEMENTWISE or kind in ("MatMul", "Concat"):
            place = self._together(node, inputs)
        elif kind == "Gather" and not place:
            axis, inner = self._places[given(node.inputs, 1)]
            place = _Place(axis + node.layer.options["axis"], inner)
        elif isinstance(node.layer, layers.Recurrent):
            require(all(self._places.get(x) == _Place(0) for x in node.inputs if x), _MIXES)
        else:
            require(place and not any(x in self._places for x in node.inputs[1:]), _MIXES)
            place = self._alone(node, inputs, self._places[node.input])
        self._places |= dict.fromkeys(node.outputs, place or _Place(0))
        if kind == "Reshape" or (kind == "Flatten" and inputs[1:]):
            return [self.builder.op(node.name, "Reshape", *inputs)]
        return self.builder.add_all(node.name, node.layer, *inputs, weights=node.stored)

    def _together(self, node: Node, inputs: list[Any]) -> _Place:
        """For a node whose inputs broadcast or are joined. They must have the batch alike."""
        kind, rank = node.layer.kind, node.output.rank
        require(kind != "MatMul" or min(x.rank for x in node.inputs if x) > 1, _MIXES)
        forms = {
            (self._places[x].axis + rank - x.rank, self._places[x].inner, x.shape[place.axis])
            for x in node.sources
            if (place := self._places.get(x))
        }
        axis, inner, size = forms.pop()
        require(not forms and size == node.output.shape[axis], _MIXES)
        require(kind != "Concat" or axis != node.layer.options["axis"], _MIXES)
        if kind == "MatMul" and axis >= rank - 2:
            require(axis == rank - 2 and node.inputs[1] not in self._places, _MIXES)
            return _Place(axis, inner)
        leader = next(x for x in node.sources if x in self._places)
        for at, x in enumerate(node.inputs):
            if x and x not in self._places and (own := axis - rank + x.rank) >= 0:
                inputs[at] = self._for_any_example(node, x, own)
                if kind == "Concat":
                    sizes = self._with_batch(node, leader, axis, [1] * rank)
                    inputs[at] = self.builder.op(f"{node.name}_each", "Expand", inputs[at], sizes)
        return _Place(axis, inner)

    def _for_any_example(self, node: Node, x: Value, axis: int) -> Value:
        """What does not come from the inputs, with size 1 on the axis of the batch."""
        if x.shape[axis] == 1:
            return self.new(x)
        if isinstance(x, Weight):
            first = x.values.take([0], axis)
            require(x.role == "constant" and (x.values == first).all(), _MIXES)
            return self.builder.constant(first)
        maker = self.model.makers[x]
        shape = (1,) * (x.rank - maker.input.rank) + maker.input.shape
        require(maker.layer.kind == "Expand" and shape[axis] == 1, _MIXES)
        return self.builder.op(f"{node.name}_one", "Slice", self.new(x), [0], [1], [axis])

    def _with_batch(self, node: Node, x: Value, axis: int, sizes: list[int]) -> Value:
        """These sizes, but on `axis` the size that `x` has there."""
        op = self.builder.op
        own = op(f"{node.name}_batch", "Shape", self.new(x), start=axis, end=axis + 1)
        parts = [part for part in (sizes[:axis], own, sizes[axis + 1 :]) if part]
        return op(f"{node.name}_sizes", "Concat", *parts, axis=0)

    def _alone(self, node: Node, inputs: list[Any], place: _Place) -> _Place:
        """For a node that has the batch only in its first input."""
        layer, x, y, axis = node.layer, node.input, node.output, place.axis
        kind, options = layer.kind, layer.options

        def spares(axes: Iterable[int]) -> list[int]:
            found = list(map(x.axis, axes))
            require(axis not in found, _MIXES)
            return found

        def without(axes: Iterable[int]) -> _Place:
            gone = spares(axes)
            return (
                place
                if x.rank == y.rank
                else place._replace(axis=axis - sum(a < axis for a in gone))
            )

        if isinstance(layer, layers.Activation | layers.Dropout | layers.Embedding):
            return place
        if isinstance(layer, layers.Linear):
            return without([-1])
        if isinstance(layer, layers.LayerNorm):
            return without(range(-len(layer.normalized_shape), 0))
        if not isinstance(layer, layers.Operator) or kind in _ON_IMAGES:
            return without(range(1, x.rank))
        if kind in _ALONG_AXIS or kind in ("ArgMax", "ArgMin"):
            return without([options["axis"]])
        if kind in layers.REDUCTIONS or kind == "Squeeze":
            return without(node.constant(1) or range(x.rank))
        match kind:
            case "Reshape" | "Flatten":
                return self._reshaped(node, inputs, place)
            case "Transpose":
                return place._replace(axis=options["perm"].index(axis))
            case "Unsqueeze":
                new = set(map(y.axis, node.constant(1)))
                return place._replace(axis=[a for a in range(y.rank) if a not in new][axis])
            case "Gather":
                [along] = spares([options["axis"]])
                return place._replace(axis=axis + (y.rank - x.rank) * (along < axis))
            case "Slice":
                return without(node.constant(3, range(len(node.constant(1)))))
            case "CumSum":
                return without(np.ravel(node.constant(1)).tolist())
            case "Trilu":
                return without([-2, -1])
            case "Pad":
                pads, axes = node.constant(1), node.constant(3, range(x.rank))
                return without(a for at, a in enumerate(axes) if any(pads[at :: len(axes)]))
            case "Tile":
                return without(at for at, times in enumerate(node.constant(1)) if times != 1)
            case "Expand":
                sizes, axis = node.constant(1), axis + y.rank - x.rank
                require(y.shape[axis] == x.shape[place.axis], _MIXES)
                inputs[1] = self.builder.constant(
                    [1 if at == axis else n for at, n in enumerate(sizes, y.rank - len(sizes))]
                )
                return place._replace(axis=axis)
            case "Resize" if "axes" not in options and not optional(node.inputs, 1):
                require(y.shape[axis] == x.shape[axis], _MIXES)
                if sizes := node.constant(3):
                    require(options["keep_aspect_ratio_policy"] == "stretch", _MIXES)
                    inputs[3] = self._with_batch(node, x, axis, sizes)
                    return place
                return without(at for at, scale in enumerate(node.constant(2)) if scale != 1)
        raise InteropError("it is not known to keep examples apart")

    def _reshaped(self, node: Node, inputs: list[Any], place: _Place) -> _Place:
        x, y, size = node.input, node.output, self._size
        if place == _Place(0) and x.shape[0] == size and y.shape[:1] == (size,):
            if node.layer.kind == "Flatten" and node.layer.options["axis"] == 1:
                return place
        elif is_fixed(x.shape) and is_fixed(y.shape):
            step = place.inner * math.prod(map(int, x.shape[place.axis + 1 :]))
            place = _placed(list(map(int, y.shape)), step, size)
        else:
            raise InteropError(_MIXES)
        require(constant_of(optional(node.inputs, 1)) is not None or not node.inputs[1:], _MIXES)
        shape = list(y.shape)
        shape[place.axis] = product([int(shape[place.axis]) // size, BATCH])
        inputs[1:] = [self.builder.constant(reshaping(inputs[0].shape, tuple(shape)))]
        return place


def _placed(shape: list[int], step: int, size: int) -> _Place:
    """Where a batch of `size` lies in this shape, if its examples are `step` values apart.

    A batch of 1 fits on either side of a border between axes. It takes an axis of its own if there
    is one, or else goes before heads but never into the last axis, which has the features.
    """
    require(all(shape), _MIXES)
    afters = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    fits = [
        _Place(axis, step // after)
        for axis, after in enumerate(afters)
        if step % after == 0 and shape[axis] * after % (step * size) == 0
    ]
    require(fits, _MIXES)
    own = [place for place in fits if shape[place.axis] == size]
    return own[0] if own else [p for p in fits if p.axis < len(shape) - 1 or not fits[1:]][-1]
