"""A lone tensor from `Tensor.Save`, or a state dict from `Module.save`. Neither has a signature."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from interop.errors import InteropError, attributed_to, require_choice
from interop.formats.common.binary import passed_over, read_exactly, require_end
from interop.formats.common.declaration import spelled
from interop.formats.common.varints import read_varint, varint
from interop.formats.torchsharp.arrays import CODES, read_header, write_tensor
from interop.storage.revisited import Revisited
from interop.tensors.dtypes import Array
from interop.tensors.lazy import LazyTensor, LazyTensors
from interop.tensors.live import label

DTYPES = list(CODES)
_MAX_NAME_BYTES = 1 << 24
_Entries = dict[str, LazyTensor]


def read(path: Path, *, content: str | None) -> LazyTensors:
    if content:
        require_choice("content", content, tuple(_CONTENTS))
    with (source := Revisited(path)).open(UnicodeDecodeError) as file:
        if content:
            return LazyTensors(_whole(source, file, content))
        readings, faults = _readings(source, file)
        if not faults:
            raise InteropError(
                "it reads both as a tensor and as a state-dict; "
                f"say which with {spelled('content')}"
            )
        if not readings:
            raise InteropError(f"it is not a whole TorchSharp file. {'. '.join(faults)}")
        return LazyTensors(readings[0])


def adds_up(path: Path) -> bool:
    with (source := Revisited(path)).open() as file:
        return bool(_readings(source, file)[0])


def _readings(source: Revisited, file: BinaryIO) -> tuple[list[_Entries], list[str]]:
    """The forms whose declared sizes add up to the file's, and what is wrong with the others."""
    readings, faults = [], []
    for content in _CONTENTS:
        try:
            readings.append(_whole(source, file, content))
        except (InteropError, UnicodeDecodeError) as error:
            faults.append(f"As a {content}: {error}")
    return readings, faults


def _whole(source: Revisited, file: BinaryIO, content: str) -> _Entries:
    file.seek(0)
    tensors = _CONTENTS[content](source, file)
    require_end(file, f"one {content}")
    return tensors


def _lone(source: Revisited, file: BinaryIO) -> _Entries:
    return {"": passed_over(source, file, "", *read_header(file))}


def _state_dict(source: Revisited, file: BinaryIO) -> _Entries:
    tensors = {}
    for _ in range(read_varint(file)):
        if (length := read_varint(file)) > _MAX_NAME_BYTES:
            raise InteropError(f"a name has {length:,} bytes; the file is cut short or damaged")
        name = read_exactly(file, length).decode()
        with attributed_to(label(name[:80])):
            if name in tensors:
                raise InteropError("it is there twice")
            tensors[name] = passed_over(source, file, name, *read_header(file))
    return tensors


_CONTENTS = {"tensor": _lone, "state-dict": _state_dict}


def write(tensors: Mapping[str, Array], path: Path) -> None:
    with path.open("wb") as file:
        if list(tensors) == [""]:
            write_tensor(file, tensors[""])
            return
        file.write(varint(len(tensors)))
        for name, array in tensors.items():
            file.write(varint(len(name.encode())) + name.encode())
            write_tensor(file, array)
