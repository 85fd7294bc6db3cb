"""Writing an engine's chunks: as one file, or as a folder or a tar of them."""

import io
import tarfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from isal import igzip

from interop.errors import BadRecordError, InteropError, require_positive
from interop.records.cells import Cells
from interop.records.layout import Layout
from interop.storage.staging import Target, numbered

CHUNK_SIZE = 8192


def is_one_chunk(target: Target) -> bool:
    return not (target.is_folder or target.path.name.lower().endswith((".tar", ".tar.gz", ".tgz")))


def chunk_size(target: Target, shard_size: int | None) -> int:
    if shard_size is not None:
        require_positive("shard_size", shard_size)
        if is_one_chunk(target):
            raise InteropError("several chunks go into a folder or a tar; give such a destination")
    return shard_size or CHUNK_SIZE


def write_chunks(chunks: Iterator[bytes], target: Target, compression: str | None) -> None:
    """Without a `compression`, only a lone file whose name does not end in `.gz` is plain."""
    if not is_one_chunk(target):
        write_files(_as_files(chunks, compression), target)
        return
    is_named = target.path.name.lower().endswith(".gz")
    with target.path.open("wb") as file:
        if compression == "gzip" or (is_named and not compression):
            with igzip.IGzipFile("", "wb", fileobj=file, mtime=0) as deflated:
                deflated.writelines(chunks)
        else:
            file.writelines(chunks)


def _as_files(chunks: Iterator[bytes], compression: str | None) -> Iterator[tuple[str, bytes]]:
    """At least one file, so that a dataset without records can be read back."""
    for number, chunk in enumerate(chain([next(chunks, b"")], chunks)):
        if compression == "none":
            yield numbered("chunk", number), chunk
        else:
            yield numbered("chunk", number) + ".gz", igzip.compress(chunk, mtime=0)


def write_files(files: Iterable[tuple[str, bytes]], target: Target) -> None:
    """Into a folder or a tar."""
    if target.is_folder:
        for name, content in files:
            (target.path / name).write_bytes(content)
    else:
        _write_tar(files, target.path)


def _write_tar(files: Iterable[tuple[str, bytes]], path: Path) -> None:
    with tarfile.open(path, "w" if path.suffix.lower() == ".tar" else "w:gz") as tar:
        for name, content in files:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def require_columns(what: str, layout: Layout, own: Layout, needed: Iterable[str]) -> None:
    """`own` is what reading the files back would give."""
    if missing := [name for name in needed if name not in layout.names]:
        raise InteropError(
            f"{what} need the columns {', '.join(missing)}, which these records lack; "
            "convert the engine's own files again"
        )
    for column in layout.columns:
        if column.name not in own.names:
            raise InteropError(
                f"{what} have no room for the column {column.name}; to lose it, use "
                f"--drop {column.name} (Records.drop)"
            )
        if column != (expected := own.columns[own.names.index(column.name)]):
            raise InteropError(
                f"{what} hold {column.name} as {expected.signature}, found {column.signature}"
            )


def require_same(
    what: str,
    layout: Layout,
    batch: pa.RecordBatch,
    first: int,
    read_back: Callable[[], pa.RecordBatch],
) -> None:
    """Some columns follow from others in the engine's files, so an edit to them would be lost."""
    with np.errstate(all="ignore"):
        found = read_back()
    for column in layout.columns:
        ours, theirs = (Cells.of(column, each[column.name]).crcs() for each in (batch, found))
        if (differs := ours != theirs).any():
            raise BadRecordError(
                f"cannot write {what}",
                first + int(differs.argmax()),
                f"its {column.name} would not be read back as it is, since it does not agree with "
                "the engine's other fields. Write Arrow instead",
            )
