"""Reading libtorch's zip archives: a pickle of views, and a member for each storage.

The pickle can name only the stand-ins below, so nothing that the file says is ever run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.binary import checked, strided
from interop.formats.common.libtorch.unpickling import Pairs, unpickle
from interop.limits import MAX_RANK
from interop.storage import zips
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
_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
_MAX_DEPTH = 64
_MAX_SHARING, _FREE_BYTES = 64, 1 << 28  # Tied and expanded tensors are larger than their storages.
_NAME_STEP = 256  # Putting so many characters of a name together counts like visiting a part.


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
    flags: list[str]


def read_archive(path: Path, key: str | None = None) -> Tensors:
    """Tensors within dicts, lists and modules get dotted names. `key` picks one such name."""
    with zips.opened(path) as archive:
        pickles = [name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise InteropError("expected an archive of libtorch, which has one data.pkl")
        content = zips.read_description(archive, pickles[0])
        storages = _Storages(archive, pickles[0].partition("/")[0])
        try:
            return _gather(unpickle(content, _stand_in, _storage), key, len(content), storages)
        except _MALFORMED as error:
            raise ValueError(f"its pickle is malformed: {error}") from error


def _gather(top: Any, key: str | None, steps: int, storages: "_Storages") -> Tensors:
    """`steps` bounds the walk, since parts can repeat."""
    tensors: Tensors = {}
    for name, leaf, in_module in _walk(top, "", 0, False):
        if (steps := steps - 1 - len(name) // _NAME_STEP) < 0:
            raise InteropError(
                "its parts repeat, over the limit of one for each byte of its pickle"
            )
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
            short.encode()  # A pickle's text can hold half a surrogate pair.
            if tensors.setdefault(short, array) is not array:
                raise InteropError(f"two of its tensors have the name {name}")
    if key and not tensors:
        names = [_named(name)[:200] for name, _ in islice(_parts(top), 100)]
        keys = ", ".join(names) if isinstance(top, Pairs) else "none"
        raise InteropError(f"it has no tensors under {key!r}; its keys are: {keys:.200}")
    return tensors


def _walk(value: Any, name: str, depth: int, in_module: bool) -> Iterator[tuple[str, Any, bool]]:
    """Every leaf, and None for every container."""
    is_container = isinstance(value, Pairs | list | tuple)
    if is_container and depth > _MAX_DEPTH:
        raise InteropError(f"its parts are nested over the limit of {_MAX_DEPTH} levels")
    yield name, None if is_container else value, in_module
    if is_container:
        in_module |= isinstance(value, Pairs) and value.is_object
        prefix = f"{name}." if depth else ""
        for key, inner in _parts(value):
            yield from _walk(inner, prefix + _named(key), depth + 1, in_module)


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, Pairs):
        return value.items()
    return enumerate(value if isinstance(value, list | tuple) else ())


def _named(key: Any) -> str:
    if _is_plain(key) or (isinstance(key, tuple) and len(key) < 9 and all(map(_is_plain, key))):
        return str(key)
    return key if isinstance(key, str) else f"<{type(key).__name__}>"


def _is_plain(key: Any) -> bool:
    """Whether spelling it takes next to no time."""
    if isinstance(key, str | bytes):
        return len(key) < _NAME_STEP
    return key is None or isinstance(key, float) or _is_size(key)


def _is_size(number: Any) -> bool:
    return isinstance(number, int) and number.bit_length() <= 64


class _Storages:
    """Each storage is read once, and its tensors are views of it."""

    def __init__(self, archive: zips.Archive, folder: str) -> None:
        self._archive, self._folder = archive, folder
        self._read: dict[str, Array] = {}
        self._room = _FREE_BYTES
        order = f"{folder}/byteorder"
        self._swapped = order in archive.namelist() and (
            zips.read_description(archive, order) == b"big"
        )

    def tensor(self, view: _View) -> Array:
        key, dtype = view.storage.key, DTYPES[view.dtype]
        if key not in self._read:
            values = zips.read_member(self._archive, f"{self._folder}/data/{key}").view(dtype)
            self._read[key] = values.byteswap(inplace=True) if self._swapped else values
            self._room += _MAX_SHARING * values.nbytes
        storage = self._read[key].view(dtype)
        array = strided(storage, view.shape, view.strides, view.offset)
        self._room -= array.nbytes
        if self._room < 0:
            raise InteropError(
                f"a view of {len(storage):,} values has the shape {view.shape}, which takes its "
                f"tensors over the limit of {_FREE_BYTES >> 20} MiB and {_MAX_SHARING} times their "
                "storages; save them after .contiguous().clone()"
            )
        checked(array)
        array = np.asarray(array.conj()) if "conj" in view.flags else array
        return np.asarray(-array) if "neg" in view.flags else array


def _storage(identity: Any) -> _Storage:
    match identity:
        case (_, str(dtype), str(key), _, _) if dtype in DTYPES:
            return _Storage(dtype, key)
    raise ValueError("expected the type and the key of a storage")


def _view(storage: Any, dtype: Any, place: tuple[Any, ...], flags: Any = None) -> _View:
    offset, shape, strides = place
    if max(len(shape), len(strides)) > MAX_RANK:
        raise InteropError(f"a tensor has {len(shape):,} axes, over the limit of {MAX_RANK}")
    is_typed = isinstance(storage, _Storage) and dtype in DTYPES
    if not (is_typed and all(map(_is_size, (offset, *shape, *strides)))):
        raise ValueError("expected a storage, a type and whole numbers for a tensor")
    raised = [name for name, is_set in islice(_parts(flags), 8) if is_set]
    return _View(storage, dtype, offset, tuple(shape), tuple(strides), raised)


def _stand_in(module: Any, name: Any) -> Any:
    """The name of a type, or a function of the tuple of arguments."""
    match ".".join((module[:100], name[:100])):  # Which takes nothing but text.
        case known if known in _TYPES:
            return _TYPES[known]
        case "torch._utils._rebuild_tensor_v2":
            return lambda given: _view(given[0], given[0].dtype, given[1:4], *given[6:8])
        case "torch._utils._rebuild_tensor_v3":
            return lambda given: _view(given[0], given[6], given[1:4], *given[7:9])
        case "torch._utils._rebuild_parameter" | "torch.Size":
            return lambda given: given[0]
        case "collections.OrderedDict":
            return _empty_dict
        case script if script.startswith("__torch__."):
            return lambda _: Pairs([], is_object=True)
        case other:
            raise InteropError(
                f"it needs the code of {other}, which is never run; "
                "save dense tensors only, as torch.save(model.state_dict(), path) does"
            )


def _empty_dict(given: tuple[Any, ...]) -> Pairs:
    if given:
        raise ValueError("expected a dict to start empty")
    return Pairs([])
