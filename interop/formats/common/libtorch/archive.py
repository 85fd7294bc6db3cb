"""Reading libtorch's zip archives: a pickle of views, and a member for each storage."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.binary import checked, require_within, strided
from interop.formats.common.libtorch.stand_ins import View, is_size, load, parts
from interop.formats.common.libtorch.unpickling import Foreign, Pairs
from interop.storage import zips
from interop.storage.revisited import Revisited
from interop.tensors.dtypes import DTYPES, Array
from interop.tensors.lazy import LazyTensor, LazyTensors

_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
_MAX_DEPTH = 64
_MAX_SHARING, _FREE_BYTES = 64, 1 << 28  # Tied and expanded tensors are larger than their storages.
_NAME_STEP = 256  # Putting so many characters of a name together counts like visiting a part.


def read_archive(path: Path, key: str | None = None) -> LazyTensors:
    """Tensors within dicts, lists and modules get dotted names. `key` picks one such name."""
    source = Revisited(path)
    with zips.opened(path) as archive:
        pickles = [name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise InteropError("expected an archive of libtorch, which has one data.pkl")
        content = zips.read_description(archive, pickles[0])
        storages = _Storages(source, archive, pickles[0].partition("/")[0])
        try:
            return _gather(load(content), key or "", len(content), storages)
        except _MALFORMED as error:
            raise ValueError(f"its pickle is malformed: {error}") from error


def _gather(top: Any, key: str, steps: int, storages: "_Storages") -> LazyTensors:
    """`steps` bounds the walk, since parts can repeat."""
    tensors: dict[str, LazyTensor] = {}
    for name, leaf, in_module in _walk(top, "", key, 0, False):
        if (steps := steps - 1 - len(name) // _NAME_STEP) < 0:
            raise InteropError(
                "its parts repeat, over the limit of one for each byte of its pickle"
            )
        if leaf is None or not _is_within(name, key):
            continue
        if isinstance(leaf, View):
            tensor = storages.tensor(leaf)
        elif in_module and not isinstance(leaf, Foreign):
            continue
        elif isinstance(leaf, int | float | complex):
            tensor = LazyTensor.of(np.array(leaf, type(leaf)))
        else:
            raise InteropError(_no_tensor(name, leaf, top))
        short = name[len(key) + 1 :] if key else name
        short.encode()  # A pickle's text can hold half a surrogate pair.
        if tensors.setdefault(short, tensor) is not tensor:
            raise InteropError(f"two of its tensors have the name {name}")
    if key and not tensors:
        raise InteropError(f"it has no tensors under {key!r}; its keys are: {_keys(top)}")
    return LazyTensors(tensors)


def _no_tensor(name: str, leaf: Any, top: Any) -> str:
    if isinstance(leaf, Foreign):
        fault = f"needs the code of {leaf.name!a}, which is never run"
    else:
        fault = f"is {leaf!r:.40}, which is no tensor"
    if isinstance(top, Pairs):
        remedy = f"choose the part that has the tensors with --key (key=), from: {_keys(top)}"
    else:
        remedy = "save dense tensors only, as torch.save(model.state_dict(), path) does"
    return f"{name or 'it'} {fault}; {remedy}"


def _keys(top: Any) -> str:
    names = [_named(name)[:200] for name, _ in islice(parts(top), 100)]
    return ", ".join(names)[:200] if isinstance(top, Pairs) else "none"


def _is_within(name: str, key: str) -> bool:
    return not key or f"{name}.".startswith(f"{key}.")


def _walk(
    value: Any, name: str, key: str, depth: int, in_module: bool
) -> Iterator[tuple[str, Any, bool]]:
    """Every leaf, and None for every container. It enters only those within `key` or around it."""
    is_container = isinstance(value, Pairs | list | tuple)
    if is_container and depth > _MAX_DEPTH:
        raise InteropError(f"its parts are nested over the limit of {_MAX_DEPTH} levels")
    yield name, None if is_container else value, in_module
    if is_container and (_is_within(name, key) or _is_within(key, name)):
        in_module |= isinstance(value, Pairs) and value.is_object
        prefix = f"{name}." if depth else ""
        for part, inner in parts(value):
            yield from _walk(inner, prefix + _named(part), key, depth + 1, in_module)


def _named(key: Any) -> str:
    if _is_plain(key) or (isinstance(key, tuple) and len(key) < 9 and all(map(_is_plain, key))):
        return str(key)
    return key if isinstance(key, str) else f"<{type(key).__name__}>"


def _is_plain(key: Any) -> bool:
    """Whether spelling it takes next to no time."""
    if isinstance(key, str | bytes):
        return len(key) < _NAME_STEP
    return key is None or isinstance(key, float) or is_size(key)


class _Storages:
    """Tensors are views of their storage, which is held until each of them has been read."""

    def __init__(self, source: Revisited, archive: zips.Archive, folder: str) -> None:
        self._source, self._archive, self._folder = source, archive, folder
        self._views: Counter[str] = Counter()
        self._held: dict[str, tuple[Array, int]] = {}
        self._room = _FREE_BYTES
        order = f"{folder}/byteorder"
        self._swapped = order in archive.namelist() and (
            zips.read_description(archive, order) == b"big"
        )

    def tensor(self, view: View) -> LazyTensor:
        dtype, size = DTYPES[view.dtype], zips.size_of(self._archive, self._member(view))
        require_within(count := size // dtype.itemsize, view.shape, view.strides, view.offset)
        tensor = LazyTensor(dtype, view.shape, partial(self._load, view))
        self._room += _MAX_SHARING * size * (view.key not in self._views) - tensor.nbytes
        self._views[view.key] += 1
        if self._room < 0:
            raise InteropError(
                f"a view of {count:,} values has the shape {view.shape}, which takes its "
                f"tensors over the limit of {_FREE_BYTES >> 20} MiB and {_MAX_SHARING} times their "
                "storages; save them after .contiguous().clone()"
            )
        return tensor

    def _member(self, view: View) -> str:
        return f"{self._folder}/data/{view.key}"

    def _load(self, view: View) -> Array:
        with zips.reopened(self._archive, self._source):
            storage, left = self._held.pop(view.key) if view.key in self._held else self._read(view)
            if left > 1:
                self._held[view.key] = storage, left - 1
            values = storage.view(DTYPES[view.dtype])
            array = checked(strided(values, view.shape, view.strides, view.offset))
            if "neg" in view.flags and array.dtype == bool:
                raise ValueError("it has booleans that are negated")
        array = (
            np.asarray(array.conj()) if "conj" in view.flags and array.dtype.kind == "c" else array
        )
        return np.asarray(-array) if "neg" in view.flags else array

    def _read(self, view: View) -> tuple[Array, int]:
        values = zips.read_member(self._archive, self._member(view)).view(DTYPES[view.dtype])
        return values.byteswap(inplace=True) if self._swapped else values, self._views[view.key]
