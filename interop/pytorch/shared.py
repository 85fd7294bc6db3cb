"""A small value that a process shares with its `DataLoader` workers, however they are started."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import parent_process
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

import torch
from filelock import FileLock
from torch.utils.data import get_worker_info

T = TypeVar("T")

_MOST_OWNERS = 64
_BYTES = _MOST_OWNERS * 4096


def owner() -> int:
    """The id of the process that trains: this one, or in a worker its parent."""
    parent = parent_process() if get_worker_info() else None
    return parent.pid if parent and parent.pid else os.getpid()


class Shared(Generic[T]):
    """Ranks that were started from one process inherit this too, so each owner has its own value.

    The lock is a file, which unlike a semaphore is let go by a worker that is killed.
    """

    def __init__(self) -> None:
        self._memory = torch.empty(_BYTES, dtype=torch.uint8).share_memory_()
        self._store({})
        self._lock = Path(tempfile.gettempdir(), f"interop-{uuid4().hex}.lock")
        weakref.finalize(self, _remove, self._lock, os.getpid())

    @contextmanager
    def edit(self, initial: T) -> Iterator[T]:
        """The owner's value, to read or change in place. An error undoes the changes."""
        with FileLock(self._lock):
            values: dict[int, T] = pickle.loads(self._memory.numpy().data)
            values[owner()] = value = values.pop(owner(), initial)
            yield value
            self._store(dict(list(values.items())[-_MOST_OWNERS:]))

    def _store(self, values: dict[int, T]) -> None:
        stored = pickle.dumps(values)
        self._memory.numpy().data[: len(stored)] = stored


def _remove(lock: Path, creator: int) -> None:
    if os.getpid() == creator:
        lock.unlink(missing_ok=True)
