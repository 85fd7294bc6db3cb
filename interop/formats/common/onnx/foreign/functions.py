"""The later operators that ONNX itself defines by those that a model may hold."""

from collections.abc import Sequence

from interop.errors import InteropError
from interop.formats.common.onnx.foreign.calls import Attributes, Call, schema_at
from interop.models.protos import IR_VERSION, declare, native, proto
from interop.models.refusals import require

DEFINED = ("Attention", "RMSNormalization", "RotaryEmbedding", "Swish")
_MAX_COUNT = 1 << 20


def definition_of(call: Call, used: Sequence[bool], attributes: Attributes) -> proto.FunctionProto:
    """`used` tells the outputs that the node has. The library checks it before it expands it."""
    schema, alone = schema_at(call.kind, call.opset), proto.ModelProto(ir_version=IR_VERSION)
    for name, value in call.options.items():  # The library divides by these.
        if "heads" in name:
            require(0 < value <= _MAX_COUNT, f"{name}={value} is not supported")
    alone.opset_import.add(version=schema.since_version)
    alone.graph.name = call.kind
    node = alone.graph.node.add(op_type=call.kind)
    node.output[:] = [f"output{at}" if each else "" for at, each in enumerate(used)]
    for name, attribute in attributes.items():
        node.attribute.append(attribute)
        node.attribute[-1].name = name
    types = []
    for at, x in enumerate(call.inputs):
        node.input.append(f"input{at}" if x else "")
        if x:
            declare(alone.graph.input.add(name=f"input{at}"), x)
        types.append(alone.graph.input[-1].type.SerializeToString() if x else b"")
    try:
        native.checker.check_model(content := alone.SerializeToString())
        native.shape_inference.infer_shapes(content, True, True)
        if schema.has_function:
            body = schema.get_function_with_opset_version(schema.since_version)
        else:
            body = schema.get_context_dependent_function(node.SerializeToString(), types)
    except Exception as error:  # The library's errors have no common base.
        takes = ", ".join(x.signature for x in call.inputs if x)
        cause = str(error).strip().partition("\n")[0].rpartition("Error] ")[2]
        raise InteropError(f"it cannot take {takes}: {cause}") from error
    function = proto.FunctionProto.FromString(body)
    require(function.node, "it is not supported with these inputs")
    for name, known in schema.attributes.items():
        if known._default_value:
            function.attribute_proto.append(proto.AttributeProto.FromString(known._default_value))
            function.attribute_proto[-1].name = name
    return function
