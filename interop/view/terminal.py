"""A record as text. Without colours, stones are `X` and `O`, and pieces are FEN's letters."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from rich.console import Console
from rich.text import Text

from interop.view.game import Board, Game, Point, Record
from interop.view.position import Position, entropies
from interop.view.records import plane_names
from interop.view.text import cell_text

_WOOD, _SQUARES, _LAST_SQUARE = "#d7af5f", ("#d7af87", "#af875f"), "#afaf5f"
_BLACK, _WHITE, _LINE, _RANK = "#000000", "#ffffff", "#875f00", "bold #0000af"
_KEYS: dict[str | None, str] = {
    "go": "X is Black, O is White, ( ) is the last move, and digits are the top moves.",
    "grid": "X is Black, O is White, and digits are the top moves.",
    "chess": "White is upper case, and [ ] is the last move.",
}
_BAR_WIDTH = 16
_MOST_PLANES, _MOST_ROWS, _MOST_COLUMNS = 4, 19, 19


def draw(game: Game, record: Record, position: Position) -> None:
    console = Console(highlight=False, soft_wrap=True)
    coloured = bool(console.color_system) and not console.no_color
    moves = list(_moves(position, as_shares=bool(position.board)))
    if not position.board:
        lines = [*_planes(game, record), *moves]
    else:
        board = list(_board(game, position, position.board, coloured))
        width = max(map(len, board)) + 4
        if width + max(map(len, moves)) > console.width:
            lines = [*board, Text(), *moves]
        else:
            pairs = zip_longest(board, moves, fillvalue=Text())
            lines = [left + " " * (width - len(left)) + right for left, right in pairs]
        lines += [] if coloured else [Text(), Text(_KEYS[game.name])]
    for line in lines:
        line.rstrip()
        console.print(line)


def as_json(game: Game, record: Record, position: Position) -> dict[str, Any]:
    board, outcome = position.board, float(record["outcome"])
    bits = float(entropies(game, record["policy"][None])[0])
    return {
        "game": game.name,
        "board": board and board.rows,
        "to_move": board and board.to_move,
        "colours_assumed": bool(board) and not game.knows_colours,
        "last_move": board and board.last_move and board.last_move.name,
        "outcome": None if math.isnan(outcome) else outcome,
        "outcome_for": game.layout.encoding.outcome,
        "entropy_bits": None if math.isnan(bits) else round(bits, 4),
        "top_moves": [
            {"move": move.name, "index": move.index, "share": move.share} for move in position.moves
        ],
    }


def _board(game: Game, position: Position, board: Board, coloured: bool) -> Iterator[Text]:
    if game.name == "chess":
        return _framed(board, _chess_rows(board, coloured), 3)
    ranks = {each.points[0]: at for at, each in enumerate(position.moves, 1) if each.points}
    return _framed(board, _go_rows(board, ranks, coloured), 2)


def _framed(board: Board, rows: Iterator[Text], cell: int) -> Iterator[Text]:
    letters = Text("   " + "".join(f"{name:>2}".ljust(cell) for name in board.column_names))
    yield letters
    for name, row in zip(board.row_names, rows, strict=True):
        yield Text(f"{name:>2} ") + row + f" {name}"
    yield letters


def _go_rows(board: Board, ranks: dict[Point, int], coloured: bool) -> Iterator[Text]:
    last = board.last_move.points if board.last_move else ()
    for row, points in enumerate(board.rows):
        gaps = [" "] * (len(points) + 1)
        for column in (column for at, column in last if at == row):
            gaps[column : column + 2] = "()"
        line = Text(gaps[0], f"{_BLACK} on {_WOOD}")
        for column, point in enumerate(points):
            if point != ".":
                line.append("●" if coloured else point, _BLACK if point == "X" else _WHITE)
            elif (row, column) in ranks:
                line.append(str(ranks[row, column]), _RANK)
            else:
                line.append(point, _LINE)
            line.append(gaps[column + 1])
        yield line


def _chess_rows(board: Board, coloured: bool) -> Iterator[Text]:
    last = board.last_move.points if board.last_move else ()
    for row, pieces in enumerate(board.rows):
        line = Text()
        for column, piece in enumerate(pieces):
            is_last = (row, column) in last
            if coloured:
                square = _LAST_SQUARE if is_last else _SQUARES[(row + column) % 2]
                ink = _WHITE if piece.isupper() else _BLACK
                line.append(f" {piece.replace('.', ' ')} ", f"bold {ink} on {square}")
            else:
                line.append(f"[{piece}]" if is_last else f" {piece} ")
        yield line


def _moves(position: Position, as_shares: bool) -> Iterator[Text]:
    yield Text("top moves" if position.moves else "no move has a share", "bold")
    width = max((len(move.name) for move in position.moves), default=0)
    for rank, move in enumerate(position.moves, 1):
        share = f"{move.share:7.1%}" if as_shares else f"{move.share:11.6g}"
        bar = "=" * round(_BAR_WIDTH * move.share / position.moves[0].share)
        yield Text.assemble(f"{rank}  {move.name:{width}} {share}  ", (bar, "blue"))


def _planes(game: Game, record: Record) -> Iterator[Text]:
    planes = record["planes"]
    corner = planes[:_MOST_PLANES, :_MOST_ROWS, :_MOST_COLUMNS]
    for name, plane in zip(plane_names(game.layout), corner, strict=False):
        cells = [list(map(cell_text, row)) for row in plane]
        width = max(len(cell) for row in cells for cell in row)
        yield Text(name, "bold")
        yield from (Text(" ".join(cell.rjust(width) for cell in row)) for row in cells)
        yield Text()
    if corner.shape != planes.shape:
        yield Text(f"That is {list(corner.shape)} of {list(planes.shape)}; `interop view` has all.")
        yield Text()
