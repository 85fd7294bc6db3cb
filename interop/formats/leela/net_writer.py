"""A tower as a network that Leela Zero loads."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from isal import igzip

from interop.formats.common.nets import decimals
from interop.formats.leela.net_reader import (
    BLACKS,
    EPSILON,
    MOVERS,
    POLICY_CHANNELS,
    VALUE_WIDTH,
)
from interop.formats.leela.tower import Affine, Tower, tower_of
from interop.models.graph import Model, require_alike
from interop.models.refusals import require
from interop.models.values import Array
from interop.records.encoding import LEELA
from interop.storage.staging import Target

_ENGINES_SIDE = 19


def write(model: Model, target: Target) -> list[str]:
    require_alike("the model takes", model.encoding, "Leela Zero feeds it", LEELA)
    model.check()
    with np.errstate(all="ignore"), ExitStack() as stack:
        tower = tower_of(model)
        file: Any = stack.enter_context(target.path.open("wb"))
        if target.path.name.lower().endswith(".gz"):
            file = stack.enter_context(igzip.IGzipFile("", "wb", fileobj=file, mtime=0))
        file.write(b"%d\n" % (BLACKS if tower.is_for_black else MOVERS))
        for tensor in _tensors(tower):
            values = tensor.astype(np.float32)
            require(np.isfinite(values).all(), "folding a norm gives a weight beyond float32")
            file.write(decimals.spelled(values))
            file.write(b"\n")
    notes = {
        f"the model states no encoding; it must have been trained on {LEELA} records, with the "
        "value for the mover": not model.encoding,
        f"leelaz must be built for a board of {tower.side} to load it": tower.side != _ENGINES_SIDE,
    }
    return [note for note, applies in notes.items() if applies]


def _tensors(tower: Tower) -> Iterator[Array]:
    """Heads that are narrower than the engine's are filled up with zeros."""
    points, channels = tower.side**2, len(tower.trunk[0].weight)
    for unit in tower.trunk:
        require(
            len(unit.weight) == channels,
            f"layer {unit.name!r}: expected {channels} channels throughout the tower, "
            f"found {len(unit.weight)}",
        )
        yield from _unit(unit, channels)
    moves, values = len(tower.policy[1].weight), len(tower.value[2].weight)
    require(
        (moves, values) == (points + 1, 1),
        f"expected {points + 1} moves and 1 value, found {moves} and {values}",
    )
    yield from _unit(tower.policy[0], POLICY_CHANNELS)
    yield from _dense(tower.policy[1], points + 1, POLICY_CHANNELS * points)
    yield from _unit(tower.value[0], 1)
    yield from _dense(tower.value[1], VALUE_WIDTH, points)
    yield from _dense(tower.value[2], 1, VALUE_WIDTH)


def _unit(unit: Affine, channels: int) -> Iterator[Array]:
    """The engine's norm has no scale, so the kernel takes it."""
    root = np.sqrt(unit.variance + EPSILON)
    factor = unit.scale * root
    kernel, mean = unit.weight * factor[:, None, None, None], unit.mean * factor
    for tensor in (kernel, unit.shift * root + mean, mean, unit.variance):
        yield _filled(unit, tensor, channels, *tensor.shape[1:])


def _dense(dense: Affine, outputs: int, inputs: int) -> Iterator[Array]:
    yield _filled(dense, dense.weight * dense.scale[:, None], outputs, inputs)
    yield _filled(dense, dense.shift, outputs)


def _filled(layer: Affine, tensor: Array, *shape: int) -> Array:
    lacking = np.subtract(shape, tensor.shape)
    require(
        lacking.min() >= 0,
        f"layer {layer.name!r}: Leela Zero has room for weights of {list(shape)}, "
        f"found {list(tensor.shape)}",
    )
    return np.pad(tensor, [(0, each) for each in lacking])
