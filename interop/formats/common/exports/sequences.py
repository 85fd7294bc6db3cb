"""Sequences as a trainer's padded batches: one in a lone file, or a folder of them.

A folder has files beside it that make it lossless (`schemas/sequences.md`).
"""

import base64
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to, require_positive
from interop.formats.common.declaration import spelled
from interop.formats.common.exports.codec import MAX_TENSOR_BYTES, Codec
from interop.formats.common.exports.manifest import malformed, read_json, require_only
from interop.formats.common.exports.side import SideFile
from interop.formats.common.ipc.sinks import write_options
from interop.records.layout import FORMAT_VERSION
from interop.records.parts import Part
from interop.records.rebatch import rebatch
from interop.sequences.dataset import Sequences
from interop.sequences.inference import infer
from interop.sequences.layout import Layout
from interop.sequences.padding import lengths_in, pad, place, unpad, unpadded
from interop.storage.listing import data_within
from interop.storage.staging import MANIFEST, SIDE_COLUMNS, Target, beside, numbered
from interop.tensors.dtypes import Array, Tensors, sha256

BATCH_SIZE = 32
_SCHEMA = b"interop.schema"


def whole(sequences: Sequences, batch_size: int | None = None) -> Tensors:
    """All the sequences as one batch, for a file that holds only tensors."""
    if batch_size is not None:
        raise InteropError("batches go into a folder; give a destination without a suffix")
    for field in sequences.layout.extras:
        if field.name != "id" or pa.types.is_nested(field.type):
            raise InteropError(
                f"a lone file has no room for the column {field.name!r}; write Arrow or a folder, "
                f"or leave it out with --drop {field.name}"
            )
    return sequences.to_tensors()


def require_types(codec: Codec, layout: Layout) -> None:
    for track in layout.tracks:
        if track.cell.dtype not in codec.dtypes:
            raise InteropError(
                f"{track.name} is {track.cell.dtype}, which {codec.format} cannot hold; "
                f"say what to write instead with {spelled('cast')}"
            )


def write_folder(codec: Codec, sequences: Sequences, target: Target, size: int | None) -> None:
    layout, size = sequences.layout, BATCH_SIZE if size is None else size
    require_positive("batch_size", size)
    require_types(codec, layout)
    masked, listed = padded_somewhere(sequences, size), []
    schema = pa.schema(
        [*layout.extras, *((stream.name, pa.int32()) for stream in layout.timed)],
        {_SCHEMA: base64.b64encode(layout.schema.serialize())},
    )
    side = str(beside(target.path, SIDE_COLUMNS))
    with pa.ipc.new_file(side, schema, options=write_options("zstd")) as side_file:
        for number, batch in enumerate(rebatch(sequences.batches(), size)):
            if max(x.nbytes for x in unpadded(layout, batch, masked).values()) > MAX_TENSOR_BYTES:
                raise InteropError(f"batches of {size:,} pass 2 GiB a tensor; lower --batch-size")
            tensors = pad(layout, batch, masked)
            files = codec.save(tensors, target.path / numbered("batch", number))
            listed.append(
                {
                    "sequences": batch.num_rows,
                    "files": [file.name for file in files],
                    "sha256": {name: sha256(array) for name, array in tensors.items()},
                }
            )
            extras = [batch[field.name] for field in layout.extras]
            columns = [*extras, *lengths_in(layout, batch).values()]
            side_file.write_batch(pa.record_batch(columns, schema=schema))
    manifest = {
        "kind": "sequences",
        "version": FORMAT_VERSION,
        "format": codec.format,
        "sequences": len(sequences),
        "batches": listed,
    }
    beside(target.path, MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")


def padded_somewhere(sequences: Sequences, batch_size: int) -> set[str]:
    """The streams that need a mask in some batch, and so get one in all."""
    masked = set()
    for at in range(0, len(sequences), batch_size):
        lengths = {name: each[at : at + batch_size] for name, each in sequences.lengths.items()}
        placements = place(sequences.layout, lengths)
        masked |= {name for name, placement in placements.items() if not placement.is_full}
    return masked


def read_batches(codec: Codec, paths: list[Path], lone: Callable[[Path], Tensors]) -> Sequences:
    """Our export, or a trainer's own files and folders. `lone` reads a file of one batch."""
    if len(paths) == 1 and paths[0].is_dir() and beside(paths[0], MANIFEST).exists():
        return Export(paths[0]).sequences(codec)
    batches: list[tuple[object, Tensors]] = []
    for path in paths:
        if not path.is_dir():
            batches.append((path, lone(path)))
        elif groups := codec.group(data_within(path)):
            batches += [(files[0], codec.load(files)) for files in groups]
        else:
            raise InteropError(f"{path}: found no {codec.format} files in it")
    return Sequences.holding(*infer(batches))


class Export:
    """A folder whose files are exactly those that its manifest lists."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._side = folder, SideFile(folder)
        with attributed_to(folder):
            match manifest := read_json(folder):
                case {"kind": "sequences", "format": str(format), "batches": list(batches)}:
                    self.format, self.batches = format, list(map(_batch, batches))
                case _:
                    raise malformed("the manifest of an export of sequences", manifest)
        require_only(folder, (name for batch in self.batches for name in batch["files"]))

    def sequences(self, codec: Codec) -> Sequences:
        if codec.format != self.format:
            raise InteropError(f"{self.folder}: it is a {self.format} export, not {codec.format}")
        with self._side.blamed():
            stated = base64.b64decode(self._side.schema.metadata[_SCHEMA])
            layout = Layout.of(pa.ipc.read_schema(pa.py_buffer(stated)))
        return Sequences(layout, [Part(self.folder, lambda: self._read(codec, layout))])

    def _read(self, codec: Codec, layout: Layout) -> Iterator[pa.RecordBatch]:
        for number, listed in enumerate(self.batches):
            files = [self.folder / name for name in listed["files"]]
            tensors = codec.load(files)
            for name, expected in listed["sha256"].items():
                if name not in tensors or sha256(tensors[name]) != expected:
                    raise InteropError(
                        f"{files[0]}: its {name} has changed since it was exported. Export again, "
                        f"or to accept the change, delete {beside(self.folder, MANIFEST).name}"
                    )
            with self._side.blamed():
                yield self._ragged(layout, tensors, number, listed["sha256"])

    def _ragged(
        self, layout: Layout, tensors: Tensors, number: int, digests: dict[str, str]
    ) -> pa.RecordBatch:
        side = self._side.batch(number)
        lengths = {each.name: _lengths(side[each.name]) for each in layout.timed}
        for name, placement in place(layout, lengths).items():
            shape = (side.num_rows, layout.named[name].cell.size, placement.time)
            if tensors[name].shape != shape:
                raise ValueError(f"its lengths do not fit batch {number}")
        extras = {field.name: side[field.name] for field in layout.extras}
        batch = layout.batch(unpad(layout, tensors, lengths) | extras)
        again = pad(layout, batch, masked=lengths)
        if any(name not in again or sha256(again[name]) != digests[name] for name in digests):
            raise ValueError(f"its lengths do not fit batch {number}")
        return batch


def _lengths(column: pa.Array) -> Array:
    if column.type != pa.int32() or (lengths := column.to_numpy()).min(initial=0) < 0:
        raise ValueError("it holds what is no length")
    return lengths.astype(np.int64)


def _batch(entry: Any) -> dict[str, Any]:
    match entry:
        case {"files": [_, *_] as files, "sha256": dict()} if all(
            isinstance(name, str) and name == Path(name).name for name in files
        ):
            return entry
    raise malformed("a batch of files within the folder", entry)
