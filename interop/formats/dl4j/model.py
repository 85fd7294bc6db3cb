"""The zip of DL4J's `ModelSerializer`: a `MultiLayerNetwork` or a `ComputationGraph`."""

import io
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.dl4j.arrays import declared_count, read_array, write_array
from interop.formats.dl4j.network import coefficients, parsing, printing
from interop.formats.dl4j.network.building import model_of
from interop.formats.dl4j.network.normalizers import Normalizer, read_normalizer
from interop.formats.dl4j.network.vertices import GENERAL_LOSS, JAR, LOSSES, Network
from interop.formats.dl4j.network.writing import network_of
from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.inputs import input_shapes
from interop.models.limits import require_weights
from interop.models.values import Array
from interop.records.encoding import Encoding
from interop.storage import zips
from interop.storage.staging import Target
from interop.storage.text import parse_json

_CONFIGURATION, _COEFFICIENTS = "configuration.json", "coefficients.bin"
_NORMALIZER, _PREPROCESSOR, _NO_WEIGHTS = "normalizer.bin", "preprocessor.bin", "noParams.marker"
_ENCODING = "interop-encoding.json"  # DL4J passes over it, and does not save it again.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def read(
    path: Path, *, input_shape: Sequence[Any] | None, normalizer: bool, feature_masks: bool
) -> Model:
    """With `normalizer`, one that was saved with the network becomes part of the model."""
    builder = Builder(path.stem)
    with zips.opened(path) as archive, np.errstate(all="ignore"):
        configuration = parse_json(zips.read_description(archive, _CONFIGURATION))
        values = _read_coefficients(archive)
        scalings = _read_normalizer(archive, builder) if normalizer else Normalizer([], [])
        try:
            network = parsing.parse(configuration)
            shapes = input_shapes(input_shape, len(network.inputs))
            model = model_of(network, values, shapes, scalings, builder, feature_masks)
        except _MALFORMED as error:
            raise InteropError(
                f"its {_CONFIGURATION} is not a network as DL4J writes one ({error!r})"
            ) from error
        if _ENCODING not in archive.NameToInfo:
            return model
        stated = parse_json(zips.read_description(archive, _ENCODING))
        return replace(model, encoding=Encoding.from_json(stated))


def write(model: Model, target: Target) -> list[str]:
    network = network_of(model)
    values, stored = coefficients.joined(network), io.BytesIO()
    with zips.created(target.path) as archive:
        text = json.dumps(printing.configuration(network), separators=(",", ":"))
        zips.add_member(archive, _CONFIGURATION, text.encode())
        if values.size:
            write_array(stored, values)
        else:
            zips.add_member(archive, _NO_WEIGHTS, b"")
        zips.add_member(archive, _COEFFICIENTS, stored.getbuffer())
        if model.encoding:
            zips.add_member(archive, _ENCODING, json.dumps(model.encoding.to_json()).encode())
    return list(_notes(model, network))


def _notes(model: Model, network: Network) -> Iterator[str]:
    kinds = {node.name: node.layer.kind for node in model.nodes}
    ours = {
        kinds.get(v.options["node"]["name"], "BatchNorm") if "node" in v.options else "the loss"
        for v in network.vertices
        if "node" in v.options or v.kind == GENERAL_LOSS or JAR in str(v.options.get("lossFn"))
    }
    if ours:
        yield (
            f"DL4J has no exact layer for {', '.join(sorted(ours))}, "
            "so loading this network needs the tensor-interop jar on the class path."
        )
    if lossless := [name for name in model.outputs if not model.loss_of(name)]:
        yield (
            f"No loss is known for {', '.join(map(repr, lossless))}, so the network predicts but "
            f"will not fit. Choose with --loss {lossless[0]}=NAME (Model.with_losses), "
            f"from {', '.join(LOSSES)}."
        )


@contextmanager
def _unpacked(archive: zips.Archive, name: str) -> Iterator[BinaryIO]:
    """A member as a real file, against whose size the declared ones are checked."""
    with attributed_to(name), tempfile.TemporaryFile() as file:
        file.write(zips.read_member(archive, name).data)
        file.seek(0)
        yield file


def _read_coefficients(archive: zips.Archive) -> Array:
    if _NO_WEIGHTS in archive.namelist():
        return np.empty(0, np.float32)
    require_weights(_COEFFICIENTS, _declared_coefficients(archive))
    with _unpacked(archive, _COEFFICIENTS) as file:
        return read_array(file)


def _declared_coefficients(archive: zips.Archive) -> int:
    """Or 0, if the member is damaged, which reading it reports."""
    size = zips.size_of(archive, _COEFFICIENTS)
    with archive.stream(archive.getinfo(_COEFFICIENTS)) as member, suppress(InteropError):
        count = declared_count(io.BytesIO(member.read(4096)))
        return count if count <= size else 0
    return 0


def _read_normalizer(archive: zips.Archive, builder: Builder) -> Normalizer:
    way_out = "--no-normalizer (normalizer=False) reads the network alone"
    try:
        if _PREPROCESSOR in archive.namelist():
            raise InteropError(f"{_PREPROCESSOR}: it is serialised Java, which is never read")
        if _NORMALIZER not in archive.namelist():
            return Normalizer([], [])
        with _unpacked(archive, _NORMALIZER) as file:
            normalizer = read_normalizer(file)
    except InteropError as error:
        builder.refusals.add(f"{error}; {way_out}")
        return Normalizer([], [])
    builder.notes.append(
        f"The saved normaliser is part of the model, which takes and gives raw values; {way_out}."
    )
    return normalizer
