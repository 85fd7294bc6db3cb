"""The header before each of NumPy's arrays."""

import io
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from interop.errors import InteropError
from interop.formats.common.binary import read_exactly
from interop.storage import zips
from interop.tensors.dtypes import NUMPY_DTYPES, NUMPY_SPELLING, Array, DType

MAX_HEADER_BYTES = 10_000  # As in NumPy.
_LENGTH_BYTES = {b"\x93NUMPY\1\0": 2, b"\x93NUMPY\2\0": 4, b"\x93NUMPY\3\0": 4}
# NumPy has Python compile the header, which odd text makes warn or run out of stack.
_HEADER = re.compile(
    r"""\s*\{(?:\s*(?:
        'descr'\s*:\s*'(?P<descr>[^']*)'
        | 'fortran_order'\s*:\s*(?P<fortran>True|False)
        | 'shape'\s*:\s*\((?P<shape>(?:\s*\d{1,20}L?\s*(?:,|(?=\))))*)\s*\)
    )\s*+,?){3}\s*\}\s*""",
    re.VERBOSE | re.ASCII,
)


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: DType

    @classmethod
    def read(cls, file: BinaryIO) -> "Header":
        if (start := file.read(8)) not in _LENGTH_BYTES:
            raise InteropError(f"expected the header of a NumPy array, found {start!r}")
        size = int.from_bytes(read_exactly(file, _LENGTH_BYTES[start]), "little")
        if size > MAX_HEADER_BYTES:
            raise InteropError(
                f"its header has {size:,} bytes, over the limit of {MAX_HEADER_BYTES:,}"
            )
        text = read_exactly(file, size).decode("latin-1")
        found = _HEADER.fullmatch(text.replace('"', "'"))
        if found and None not in found.groups() and re.fullmatch(NUMPY_SPELLING, found["descr"]):
            shape = tuple(map(int, re.findall(r"\d+", found["shape"])))
            with suppress(TypeError, ValueError):
                return cls(shape, found["fortran"] == "True", np.dtype(found["descr"]))
        raise InteropError(
            f"expected the header of a NumPy array of numbers, found {text.strip()!r:.120}"
        )

    def require_numbers(self) -> None:
        if self.dtype.name not in NUMPY_DTYPES:
            raise InteropError(f"expected numbers or booleans, found {self.dtype}")

    def arranged(self, values: Array) -> Array:
        """The array whose values, as they lie in the file, are `values`."""
        if not values.dtype.isnative:
            values = values.byteswap(inplace=True).view(values.dtype.newbyteorder())
        return values.reshape(self.shape, order="F" if self.fortran else "C")


def header_of(description: str, shape: tuple[int, ...]) -> bytes:
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": description, "fortran_order": False, "shape": shape})
    return file.getvalue()


def add_array(
    archive: zips.Writer, name: str, dtype: str, shape: tuple[int, ...], pieces: Iterable[Array]
) -> None:
    """`pieces` are its rows in order, and `dtype` is as the header is to spell their type."""
    header = header_of(dtype, shape)
    size = len(header) + math.prod(shape) * np.dtype(dtype).itemsize
    values = (np.ascontiguousarray(piece, dtype).reshape(-1).view(np.uint8) for piece in pieces)
    archive.add(f"{name}.npy", size, chain([header], values))
