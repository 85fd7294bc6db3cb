"""safetensors: the length of a JSON header, the header, and the tensors' bytes.

The library of that name sorts the tensors and copies each twice, so it serves only in the tests.
"""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import (
    read_exactly,
    read_values,
    remaining,
    require_end,
    require_fit,
    write_values,
)
from interop.storage.text import parse_json
from interop.tensors.dtypes import INTEGERS, Array, DType, Tensors, dtype_named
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


def read(path: Path) -> Tensors:
    with attributed_to(path, ValueError), path.open("rb") as file:
        tensors = {}
        for entry in entries_of(file):
            with attributed_to(label(entry.name)):
                tensors[entry.name] = read_values(file, entry.dtype, entry.shape)
        require_end(file, "the tensors of its header")
        return tensors


def entries_of(file: BinaryIO) -> Iterator[_Entry]:
    """Reads the header. The tensors follow it in this order, without gaps."""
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
    position = 0
    for entry in sorted(entries, key=lambda entry: entry[:2]):
        with attributed_to(label(entry.name)):
            require_fit(entry.dtype, entry.shape, 1 << 62)
            expected = [position, position + math.prod(entry.shape) * entry.dtype.itemsize]
            if (found := [entry.start, entry.end]) != expected:
                raise InteropError(f"expected it at bytes {expected}, found {found}")
        yield entry
        position = entry.end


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


def write(tensors: Mapping[str, Array], path: Path) -> None:
    if _METADATA in tensors:
        raise InteropError(f"safetensors reserves the name {_METADATA}; rename the tensor")
    entries, position = {}, 0
    for name, array in tensors.items():
        offsets = [position, position := position + array.nbytes]
        dtype = DTYPES[array.dtype.name]
        entries[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
    header = json.dumps(entries, separators=(",", ":"), ensure_ascii=False).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for array in tensors.values():
            write_values(file, array)
