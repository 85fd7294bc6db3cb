"""Keras models: JSON with or without weights, `.keras`, and whole-model `.h5`."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from interop.errors import InteropError, attributed_to
from interop.formats.keras import functional, hdf5
from interop.formats.keras.assembly import assemble
from interop.formats.keras.config import parse
from interop.formats.keras.reader import Reader
from interop.formats.keras.step import Reading
from interop.formats.keras.survey import Opener
from interop.formats.keras.weights import WeightFile
from interop.formats.keras.writer import to_keras
from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.places import require_file
from interop.storage.staging import Target

_CONFIG, _METADATA, _WEIGHTS = "config.json", "metadata.json", "model.weights.h5"
_BESIDE = "interop_weights_beside"
"""Marks JSON that was written together with the weights of the same stem. Keras ignores it."""


class _Content(NamedTuple):
    json: str | bytes | None
    weights: WeightFile | None


def read(
    path: Path,
    *,
    weights: Path | None = None,
    seed: int = 0,
    input_shape: Sequence[Any] | None = None,
    outputs: Sequence[str] | None = None,
) -> Model:
    """Without weights, they are drawn from `seed`, and `Model.seed` says so."""
    with attributed_to(path, *hdf5.DAMAGE):
        text, file = _content_of(path)
        if text is None:
            raise InteropError(
                "it holds only weights; read the model's JSON, and give this file with "
                "--weights (weights=)"
            )
        config = parse(text)
    beside = None if file or weights else _weights_beside(path)
    if config.header.get(_BESIDE) and not weights:
        if beside != _twin(path):
            raise InteropError(
                f"{path}: its weights, {_twin(path).name}, are not beside it; "
                "put them there, or give them with --weights (weights=)"
            )
        weights = beside
    if weights:
        with attributed_to(weights, *hdf5.DAMAGE):
            file = _content_of(weights).weights
            require(file, "expected weights in HDF5 or in a .keras file, found neither")
    with attributed_to(f"{path} with {weights}" if weights else path, *hdf5.DAMAGE):
        model = assemble(config, file, seed, input_shape, outputs)
    if beside and model.seed is not None:
        hint = f"{beside.name} lies beside it, but is read only when given as --weights (weights=)"
        model = replace(model, notes=(*model.notes, hint))
    return model


def from_json(text: str | bytes, seed: int = 0) -> Model:
    """The model that JSON of any dialect describes. Only Syft's `config` reply holds weights."""
    return assemble(parse(text), None, seed)


def outline(text: str | bytes) -> Model:
    """The same before its weights are drawn: a few bytes of JSON can ask for gigabytes."""
    config, builder = parse(text), Builder()
    reader = Reader(Reading(builder, str(config.header.get("backend", "")), ""))
    return builder.finish(reader.outputs(config.model, None, None), seeded=False)


def _twin(path: Path) -> Path:
    return path.with_suffix(".weights.h5")


def siblings(path: Path) -> list[str]:
    """The names under which a model's weights usually lie beside it."""
    return [_twin(path).name, path.with_suffix(".h5").name, "weights.h5"]


def _weights_beside(path: Path) -> Path | None:
    return next(filter(Path.is_file, map(path.with_name, siblings(path))), None)


def _content_of(path: Path) -> _Content:
    text, opener = _parts(path)
    if opener is None:
        return _Content(text, None)
    file = WeightFile(opener)
    return _Content(text or file.config or None, file)


def _parts(path: Path) -> tuple[bytes | None, Opener | None]:
    """The JSON and the HDF5 file that `path` is or holds."""
    if path.is_dir():
        return _parts(path / _CONFIG)[0], _parts(path / _WEIGHTS)[1]
    require_file(path)
    with path.open("rb") as file:
        head = file.read(len(hdf5.SIGNATURE))
    if head == hdf5.SIGNATURE:
        return None, lambda: path.open("rb")
    return _members(path) if head.startswith(b"PK") else (path.read_bytes(), None)


def _members(path: Path) -> tuple[bytes, Opener]:
    from interop.storage import zips

    with zips.opened(path) as archive:
        text = zips.read_description(archive, _CONFIG)
        return text, partial(io.BytesIO, zips.read_member(archive, _WEIGHTS).tobytes())


def write(model: Model, target: Target) -> list[str]:
    """`NAME.json` gets `NAME.weights.h5` beside it. Other suffixes but `.h5` give `.keras`."""
    network, name = to_keras(model), target.path.name.lower()
    if name.endswith(".json"):
        return _write_pair(network, target.path)
    if name.endswith(".weights.h5"):
        raise InteropError("name it NAME.json, and NAME.weights.h5 is written beside that")
    if name.endswith(".h5"):
        functional.write_whole(network, target.path)
    else:
        _write_archive(network, target.path)
    return []


def _write_pair(network: functional.Network, path: Path) -> list[str]:
    path.write_text(json.dumps(functional.config(network) | {_BESIDE: True}, indent=1) + "\n")
    functional.write_weights(network, _twin(path))
    return [f"the weights are in {_twin(path).name}, beside it"]


def _write_archive(network: functional.Network, path: Path) -> None:
    from interop.storage.zips import add_member

    weights = io.BytesIO()
    functional.write_weights(network, weights)
    with zipfile.ZipFile(path, "w") as archive:
        add_member(archive, _METADATA, json.dumps({"keras_version": functional.VERSION}).encode())
        add_member(archive, _CONFIG, json.dumps(functional.config(network)).encode())
        add_member(archive, _WEIGHTS, weights.getbuffer())
