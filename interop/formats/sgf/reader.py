"""Reading SGF files, collections and archives."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError
from interop.formats.chunks import ChunkReader, Decoded, Fault, OtherDataset, first_found
from interop.formats.sgf.collection import BadGame, Node, main_lines
from interop.formats.sgf.features import ENCODINGS, layout_for, records_of
from interop.formats.sgf.game import Size, interpret, size_of
from interop.formats.streams import Stream
from interop.records.dataset import Records
from interop.records.encoding import LEELA, Encoding
from interop.records.layout import Layout
from interop.records.parts import Part, Skipped

_SIGNATURE = re.compile(rb"[^\0]{0,1000}?(?<!\S)(?:\xef\xbb\xbf)?\(\s*;\s*[A-Z][A-Za-z]*\s*\[")


def recognise(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


def read(
    paths: list[Path],
    *,
    encoding: Encoding = LEELA,
    board_size: int | None = None,
    skip_bad: bool = False,
) -> list[Records]:
    if encoding not in ENCODINGS:
        names = ", ".join(each.name for each in ENCODINGS)
        raise InteropError(f"games become records of {names}, but not of {encoding}")
    if board_size is None:
        size = first_found(paths, _is_sgf, _first_size) or Size(19, 19)
    else:
        size = Size(board_size, board_size)
    layout = layout_for(encoding, size)

    def batches() -> Iterator[pa.RecordBatch | Skipped]:
        games = _Games(layout, size, skips_other_sizes=board_size is not None)
        reader = ChunkReader("SGF file", _is_sgf, games.decode, skip_bad)
        for path in paths:
            yield from reader.read(path)

    # One part, so that games are numbered throughout. sgfmill holds the GIL in any case.
    return [Records(layout, [Part(paths[0], batches)])]


@dataclass
class _Games:
    """One pass over all the files."""

    layout: Layout
    size: Size
    skips_other_sizes: bool
    kept: int = 0

    def decode(self, stream: Stream) -> Decoded:
        first = 0
        for ordinal, nodes in enumerate(main_lines(stream.file), 1):
            if isinstance(nodes, BadGame):
                yield Fault(first, f"game {ordinal}: {nodes.cause}")
                continue
            moves = sum("B" in node or "W" in node for node in nodes)
            try:
                yield from self._replay(nodes, moves, f"game {ordinal}", stream.name)
            except BadGame as bad:
                place = f"game {ordinal}, move {bad.move}" if bad.move else f"game {ordinal}"
                yield Fault(first + (bad.move or 1) - 1, f"{place}: {bad.cause}", moves or 1)
            first += moves

    def _replay(self, nodes: list[Node], moves: int, name: str, source: str) -> Decoded:
        game = interpret(nodes)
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
    return member.name.lower().endswith((".sgf", ".sgfs", ".sgf.gz")) or recognise(member.head)


def _first_size(stream: Stream) -> Size | None:
    with suppress(InteropError):  # Reported when the file is read.
        for nodes in main_lines(stream.file):
            with suppress(BadGame):
                if not isinstance(nodes, BadGame):
                    return size_of(nodes[0])
    return None
