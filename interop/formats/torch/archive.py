"""Reading libtorch's zip archives: a pickle of views, and a member for each storage.

The pickle can name only the stand-ins below, so nothing that the file says is ever run.
"""

import io
import math
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats import zips
from interop.formats.binary import checked, strided
from interop.tensors.dtypes import DTYPES, Array, Tensors

STORAGES = {
    "bool": "BoolStorage",
    "uint8": "ByteStorage",
    "int8": "CharStorage",
    "int16": "ShortStorage",
    "int32": "IntStorage",
    "int64": "LongStorage",
    "float16": "HalfStorage",
    "bfloat16": "BFloat16Storage",
    "float32": "FloatStorage",
    "float64": "DoubleStorage",
    "complex64": "ComplexFloatStorage",
    "complex128": "ComplexDoubleStorage",
}
"""The types that have a class of storage. Newer ones go with an untyped storage."""

_TYPES = {
    "torch.storage.UntypedStorage": "uint8",
    **{f"torch.{storage}": dtype for dtype, storage in STORAGES.items()},
    **{f"torch.{dtype}": dtype for dtype in DTYPES},
}
_MALFORMED = (
    pickle.UnpicklingError,
    AttributeError,
    LookupError,
    OverflowError,
    TypeError,
)
_MAX_REPEATED = 1 << 28  # The most values of a view that has more than its storage.
_MAX_DEPTH = 64


@dataclass(frozen=True, slots=True)
class _Storage:
    dtype: str
    key: str


@dataclass(frozen=True, slots=True)
class _View:
    storage: _Storage
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    flags: Any


class _Module(dict[str, Any]):
    """An object of any TorchScript class, of which only the tensors count."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state)


def read_archive(path: Path, key: str | None = None) -> Tensors:
    """Tensors within dicts, lists and modules get dotted names. `key` picks one such name."""
    with zips.opened(path) as archive:
        pickles = [name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise InteropError("expected an archive of libtorch, which has one data.pkl")
        content = zips.read_member(archive, pickles[0]).tobytes()
        storages = _Storages(archive, pickles[0].partition("/")[0])
        try:
            return _gather(_Unpickler(content).load(), key, len(content), storages)
        except _MALFORMED as error:
            raise ValueError(f"its pickle is malformed: {error}") from error


def _gather(top: Any, key: str | None, most: int, storages: "_Storages") -> Tensors:
    """`most` bounds the walk, since parts can repeat."""
    tensors: Tensors = {}
    for count, (name, leaf, in_module) in enumerate(_walk(top, [], False)):
        if count > most:
            raise InteropError("its parts repeat one another past any real checkpoint")
        if key and not f"{name}.".startswith(f"{key}."):
            continue
        array = storages.tensor(leaf) if isinstance(leaf, _View) else None
        if array is None and isinstance(leaf, int | float) and not in_module:
            array = np.array(leaf, type(leaf))
        if array is None and not (in_module or leaf is None):
            raise InteropError(
                f"{name or 'it'} is {leaf!r:.40}, which is no tensor; "
                "choose the part that has the tensors with --key (key=)"
            )
        if array is not None:
            short = name[len(key) + 1 :] if key else name
            if tensors.setdefault(short, array) is not array:
                raise InteropError(f"two of its tensors have the name {name}")
    if key and not tensors:
        keys = ", ".join(map(str, top)) if isinstance(top, dict) else "none"
        raise InteropError(f"it has no tensors under {key!r}; its keys are: {keys:.200}")
    return tensors


def _walk(value: Any, path: list[str], in_module: bool) -> Iterator[tuple[str, Any, bool]]:
    """Every leaf, and None for every container."""
    if not isinstance(value, dict | list | tuple):
        yield ".".join(path), value, in_module
        return
    if len(path) > _MAX_DEPTH:
        raise InteropError(f"its parts are nested more than {_MAX_DEPTH} deep")
    yield "", None, in_module
    for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _walk(inner, [*path, str(name)], in_module or isinstance(value, _Module))


class _Storages:
    """Each storage is read once, and its tensors are views of it."""

    def __init__(self, archive: zipfile.ZipFile, folder: str) -> None:
        self._archive, self._folder = archive, folder
        self._read: dict[str, Array] = {}
        order = f"{folder}/byteorder"
        self._swapped = order in archive.NameToInfo and (
            zips.read_member(archive, order).tobytes() == b"big"
        )

    def tensor(self, view: _View) -> Array:
        key, dtype = view.storage.key, DTYPES[view.dtype]
        if key not in self._read:
            content = zips.read_member(self._archive, f"{self._folder}/data/{key}")
            values = checked(content.view(dtype))
            self._read[key] = values.byteswap(inplace=True) if self._swapped else values
        storage = self._read[key].view(dtype)
        if math.prod(view.shape) > max(len(storage), _MAX_REPEATED):
            raise InteropError(f"a view of {len(storage):,} values has the shape {view.shape}")
        array = strided(storage, view.shape, view.strides, view.offset)
        flags = view.flags or {}
        array = np.asarray(array.conj()) if flags.get("conj") else array
        return np.asarray(-array) if flags.get("neg") else array


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes) -> None:
        # The unpickler would allocate whatever an opcode declares, so they are all checked first.
        for opcode, argument, _ in pickletools.genops(content):
            if opcode.name.endswith("PUT") and not 0 <= (argument or 0) <= len(content):
                raise pickle.UnpicklingError("it numbers more objects than it has")
        super().__init__(io.BytesIO(content))

    def persistent_load(self, identity: Any) -> _Storage:
        _, dtype, key, _, _ = identity
        return _Storage(dtype, key)

    def find_class(self, module: str, name: str) -> Any:
        """Functions and classes are made anew, because a pickle can alter what it is handed."""
        match f"{module}.{name}":
            case known if known in _TYPES:
                return _TYPES[known]
            case "torch._utils._rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, _, __, flags=None: _View(
                    storage, storage.dtype, offset, shape, strides, flags
                )
            case "torch._utils._rebuild_tensor_v3":
                return lambda storage, offset, shape, strides, _, __, dtype, flags=None: _View(
                    storage, dtype, offset, shape, strides, flags
                )
            case "torch._utils._rebuild_parameter" | "torch.Size":
                return lambda value, *_: value
            case "collections.OrderedDict":
                return OrderedDict
            case _ if module.partition(".")[0] == "__torch__":
                return type("Module", (_Module,), {})
        raise InteropError(
            f"it needs the code of {module}.{name}, which is never run; "
            "save dense tensors only, as torch.save(model.state_dict(), path) does"
        )
