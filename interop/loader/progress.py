"""How far a loader has come, and so where its next loop starts (`schemas/order.md`)."""

import operator
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import count, repeat
from typing import Any, NamedTuple

from interop.errors import InteropError

ENDLESS = 1 << 32
"""The epochs that are set aside for a loop that repeats for ever."""


class Stage(Enum):
    DUE = auto()
    """The next loop starts here, since the one before has ended."""
    SET = auto()
    """The next loop starts here, as `set_epoch` asked."""
    LOADED = auto()
    """The next loop resumes here."""
    RUNNING = auto()
    """A loop has come this far."""
    LEFT = auto()
    """A loop came this far, and takes no more."""


class Progress(NamedTuple):
    stage: Stage = Stage.DUE
    epoch: int = 0
    batch: int | None = 0
    """The batches taken since the start of `epoch`, or None if nobody here could count them."""
    world_size: int | None = None
    """That of a loaded state."""
    window_blocks: int | None = None
    """Likewise."""
    view: Mapping[str, Any] | None = None
    """Which of a replay buffer's records the epoch has."""

    @classmethod
    def of_state(cls, state: Mapping[str, Any]) -> "Progress":
        epoch, world_size = _count("epoch", state["epoch"]), state["order"].get("world_size")
        if state["batch"] is None:
            return cls(Stage.LEFT, epoch, None)
        batch, blocks = _count("batch", state["batch"]), state["order"].get("window_blocks")
        return cls(Stage.LOADED, epoch, batch, world_size, blocks, state.get("view"))

    def at_epoch(self, epoch: int) -> "Progress":
        """After `set_epoch`, which leaves alone a state that is to resume within that epoch."""
        if self.stage is Stage.LOADED and epoch == self.epoch:
            return self
        return Progress(Stage.SET, _count("epoch", epoch))

    def left(self) -> "Progress":
        return self._replace(stage=Stage.LEFT) if self.stage is Stage.RUNNING else self

    def next_loop(self, repeats: int | None) -> "Progress":
        """Where a new loop starts."""
        return self.past_loop(repeats) if self.stage in (Stage.RUNNING, Stage.LEFT) else self

    def past_loop(self, repeats: int | None) -> "Progress":
        """Just after this loop's last epoch, however much of it was taken."""
        span = repeats or ENDLESS
        return Progress(Stage.DUE, (self.epoch // span + 1) * span)


def running(epoch: int, first: int, step: int) -> Iterator[Progress]:
    """After each of an epoch's batches. Calling `Progress` would be much of a small one's time."""
    stage, _, _, *unset = map(repeat, Progress(Stage.RUNNING))
    fields = zip(stage, repeat(epoch), count(first, step), *unset, strict=False)
    return map(tuple.__new__, repeat(Progress), fields)


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 0:
        raise InteropError(f"the {name} must be a whole number from 0, found {value!r}")
    return operator.index(value)
