"""Work on several threads, with results in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from queue import Queue
from threading import Thread
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def read_ahead(
    sources: Iterable[Generator[T, None, None]], workers: int, items: int = 2
) -> Generator[T, None, None]:
    """Chain `sources`, running up to `workers` of them on threads of their own, `items` ahead.

    Items and errors arrive exactly as they would from one thread, which is what one worker uses.
    """
    waiting = iter(sources)
    if workers == 1:
        for source in waiting:
            yield from source
        return
    running = deque(_Worker(source, items) for source in islice(waiting, workers))
    try:
        while running:
            yield from running[0]
            running.popleft()
            running.extend(_Worker(source, items) for source in islice(waiting, 1))
    finally:
        for worker in running:
            worker.cancel()


class _Worker(Generic[T]):
    """Runs one generator a few items ahead of its consumer."""

    def __init__(self, source: Generator[T, None, None], items: int) -> None:
        self._queue: Queue[tuple[T] | None] = Queue(items)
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


class InOrder(Generic[T, R]):
    """Applies a function to the items added. One worker means the caller's own thread."""

    def __init__(self, function: Callable[[T], R], workers: int, queued: int = 1) -> None:
        """Each worker may have so many items `queued` for it."""
        self._function, self._limit = function, (1 + queued) * workers
        self._pool = ThreadPoolExecutor(workers) if workers > 1 else None
        self._pending: deque[Future[R]] = deque()

    def add(self, item: T) -> Iterator[R]:
        """Yields the results that are due, waiting for one if too many are outstanding."""
        if not self._pool:
            yield self._function(item)
            return
        self._pending.append(self._pool.submit(self._function, item))
        if len(self._pending) >= self._limit:
            yield self._pending.popleft().result()

    def map(self, items: Iterable[T]) -> Iterator[R]:
        if not self._pool:
            yield from map(self._function, items)
            return
        for item in items:
            yield from self.add(item)
        yield from self.flush()

    def flush(self) -> Iterator[R]:
        while self._pending:
            yield self._pending.popleft().result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
