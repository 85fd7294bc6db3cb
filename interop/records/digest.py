"""The fingerprint of a dataset's values (`schemas/digest.md`)."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import pyarrow as pa

from interop.records.cells import batch_cells, crc_table
from interop.records.layout import FixedLayout


@dataclass(frozen=True)
class Digest:
    """SHA-256 per column, in hexadecimal. `str()` gives the one for the whole dataset.

    assert records.digest() == interop.read_records("copy.parquet").digest()
    """

    records: int
    columns: Mapping[str, str]

    def __str__(self) -> str:
        return hashlib.sha256("".join(sorted(self.columns.values())).encode()).hexdigest()

    def __hash__(self) -> int:
        return hash(str(self))


class Digester:
    """Computes a digest batch by batch.

    A digest cannot say which record differs, so the CRC of every cell can go to `trace` as well.
    """

    def __init__(self, layout: FixedLayout, trace: BinaryIO | None = None) -> None:
        self._layout, self._trace, self._records = layout, trace, 0
        self._hashes = {
            column.name: hashlib.sha256(f"{column.signature} {column.name}\0".encode())
            for column in layout.columns
        }

    def add(self, batch: pa.RecordBatch) -> None:
        cells = batch_cells(self._layout, batch)
        for sha, column in zip(self._hashes.values(), cells, strict=True):
            sha.update(column.data.data)
        if self._trace:
            self._trace.write(crc_table(cells).tobytes())
        self._records += batch.num_rows

    def finish(self) -> Digest:
        return Digest(self._records, {name: sha.hexdigest() for name, sha in self._hashes.items()})


def digest_of(
    layout: FixedLayout, batches: Iterable[pa.RecordBatch], trace: BinaryIO | None = None
) -> Digest:
    digester = Digester(layout, trace)
    for batch in batches:
        digester.add(batch)
    return digester.finish()
