"""KataGo's convolutional networks, for a board that fills the planes."""

from functools import partial
from pathlib import Path

import numpy as np

from interop.errors import InteropError
from interop.formats.common.nets.builder import MAX_SIDE, NetBuilder, require_blocks
from interop.formats.common.nets.files import File, read_net
from interop.formats.katago import FORMAT
from interop.formats.katago.items import Items
from interop.models.graph import Model
from interop.models.layers import GlobalMaxPool
from interop.models.refusals import require
from interop.models.values import Array, Value
from interop.records.encoding import KATAGO

_VERSIONS, _PLANES, _GLOBALS = range(8, 17), 22, 19
_ACTIVATIONS = {
    "ACTIVATION_RELU": "ReLU",
    "ACTIVATION_MISH": "Mish",
    "ACTIVATION_IDENTITY": "Identity",
}
_POLICIES = ("policy", "optimistic_policy")
_MAX_NESTING, _MAX_REACH = 8, 31


def read(path: Path, *, board_size: int) -> Model:
    require(
        type(board_size) is int and 2 <= board_size <= MAX_SIDE,
        f"expected a board size from 2 to {MAX_SIDE}, found {board_size!r}",
    )
    return read_net(path, FORMAT, partial(_parse, board_size))


def _parse(side: int, file: File) -> Model:
    items = Items(file)
    try:
        with np.errstate(all="ignore"):
            return _Net(items, side).model()
    except InteropError as error:
        raise InteropError(f"{items.place}: {error}") from error


class _Net:
    """Each method reads the items that come next, and adds their layers."""

    def __init__(self, items: Items, side: int) -> None:
        self._items, self._b, self._side, self._blocks = items, NetBuilder(), side, 0
        self._growth = (side - 14) / 10  # By this, pooling tells the net the board's size.
        items.word()
        self._version = version = items.integer(0)
        require(
            version in _VERSIONS,
            f"expected a KataGo network of version 8 to 16, found version {version}, which "
            + ("takes other inputs" if version < 8 else "may have transformer blocks"),
        )
        inputs = items.integer(), items.integer()
        require(inputs == (_PLANES, _GLOBALS), f"expected 22 planes and 19 inputs, found {inputs}")
        multipliers = [items.real() for _ in range(7)] if version >= 13 else [20.0] * 4
        self._points_per_unit = {0: multipliers[1], 2: multipliers[3]}
        if version >= 15:
            is_human = items.integer(0)
            require(not is_human, "a human-style network, which has a third input, is not read")
            self._unused(7)

    def model(self) -> Model:
        trunk = self._trunk()
        policies, values = self._policies(trunk), self._values(trunk)
        require(self._items.is_at_end, "more follows the value head; the file is damaged")
        return self._b.net({"policy": policies.pop("policy")} | values | policies, KATAGO)

    def _trunk(self) -> Value:
        planes = self._b.input("planes", (None, _PLANES, self._side, self._side))
        others = self._b.input("global_input", (None, _GLOBALS))
        self._items.name()
        count, *_ = (self._items.integer(0) for _ in range(6))
        if self._version >= 15:
            self._unused(6)
        x = self._conv("input_conv", planes)
        x = self._biased("input", x, self._b.dense("input_dense", others, self._matrix()))
        return self._activated_norm("trunk", self._stack("block", x, count, 0))

    def _stack(self, prefix: str, x: Value, count: int, depth: int) -> Value:
        self._blocks += count
        require_blocks(self._blocks)
        require(depth <= _MAX_NESTING, f"blocks are nested past the limit of {_MAX_NESTING}")
        for name in (f"{prefix}{index}" for index in range(count)):
            y = self._block(name, x, depth)
            require(y.shape == x.shape, f"expected {x.signature} from it, found {y.signature}")
            x = self._b.op(f"{name}_sum", "Add", x, y)
        return x

    def _block(self, name: str, x: Value, depth: int) -> Value:
        kind = self._items.name()
        require(
            kind in ("ordinary_block", "gpool_block", "nested_bottleneck_block"),
            "this kind of block is not read; only ordinary, gpool and nested bottleneck ones are",
        )
        self._items.name()
        count = self._items.integer() if kind == "nested_bottleneck_block" else 0
        x = self._activated_norm(f"{name}_a", x)
        y = self._conv(f"{name}_a_conv", x)
        if kind == "gpool_block":
            y, _ = self._with_pooled(name, x, y)
        y = self._stack(f"{name}_inner", y, count, depth + bool(count))
        return self._conv(f"{name}_b_conv", self._activated_norm(f"{name}_b", y))

    def _with_pooled(self, name: str, x: Value, main: Value) -> tuple[Value, Value]:
        """`main` biased by a pooled side branch from `x`; and that branch's means and maxima."""
        b = self._b
        side = self._activated_norm(f"{name}_side", self._conv(f"{name}_side_conv", x))
        most = b.flat(f"{name}_max_flat", b.add(f"{name}_max", GlobalMaxPool(), side))
        pooled = b.op(f"{name}_pooled", "Concat", b.mean(f"{name}_mean", side), most, axis=1)
        bias = b.dense(f"{name}_side_dense", pooled, self._matrix_of_pooled())
        return self._biased(name, main, bias), pooled

    def _policies(self, trunk: Value) -> dict[str, Value]:
        b = self._b
        self._items.name()
        x, pooled = self._with_pooled("policy", trunk, self._conv("policy_conv", trunk))
        x = self._activated_norm("policy", x)
        (kernel, dilation), matrix = self._kernel(), self._matrix_of_pooled()
        if self._version >= 15:
            pooled = b.dense("pass_hidden", pooled, matrix, self._bias())
            pooled, matrix = self._activated("pass_hidden", pooled), self._matrix()
        count = 1 if self._version < 12 else 2 if self._version < 16 else 4
        require(
            len(kernel) == len(matrix) == count,
            f"expected {count} policy channels, found {len(kernel)} and {len(matrix)}",
        )
        policies = {}
        for at, name in enumerate(_POLICIES[:count]):
            points = b.conv(f"{name}_points", x, kernel[at : at + 1], dilation=dilation)
            passing = b.dense(f"{name}_pass", pooled, matrix[at : at + 1])
            moves = b.flat(f"{name}_points_flat", points), passing
            policies[name] = b.op(name, "Softmax", b.op(f"{name}_logits", "Concat", *moves, axis=1))
        return policies

    def _values(self, trunk: Value) -> dict[str, Value]:
        b = self._b
        self._items.name()
        board = self._activated_norm("value", self._conv("value_conv", trunk))
        plain, grown, curved = self._thirds()
        matrix = plain + self._growth * grown + (self._growth**2 - 0.1) * curved
        x = b.dense("value_hidden", b.mean("value_mean", board), matrix, self._bias())
        x = self._activated("value_hidden", x)
        logits = b.dense("value_logits", x, self._matrix(), self._bias())
        require(logits.size(1) == 3, f"expected 3 outcomes, found {logits.size(1)}")

        matrix, bias = self._matrix(), self._bias()
        units = np.array([self._points_per_unit.get(at, 1) for at in range(len(matrix))], "f4")
        require(bias.size == units.size, f"expected {units.size} biases, found {bias.size}")
        score = b.dense("score", x, matrix * units[:, None], bias * units)
        owners = b.flat("ownership_flat", self._conv("ownership_conv", board))
        return {
            "value": b.op("value", "Softmax", logits),
            "score": score,
            "ownership": b.activated("ownership", owners, "Tanh"),
        }

    def _biased(self, name: str, x: Value, bias: Value) -> Value:
        require(bias.size(1) == x.size(1), f"expected {x.size(1)} channels, found {bias.size(1)}")
        return self._b.op(f"{name}_biased", "Add", x, self._b.spread(f"{name}_bias", bias))

    def _activated_norm(self, name: str, x: Value) -> Value:
        items = self._items
        items.name()
        channels, eps = items.integer(), items.real()
        has_scale, has_shift = items.integer(0, 1), items.integer(0, 1)
        mean, variance = items.array(channels), items.array(channels)
        scale = items.array(channels) if has_scale else np.ones_like(mean)
        shift = items.array(channels) if has_shift else np.zeros_like(mean)
        x = self._b.norm(
            f"{name}_norm", x, eps, scale=scale, shift=shift, mean=mean, variance=variance
        )
        return self._activated(name, x)

    def _activated(self, name: str, x: Value) -> Value:
        self._items.name()
        word = self._items.word() if self._version >= 11 else "ACTIVATION_RELU"
        require(word in _ACTIVATIONS, f"expected {' or '.join(_ACTIVATIONS)}, found {word!a}")
        kind = _ACTIVATIONS[word]
        return self._b.activated(f"{name}_{kind.lower()}", x, kind)

    def _conv(self, name: str, x: Value) -> Value:
        kernel, dilation = self._kernel()
        return self._b.conv(name, x, kernel, dilation=dilation)

    def _kernel(self) -> tuple[Array, tuple[int, int]]:
        items = self._items
        items.name()
        size = items.integer(1, _MAX_REACH), items.integer(1, _MAX_REACH)
        require(size[0] % 2 == size[1] % 2 == 1, f"expected a kernel of odd sides, found {size}")
        channels = items.integer(), items.integer()
        dilation = items.integer(1, _MAX_REACH), items.integer(1, _MAX_REACH)
        return items.array(*size, *channels).transpose(3, 2, 0, 1), dilation

    def _matrix(self) -> Array:
        self._items.name()
        return self._items.array(self._items.integer(), self._items.integer()).T

    def _matrix_of_pooled(self) -> Array:
        """The engine pools to the mean, a multiple of it, and the maximum. Two are enough."""
        plain, grown, most = self._thirds()
        return np.hstack([plain + self._growth * grown, most])

    def _thirds(self) -> list[Array]:
        matrix = self._matrix()
        require(matrix.shape[1] % 3 == 0, f"expected three pooled parts, found {matrix.shape[1]}")
        return np.hsplit(matrix, 3)

    def _bias(self) -> Array:
        self._items.name()
        return self._items.array(self._items.integer())

    def _unused(self, count: int) -> None:
        found = [self._items.integer(0) for _ in range(count)]
        require(not any(found), f"it asks for options that are not known here: {found}")
