"""A lone tensor from `Tensor.Save`, or a state dict from `Module.save`. Neither has a signature."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to, require_choice
from interop.formats.common.binary import read_exactly, remaining, require_end, require_fit
from interop.formats.common.declaration import spelled
from interop.formats.common.varints import read_varint, varint
from interop.formats.torchsharp.arrays import (
    CODES,
    read_header,
    read_tensor,
    write_tensor,
)
from interop.tensors.dtypes import Array, Tensors
from interop.tensors.live import label

DTYPES = list(CODES)
_Reader = Callable[[BinaryIO], Array]


def read(path: Path, *, content: str | None) -> Tensors:
    if content:
        require_choice("content", content, tuple(_CONTENTS))
    with attributed_to(path, UnicodeDecodeError), path.open("rb") as file:
        return _whole(file, content or _content_of(file), read_tensor)


def _content_of(file: BinaryIO) -> str:
    """The one form whose declared sizes add up to the file's."""
    faults = {}
    for content in _CONTENTS:
        try:
            _whole(file, content, _skip)
        except (InteropError, UnicodeDecodeError) as error:
            faults[content] = f"As a {content}: {error}"
    if not faults:
        raise InteropError(
            f"it reads both as a tensor and as a state-dict; say which with {spelled('content')}"
        )
    if len(faults) == len(_CONTENTS):
        raise InteropError(f"it is not a whole TorchSharp file. {'. '.join(faults.values())}")
    return next(content for content in _CONTENTS if content not in faults)


def _whole(file: BinaryIO, content: str, reader: _Reader) -> Tensors:
    file.seek(0)
    tensors = _CONTENTS[content](file, reader)
    require_end(file, f"one {content}")
    return tensors


def _skip(file: BinaryIO) -> Array:
    dtype, shape = read_header(file)
    require_fit(dtype, shape, remaining(file))
    file.seek(math.prod(shape) * dtype.itemsize, os.SEEK_CUR)
    return np.empty(0)


def _state_dict(file: BinaryIO, reader: _Reader) -> Tensors:
    tensors = {}
    for _ in range(read_varint(file)):
        name = read_exactly(file, min(read_varint(file), remaining(file) + 1)).decode()
        with attributed_to(label(name[:80])):
            if name in tensors:
                raise InteropError("it is there twice")
            tensors[name] = reader(file)
    return tensors


_CONTENTS: dict[str, Callable[[BinaryIO, _Reader], Tensors]] = {
    "tensor": lambda file, reader: {"": reader(file)},
    "state-dict": _state_dict,
}


def write(tensors: Mapping[str, Array], path: Path) -> None:
    with path.open("wb") as file:
        if list(tensors) == [""]:
            write_tensor(file, tensors[""])
            return
        file.write(varint(len(tensors)))
        for name, array in tensors.items():
            file.write(varint(len(name.encode())) + name.encode())
            write_tensor(file, array)
