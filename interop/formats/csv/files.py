"""Which files are tables, and their text."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
from pyarrow import fs

from interop import limits
from interop.errors import InteropError, attributed_to
from interop.formats.csv.lines import MAX_LINE_BYTES
from interop.storage.listing import data_within, expand, names_below, names_of
from interop.storage.places import Place, StrPath
from interop.storage.remote import Remote
from interop.storage.text import open_text

PIECE, _FIRST_PIECE = 1 << 22, 1 << 16
_WRAPPED_LINES, _ENDS = 1000, ("\r", "\n")
_TABLES = ("", ".csv", ".tsv", ".txt", ".psv", ".tab", ".dat")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class File(NamedTuple):
    path: Place

    @property
    def _name(self) -> PurePosixPath:
        name = PurePosixPath(self.path.name)
        return name.with_suffix("") if name.suffix in _CODECS else name

    @property
    def stem(self) -> str:
        return self._name.stem if self.is_table else self._name.name

    @property
    def is_table(self) -> bool:
        return self._name.suffix.lower() in _TABLES

    def pieces(self, charset: str | None) -> Iterator[str]:
        """The text, cut at the ends of lines, and outside quotes where it can be."""
        with self.path.open("rb") as file:
            inflated = pa.input_stream(file, _CODECS.get(self.path.suffix))
            buffered = io.BufferedReader(inflated, _FIRST_PIECE)
            text = open_text(buffered, buffered.peek(), charset)
            if b"\n" in buffered.peek():  # Looking for the other line ends costs a tenth.
                text.reconfigure(newline="\n")
            stored, total = self.path.stat().st_size, 0
            while piece := text.read(PIECE if total else min(_FIRST_PIECE, PIECE)):
                ends = [text.readline(MAX_LINE_BYTES)]
                quotes = sum(each.count('"') for each in (piece, *ends) if '"' in each)
                while quotes % 2 and len(ends) < _WRAPPED_LINES and ends[-1].endswith(_ENDS):
                    ends.append(text.readline(MAX_LINE_BYTES))
                    quotes += ends[-1].count('"')
                piece += "".join(ends)
                limits.TEXT.require(total := total + len(piece), stored)
                yield piece


def find_files(paths: Iterable[StrPath], filesystem: fs.FileSystem | None) -> list[File]:
    """A path is a file, a folder, or a glob, local or as a URI."""
    files = []
    for given in paths:
        for place in expand([Remote.on(filesystem, os.fspath(given)) if filesystem else given]):
            with attributed_to(place):
                files += _tables_within(place) if place.is_dir() else [File(place)]
    return files


def _tables_within(folder: Place) -> list[File]:
    """As in Hadoop, a name that starts with `_` is hidden."""
    top = names_of(folder)
    files = [
        file
        for file in map(File, data_within(folder))
        if file.is_table and file.path.is_file()
        if not any(name.startswith("_") for name in names_below(top, file.path))
    ]
    if not files:
        raise InteropError("found no CSV files in it")
    return files
