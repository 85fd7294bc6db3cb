"""Leela Zero's networks: a version, and then a line of decimals for each tensor."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.nets import decimals
from interop.formats.common.nets.builder import MAX_CHANNELS, MAX_SIDE, NetBuilder, require_blocks
from interop.formats.common.nets.files import PIECE_BYTES, File, read_net
from interop.formats.leela import FORMAT
from interop.models.graph import Model
from interop.models.limits import MAX_WEIGHTS
from interop.models.refusals import require
from interop.models.values import Array, Value
from interop.records.encoding import LEELA

PLANES, POLICY_CHANNELS, VALUE_WIDTH, EPSILON = 18, 2, 256, 1e-5
MOVERS, BLACKS = 1, 2
"""The versions, by whose value the net gives."""
SIGN_OF_MOVER = np.array([[0] * (PLANES - 2) + [1, -1]], np.float32)
"""Times the planes' means, it is 1 if Black is to move and -1 if White is."""

_OTHER_TENSORS, _BLOCK_TENSORS = 18, 8
_WAY_OUT = "the file is cut short or damaged, or is not Leela Zero's own kind of tower"


def read(path: Path) -> Model:
    return read_net(path, FORMAT, _parse)


def _parse(file: File) -> Model:
    version = file.readline(16).strip().decode("latin-1")
    require(
        version in (str(MOVERS), str(BLACKS)),
        f"expected a Leela Zero network of version 1 or 2, found version {version!a}",
    )
    return _Net(_tensors(file)).model(int(version))


def _tensors(file: File) -> list[Array]:
    tensors: list[Array] = []
    longest, total = 9 * PLANES * MAX_CHANNELS, 0
    while file.peek(1):
        with attributed_to(f"line {len(tensors) + 2}"):
            require_blocks((len(tensors) - _OTHER_TENSORS) // _BLOCK_TENSORS)
            pieces, size = [], 0
            for text in _line(file):
                pieces.append(decimals.parse(text)[0])
                size += pieces[-1].size
                require(size <= longest, f"it has over {longest:,} numbers; {_WAY_OUT}")
            total += size
            require(total <= MAX_WEIGHTS, f"it is over the limit of {MAX_WEIGHTS:,} weights")
        tensors.append(np.concatenate(pieces))
        channels = tensors[0].size // (9 * PLANES)
        longest = max(
            9 * channels * max(channels, PLANES), POLICY_CHANNELS * (MAX_SIDE**2 + 1) ** 2
        )
    while tensors and not tensors[-1].size:
        tensors.pop()
    return tensors


def _line(file: File) -> Iterator[bytes | memoryview]:
    """In pieces that end between numbers."""
    rest = b""
    while (piece := file.readline(PIECE_BYTES)) and not piece.endswith(b"\n"):
        piece = rest + piece
        end = piece.rfind(b" ") + 1
        rest = piece[end:]
        require(len(rest) <= decimals.MAX_WORD, f"expected a number, found {rest[:40]!r}")
        yield memoryview(piece)[:end]
    yield rest + piece


class _Net:
    def __init__(self, tensors: list[Array]) -> None:
        self._blocks, extra = divmod(len(tensors) - _OTHER_TENSORS, _BLOCK_TENSORS)
        if extra or self._blocks < 0:
            raise InteropError(
                f"expected 19 lines and 8 for each block, found {len(tensors) + 1:,}; {_WAY_OUT}"
            )
        self._channels = max(tensors[1].size, 1)
        self._side = max(math.isqrt(tensors[-9].size), 1)  # By the policy's bias.
        self._lines, self._b = enumerate(tensors, 2), NetBuilder()

    def model(self, version: int) -> Model:
        b, side = self._b, self._side
        planes = b.input("planes", (None, PLANES, side, side))
        x = b.activated("input_relu", self._unit("input", planes, self._channels, 3))
        for block in (f"block{index}" for index in range(self._blocks)):
            y = b.activated(f"{block}_a_relu", self._unit(f"{block}_a", x, self._channels, 3))
            y = self._unit(f"{block}_b", y, self._channels, 3)
            x = b.activated(f"{block}_relu", b.op(f"{block}_sum", "Add", y, x))

        policy = b.activated("policy_relu", self._unit("policy", x, POLICY_CHANNELS, 1))
        policy = b.op("policy", "Softmax", self._dense("policy_logits", policy, side**2 + 1))

        value = b.activated("value_relu", self._unit("value", x, 1, 1))
        value = b.activated("value_hidden_relu", self._dense("value_hidden", value, VALUE_WIDTH))
        value = self._dense("value_dense", value, 1)
        if version == BLACKS:
            sign = b.dense("mover_sign", b.mean("plane_means", planes), SIGN_OF_MOVER, frozen=True)
            value = b.op("value_for_mover", "Mul", value, sign)
        return b.net({"policy": policy, "value": b.activated("value", value, "Tanh")}, LEELA)

    def _unit(self, name: str, x: Value, channels: int, size: int) -> Value:
        """The bias line is the norm's shift. As a bias, a batch's mean would cancel it."""
        kernel = self._take(f"{name}_conv", channels, x.size(1), size, size)
        bias, mean, variance = (self._take(f"{name}_norm", channels) for _ in range(3))
        require((variance >= 0).all(), f"a variance of {name}_norm is negative; {_WAY_OUT}")
        with np.errstate(over="ignore"):
            shift = (bias / np.sqrt(variance.astype(np.float64) + EPSILON)).astype(np.float32)
        x, scale = self._b.conv(f"{name}_conv", x, kernel), np.ones_like(mean)
        return self._b.norm(
            f"{name}_norm", x, EPSILON, scale=scale, shift=shift, mean=mean, variance=variance
        )

    def _dense(self, name: str, x: Value, width: int) -> Value:
        inputs = math.prod(map(x.size, range(1, x.rank)))
        return self._b.dense(name, x, self._take(name, width, inputs), self._take(name, width))

    def _take(self, layer: str, *shape: int) -> Array:
        line, values = next(self._lines)
        require(
            values.size == math.prod(shape),
            f"line {line}: expected {math.prod(shape):,} numbers for {layer}, "
            f"found {values.size:,}; {_WAY_OUT}",
        )
        require(np.isfinite(values).all(), f"line {line}: it holds NaN or infinity")
        return values.reshape(shape)
