"""Writing libtorch's zip archives, with the few pickle opcodes that both its loaders know."""

import pickle
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

from interop.formats.common.binary import row_major_strides
from interop.formats.common.libtorch.stand_ins import STORAGES
from interop.storage import zips
from interop.tensors.dtypes import Array, bytes_of
from interop.tensors.lazy import LazyTensor, LazyTensors

_FOLDER = "archive"


def write_archive(
    path: Path, pickled: bytes, arrays: Iterable[Array], others: Mapping[str, bytes]
) -> None:
    """`pickled` refers to each of the `arrays` by its position."""
    members = {"data.pkl": document(pickled), **others, "byteorder": b"little", "version": b"3\n"}
    with zips.created(path) as archive:
        for name, content in members.items():
            zips.add_member(archive, f"{_FOLDER}/{name}", content)
        for key, array in enumerate(arrays):
            zips.add_member(archive, f"{_FOLDER}/data/{key}", bytes_of(array).data)


def document(pickled: bytes) -> bytes:
    return pickle.PROTO + b"\2" + pickled + pickle.STOP


def named(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def dictionary(tensors: Mapping[str, Array]) -> bytes:
    entries = LazyTensors.of(tensors).entries.items()
    items = (_text(name) + tensor(entry, key) for key, (name, entry) in enumerate(entries))
    return pickle.EMPTY_DICT + pickle.MARK + b"".join(items) + pickle.SETITEMS


def tensor(array: LazyTensor, key: int) -> bytes:
    dtype = array.dtype.name
    if dtype in STORAGES:
        version, kind, count, more = 2, named("torch", STORAGES[dtype]), array.size, b""
    else:
        kind, more = named("torch.storage", "UntypedStorage"), named("torch", dtype)
        version, count = 3, array.nbytes
    storage = _tuple(_text("storage"), kind, _text(str(key)), _text("cpu"), _integer(count))
    arguments = _tuple(
        storage + pickle.BINPERSID,
        _integer(0),
        _tuple(*map(_integer, array.shape)),
        _tuple(*map(_integer, row_major_strides([max(size, 1) for size in array.shape]))),
        pickle.NEWFALSE,  # No gradient,
        named("collections", "OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE,  # no hooks.
        more,
    )
    return named("torch._utils", f"_rebuild_tensor_v{version}") + arguments + pickle.REDUCE


def _tuple(*items: bytes) -> bytes:
    return pickle.MARK + b"".join(items) + pickle.TUPLE


def _text(text: str) -> bytes:
    return pickle.BINUNICODE + struct.pack("<I", len(text.encode())) + text.encode()


def _integer(number: int) -> bytes:
    if number < 2**31:
        return pickle.BININT + struct.pack("<i", number)
    return pickle.LONG1 + struct.pack("<Bq", 8, number)
