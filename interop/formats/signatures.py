"""What a file holds, by its first bytes or the names of its members. Nothing heavy is imported."""

import re
import stat
import zipfile
from contextlib import suppress
from typing import NamedTuple

from interop.errors import InteropError
from interop.storage.places import Place, arrow_input

_ND4J = rb"\0(?:\x10MIXED_DATA_TYPES|\nLONG_SHAPE|\x07JAVACPP|\x04HEAP|\x06DIRECT)"
_RANK_4 = rb"(?:.{8}\0\x04LONG\0{7}|.{4}\0\x03INT\0{3})\x04"


class Content(NamedTuple):
    kind: str
    format: str


_STARTS = {
    rb"\x93NUMPY": Content("tensors", "npy"),
    rb"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": Content("tensors", "torch"),
    _ND4J: Content("tensors", "dl4j"),
    rb"\0\0\0\x01\0\0\0\x02.{8}" + _ND4J + _RANK_4: Content("records", "dl4j"),
    rb"(?:[\x01-\x3f]|(?:\0\0..){4})" + _ND4J: Content("sequences", "dl4j"),
    rb".{4}\0{4}\s*\{\s*[\"}]": Content("tensors", "safetensors"),
    rb"\W*\{.*\"objectType\"": Content("tensors", "syft"),
}


def require_file(path: Place) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InteropError("expected a file, found a folder, a pipe or a device")


def content_of(path: Place) -> Content | None:
    """None for a file without a signature, and for formats that hold only records."""
    with path.open("rb") as file:
        head = file.read(256)
    if head.startswith(b"ARROW1"):
        return Content(_kind_of_arrow(path), "arrow")
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        with (
            suppress(zipfile.BadZipFile, RuntimeError, ValueError),
            path.open("rb") as file,
            zipfile.ZipFile(file) as zipped,
        ):
            return _content_of_members(zipped.namelist())
    return next((found for start, found in _STARTS.items() if re.match(start, head, re.S)), None)


def starts_like_onnx_tensor(path: Place) -> bool:
    """Its sizes and then its type. That tells it from a model, but is too weak for a signature."""
    with path.open("rb") as file:
        return bool(re.match(rb"(?:\x08[\x80-\xff]*[\0-\x7f])*\x10", file.read(512)))


def _content_of_members(names: list[str]) -> Content | None:
    inner = {name.partition("/")[2] for name in names}
    if "data.pkl" in inner:
        return Content("tensors", "gotch" if "constants.pkl" in inner else "torch")
    if "binaryInputNCHWPacked" in "".join(names) or not all(n.endswith(".npy") for n in names):
        return None
    return Content(_kind_of_columns([name.removesuffix(".npy") for name in names]), "npz")


def _kind_of_arrow(path: Place) -> str:
    import pyarrow as pa

    try:
        with arrow_input(path) as file:
            schema = pa.ipc.open_file(file).schema
        stated = (schema.metadata or {}).get(b"interop.kind", b"").decode()
        known = stated in ("records", "sequences", "tensors")
        return stated if known else _kind_of_columns(schema.names)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return "records"  # Whichever reader gets it reports the damage.


def _kind_of_columns(names: list[str]) -> str:
    if {"planes", "policy", "outcome"} <= set(names):
        return "records"
    return "sequences" if "features_0" in names else "tensors"
