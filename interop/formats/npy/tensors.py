"""One unnamed array, as from `numpy.save`."""

import io
import tokenize
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from numpy.lib import format as npy

from interop.errors import InteropError, blaming
from interop.formats.binary import read_values, require_end, write_values
from interop.tensors.dtypes import DTYPES as ALL
from interop.tensors.dtypes import Array, DType, Tensors, is_numpys

DTYPES = list(filter(is_numpys, ALL))
LONE = True


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: DType

    @classmethod
    def read(cls, file: BinaryIO) -> "Header":
        try:
            old = npy.read_magic(file) == (1, 0)
            return cls(*(npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file))
        except (SyntaxError, TypeError, ValueError, tokenize.TokenError) as error:
            raise InteropError(f"expected the header of a NumPy array ({error})") from error

    def require_numbers(self) -> None:
        if self.dtype.name not in DTYPES:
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


def read(path: Path) -> Tensors:
    with blaming(path), path.open("rb") as file:
        header = Header.read(file)
        header.require_numbers()
        values = read_values(file, header.dtype, header.shape)
        require_end(file, "one array")
        return {"": header.arranged(values.reshape(-1))}


def write(tensors: Mapping[str, Array], path: Path) -> None:
    [array] = tensors.values()
    with path.open("wb") as file:
        file.write(header_of(array.dtype.newbyteorder("<").str, array.shape))
        write_values(file, array)
