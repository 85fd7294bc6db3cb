"""Finding and reading CSV files, through `pyarrow.fs`."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow as pa
from pyarrow import fs

from interop.errors import InteropError, attributed_to
from interop.storage.leftovers import is_unfinished
from interop.storage.listing import expand
from interop.storage.places import Place, StrPath, in_natural_order

_TABLES = ("", ".csv", ".tsv", ".txt", ".psv", ".tab", ".dat")
_COMPRESSIONS = (".gz", ".bz2", ".zst", ".lz4")
FREE_BYTES, MAX_RATIO = 1 << 27, 256


class File(NamedTuple):
    filesystem: fs.FileSystem
    path: str

    @property
    def _name(self) -> PurePosixPath:
        name = PurePosixPath(self.path)
        return name.with_suffix("") if name.suffix in _COMPRESSIONS else name

    @property
    def stem(self) -> str:
        return self._name.stem if self.is_table else self._name.name

    @property
    def is_table(self) -> bool:
        return self._name.suffix.lower() in _TABLES

    def text(self) -> str:
        with (
            attributed_to(self.path, pa.ArrowException),
            self.filesystem.open_input_stream(self.path) as file,
        ):
            content, stored = bytearray(), self.filesystem.get_file_info(self.path).size or 0
            while piece := file.read(1 << 20):
                content += piece
                if len(content) > FREE_BYTES + MAX_RATIO * stored:
                    raise InteropError(
                        f"it inflates past the limit of {FREE_BYTES >> 20} MiB and {MAX_RATIO} "
                        "times its size; if it is sound, unpack it first"
                    )
            return content.decode("utf-8-sig", "backslashreplace")


def find_files(paths: Iterable[StrPath], filesystem: fs.FileSystem | None) -> list[File]:
    """A path is a file, a folder, or a glob, local or as a URI."""
    files = []
    for given in (os.fspath(path) for path in paths):
        places = [File(filesystem, given)] if filesystem else map(_file_at, expand([given]))
        for place in places:
            with attributed_to(place.path, pa.ArrowException):
                files += _within(place)
    return files


def _file_at(place: Place) -> File:
    if isinstance(place, Path):
        return File(fs.LocalFileSystem(), place.as_posix())
    with place.reached() as found:
        return File(*found)


def _within(place: File) -> list[File]:
    """Hadoop's `_SUCCESS` and `.crc` files are no data, nor is anything else that is hidden."""
    kind = place.filesystem.get_file_info(place.path).type
    if kind == fs.FileType.NotFound:
        raise InteropError("no such file or folder")
    if kind != fs.FileType.Directory:
        return [place]
    listed = place.filesystem.get_file_info(fs.FileSelector(place.path, recursive=True))
    files = [
        file
        for path in in_natural_order(Path(each.path) for each in listed if each.is_file)
        if not any(part.startswith((".", "_")) for part in path.relative_to(place.path).parts)
        and not is_unfinished(path.relative_to(place.path).parts)
        and (file := File(place.filesystem, path.as_posix())).is_table
    ]
    if not files:
        raise InteropError("found no CSV files in it")
    return files
