"""The progress of a dataset whose loops may run in its own process or in `DataLoader` workers.

PyTorch tells a dataset nothing when workers start a loop, and tells workers nothing of each other.
So the first worker to arrive enters the loop in a shared ledger, where the others find its start.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from multiprocessing.context import get_spawning_popen
from typing import Any, TypeVar

from torch.utils.data import get_worker_info

from interop.loader.progress import Progress, Stage
from interop.pytorch.shared import Shared

T = TypeVar("T")
Run = Callable[[Progress], Iterable[T]]
"""Gives this process's items of the loop with that start, or refuses it."""

_MOST_LOOPS = 32


@dataclass
class _Loop:
    key: tuple[int, ...]
    """The same in all its workers. Loops may share one, if the program seeds PyTorch again."""
    start: Progress
    number: int
    joined: int = 0
    """A bit for each worker."""


@dataclass
class _Ledger:
    progress: Progress
    number: int
    """Counts the changes, so that a loop can tell whether it is still the latest."""
    owners_number: int
    """That of the last change that was not a worker's."""
    loops: list[_Loop] = field(default_factory=list)

    def enter(self, progress: Progress) -> int:
        self.progress, self.number = progress, self.number + 1
        return self.number


class Tracker:
    """It counts batches from the start of the loop's first epoch, as a caller would."""

    def __init__(self, repeats: int | None) -> None:
        self.known = Progress()
        """What this process itself last did, which does not depend on the pace of any worker."""
        self._repeats, self._number = repeats, 0
        self._shared = Shared[_Ledger]()
        self._loops_joined = 0
        self._wish: Progress | None = None
        """An epoch or a state that was given to this worker alone."""

    def __getstate__(self) -> dict[str, Any]:
        """A process that is being started shares the ledger. Any other copy goes its own way."""
        shared = self._shared if get_spawning_popen() else None
        return vars(self) | {"known": self.progress.left(), "_shared": shared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _shared=state["_shared"] or Shared())

    @property
    def progress(self) -> Progress:
        if get_worker_info():
            return self._wish or self.known
        with self._ledger() as ledger:
            return self.known if ledger.number == self._number else ledger.progress

    def set_epoch(self, epoch: int) -> None:
        progress = self._wish or Progress() if get_worker_info() else self.progress
        self.move(progress.at_epoch(epoch))

    def move(self, progress: Progress) -> None:
        if get_worker_info():
            self._wish = progress
            return
        with self._ledger() as ledger:
            self.known = progress
            self._number = ledger.owners_number = ledger.enter(progress)

    def loop(self, run: Run[T]) -> Iterator[T]:
        if worker := get_worker_info():
            return self._join(run, worker.id, worker.num_workers, worker.seed - worker.id)
        self.move(self.progress.next_loop(self._repeats))
        return self._loop_here(run)

    def _loop_here(self, run: Run[T]) -> Iterator[T]:
        start, number = self.progress.next_loop(self._repeats), None
        try:
            for taken, item in enumerate(run(start), (start.batch or 0) + 1):
                progress = Progress(Stage.RUNNING, start.epoch, taken)
                if number is None:  # Only the first batch is worth the lock.
                    self.move(progress)
                    number = self._number
                elif number == self._number:
                    self.known = progress
                yield item
            if number is None or (number == self._number and self.progress is self.known):
                self.move(start.past_loop(self._repeats))
        finally:
            if number == self._number:
                self.known = self.known.left()

    def _join(self, run: Run[T], worker: int, workers: int, seed: int) -> Iterator[T]:
        """Not lazy: whether a worker is ever asked for a batch is a race, and ranks must agree."""
        self._loops_joined += 1
        key = (seed, workers, self._loops_joined)
        with self._ledger() as ledger:
            waiting = [x for x in ledger.loops if x.key == key and not x.joined >> worker & 1]
            due = waiting[-1].start if waiting else ledger.progress.next_loop(self._repeats)
            start = self._wished(due)
            items = run(start)
            if not waiting:
                # What the program chose as these workers were starting is for its next loop too.
                is_late = self._loops_joined == 1 and ledger.owners_number != self._number
                is_kept = is_late and start is due and due.stage is not Stage.DUE
                running = Progress(Stage.RUNNING, start.epoch, None)
                number = ledger.enter(due if is_kept else running)
                waiting = [_Loop(key, due, number)]
                ledger.loops = [*ledger.loops, *waiting][-_MOST_LOOPS:]
            waiting[-1].joined |= 1 << worker
        self.known, self._wish = Progress(Stage.RUNNING, start.epoch, start.batch), None
        return self._loop_in_worker(items, waiting[-1], workers)

    def _wished(self, due: Progress) -> Progress:
        if self._wish is None:
            return due
        if self._wish.stage is Stage.SET:
            return due.at_epoch(self._wish.epoch)
        return self._wish.next_loop(self._repeats)

    def _loop_in_worker(self, items: Iterable[T], loop: _Loop, workers: int) -> Iterator[T]:
        """A worker counts whole rounds, so its own state resumes at its own next batch."""
        for item in items:
            self.known = self.known._replace(batch=(self.known.batch or 0) + workers)
            yield item
        with self._ledger() as ledger:
            # `len` now tells of the next loop, unless the program chose this one.
            if ledger.number == loop.number and loop.start.stage is Stage.DUE:
                ledger.progress = ledger.progress.left()

    def _ledger(self) -> AbstractContextManager[_Ledger]:
        return self._shared.edit(_Ledger(self.known, self._number, self._number))
