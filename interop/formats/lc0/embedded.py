"""An Lc0 file that holds an ONNX model, and names its input and its heads."""

from pathlib import Path

from google.protobuf.message import DecodeError

from interop.errors import attributed_to
from interop.formats.common.nets.builder import NetBuilder
from interop.formats.common.onnx.reader import from_proto
from interop.formats.common.protobuf import Message
from interop.formats.lc0.inputs import MOVES, PLANES, encoding_of, plane_scales
from interop.models.graph import Model
from interop.models.protos import proto
from interop.models.refusals import require
from interop.models.rewrite import Rewrite
from interop.models.values import BATCH, Value

_MODEL, _VALUE, _WDL, _POLICY, _MOVES_LEFT = 1, 4, 5, 6, 7


def embedded(entry: Message, input_format: int, folder: Path) -> Model:
    """With the same input and outputs as a network of Lc0's own layers."""
    value = (_WDL, 3) if entry.text(_WDL) else (_VALUE, 1)
    heads = {"policy": (_POLICY, MOVES), "value": value}
    heads |= {"moves_left": (_MOVES_LEFT, 1)} if entry.text(_MOVES_LEFT) else {}
    names = [entry.text(field) for field, _ in heads.values()]
    with attributed_to("its ONNX model", DecodeError):
        file = proto.ModelProto.FromString(bytes(entry.data(_MODEL)))
        inner = from_proto(file, folder, names)
        require(
            [x.shape[1:] for x in inner.inputs] == [(PLANES, 8, 8)],
            f"expected one input of [N,{PLANES},8,8], found {inner!r}",
        )
        copy, b = Rewrite(inner), NetBuilder()
        x = b.input("planes", (BATCH, PLANES, 8, 8))
        if (scales := plane_scales(input_format)).max() > 1:
            x = b.op("planes_scaled", "Mul", x, scales)
        copy.builder = b
        copy.values = {inner.inputs[0]: _cast(b, x, inner.inputs[0].dtype)}
        for node in inner.nodes:
            copy.values.update(zip(node.outputs, copy.visit(node), strict=True))
        outputs = {}
        for name, (head, (_, width)) in zip(names, heads.items(), strict=True):
            x = outputs[head] = _cast(b, copy.new(inner.outputs[name]), "float32")
            require(
                x.shape[1:] == (width,), f"expected [N,{width}] for {head}, found {x.signature}"
            )
    logits = b.op("policy_logits", "Identity", outputs["policy"])
    outputs["policy"] = b.op("policy", "Softmax", logits)
    b.notes += inner.notes
    return b.net(outputs, encoding_of(input_format))


def _cast(b: NetBuilder, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else b.op(f"{x.name}_{dtype}", "Cast", x, to=dtype)
