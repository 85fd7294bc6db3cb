"""TorchSharp."""

from pathlib import Path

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

_CONTENT = Option(
    "content", str, None, "For a file that reads as both.", choices=("tensor", "state-dict")
)
_START = rb"[\0-\x0f][\0-\x20].|[\x80-\xff]{0,2}[\1-\x7f][\x80-\xff]?[\1-\x7f][\w\x80-\xff]"
"""A type and a rank; or a count of tensors, and the length and the first letter of a name."""
_NAMESPACE = Option("namespace", str, "Model", "That of the source.", "NAME")


def _has_tensors(probe: Probe) -> Match | bool:
    """The files have no signature, so under another suffix their sizes must add up."""
    if probe.is_text or probe.is_zip:
        return False
    if probe.ends(".dat"):
        return Match.LIKELY
    if not (isinstance(probe.place, Path) and probe.starts(_START)):
        return False
    from interop.formats.torchsharp.tensors import adds_up

    return adds_up(probe.place) and Match.LIKELY


def _has_sequences(probe: Probe) -> Match | bool:
    if probe.is_folder:
        return any(".features_0." in name for name in probe.members or ())
    return _has_tensors(probe) and Match.IF_NAMED


FORMAT = Format(
    __name__,
    "TorchSharp's tensors, and models as C#",
    Form(
        "records",
        Verb("records.read", (CHECKSUMS,)),
        Verb("records.write", RECORD_BATCHES),
        shape=Shape.FOLDER,
        is_export=True,
    ),
    example_export(),
    Form(
        "sequences",
        Verb("sequences.read"),
        Verb("sequences.write", (SEQUENCE_BATCHES,)),
        recognise=_has_sequences,
        shape=Shape.EITHER,
        is_export=True,
    ),
    Form(
        "tensors", Verb("tensors.read", (_CONTENT,)), Verb("tensors.write"), (".dat",), _has_tensors
    ),
    Form(
        "model",
        Verb("model.read"),
        Verb("model.write", (_NAMESPACE,)),
        recognise=lambda probe: probe.described_format == "torchsharp",
        shape=Shape.FOLDER,
    ),
)
