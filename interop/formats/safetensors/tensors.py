"""safetensors: the length of a JSON header, the header, and the tensors' bytes.

The library of that name sorts the tensors and copies each twice, so it serves only in the tests.
"""

import json
import math
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import (
    passed_over,
    read_exactly,
    remaining,
    require_end,
    require_fit,
    write_values,
)
from interop.formats.safetensors.index import index_at, weight_map
from interop.storage.revisited import Revisited
from interop.storage.text import parse_json
from interop.tensors.dtypes import INTEGERS, Array, DType, dtype_named
from interop.tensors.lazy import LazyTensor, LazyTensors, shared_metadata
from interop.tensors.live import label

DTYPES = {
    "bool": "BOOL",
    **{name: name[0].upper() + name.partition("int")[2] for name in INTEGERS},
    "float16": "F16",
    "bfloat16": "BF16",
    "float32": "F32",
    "float64": "F64",
    "complex64": "C64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
}
_NAMED = {spelling: name for name, spelling in DTYPES.items()}
_METADATA = "__metadata__"
_MAX_HEADER_BYTES = 100_000_000


class _Entry(NamedTuple):
    start: int
    end: int
    name: str
    dtype: DType
    shape: list[int]


def read(path: Path) -> LazyTensors:
    return _read_shards(index) if (index := index_at(path)) else _read_file(path)


def _read_file(path: Path) -> LazyTensors:
    with (source := Revisited(path)).open(ValueError) as file:
        (entries, metadata), tensors = read_header(file), {}
        for _, _, name, dtype, shape in entries:
            with attributed_to(label(name)):
                tensors[name] = passed_over(source, file, name, dtype, shape)
        require_end(file, "the tensors of its header")
        return LazyTensors(tensors, metadata)


def _read_shards(index: Path) -> LazyTensors:
    """In the order of the index, which must agree with the shards."""
    files = weight_map(index)
    with attributed_to(index):
        shards = {name: _read_file(index.parent / name) for name in dict.fromkeys(files.values())}
        stale = "the index and the shards are not of one save"
        for name, file in files.items():
            if name not in shards[file]:
                raise InteropError(f"expected {label(name)} in {file}, which lacks it; {stale}")
        for file, shard in shards.items():
            if unlisted := [name for name in shard if name not in files]:
                raise InteropError(f"it does not list {label(unlisted[0])} of {file}; {stale}")
    entries = {name: shards[file].entries[name] for name, file in files.items()}
    return LazyTensors(entries, shared_metadata(list(shards.values())))


def read_header(file: BinaryIO) -> tuple[list[_Entry], dict[str, str]]:
    """The tensors, which follow it in this order without gaps, and the metadata."""
    size = int.from_bytes(read_exactly(file, 8), "little")
    if size > remaining(file):
        raise ValueError(f"it declares a header of {size:,} bytes")
    if size > _MAX_HEADER_BYTES:
        raise InteropError(
            f"its header has {size:,} bytes, over the limit of {_MAX_HEADER_BYTES:,}"
        )
    header = parse_json(file.read(size), object_pairs_hook=_unique)
    if not isinstance(header, dict):
        raise ValueError("its header is no JSON object")
    entries = [_entry(name, stated) for name, stated in header.items() if name != _METADATA]
    entries.sort(key=lambda entry: entry[:2])
    position = 0
    for entry in entries:
        with attributed_to(label(entry.name)):
            require_fit(entry.dtype, entry.shape, 1 << 62)
            expected = [position, position + math.prod(entry.shape) * entry.dtype.itemsize]
            if (found := [entry.start, entry.end]) != expected:
                raise InteropError(f"expected it at bytes {expected}, found {found}")
        position = entry.end
    return entries, _as_text(header.get(_METADATA))


def _as_text(metadata: object) -> dict[str, str]:
    """The format allows only text, but some writers put in other JSON."""
    stated = metadata.items() if isinstance(metadata, dict) else ()
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in stated}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError("its header has a name twice")
    return members


def _entry(name: str, stated: Any) -> _Entry:
    match stated:
        case {
            "dtype": str(dtype),
            "shape": list(shape),
            "data_offsets": [int(start), int(end)],
        } if all(type(size) is int for size in shape):
            if dtype not in _NAMED:
                raise InteropError(f"{label(name)} is {dtype}; expected {', '.join(_NAMED)}")
            return _Entry(start, end, name, dtype_named(_NAMED[dtype]), shape)
    raise ValueError(f"{label(name)} is described as {json.dumps(stated):.80}")


def write(tensors: Mapping[str, Array], path: Path, *, metadata: dict[str, str] | None) -> None:
    if _METADATA in tensors:
        raise InteropError(f"safetensors reserves the name {_METADATA}; rename the tensor")
    ordered, position = _aligned(LazyTensors.of(tensors).entries), 0
    entries: dict[str, object] = {_METADATA: metadata} if metadata else {}
    for name, tensor in ordered.items():
        offsets = [position, position := position + tensor.nbytes]
        dtype = DTYPES[tensor.dtype.name]
        entries[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
    header = json.dumps(entries, separators=(",", ":"), ensure_ascii=False).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for tensor in ordered.values():
            write_values(file, tensor.load())


def _aligned(tensors: dict[str, LazyTensor]) -> dict[str, LazyTensor]:
    """Each starts on a multiple of its type's size, for readers that map the file.

    There may be no gaps, so where the given order does not do that, the wider types go first.
    """
    starts = accumulate((tensor.nbytes for tensor in tensors.values()), initial=0)
    if all(next(starts) % tensor.dtype.itemsize == 0 for tensor in tensors.values()):
        return tensors
    return dict(sorted(tensors.items(), key=lambda item: -item[1].dtype.itemsize))
