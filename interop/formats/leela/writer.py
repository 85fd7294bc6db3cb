"""Writing chunks: one file, or a folder or tar of them."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from isal import igzip

from interop.errors import BadRecordError, InteropError, require_positive
from interop.formats.leela import binary as binary_form
from interop.formats.leela import spelling
from interop.formats.leela.board import BOARDS, PLANES, Board, invalid_shares
from interop.records.dense import Array, to_dense
from interop.records.encoding import LEELA, RAW
from interop.records.layout import Layout
from interop.records.rebatch import rebatch
from interop.storage.staging import Target, numbered

CHUNK_SIZE = 8192


def write(
    layout: Layout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    binary: bool,
    compression: str | None,
    shard_size: int | None,
) -> None:
    board, name = _board_for(layout), target.path.name.lower()
    is_tar = not target.is_folder and name.endswith((".tar", ".tar.gz", ".tgz"))
    is_one_chunk = not (target.is_folder or is_tar)
    if compression is None:
        compression = "none" if is_one_chunk and not name.endswith(".gz") else "gzip"
    if shard_size is not None:
        require_positive("shard_size", shard_size)
        if is_one_chunk:
            raise InteropError("several chunks go into a folder or a tar; give such a destination")

    encode = binary_form.encode if binary else spelling.encode
    size = shard_size or CHUNK_SIZE
    chunks = (
        encode(*_checked(batch, number * size, board), board)
        for number, batch in enumerate(rebatch(batches, size))
    )
    if is_one_chunk:
        with target.path.open("wb") as file:
            if compression == "none":
                file.writelines(chunks)
            else:
                with igzip.IGzipFile("", "wb", fileobj=file, mtime=0) as deflated:
                    deflated.writelines(chunks)
    elif is_tar:
        _write_tar(_as_files(chunks, compression), target.path)
    else:
        for file_name, content in _as_files(chunks, compression):
            (target.path / file_name).write_bytes(content)


def _as_files(chunks: Iterator[bytes], compression: str) -> Iterator[tuple[str, bytes]]:
    """At least one file, so that a dataset without records can be read back."""
    for number, chunk in enumerate(chain([next(chunks, b"")], chunks)):
        if compression == "none":
            yield numbered("chunk", number), chunk
        else:
            yield numbered("chunk", number) + ".gz", igzip.compress(chunk, mtime=0)


def _write_tar(files: Iterable[tuple[str, bytes]], path: Path) -> None:
    with tarfile.open(path, "w" if path.suffix.lower() == ".tar" else "w:gz") as tar:
        for name, content in files:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def _board_for(layout: Layout) -> Board:
    if layout.encoding not in (LEELA, RAW):
        raise InteropError(
            f"chunks hold the leela encoding, but these records are {layout.encoding}; "
            "minigo-agz records convert with --encoding leela"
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
