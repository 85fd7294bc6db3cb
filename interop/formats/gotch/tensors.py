"""libtorch's module archives, as from `Tensor.Save`, `ts.SaveMultiNew` and `VarStore.Save`."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path

from interop.errors import InteropError
from interop.formats.common.libtorch import pickling
from interop.formats.common.libtorch.archive import read_archive
from interop.formats.common.libtorch.stand_ins import STORAGES
from interop.tensors.dtypes import Array
from interop.tensors.lazy import LazyTensors

DTYPES = list(STORAGES)


def read(path: Path) -> LazyTensors:
    """As in gotch, `|` in a name stands for a dot."""
    stored = read_archive(path).entries
    tensors = {name.replace("|", "."): entry for name, entry in stored.items()}
    if len(tensors) != len(stored):
        raise InteropError(f"{path}: two of its names differ only in `|` against `.`; rename one")
    return LazyTensors(tensors)


def write(tensors: Mapping[str, Array], path: Path) -> None:
    """A lone unnamed tensor gets the name `0`, which is where `ts.Load` looks."""
    tensors = {"0": tensors[""]} if list(tensors) == [""] else tensors
    for name in tensors:
        if not name or "|" in name or "\0" in name:
            raise InteropError(f"gotch would not read the name {name!r} back as it is; rename it")
    module = pickling.named("__torch__", "Module") + pickle.EMPTY_TUPLE + pickle.NEWOBJ
    others = {
        "code/__torch__.py": _declaration(list(tensors)).encode(),
        "constants.pkl": pickling.document(pickle.EMPTY_TUPLE),
    }
    pickled = module + pickling.dictionary(tensors) + pickle.BUILD
    pickling.write_archive(path, pickled, tensors.values(), others)


def _declaration(names: list[str]) -> str:
    """The TorchScript class that has these parameters."""
    quoted = list(map(_quoted, names))
    lines = [
        f"__parameters__ = [{', '.join(quoted)}]",
        "__buffers__ = []",
        "__annotations__ = []",
        *(f"__annotations__[{name}] = Tensor" for name in quoted),
    ]
    return "class Module(Module):\n" + "".join(f"  {line}\n" for line in lines)


def _quoted(name: str) -> str:
    escaped = re.sub(rb"[^\w./-]", lambda byte: b"\\%03o" % byte[0][0], name.encode())
    return f'"{escaped.decode()}"'
