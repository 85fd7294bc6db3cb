"""One tensor as `Tensor.Save` stores it: its type and shape as varints, then its values."""

from typing import BinaryIO

from interop.errors import InteropError
from interop.formats.common.binary import read_values, write_values
from interop.formats.common.varints import read_varint, varint
from interop.limits import MAX_RANK
from interop.tensors.dtypes import DTYPES, Array, DType

CODES = {
    "uint8": 0,
    "int8": 1,
    "int16": 2,
    "int32": 3,
    "int64": 4,
    "float16": 5,
    "float32": 6,
    "float64": 7,
    "complex64": 9,
    "complex128": 10,
    "bool": 11,
    "bfloat16": 15,
}
_NAMES = {code: name for name, code in CODES.items()}


def write_tensor(file: BinaryIO, array: Array) -> None:
    file.write(b"".join(map(varint, (CODES[array.dtype.name], array.ndim, *array.shape))))
    write_values(file, array)


def read_tensor(file: BinaryIO) -> Array:
    return read_values(file, *read_header(file))


def read_header(file: BinaryIO) -> tuple[DType, list[int]]:
    code, rank = read_varint(file), read_varint(file)
    if code in _NAMES and rank > MAX_RANK:
        raise InteropError(f"it declares {rank:,} axes, over the limit of {MAX_RANK}")
    if code not in _NAMES:
        raise InteropError(
            f"expected a tensor of {', '.join(CODES)} from Tensor.Save (with a capital S), "
            f"found type code {code} and rank {rank}"
        )
    return DTYPES[_NAMES[code]], [read_varint(file) for _ in range(rank)]
