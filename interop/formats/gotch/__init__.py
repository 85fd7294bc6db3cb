"""gotch, the Go bindings to libtorch."""

from functools import partial

from interop.formats.common.declaration import (
    CHECKSUMS,
    RECORD_BATCHES,
    SEQUENCE_BATCHES,
    Form,
    Format,
    Match,
    Option,
    Shape,
    Verb,
    example_export,
)
from interop.formats.common.probe import Probe


def _is_batch(kind: str, probe: Probe) -> Match | bool:
    """It is a file of tensors like any other, so it is a batch only if the user says so."""
    if probe.arrays is None:
        return kind == "sequences" and probe.has_inside("constants.pkl") and Match.IF_NAMED
    return ("features_0" in probe.arrays) == (kind == "sequences") and Match.IF_NAMED


def _has_tensors(probe: Probe) -> Match | bool:
    return probe.has_inside("data.pkl") and (probe.has_inside("constants.pkl") or Match.IF_NAMED)


def _is_model(probe: Probe) -> Match | bool:
    """Weights alone are not one, but the reader can say what they lack."""
    return probe.described_format == "gotch" or (probe.has_inside("data.pkl") and Match.IF_NAMED)


FORMAT = Format(
    __name__,
    "gotch's tensors, and models as Go",
    Form(
        "records",
        Verb("records.read", (CHECKSUMS,)),
        Verb("records.write", RECORD_BATCHES),
        recognise=partial(_is_batch, "records"),
        shape=Shape.FOLDER,
        is_export=True,
    ),
    example_export(),
    Form(
        "sequences",
        Verb("sequences.read"),
        Verb("sequences.write", (SEQUENCE_BATCHES,)),
        recognise=partial(_is_batch, "sequences"),
        shape=Shape.EITHER,
        is_export=True,
    ),
    Form("tensors", Verb("tensors.read"), Verb("tensors.write"), (".gt",), _has_tensors),
    Form(
        "model",
        Verb("model.read"),
        Verb("model.write", (Option("package", str, "model", "That of the source.", "NAME"),)),
        recognise=_is_model,
        shape=Shape.FOLDER,
    ),
)
