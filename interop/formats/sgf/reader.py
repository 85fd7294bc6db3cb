"""Reading SGF files, collections and archives."""

import re
from collections.abc import Iterator
from contextlib import suppress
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
        number = 0

        def decode(stream: Stream) -> Decoded:
            nonlocal number
            first = 0
            for ordinal, nodes in enumerate(main_lines(stream.file), 1):
                moves = 0 if isinstance(nodes, BadGame) else _count_moves(nodes)
                try:
                    if isinstance(nodes, BadGame):
                        raise nodes
                    if (found := size_of(nodes[0])) == size:
                        game = interpret(nodes)
                        if moves:
                            yield records_of(game, number, layout)
                            number += 1
                    elif board_size is None:
                        raise OtherDataset(_other_size(ordinal, found, size))
                    else:
                        yield Skipped(moves, f"{stream.name}: game {ordinal} is {found}")
                except BadGame as bad:
                    place = f"game {ordinal}, move {bad.move}" if bad.move else f"game {ordinal}"
                    yield Fault(first + (bad.move or 1) - 1, f"{place}: {bad.cause}", moves or 1)
                first += moves

        reader = ChunkReader("SGF file", _is_sgf, decode, skip_bad)
        for path in paths:
            yield from reader.read(path)

    # One part, so that games are numbered throughout. sgfmill holds the GIL in any case.
    return [Records(layout, [Part(paths[0], batches)])]


def _is_sgf(member: Stream) -> bool:
    return member.name.lower().endswith((".sgf", ".sgfs", ".sgf.gz")) or recognise(member.head)


def _first_size(stream: Stream) -> Size | None:
    with suppress(InteropError):  # Reported when the file is read.
        for nodes in main_lines(stream.file):
            with suppress(BadGame):
                if not isinstance(nodes, BadGame):
                    return size_of(nodes[0])
    return None


def _count_moves(nodes: list[Node]) -> int:
    return sum("B" in node or "W" in node for node in nodes)


def _other_size(ordinal: int, found: Size, size: Size) -> str:
    return (
        f"game {ordinal} is {found}, but the games before it are {size}; "
        "choose one size with --board-size (board_size=)"
    )
