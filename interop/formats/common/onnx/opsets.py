"""Bringing a graph to the one opset that a model has."""

from interop.errors import InteropError
from interop.models.limits import MAX_SIZES
from interop.models.protos import OPSET, native, proto
from interop.models.refusals import require

STANDARD = ("", "ai.onnx")
SYFT = "openmined"
"""The producer of files in a dialect of their own."""


def opset_of(file: proto.ModelProto) -> int:
    versions = [each.version for each in file.opset_import if each.domain in STANDARD]
    require(versions, "it names no version of ONNX's operators")
    return versions[0]


def current_graph(file: proto.ModelProto) -> proto.GraphProto:
    """Its nodes at our opset or a later one, with only the small initializers."""
    if opset_of(file) >= OPSET:
        return file.graph
    light = proto.ModelProto(ir_version=max(file.ir_version, 4), opset_import=file.opset_import)
    source, graph = file.graph, light.graph
    graph.name = "graph"
    graph.node.extend(source.node)
    graph.output.extend(source.output)
    stored = {each.name for each in source.initializer}
    graph.input.extend(each for each in source.input if each.name not in stored)
    for each in source.initializer:
        is_small = len(each.dims) < 2 and max(each.dims, default=1) <= MAX_SIZES
        if is_small and each.data_location != proto.TensorProto.EXTERNAL:
            graph.initializer.append(each)
            continue
        tensor = graph.input.add(name=each.name).type.tensor_type
        tensor.elem_type = each.data_type
        tensor.shape.SetInParent()
        for size in each.dims:
            tensor.shape.dim.add(dim_value=size)
    try:
        content = native.version_converter.convert_version(light.SerializeToString(), OPSET)
    except Exception as error:  # The library's errors have no common base.
        cause = str(error).rpartition("failed: ")[2].strip()
        raise InteropError(f"its opset {opset_of(file)} cannot be upgraded: {cause}") from error
    return proto.ModelProto.FromString(content).graph
