"""Writing chunks: one file, or a folder or tar of them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError
from interop.formats.common.chunk_files import chunk_size, write_chunks
from interop.formats.leela import binary as binary_form
from interop.formats.leela import spelling
from interop.formats.leela.board import BOARDS, PLANES, Board, invalid_shares
from interop.records.dense import Array, to_dense
from interop.records.encoding import LEELA, RAW
from interop.records.layout import Layout
from interop.records.rebatch import rebatch
from interop.storage.staging import Target


def write(
    layout: Layout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    binary: bool,
    compression: str | None,
    shard_size: int | None,
) -> None:
    board, size = _board_for(layout), chunk_size(target, shard_size)
    encode = binary_form.encode if binary else spelling.encode
    chunks = (
        encode(*_checked(batch, number * size, board), board)
        for number, batch in enumerate(rebatch(batches, size))
    )
    write_chunks(chunks, target, compression)


def _board_for(layout: Layout) -> Board:
    if layout.encoding not in (LEELA, RAW):
        raise InteropError(
            f"chunks hold the leela encoding, but these records are {layout.encoding}; "
            "minigo-agz records convert with --encoding leela, and others need their own --to"
        )
    if layout.extras:
        flags = " ".join(f"--drop {column.name}" for column in layout.extras)
        raise InteropError(
            f"chunks have no room for extra columns; to lose them, use {flags} (Records.drop)"
        )
    board = BOARDS.get(layout.planes.shape[-1])
    if not board or layout.with_planes("bool").columns != board.layout.columns:
        raise InteropError(
            f"chunks hold planes [{PLANES},N,N] and a policy [N*N+1], with N odd from 3 to "
            f"{max(BOARDS)}; found {layout}"
        )
    return board


def _checked(batch: pa.RecordBatch, first: int, board: Board) -> tuple[Array, Array, Array]:
    """The batch's arrays, unless a chunk could not give one of its records back exactly."""
    planes = to_dense("planes", batch["planes"]).reshape(-1, PLANES, board.points)
    policy = to_dense("policy", batch["policy"])
    outcome = np.ma.filled(to_dense("outcome", batch["outcome"]), np.nan)
    stones = planes.view(np.uint8) if planes.dtype == bool else (planes == 1).view(np.uint8)
    white = stones[:, -1, :1]
    unfit = {
        "planes of 0 and 1": planes != stones
        if planes.dtype != bool
        else np.zeros(len(planes), bool),
        "a side to move: one of planes 16 and 17 all ones, the other all zeros": (
            (stones[:, -1] != white) | (stones[:, -2] == white)
        ),
        "a policy without NaN, infinite or negative numbers": invalid_shares(policy),
        "an outcome of 1 or -1, so no draw and no unknown result": np.abs(outcome) != 1,
    }
    for needed, where in unfit.items():
        if where.any():
            record = first + int(np.argwhere(where)[0, 0])
            raise BadRecordError(
                "cannot write a Leela Zero chunk",
                record,
                f"the format needs {needed}. Leave such records out, or write Arrow",
            )
    return stones, policy, outcome
