"""`RecordWriter`, for records that are made as they are written, as in self-play."""

import os
import shutil
import tempfile
import threading
import warnings
import weakref
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from numpy.typing import ArrayLike

from interop.api.tables import write_shares
from interop.errors import InteropError, OutputExistsError, require_choice, require_positive
from interop.formats.common.buffer.appender import Appender
from interop.formats.common.buffer.reader import records_of
from interop.formats.common.buffer.writes import Writes
from interop.formats.common.ipc.sinks import COMPRESSIONS
from interop.records.encoding import Encoding, as_encoding
from interop.records.making import made_arrays
from interop.storage.durable import sync
from interop.storage.journals import MARKER, is_buffer, journals_of, standing_in
from interop.storage.places import StrPath, place_of
from interop.storage.staging import SHARDS, names_folder, naming_write_errors, require_free


class RecordWriter:
    """Writes records in constant memory. Every `write` that has returned is kept, come what may.

        with interop.RecordWriter("replay", append=True) as writer:
            for game in self_play():
                writer.write(game.planes, game.policy, game.outcome)

    With `append`, `path` is a replay buffer, which others write and read at the same time.
    Without, it becomes an Arrow file or a folder of shards when the writer ends.
    `docs/selfplay.md` describes both.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        encoding: Encoding | str = "raw",
        compression: str = "zstd",
        shard_size: int | None = None,
        overwrite: bool = False,
        append: bool = False,
    ) -> None:
        require_choice("compression", compression, COMPRESSIONS)
        self._place, stated = place_of(path), as_encoding(encoding)
        self._output: _Buffer | _Journalled
        if not overwrite and (journal := standing_in(self._place)):
            raise _taken(self._place, journal)
        if not append:
            options = {"compression": compression, "shard_size": shard_size}
            self._output = _Journalled(path, stated, overwrite, options)
        elif overwrite or shard_size is not None:
            raise InteropError("a writer that appends takes neither overwrite nor shard_size")
        else:
            self._output = _Buffer(path, stated)
        self._lock = threading.Lock()
        self._abandon = weakref.finalize(self, self._output.abandon)

    def write(
        self, planes: ArrayLike, policy: ArrayLike, outcome: ArrayLike, **extras: ArrayLike
    ) -> None:
        """Add some records, given as for `Records.from_arrays`. A refusal costs only these."""
        arrays = made_arrays({"planes": planes, "policy": policy, "outcome": outcome, **extras})
        with self._lock, naming_write_errors(self._place):
            if not self._abandon.alive:
                raise ValueError("the writer is closed")
            self._output.write(arrays)

    def close(self) -> None:
        """Finish the output and put it in place."""
        with self._lock, naming_write_errors(self._place):
            if self._abandon.detach():
                self._output.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        else:
            with self._lock:
                self._abandon()


class _Buffer(Appender):
    def __init__(self, path: StrPath, encoding: Encoding) -> None:
        folder = place_of(path)
        if not isinstance(folder, Path) or not (folder.is_dir() or _could_be_a_folder(folder)):
            raise InteropError(f"{folder}: only a local folder can be appended to")
        with naming_write_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder.resolve(), encoding, numbers_games=True)

    def abandon(self) -> None:
        with suppress(OSError):
            self.close()


def _could_be_a_folder(path: Path) -> bool:
    return not path.exists() and path.suffix.lower() not in (".arrow", ".feather")


class _Journalled:
    """An output that appears whole. Until then its records are in a buffer beside it."""

    def __init__(
        self, path: StrPath, encoding: Encoding, overwrite: bool, options: dict[str, Any]
    ) -> None:
        self._place, self._is_folder = place_of(path), names_folder(path)
        if options["shard_size"] is not None:
            require_positive("shard_size", options["shard_size"])
            if not self._is_folder:
                raise InteropError("shards go into a folder; give a destination without a suffix")
        if is_buffer(self._place):
            raise OutputExistsError(
                f"{self._place}: it is a replay buffer; add to it with append=True, or delete it"
            )
        require_free(self._place, self._is_folder, overwrite)
        if isinstance(self._place, Path):  # The working folder may change before the end.
            path = f"{self._place.absolute()}{os.sep * self._is_folder}"
        self._path, self._encoding, self._overwrite = path, encoding, overwrite
        self._options, self._process = options, os.getpid()
        self._journal: Appender | None = None

    def write(self, arrays: dict[str, Any]) -> None:
        if self._process != os.getpid():
            raise InteropError(f"{self._place}: several processes need append=True to write to it")
        self._journal = self._journal or Appender(self._claim(), self._encoding, False)
        self._journal.write(arrays)

    def close(self) -> None:
        if self._process == os.getpid() and not self._publish(self._overwrite):
            raise InteropError(f"{self._place}: nothing was written, so the shapes are unknown")

    def abandon(self) -> None:
        """A run that was cut short must not replace an older output. Then both are kept."""
        try:
            if self._process == os.getpid():
                self._publish(overwrite=False)
        except (InteropError, OSError) as error:
            warnings.warn(f"the writer was not closed. {error}", stacklevel=1)

    def _claim(self) -> Path:
        """Whoever makes the journal has the output, so a second writer is stopped at once."""
        if not isinstance(output := place_of(self._path), Path):
            return Path(tempfile.mkdtemp(prefix="interop-records-"))
        require_free(output, self._is_folder, self._overwrite)
        for journal in journals_of(output):
            with suppress(FileExistsError):
                journal.mkdir(parents=True)
                return journal
            if not self._overwrite and is_buffer(journal):
                break
        raise _taken(self._place, journal)

    def _publish(self, overwrite: bool) -> bool:
        """False if there is nothing."""
        if not self._journal:
            return False
        if is_begun := ((folder := self._journal.folder) / MARKER).exists():
            self._journal.leave()
            try:
                records = records_of(Writes.of(folder))
                write_shares([records], [self._path], SHARDS, overwrite=overwrite, **self._options)
            except InteropError as error:
                kind = OutputExistsError if isinstance(error, OutputExistsError) else InteropError
                raise kind(
                    f"{error}. The new records are safe in {folder}, which reads as any dataset"
                ) from error
            if isinstance(output := place_of(self._path), Path):
                for each in (*output.glob("*"), output, output.parent):
                    sync(each)
            (folder / MARKER).unlink()
        shutil.rmtree(folder)
        return is_begun


def _taken(place: object, journal: Path) -> OutputExistsError:
    return OutputExistsError(
        f"{place}: {journal} holds the records of another writer, which is running or was killed. "
        "Writers share a folder if all use append=True; to keep a killed one's records, rename "
        "that folder, which reads as any dataset"
    )
