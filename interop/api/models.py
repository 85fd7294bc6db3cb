"""Reading and writing models in any format, and telling which format a path holds.

Importing this needs only the standard library, since every command asks `model_format`. No model
format may import pyarrow, numba, torch, `onnx` or `interop.tensors` (for ml_dtypes) just to load:
each of them takes longer than a whole conversion should.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, BinaryIO

from interop.errors import InteropError, attributed_to, refusing
from interop.formats import KINDS, format_of_suffix, module_of
from interop.formats.common.options import options_of, require_known
from interop.storage.places import Place, local, place_of, source_at
from interop.storage.staging import names_folder, staged

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from interop.models.graph import Model

_Path = str | os.PathLike[str]
_FORMATS = KINDS["model"]
_DESCRIPTION = "architecture.json"
_HEAD_BYTES = 1 << 16
_JSON_KEYS = re.compile(r'"(class_name|layers|irVersion|ir_version|graph|functionCall)"\s*:')
_JSON_FORMATS = {"class_name": "keras", "layers": "keras", "functionCall": None}
_ONNX_NUMBERS, _ONNX_TEXTS, _ONNX_GRAPH = b"\x08\x28", b"\x12\x1a\x22\x32\x42\x72", b"\x3a"


def read_model(
    path: _Path,
    weights: "_Path | Mapping[str, ArrayLike] | None" = None,
    format: str | None = None,
    **options: Any,
) -> "Model":
    """Read a model. Whatever it holds that has no exact equivalent is named in one error.

    `weights` replaces its weights: a file of the format's own, or any tensor file or dict named
    as in `model.to_torch().state_dict()`. `outputs=[...]` keeps only these outputs or layers.
    """
    with attributed_to(place := source_at(path)):
        place.stat()
    format = format or model_format(place) or format_of_suffix(place.name, kind="model")
    if format is None:
        raise InteropError(
            f"{place}: this is not a known kind of model; name its format with --from "
            f"({', '.join(_FORMATS)})"
        )
    source = local_model(place, format)
    read = module_of(format, "model").read
    own = options_of(read)
    outputs = None if "outputs" in own else options.pop("outputs", None)
    require_known(options, {format: read}, "reading")
    is_file = isinstance(weights, str | os.PathLike)
    if "weights" in own and is_file and model_format(str(weights)) == format:
        options["weights"], weights = local(source_at(str(weights))), None
    model: Model = read(source, **options)
    if weights is not None:
        model = _with_weights(model, weights)
    if outputs is not None:
        with attributed_to(source):
            model = model.with_outputs(outputs)
    return model


def local_model(place: Place, format: str) -> Path:
    """A remote model is fetched with the files beside it that belong to it."""
    if isinstance(place, Path):
        return place
    from interop.storage.download import fetched

    copy = fetched(place)
    siblings = getattr(module_of(format, "model"), "siblings", None)
    names = siblings(copy) if siblings and copy.is_file() else ()
    inside = [name for name in names if not {"/", ".."} & set(PurePosixPath(name).parts)]
    return fetched(place, inside) if inside else copy


def write_model(
    model: "Model",
    path: _Path,
    format: str | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> list[str]:
    """Write a model, in the format of the path's suffix unless `format` names one.

    Returns the format's notes on what it wrote, which are usually none.
    """
    format = target_format(path, format)
    write = module_of(format, "model").write
    require_known(options, {format: write}, "writing")
    is_folder = _FORMATS[format].folder or (format == "torch" and names_folder(path))
    with staged(path, is_folder, overwrite) as target, refusing(path):
        return write(model, target, **options) or []


def target_format(path: _Path, format: str | None) -> str:
    format = format or format_of_suffix(place_of(path).name, kind="model")
    if format is None:
        raise InteropError(
            f"{path}: its name does not say which format of model to write; name one with --to "
            f"({', '.join(_FORMATS)})"
        )
    return format


def model_format(path: "_Path | Place") -> str | None:
    """The format of the model at `path`, by its content; None for anything else."""
    source = source_at(path)
    try:
        if source.is_dir():
            return _folder_format(source)
        if not source.is_file():
            return None
        with source.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if head.startswith(b"PK\3\4"):
                return _archive_format(file)
            if head.startswith(b"\x89HDF\r\n\x1a\n"):
                return "keras"
            return "onnx" if _reaches_onnx_graph(file) else _json_format(head)
    except (OSError, ValueError, RecursionError):
        return None


def _with_weights(model: "Model", weights: "_Path | Mapping[str, ArrayLike]") -> "Model":
    if isinstance(weights, Mapping):
        return model.with_weights(weights)
    from interop.api.tensors import read_tensors

    tensors = read_tensors(weights)
    with attributed_to(weights):
        return model.with_weights(_unwrapped(tensors, list(model.state_dict())))


def _unwrapped(
    tensors: Mapping[str, "ArrayLike"], keys: Sequence[str]
) -> Mapping[str, "ArrayLike"]:
    """Without a prefix such as `module.` or `state_dict.`, if just one has all of `keys`."""
    prefixes = [name.removesuffix(keys[0]) for name in tensors if keys and name.endswith(keys[0])]
    whole = [start for start in prefixes if all(start + key in tensors for key in keys)]
    if len(whole) != 1:
        return tensors
    return {k.removeprefix(whole[0]): v for k, v in tensors.items() if k.startswith(whole[0])}


def _folder_format(folder: Place) -> str | None:
    if (folder / "config.json").is_file() and (folder / "model.weights.h5").is_file():
        return "keras"
    if not (folder / _DESCRIPTION).is_file():
        return None
    description = json.loads((folder / _DESCRIPTION).read_bytes())
    format = description.get("format") if isinstance(description, dict) else None
    return format if format in list(_FORMATS) else None


def _archive_format(file: BinaryIO) -> str | None:
    import zipfile

    try:
        names = set(zipfile.ZipFile(file).namelist())
    except (zipfile.BadZipFile, NotImplementedError):
        return None
    if {"config.json", "metadata.json"} <= names:
        return "keras"
    if {"configuration.json", "coefficients.bin"} <= names:
        return "dl4j"
    inside = {name.partition("/")[2] for name in names}
    return "torch" if {"data.pkl", _DESCRIPTION} <= inside else None


def _json_format(head: bytes) -> str | None:
    text = head.decode(json.detect_encoding(head), "ignore")
    key = _JSON_KEYS.search(text) if text.lstrip().startswith(("{", "[")) else None
    return _JSON_FORMATS.get(key[1], "syft") if key else None


def _reaches_onnx_graph(file: BinaryIO) -> bool:
    """Whether a ModelProto's fields lead to its graph. A TensorProto's second is a number."""
    file.seek(0)
    for _ in range(64):
        tag = file.read(1)
        if not tag or tag not in _ONNX_NUMBERS + _ONNX_TEXTS + _ONNX_GRAPH:
            return False
        value = 0
        for shift in range(0, 70, 7):
            byte = file.read(1) or b"\0"
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                break
        if tag == _ONNX_GRAPH:
            return file.read(1) in (b"\x0a", b"\x12")  # Its first node, or else its name.
        if tag in _ONNX_TEXTS:
            file.seek(min(value, 1 << 40), os.SEEK_CUR)
    return False
