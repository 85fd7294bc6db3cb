"""ONNX."""

from interop.formats.common.declaration import INPUT_SHAPE, Form, Format, Match, Verb
from interop.formats.common.onnx.signatures import starts_like_a_model, starts_like_a_tensor
from interop.formats.common.probe import Probe


def _is_tensor(probe: Probe) -> Match | bool:
    return probe.ends(".pb", ".onnx") and starts_like_a_tensor(probe) and Match.LIKELY


FORMAT = Format(
    __name__,
    "ONNX models, and one TensorProto",
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".pb", ".onnx"),
        _is_tensor,
        is_lone=True,
    ),
    Form(
        "model",
        Verb("model.read", (INPUT_SHAPE,), needs=("outputs",)),
        Verb("model.write"),
        (".onnx",),
        starts_like_a_model,
        opened_by="onnxruntime",
        siblings=Verb("model.siblings"),
    ),
)
