"""One unnamed array, as from `numpy.save`."""

from collections.abc import Mapping
from pathlib import Path

from interop.errors import attributed_to
from interop.formats.common.binary import read_values, require_end, write_values
from interop.formats.common.numpy.header import Header, header_of
from interop.tensors.dtypes import NUMPY_DTYPES, Array, Tensors

DTYPES = NUMPY_DTYPES


def read(path: Path) -> Tensors:
    with attributed_to(path), path.open("rb") as file:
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
