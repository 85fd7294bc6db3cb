"""Reading SGF files, collections and archives."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Self

import pyarrow as pa

from interop.errors import InteropError, UnreachableError
from interop.formats.common.chunks import (
    MAX_BAD,
    ChunkReader,
    Decoded,
    Fault,
    OtherDataset,
    first_found,
)
from interop.formats.sgf import START
from interop.formats.sgf.collection import BadGame, MainLine, main_lines
from interop.formats.sgf.features import ENCODINGS, layout_for, records_of
from interop.formats.sgf.game import Size, interpret, size_of
from interop.records.dataset import Records
from interop.records.encoding import LEELA, Encoding
from interop.records.layout import Layout
from interop.records.parts import Part, Skipped
from interop.storage.places import Place
from interop.storage.streams import Stream


def read(
    paths: list[Place],
    *,
    encoding: Encoding = LEELA,
    board_size: int | None,
    skip_bad: bool,
    komi: bool,
    charset: str | None,
) -> list[Records]:
    games = _Games.of(paths, encoding, board_size, skip_bad, komi, charset)
    # One part, so that games are numbered throughout.
    part = Part(paths[0], partial(games.read, paths))
    part.numbers_games = True
    return [Records(games.layout, [part])]


def read_apart(
    paths: list[Place],
    *,
    encoding: Encoding = LEELA,
    board_size: int | None,
    skip_bad: bool,
    komi: bool,
    charset: str | None,
) -> list[Records]:
    """Each file on its own, with its games numbered from 0."""
    games = _Games.of(paths, encoding, board_size, skip_bad, komi, charset)
    return [Records(games.layout, [Part(path, partial(games.read, [path])) for path in paths])]


@dataclass
class _Games:
    layout: Layout
    size: Size
    skips_other_sizes: bool
    skip_bad: bool
    charset: str | None
    kept: int = 0

    @classmethod
    def of(
        cls,
        paths: list[Place],
        encoding: Encoding,
        board_size: int | None,
        skip_bad: bool,
        komi: bool,
        charset: str | None,
    ) -> Self:
        if encoding not in ENCODINGS:
            names = ", ".join(each.name for each in ENCODINGS)
            raise InteropError(f"games become records of {names}, but not of {encoding}")
        if board_size is None:
            size = first_found(paths, _is_sgf, partial(_first_size, charset)) or Size(19, 19)
        else:
            size = Size(board_size, board_size)
        return cls(
            layout_for(encoding, size, komi), size, board_size is not None, skip_bad, charset
        )

    def read(self, paths: list[Place]) -> Iterator[pa.RecordBatch | Skipped]:
        """Each pass counts the games for itself."""
        reader = ChunkReader("SGF file", _is_sgf, replace(self).decode, self.skip_bad)
        for path in paths:
            yield from reader.read(path)

    def decode(self, stream: Stream) -> Decoded:
        first = 0
        for ordinal, line in enumerate(main_lines(stream.file, self.charset), 1):
            if isinstance(line, BadGame):
                yield Fault(first, f"game {ordinal}: {line.cause}")
                continue
            moves = line.moves
            try:
                yield from self._replay(line, moves, f"game {ordinal}", stream.name)
            except BadGame as bad:
                place = f"game {ordinal}, move {bad.move}" if bad.move else f"game {ordinal}"
                yield Fault(first + (bad.move or 1) - 1, f"{place}: {bad.cause}", moves or 1)
            first += moves

    def _replay(self, line: MainLine, moves: int, name: str, source: str) -> Decoded:
        game = interpret(line)
        if game.size == self.size:
            if moves:
                yield records_of(game, self.kept, self.layout)
                self.kept += 1
        elif self.skips_other_sizes:
            yield Skipped(moves, f"{source}: {name} is {game.size}")
        else:
            raise OtherDataset(
                f"{name} is {game.size}, but the games before it are {self.size}; "
                "choose one size with --board-size (board_size=)"
            )


def _is_sgf(member: Stream) -> bool:
    return member.name.lower().endswith((".sgf", ".sgfs", ".sgf.gz")) or bool(
        START.match(member.head)
    )


def _first_size(charset: str | None, stream: Stream) -> Size | None:
    try:
        for line in islice(main_lines(stream.file, charset), MAX_BAD + 1):
            with suppress(BadGame):
                if not isinstance(line, BadGame):
                    return size_of(line.nodes)
    except UnreachableError:
        raise
    except InteropError:
        pass  # Reported when the file is read.
    return None
