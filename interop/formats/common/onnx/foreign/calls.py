"""One node of a file, held against ONNX's schema before anything relies on its parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from interop.errors import InteropError
from interop.formats.common.onnx.constants import ExternalData, values_of
from interop.models.builder import Builder
from interop.models.layers.base import given, optional
from interop.models.protos import native, option_of, proto
from interop.models.refusals import require
from interop.models.values import Value, constant_of

UNSUPPORTED = "this operator is not supported"
Attributes = Mapping[str, proto.AttributeProto]


@dataclass
class Call:
    builder: Builder
    name: str
    kind: str
    opset: int
    inputs: list[Value | None]
    options: dict[str, Any]
    """Those that the node states, each of the type that the schema has for it."""
    count: int
    """Of its outputs."""

    @property
    def x(self) -> Value:
        return given(self.inputs, 0)

    def op(self, kind: str, /, *inputs: Any, **options: Any) -> Value:
        """A step on the way to the node's output."""
        return self.builder.op(f"{self.name}_{kind}", kind, *inputs, **options)

    def setting(self, index: int, default: Any) -> Any:
        """An input that is one constant number."""
        if (value := optional(self.inputs, index)) is None:
            return default
        if (values := constant_of(value)) is None or values.size != 1:
            raise InteropError(f"its input {index} is supported only as one constant")
        return values.item()


def schema_at(kind: str, opset: int, domain: str = "") -> Any:
    try:
        return native.defs.get_schema(kind, min(max(opset, 1), 1 << 20), domain)
    except (native.defs.SchemaError, TypeError) as error:
        raise InteropError(f"ONNX has no such operator at opset {opset}") from error


def options_of(
    attributes: Attributes, schema: Any, external: ExternalData, builder: Builder
) -> dict[str, Any]:
    """Each one that the schema lacks is a refusal of its own."""
    options, known = {}, schema.attributes
    for name, stated in attributes.items():
        if name not in known or known[name].type.name not in _READABLE:
            builder.refusals.add(f"the attribute {name} is not supported")
            continue
        wanted = known[name].type
        require(stated.type in (0, wanted.value), f"expected {wanted.name} for {name}")
        if wanted.name == "TENSOR":
            options[name] = values_of(stated.t, external)
        elif wanted.name == "GRAPH":
            options[name] = stated.g
        else:
            typed = proto.AttributeProto()  # The oldest files state no type.
            typed.CopyFrom(stated)
            typed.type = wanted.value
            options[name] = option_of(typed)
    for name, each in known.items():
        require(name in attributes or not each.required, f"it lacks the attribute {name}")
    return options


def require_inputs(node: proto.NodeProto, schema: Any) -> None:
    require(
        len(node.input) <= schema.max_input,
        f"expected at most {schema.max_input} inputs, found {len(node.input)}",
    )
    formal = schema.inputs
    for at in range(max(len(node.input), schema.min_input)):
        is_optional = formal[min(at, len(formal) - 1)].option.name == "Optional"
        is_given = at < len(node.input) and node.input[at]
        require(is_optional or is_given or node.op_type == "Loop", f"its input {at} is missing")


_READABLE = ("INT", "INTS", "FLOAT", "FLOATS", "STRING", "STRINGS", "TENSOR", "GRAPH")
