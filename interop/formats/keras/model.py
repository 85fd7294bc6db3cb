"""Keras models: JSON with or without weights, `.keras`, and whole-model `.h5`."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from interop.errors import InteropError, attributed_to
from interop.formats.keras import hdf5
from interop.formats.keras.assembly import assemble
from interop.formats.keras.config import ENCODING_KEY, parse
from interop.formats.keras.weights import WeightFile
from interop.models.graph import Model
from interop.models.refusals import require
from interop.records.encoding import Encoding
from interop.storage.places import require_file
from interop.storage.staging import Target

_CONFIG, _METADATA, _WEIGHTS = "config.json", "metadata.json", "model.weights.h5"
_BESIDE = "interop_weights_beside"
"""Marks JSON that was written together with the weights of the same stem. Keras ignores it."""


class _Content(NamedTuple):
    json: str | bytes | None
    weights: WeightFile | None
    version: str = ""
    """That of the Keras that wrote an archive."""


def read(
    path: Path,
    *,
    weights: Path | None = None,
    seed: int | None = None,
    input_shape: Sequence[Any] | None = None,
    outputs: Sequence[str] | None = None,
) -> Model:
    """JSON takes the weights beside it. Given a `seed`, or with none there, they are drawn."""
    with attributed_to(path, *hdf5.DAMAGE):
        text, file, version = _content_of(path)
        if text is None:
            raise InteropError(
                "it holds only weights; read the model's JSON, and give this file with "
                "--weights (weights=)"
            )
        config = parse(text)
        config.header.setdefault("keras_version", version)
    is_found = not (file or weights) and (seed is None or config.header.get(_BESIDE))
    if is_found:
        weights = _weights_beside(path, config.header.get(_BESIDE))
    if weights:
        with attributed_to(weights, *hdf5.DAMAGE):
            file = _content_of(weights).weights
            require(file, "expected weights in HDF5 or in a .keras file, found neither")
    with attributed_to(f"{path} with {weights}" if weights else path, *hdf5.DAMAGE):
        model = assemble(config, file, 0 if seed is None else seed, input_shape, outputs)
        if stated := config.header.get(ENCODING_KEY):
            model = replace(model, encoding=Encoding.from_json(stated))
    if is_found and weights and not config.header.get(_BESIDE):
        model = replace(model, notes=(*model.notes, f"the weights are those of {weights.name}"))
    return model


def from_json(text: str | bytes, seed: int = 0) -> Model:
    """The model that JSON of any dialect describes. Only Syft's `config` reply holds weights."""
    return assemble(parse(text), None, seed)


def outline(text: str | bytes) -> Model:
    """The same before its weights are drawn: a few bytes of JSON can ask for gigabytes."""
    return assemble(parse(text), None, None)


def _twin(path: Path) -> Path:
    return path.with_suffix(".weights.h5")


def siblings(path: Path) -> list[str]:
    """The names under which a model's weights usually lie beside it."""
    own = [path.stem + end for end in (".weights.h5", "_weights.h5", "_weight.h5", ".h5", ".hdf5")]
    stem = re.sub(r"[._-]?(config|architecture|arch)$", "", path.stem)
    paired = [stem + end for end in (".weights.h5", "_weights.h5", "_weight.h5") if stem]
    return list(dict.fromkeys([*own, *paired, "weights.h5", _WEIGHTS]))


def _weights_beside(path: Path, is_ours: object) -> Path | None:
    """A file of a general name is passed over if another model's JSON has that name."""
    if is_ours:
        require(
            _twin(path).is_file(),
            f"{path}: its weights, {_twin(path).name}, are not beside it; "
            "put them there, or give them with --weights (weights=)",
        )
        return _twin(path)
    found = [each for each in map(path.with_name, siblings(path)) if each.is_file()]
    if path.stem != "model" and path.with_name("model.json").exists():
        found = [each for each in found if each.name != _WEIGHTS]
    require(
        len(found) <= 1,
        f"{path}: several weight files lie beside it ({', '.join(each.name for each in found)}); "
        "choose one with --weights (weights=), or ask for untrained weights with --seed (seed=)",
    )
    return found[0] if found else None


def _content_of(path: Path) -> _Content:
    if path.is_dir():
        metadata = path / _METADATA
        version = _version(metadata.read_bytes()) if metadata.is_file() else ""
        text, weights = _content_of(path / _CONFIG).json, _content_of(path / _WEIGHTS).weights
        return _Content(text, weights, version)
    require_file(path)
    with path.open("rb") as file:
        head = file.read(len(hdf5.SIGNATURE))
    if head == hdf5.SIGNATURE:
        weights = WeightFile(lambda: path.open("rb"))
        return _Content(weights.config or None, weights)
    return _members(path) if head.startswith(b"PK") else _Content(path.read_bytes(), None)


def _members(path: Path) -> _Content:
    from interop.storage import members, zips

    with zips.opened(path) as archive:
        text = zips.read_description(archive, _CONFIG)
        has_metadata = _METADATA in archive.namelist()
        version = _version(zips.read_description(archive, _METADATA)) if has_metadata else ""
        opener = members.opener_of(path, archive, _WEIGHTS)
    return _Content(text, WeightFile(opener), version)


def _version(metadata: bytes) -> str:
    found = re.search(rb'"keras_version":\s*"([\w.-]+)"', metadata)
    return found[1].decode() if found else ""


def write(model: Model, target: Target) -> list[str]:
    """`NAME.json` gets `NAME.weights.h5` beside it. Other suffixes but `.h5` give `.keras`."""
    from interop.formats.keras.writing import functional
    from interop.formats.keras.writing.writer import to_keras

    path, name = target.path, target.path.name.lower()
    if name.endswith(".weights.h5"):
        raise InteropError("name it NAME.json, and NAME.weights.h5 is written beside that")
    network = to_keras(model)
    if name.endswith(".json"):
        path.write_text(json.dumps(functional.config(network) | {_BESIDE: True}, indent=1) + "\n")
        functional.write_weights(network, _twin(path))
        return [*network.notes, f"the weights are in {_twin(path).name}, beside it"]
    (functional.write_whole if name.endswith(".h5") else functional.write_archive)(network, path)
    return network.notes
