"""One unnamed array, as from `Nd4j.write` or `Nd4j.saveBinary`."""

from collections.abc import Mapping
from pathlib import Path

from interop.errors import attributed_to
from interop.formats.common.binary import require_end
from interop.formats.dl4j.arrays import read_array, write_array
from interop.tensors.dtypes import Array, Tensors
from interop.tensors.nd4j import TYPES

DTYPES = list(TYPES)


def read(path: Path) -> Tensors:
    with attributed_to(path), path.open("rb") as file:
        array = read_array(file)
        require_end(file, "one array")
        return {"": array}


def write(tensors: Mapping[str, Array], path: Path) -> None:
    with path.open("wb") as file:
        for array in tensors.values():
            write_array(file, array)
