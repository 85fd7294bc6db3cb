"""A file or folder of another file system, with those methods of `Path` that readers use."""

import errno
import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from glob import has_magic
from pathlib import PurePosixPath
from typing import Any, BinaryIO, Literal, NamedTuple, Self, cast

import pyarrow as pa
from pyarrow import fs

from interop.errors import InteropError, UnreachableError
from interop.uris import Uri, without_keys

_FIRST_READ, _LONGEST_READ = 1 << 16, 1 << 23
_MARK = ".replacing"


class Status(NamedTuple):
    st_mode: int
    st_size: int
    st_mtime_ns: int
    st_ino: int = 0


class Backup(NamedTuple):
    """What a replacement that has not finished changes in `folder`, and the copies that undo it.

    It is in force until its journal is emptied or deleted.
    """

    folder: PurePosixPath
    stage: str
    changes: dict[str, bool]
    """For each file, by its path within the folder, whether it existed before."""

    @classmethod
    def of(cls, output: "Remote") -> Self | None:
        if not output.name or not (mark := cls.mark_of(output)).is_file():
            return None
        stage = PurePosixPath(mark.read_bytes().decode(errors="replace")).name
        if not (journal := output.parent / cls(output.path, stage, {}).journal).is_file():
            return None
        if not (listed := journal.read_bytes()):
            return None
        try:
            changes = dict(json.loads(listed))
        except (TypeError, ValueError) as error:
            raise InteropError(f"{journal} is damaged; delete it, and write again") from error
        if any({"/", ".."} & set(PurePosixPath(name).parts) for name in changes):
            raise InteropError(f"{journal} leads out of its folder; delete it, and write again")
        return cls(output.path.parent, stage, changes)

    @staticmethod
    def mark_of(output: "Remote") -> "Remote":
        """The hidden file beside an output that names the stage of its replacement."""
        return output.with_name(f".{output.name}{_MARK}")

    @property
    def journal(self) -> str:
        return f"{self.stage}/journal.json"

    @property
    def copies(self) -> str:
        return f"{self.stage}/old"

    def name_of(self, path: PurePosixPath) -> str:
        return str(path.relative_to(self.folder)) if path.is_relative_to(self.folder) else ""


@dataclass(frozen=True)
class Remote:
    """Each question costs a request, so a place that a listing gave keeps that listing's facts."""

    root: Uri
    path: PurePosixPath
    listed: Status | None = field(default=None, compare=False, repr=False)
    backup: Backup | None = field(default=None, compare=False, repr=False)
    """With one, this shows the files as they were before its replacement began."""
    given: fs.FileSystem | None = field(default=None, compare=False, repr=False)
    """A caller's own file system, in place of the one that `root` names."""

    @classmethod
    def on(cls, filesystem: fs.FileSystem, path: str) -> Self:
        return cls(Uri("", "", ""), PurePosixPath(path), given=filesystem)

    @classmethod
    def at(cls, uri: Uri) -> Self:
        if uri.scheme.lower() == "s3" and ":" in uri.host:
            raise InteropError("expected s3://BUCKET/PATH, or s3://KEY:SECRET@BUCKET/PATH")
        return cls(uri._replace(path=""), PurePosixPath("/", uri.path.lstrip("/")))

    def __str__(self) -> str:
        return str(self.path) if self.given else f"{self.root!r}{self.path}"

    as_posix = __str__

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.parent, listed=None)

    @property
    def parents(self) -> list[Self]:
        return [replace(self, path=path, listed=None) for path in self.path.parents]

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=self.path / name, listed=None)

    def with_name(self, name: str) -> Self:
        return self.parent / name

    def with_suffix(self, suffix: str) -> Self:
        return self.with_name(self.path.with_suffix(suffix).name)

    def absolute(self) -> Self:
        return self

    def resolve(self) -> Self:
        """The same place, to be looked up afresh."""
        return replace(self, listed=None)

    def last_whole(self) -> Self:
        """Itself; or while it is being replaced, or after that was cut off, what it was before."""
        backup = Backup.of(self)
        return replace(self, listed=None, backup=backup) if backup else self

    @property
    def is_object_store(self) -> bool:
        """Such a store has no real folders, and shows a file only once it is whole."""
        with self.reached() as (filesystem, _):
            return filesystem.type_name in ("s3", "gcs")

    @contextmanager
    def reached(self) -> Iterator[tuple[fs.FileSystem, str]]:
        """The file system, and the path in it."""
        path, backup = self.path, self.backup
        if backup and (name := backup.name_of(path)) in backup.changes:
            path = backup.folder / backup.copies / name
        try:
            if self.given:  # Only the local one calls its top `.`.
                yield self.given, str(path) if path.parts or self.given.type_name == "local" else ""
            else:
                filesystem, base = _filesystem(self.root, os.getpid())
                yield filesystem, str(PurePosixPath(base, path.relative_to("/")))
        except (pa.ArrowException, OSError) as error:
            raise UnreachableError(without_keys(str(error))) from None

    def stat(self) -> Status:
        if status := self._status():
            return status
        raise FileNotFoundError(errno.ENOENT, "no such file or folder")

    def exists(self) -> bool:
        return self._status() is not None

    def is_dir(self) -> bool:
        return (status := self._status()) is not None and stat.S_ISDIR(status.st_mode)

    def is_file(self) -> bool:
        return (status := self._status()) is not None and stat.S_ISREG(status.st_mode)

    def _status(self) -> Status | None:
        if self.listed:
            return self.listed
        if self.backup and self._changed_within():
            return Status(stat.S_IFDIR, 0, 0) if self.iterdir() else None
        with self.reached() as (filesystem, path):
            return _status_of(filesystem.get_file_info(path))

    def looked_up(self) -> Self:
        return replace(self, listed=self.stat())

    def iterdir(self, recursive: bool = False) -> list[Self]:
        entries = self._listing(recursive)
        if changed := self._changed_within():
            entries = {name: status for name, status in entries.items() if name not in changed}
            backup = cast(Backup, self.backup)
            copies = backup.folder / backup.copies / backup.name_of(self.path)
            entries |= replace(self, path=copies, listed=None, backup=None)._listing(recursive)
        found = (replace(self / name, listed=status) for name, status in entries.items())
        return [each.last_whole() if f".{each.name}{_MARK}" in entries else each for each in found]

    def _changed_within(self) -> set[str]:
        if not self.backup:
            return set()
        inside = self.backup.name_of(self.path) + "/"
        return {name[len(inside) :] for name in self.backup.changes if name.startswith(inside)}

    def _listing(self, recursive: bool) -> dict[str, Status | None]:
        with self.reached() as (filesystem, path):
            selector = fs.FileSelector(path, allow_not_found=True, recursive=recursive)
            entries = filesystem.get_file_info(selector)
        listing = {each.path.removeprefix(path).removeprefix("/"): each for each in entries}
        for name in listing:
            if {"", ".", ".."} & set(name.split("/")):
                raise InteropError(
                    f"a key that starts with {self}/{name or '/'} has // or a dot for a folder, "
                    "which pyarrow cannot read; rename it"
                )
        return {name: _status_of(each) for name, each in listing.items()}

    def matches(self) -> list[Self]:
        """Itself if it exists, and otherwise what matches it as a glob."""
        if status := (whole := self.last_whole())._status():
            return [replace(whole, listed=status)]
        fixed = next(place for place in (self, *self.parents) if not has_magic(str(place.path)))
        if fixed == self or not fixed.is_dir():
            return []
        return list(fixed._matching(self.path.relative_to(fixed.path).parts))

    def _matching(self, patterns: tuple[str, ...]) -> Iterator[Self]:
        if not patterns:
            yield self
        elif self.is_dir():
            first, *rest = patterns
            if first == "**":
                yield from self._matching(tuple(rest))
            for entry in self.iterdir():
                if fnmatchcase(entry.name, first) and (entry.name[0] != "." or first[0] == "."):
                    yield from entry._matching(patterns if first == "**" else tuple(rest))

    def open(self, mode: Literal["rb", "wb"], buffering: int = _FIRST_READ) -> BinaryIO:
        with self.reached() as (filesystem, path):
            if mode == "wb":
                return filesystem.open_output_stream(path, compression=None)
            file = _RangedFile(self, filesystem.open_input_file(path))
            return cast(BinaryIO, io.BufferedReader(file, buffering) if buffering else file)

    @contextmanager
    def open_native(self) -> Iterator[pa.NativeFile]:
        """Unbuffered, for reading scattered pieces from several threads."""
        with self.reached() as (filesystem, path), filesystem.open_input_file(path) as file:
            yield file

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def write_bytes(self, content: bytes | pa.Buffer) -> None:
        with self.reached(), self.open("wb") as file:
            file.write(content)

    def mkdir(self, parents: bool, exist_ok: bool) -> None:
        """An object store needs no folders, and a bucket is not ours to make."""
        if not self.is_object_store:
            with self.reached() as (filesystem, path):
                filesystem.create_dir(path)

    def copy_to(self, target: "Remote") -> None:
        """Within one file system, replacing what is there."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.reached() as (filesystem, path), target.reached() as (_, other):
            filesystem.copy_file(path, other)

    def replace(self, target: "Remote") -> None:
        with self.reached() as (filesystem, path), target.reached() as (_, other):
            filesystem.move(path, other)

    def unlink(self) -> None:
        with self.reached() as (filesystem, path):
            filesystem.delete_file(path)

    def remove_tree(self) -> None:
        with self.reached() as (filesystem, path):
            filesystem.delete_dir(path)


@cache
def _filesystem(root: Uri, process: int) -> tuple[fs.FileSystem, str]:
    """One for each process, since a forked one must not share its parent's connections."""
    return fs.FileSystem.from_uri(root.root)


def _status_of(info: fs.FileInfo) -> Status | None:
    if info.type == fs.FileType.NotFound:
        return None
    # A listing has the time to the millisecond, and a lookup only to the second.
    modified = (info.mtime_ns or 0) // 10**9 * 10**9
    return Status(stat.S_IFREG if info.is_file else stat.S_IFDIR, info.size or 0, modified)


class _RangedFile(io.RawIOBase):
    """Every read is a request, so it asks for more at a time the longer it is read in order."""

    def __init__(self, place: Remote, file: pa.NativeFile) -> None:
        self._place, self._file, self._size = place, file, file.size()
        self._position = self._start = 0
        self._held = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        wanted, at = min(len(buffer), self._size - self._position), self._position - self._start
        if wanted <= 0:
            return 0
        if 0 <= at <= len(self._held) - wanted:
            piece = memoryview(self._held)[at : at + wanted]
        else:
            ahead = min(2 * at, _LONGEST_READ) if at <= len(self._held) else 0
            fetched = self._fetch(max(wanted, ahead, _FIRST_READ))
            # A look at a file's footer must not cost the batch that is about to be read again.
            if len(fetched) >= min(_FIRST_READ, len(self._held)):
                self._held, self._start = fetched, self._position
            piece = memoryview(fetched)[:wanted]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _fetch(self, size: int) -> bytes:
        with self._place.reached():
            return self._file.read_at(size, self._position)

    def close(self) -> None:
        self._file.close()
        super().close()
