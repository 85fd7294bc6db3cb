"""Syft, the Unity backend of OpenMined."""

from interop.formats.common.declaration import (
    CHECKSUMS,
    INPUT_SHAPE,
    RECORD_BATCHES,
    Form,
    Format,
    Match,
    Option,
    Shape,
    Verb,
    example_export,
)
from interop.formats.common.onnx.signatures import starts_like_a_model
from interop.formats.common.probe import Probe


def _is_tensor(probe: Probe) -> Match | bool:
    return "objectType" in probe.json_keys or (probe.ends(".tensor") and Match.LIKELY)


def _is_model(probe: Probe) -> Match | bool:
    """An ONNX message as JSON. The same as protobuf is ONNX's own."""
    is_json = bool(probe.json_keys & {"irVersion", "ir_version", "opType", "op_type"})
    is_json |= {"graph", "initializer"} <= probe.json_keys
    return is_json or (starts_like_a_model(probe) and Match.IF_NAMED)


FORMAT = Format(
    __name__,
    "Syft's tensors and messages",
    Form(
        "records",
        Verb("records.read", (CHECKSUMS,)),
        Verb("records.write", RECORD_BATCHES),
        shape=Shape.FOLDER,
        is_export=True,
    ),
    example_export(),
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".tensor", ".json"),
        _is_tensor,
        is_lone=True,
    ),
    Form(
        "model",
        Verb("model.read", (INPUT_SHAPE,), needs=("outputs",)),
        Verb(
            "model.write",
            (Option("dropout", bool, False, "Keep Dropout, which there is always on."),),
        ),
        recognise=_is_model,
    ),
)
