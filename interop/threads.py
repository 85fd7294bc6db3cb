"""Reading several sources at once, in order and in bounded memory."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from queue import Queue
from threading import Thread
from typing import Generic, TypeVar

T = TypeVar("T")

_ITEMS_AHEAD = 2


def read_ahead(
    sources: Iterable[Generator[T, None, None]], workers: int
) -> Generator[T, None, None]:
    """Chain `sources`, running up to `workers` of them on threads of their own.

    Items and errors arrive exactly as they would from one thread, which is what one worker uses.
    """
    waiting = iter(sources)
    if workers == 1:
        for source in waiting:
            yield from source
        return
    running = deque(_Worker(source) for source in islice(waiting, workers))
    try:
        while running:
            yield from running[0]
            running.popleft()
            running.extend(_Worker(source) for source in islice(waiting, 1))
    finally:
        for worker in running:
            worker.cancel()


class _Worker(Generic[T]):
    """Runs one generator a few items ahead of its consumer."""

    def __init__(self, source: Generator[T, None, None]) -> None:
        self._queue: Queue[tuple[T] | None] = Queue(_ITEMS_AHEAD)
        self._error: BaseException | None = None
        self._cancelled = False
        self._thread = Thread(target=self._run, args=(source,), daemon=True)
        self._thread.start()

    def _run(self, source: Generator[T, None, None]) -> None:
        try:
            with closing(source):
                for item in source:
                    self._queue.put((item,))
                    if self._cancelled:
                        return
        except BaseException as error:
            self._error = error
        self._queue.put(None)

    def __iter__(self) -> Iterator[T]:
        while entry := self._queue.get():
            yield entry[0]
        if self._error:
            raise self._error

    def cancel(self) -> None:
        self._cancelled = True
        while not self._queue.empty():
            self._queue.get()
        self._thread.join()
