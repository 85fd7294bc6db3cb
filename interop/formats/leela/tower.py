"""Finding Leela Zero's tower in a model, however its framework spelled the layers.

The search goes back from the outputs. Whatever scales or shifts a channel is folded into the
convolution or the dense layer before it.
"""

import math
from typing import NamedTuple, NoReturn

import numpy as np

from interop.errors import InteropError
from interop.formats.leela.net_reader import PLANES, SIGN_OF_MOVER
from interop.models.graph import Model, Node
from interop.models.layers import BatchNorm, Conv, Linear
from interop.models.layout import without_needless_transposes
from interop.models.refusals import require
from interop.models.values import Array, Value, Weight, is_fixed, shape_text

_IDLE = ("Identity", "Dropout")
_RESHAPES = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")


class Affine(NamedTuple):
    """`scale * (weight applied to the input) + shift`, for each output channel."""

    name: str
    weight: Array
    scale: Array
    shift: Array
    mean: Array
    variance: Array
    """These two are of `weight`'s own output as a batch norm measured them, or else 0 and 1."""


class Tower(NamedTuple):
    side: int
    trunk: list[Affine]
    """The input's convolution, and two for each block."""
    policy: list[Affine]
    value: list[Affine]
    """A head is a convolution and dense layers, the first of which takes channel by channel."""
    is_for_black: bool
    """Whether the model turns the head's value to the mover's."""


def tower_of(model: Model) -> Tower:
    require(
        len(model.inputs) == 1 and len(model.outputs) == 2,
        f"expected one input, and a policy and a value as outputs, found {model!r}; "
        "choose two outputs with --outputs (outputs=)",
    )
    return _Search(without_needless_transposes(model)).tower()


class _Search:
    def __init__(self, model: Model) -> None:
        self._model, self._planes = model, model.inputs[0]

    def tower(self) -> Tower:
        value, policy = sorted(self._model.outputs.values(), key=_width)
        policy = self._past(policy, *_RESHAPES)
        if self._kind(policy) in ("Softmax", "LogSoftmax"):
            node = self._model.makers[policy]
            if policy.shape[node.layer.options["axis"]] != _width(policy):
                self._refuse(policy, "a softmax over all the moves")
            policy = node.input
        policy_head, top = self._head(policy, 1)

        value, turns = self._unturned(value)
        value, more = self._unturned(self._node(value, "Tanh", "the value's tanh").input)
        value_head, other = self._head(value, 2)
        if top != other:
            self._refuse(other, "both heads to start from one layer")
        return Tower(top.size(2), self._trunk(top), policy_head, value_head, turns != more)

    def _trunk(self, x: Value) -> list[Affine]:
        units: list[Affine] = []
        while True:
            x = self._past(self._node(x, "ReLU", "a ReLU").input)
            node = self._model.makers.get(x)
            if not (node and node.layer.kind in ("Add", "Sum") and len(node.sources) == 2):
                break
            branch, x = sorted(map(self._past, node.sources), key=lambda y: self._kind(y) == "ReLU")
            second, inner = self._conv(branch, 3)
            first, start = self._conv(self._node(inner, "ReLU", "a ReLU").input, 3)
            if start != x or len(node.inputs) != 2:
                self._refuse(node.output, "a skip over two convolutions")
            units += [second, first]
        first, x = self._conv(x, 3)
        if not self._is_planes(x):
            self._refuse(x, f"the {PLANES} planes, or a residual block")
        return [first, *reversed(units)]

    def _is_planes(self, x: Value) -> bool:
        """Channels first, or turned so from channels last."""
        if x.rank != 4 or x.shape[1:] != (PLANES, x.shape[2], x.shape[2]):
            return False
        node = self._model.makers.get(x := self._past(x, "Cast"))
        if node and node.layer.kind == "Transpose" and node.layer.options["perm"] == (0, 3, 1, 2):
            x = self._past(node.input, "Cast")
        return x == self._planes

    def _head(self, x: Value, depth: int) -> tuple[list[Affine], Value]:
        layers: list[Affine] = []
        for _ in range(depth):
            dense, x = self._dense(x)
            columns, x = self._before_relu(x)
            layers.insert(0, dense._replace(weight=dense.weight[:, columns]))
        unit, x = self._conv(x, 1)
        return [unit, *layers], x

    def _before_relu(self, x: Value) -> tuple[Array, Value]:
        """What a ReLU took, and for each of its numbers the column of `x` that it becomes."""
        columns, has_relu = np.arange(_width(x)), False
        while node := self._model.makers.get(x := self._past(x, *_RESHAPES)):
            if node.layer.kind == "Transpose" and node.layer.options["perm"][0] == 0:
                back = np.argsort(node.layer.options["perm"])
                columns = columns.reshape(1, *map(int, x.shape[1:])).transpose(back).ravel()
            elif node.layer.kind == "ReLU":
                has_relu = True
            else:
                break
            x = node.input
        if not has_relu:
            self._refuse(x, "a ReLU")
        return columns, x

    def _unturned(self, x: Value) -> tuple[Value, bool]:
        """Without a product with the mover's sign, and whether there was one."""
        node = self._model.makers.get(x := self._past(x, *_RESHAPES))
        if not (node and node.layer.kind == "Mul" and len(node.sources) == 2):
            return x, False
        for value, sign in (node.sources, node.sources[::-1]):
            if self._is_sign(sign):
                return self._past(value, *_RESHAPES), True
        return x, False

    def _is_sign(self, x: Value) -> bool:
        node = self._model.makers.get(self._past(x, *_RESHAPES))
        if not (node and isinstance(node.layer, Linear)):
            return False
        pool = self._model.makers.get(self._past(node.input, *_RESHAPES))
        return bool(
            np.array_equal(node.weights["weight"], SIGN_OF_MOVER)
            and not np.any(node.weights.get("bias", 0))
            and pool
            and pool.layer.kind == "GlobalAvgPool"
            and self._is_planes(pool.input)
        )

    def _conv(self, x: Value, size: int) -> tuple[Affine, Value]:
        folded, x = self._folded(x)
        node, pad = self._model.makers.get(x), size // 2
        layer = node and node.layer
        if not (
            node
            and isinstance(layer, Conv)
            and (layer.kernel_size, layer.reach) == ((size, size),) * 2
            and (layer.stride, layer.groups) == ((1, 1), 1)
        ):
            self._refuse(x, f"a plain {size}x{size} convolution")
        source, sides = self._unpadded(self._past(node.input))
        if not (sides + layer.sides == pad).all():
            self._refuse(x, "a convolution that keeps the board's size")
        return _joined(folded, node.name, node.weights["weight"], node.weights.get("bias")), source

    def _unpadded(self, x: Value) -> tuple[Value, Array]:
        """Without a layer that only puts zeros around the board; and how many on each side."""
        node = self._model.makers.get(x)
        if node and node.layer.kind == "Pad" and node.layer.options["mode"] == "constant":
            sides = np.reshape(node.constant(1), (2, -1)).T
            is_plain = not np.any(node.constant(2, 0)) and node.constant(3) is None
            if is_plain and not sides[:2].any() and (sides >= 0).all():
                return self._past(node.input), sides[2:]
        return x, np.zeros((2, 2), int)

    def _dense(self, x: Value) -> tuple[Affine, Value]:
        folded, x = self._folded(self._past(x, *_RESHAPES))
        node = self._model.makers.get(x)
        if not (
            node and isinstance(node.layer, Linear) and _width(node.input) == node.layer.in_features
        ):
            self._refuse(x, "a dense layer")
        weights = node.weights
        return _joined(folded, node.name, weights["weight"], weights.get("bias")), node.input

    def _folded(self, x: Value) -> tuple[Affine, Value]:
        """All the scales and shifts of axis 1 that end in `x`, and what they start from."""
        zeros = np.zeros(x.size(1) if x.rank > 1 else 1)
        scale, shift, mean, variance = zeros + 1, zeros, zeros, zeros + 1
        while node := self._model.makers.get(x := self._past(x)):
            if isinstance(node.layer, BatchNorm):
                gamma, beta, mean, variance = (w.astype(float) for w in node.weights.values())
                factor = gamma / np.sqrt(variance + node.layer.eps)
                step = factor, beta - factor * mean
            elif (found := _per_channel(node)) is not None:
                step = found
            else:
                break
            scale, shift, x = scale * step[0], shift + scale * step[1], node.sources[0]
        return Affine("", zeros, scale, shift, mean, variance), x

    def _past(self, x: Value, *kinds: str) -> Value:
        """Before any layers of these kinds, and those that do nothing."""
        while (node := self._model.makers.get(x)) and node.layer.kind in (*_IDLE, *kinds):
            if _width(node.input) != _width(x):
                break
            x = node.input
        return x

    def _kind(self, x: Value) -> str | None:
        return self._model.makers[x].layer.kind if x in self._model.makers else None

    def _node(self, x: Value, kind: str, expected: str) -> Node:
        if self._kind(x := self._past(x)) != kind:
            self._refuse(x, expected)
        return self._model.makers[x]

    def _refuse(self, x: Value, expected: str) -> NoReturn:
        raise InteropError(
            f"it is not a tower of Leela Zero's shape: expected {expected}, found "
            f"{x.name!r} ({self._kind(x) or 'an input'}, {shape_text(x.shape)})"
        )


def _width(x: Value) -> int:
    """The numbers in one example, or 0 if that is free."""
    return math.prod(map(int, x.shape[1:])) if is_fixed(x.shape[1:]) else 0


def _per_channel(node: Node) -> tuple[Array, Array] | None:
    """The scale and the shift, if the node is arithmetic with a stored number for each channel."""
    kind, x = node.layer.kind, node.output
    stored = [each for each in node.inputs if isinstance(each, Weight)]
    if kind not in _ARITHMETIC or len(stored) != 1 or node.sources[0].shape != x.shape:
        return None
    shape = (1,) * (x.rank - stored[0].rank) + stored[0].values.shape
    if math.prod(shape[:1] + shape[2:]) != 1 or (kind in ("Sub", "Div") and node.input in stored):
        return None
    values, one = stored[0].values.astype(float).ravel(), np.ones(1)
    if kind in ("Add", "Sub"):
        return one, values if kind == "Add" else -values
    return values if kind == "Mul" else 1 / values, one - 1


def _joined(folded: Affine, name: str, weight: Array, bias: Array | None) -> Affine:
    if bias is not None:
        folded = folded._replace(shift=folded.shift + folded.scale * bias, mean=folded.mean - bias)
    return folded._replace(name=name, weight=weight)
