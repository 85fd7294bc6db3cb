"""A file's graph, operator by operator."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from interop.errors import InteropError
from interop.formats.common.onnx.constants import ExternalData, values_of
from interop.formats.common.onnx.foreign import opsets
from interop.formats.common.onnx.foreign.calls import (
    UNSUPPORTED,
    Attributes,
    Call,
    options_of,
    require_inputs,
    schema_at,
)
from interop.formats.common.onnx.foreign.functions import DEFINED, definition_of
from interop.formats.common.onnx.foreign.loops import recurrent_layer
from interop.formats.common.onnx.foreign.origins import SYFT, Origins, module_of
from interop.models.builder import UNKNOWN, Builder
from interop.models.graph import Model, require_outputs
from interop.models.inputs import input_shapes, pinned
from interop.models.layers.base import given
from interop.models.limits import require_layers, require_name
from interop.models.protos import dtype_name, proto
from interop.models.refusals import FollowsRefusalError, require
from interop.models.values import BATCH, Size, Value, Weight

_STANDARD, _ML = ("", "ai.onnx"), "ai.onnx.ml"
_MAX_DEPTH = 32
_ABSENT = Value("", ())
"""An optional output that a function does not give."""
_SETTINGS = ("Clip", "Dropout", "OneHot", "Pad", "Pow", "Range", "Resize", "Upsample")
"""Their inputs after the first are never trained."""


@dataclass
class _Scope:
    """A graph, a subgraph or the body of a function."""

    opset: int
    values: ChainMap[str, Value | proto.TensorProto] = field(default_factory=ChainMap)
    attributes: Attributes = field(default_factory=dict)
    """Those of the call, for a function."""
    prefix: str = ""
    depth: int = 0


class Reading:
    def __init__(self, file: proto.ModelProto, external: ExternalData) -> None:
        self.origins = Origins(file)
        self._graph, self._external = file.graph, external
        self._builder = Builder(str(file.graph.name) or "model")
        self._functions = {(each.domain, each.name, each.overload): each for each in file.functions}
        self._top = _Scope(_opset(file.opset_import, 1))
        self._top.values.update({each.name: each for each in file.graph.initializer})
        self._count = 0

    def finish(self, outputs: Sequence[str] | None, input_shape: Sequence[Any] | None) -> Model:
        """Only what leads to `outputs` must be readable."""
        builder, top, wanted = self._builder, self._top, self._wanted(outputs)
        inputs = [info for info in self._graph.input if info.name not in top.values]
        names = _free_sizes(inputs)
        for info, shape in zip(inputs, input_shapes(input_shape, len(inputs)), strict=True):
            top.values[info.name] = UNKNOWN
            with builder.refusals.about(info.name, "", "input"):
                top.values[info.name] = self._input(info, shape, names)
        for node in _leading_to(wanted.values(), self._graph.node):
            before = len(builder.refusals)
            with builder.refusals.about(self.origins.name_of(node), _kind(node)):
                self._read(node, top)
            for name in node.output:
                if name not in top.values or len(builder.refusals) > before:
                    top.values[name] = UNKNOWN
        ends = {}
        for name, source in wanted.items():
            with builder.refusals.about(name, "", "output"):
                ends[name] = self._value(source, top)
        sound = [name for name, value in ends.items() if value is not UNKNOWN]
        hint = (
            f"Use --outputs {' --outputs '.join(sound)} (outputs=) for the part that can be read."
        )
        builder.refusals.raise_any(hint=hint if 0 < len(sound) < len(wanted) else "")
        return builder.finish(ends)

    def _wanted(self, outputs: Sequence[str] | None) -> dict[str, str]:
        """The name in the graph of each output, which a user may also ask for by its node."""
        own = {str(info.name): info.name for info in self._graph.output}
        if outputs is None:
            return own
        nodes = [node for node in self._graph.node if node.output]
        known = {name: name for node in nodes for name in node.output}
        known |= {self.origins.name_of(node): node.output[0] for node in nodes}
        for node in nodes:
            for module in filter(None, (module_of(str(name)) for name in node.input)):
                known[module] = node.output[0]
        require_outputs(outputs, known | own, own)
        return {name: own.get(name) or known[name] for name in outputs}

    def _input(
        self, info: proto.ValueInfoProto, shape: Sequence[int] | None, names: Mapping[str, str]
    ) -> Value:
        tensor = info.type.tensor_type
        require(info.type.HasField("tensor_type"), "only tensors are supported")
        sizes: list[Size | None] = [
            dim.dim_value if dim.dim_value > 0 else names.get(dim.dim_param)
            for dim in tensor.shape.dim
        ]
        if not tensor.HasField("shape"):
            hint = "it has no shape; give one with --input-shape (input_shape=)"
            require(shape is not None, hint)
            sizes = [None] * (1 + len(shape or ()))
        return self._builder.input(info.name, pinned(sizes, shape), dtype_name(tensor.elem_type))

    def _value(self, name: str, scope: _Scope) -> Value:
        require(name in scope.values, f"nothing before it gives {name!r}")
        if isinstance(found := scope.values[name], Value):
            return found
        require_name(name)
        values = values_of(found, self._external)
        if values.dtype == "float32" and self.origins.is_trained(name, values.shape):
            weight = self._builder.weight(name, values)
        else:
            weight = replace(self._builder.constant(values), name=name)
        next(each for each in scope.values.maps if name in each)[name] = weight
        return weight

    def _read(self, node: proto.NodeProto, scope: _Scope) -> None:
        self._count += 1
        require_layers(self._count)
        require(any(node.output), "it has no output")
        for name in filter(None, node.output):
            require(name not in scope.values.maps[0], f"its output {name!r} exists already")
        made = self._node(node, scope)
        for at, name in enumerate(node.output):
            if name:
                require(
                    at < len(made) and made[at] is not _ABSENT, f"its output {at} is not supported"
                )
                scope.values[name] = made[at]
        is_new = made[0] not in (scope.values.get(name) for name in node.input)
        if is_new and self._builder.node_of(made[0]):
            self.origins.note(made[0].name, node)

    def _node(self, node: proto.NodeProto, scope: _Scope) -> Sequence[Value]:
        kind, name = node.op_type, scope.prefix + self.origins.name_of(node)
        attributes = {
            each.name: scope.attributes[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in scope.attributes
        }
        function = self._functions.get((node.domain, kind, node.overload))
        if function:
            inputs = self._operands(node, scope)
            return self._called(function, name, inputs, attributes, scope)
        if node.domain == _ML or kind == "Erfc":
            return self._unusual(node, name, scope)
        is_known = kind in opsets.READABLE or kind in (*DEFINED, "If", "Loop")
        require(node.domain in _STANDARD and is_known, UNSUPPORTED)
        opset = scope.opset
        if self.origins.producer == SYFT:  # It declares opset 2, and means a later one's behaviour.
            opset = {"Softmax": 13, "Dropout": 7}.get(kind, opset)
            attributes.pop("is_test", None)
        schema, before = schema_at(kind, opset), len(self._builder.refusals)
        options = options_of(attributes, schema, self._external, self._builder)
        require_inputs(node, schema)
        if len(self._builder.refusals) > before:
            raise FollowsRefusalError
        count = max(at for at, output in enumerate(node.output, 1) if output)
        call = Call(self._builder, name, kind, opset, self._operands(node, scope), options, count)
        if kind == "Split":
            call.count = len(node.output)
        if kind in DEFINED:
            function = definition_of(call, list(map(bool, node.output)), attributes)
            return self._called(function, name, call.inputs, attributes, scope)
        if kind == "If":
            branch = "then_branch" if call.setting(0, None) else "else_branch"
            return self._inner(options[branch], [], scope)
        if kind == "Loop":
            return recurrent_layer(call, lambda values: self._inner(options["body"], values, scope))
        if kind == "Identity":
            return [self._passed(call.x, node.output[0])]
        return opsets.add(call)

    def _operands(self, node: proto.NodeProto, scope: _Scope) -> list[Value | None]:
        found = [self._value(name, scope) if name else None for name in node.input]
        return [
            replace(x, role="constant")
            if isinstance(x, Weight) and at and node.op_type in _SETTINGS
            else x
            for at, x in enumerate(found)
        ]

    def _passed(self, x: Value, name: str) -> Value:
        """PyTorch stores equal weights once, and gives each its name through an Identity."""
        if not (isinstance(x, Weight) and self.origins.producer == "pytorch" and x.rank):
            return x
        if x.dtype == "float32" and self.origins.is_trained(str(name), x.values.shape):
            return self._builder.weight(name, x.values)
        return x

    def _unusual(self, node: proto.NodeProto, name: str, scope: _Scope) -> Sequence[Value]:
        """What scikit-learn's classifiers end in, and an operator that tf2onnx makes up."""
        builder, kind = self._builder, node.op_type
        require(kind in ("ZipMap", "ArrayFeatureExtractor", "Erfc"), UNSUPPORTED)
        inputs = self._operands(node, scope)
        x = given(inputs, 0)
        if kind == "Erfc":
            return [builder.op(name, "Sub", 1, builder.op(f"{name}_Erf", "Erf", x))]
        if kind == "ZipMap":
            note = "was a list of dictionaries, and is a tensor with a column for each class"
            builder.notes.append(f"{node.output[0]} {note}")
            return [x]
        indices = builder.op(f"{name}_indices", "Reshape", given(inputs, 1), [-1])
        rows = builder.op(f"{name}_row", "Unsqueeze", x, [0]) if x.rank == 1 else x
        return [builder.op(name, "Gather", rows, indices, axis=-1)]

    def _called(
        self,
        function: proto.FunctionProto,
        name: str,
        inputs: Sequence[Value | None],
        attributes: Attributes,
        outer: _Scope,
    ) -> Sequence[Value]:
        require_name(name)
        known = {formal: x for formal, x in zip(function.input, inputs, strict=False) if x}
        stated = {each.name: each for each in function.attribute_proto} | dict(attributes)
        opset = _opset(function.opset_import, outer.opset)
        scope = _Scope(opset, ChainMap(dict(known)), stated, f"{name}/", outer.depth + 1)
        absent, nodes = set(function.input) - known.keys(), list[proto.NodeProto]()
        for node in function.node:
            if not absent.isdisjoint(node.input):
                node = proto.NodeProto.FromString(node.SerializeToString())
                node.input[:] = ["" if each in absent else each for each in node.input]
            nodes.append(node)
        return self._body(nodes, function.output, scope)

    def _inner(
        self, graph: proto.GraphProto, inputs: Sequence[Value], outer: _Scope
    ) -> Sequence[Value]:
        require(len(graph.input) == len(inputs), f"expected a body with {len(inputs)} inputs")
        scope = replace(outer, values=outer.values.new_child(), depth=outer.depth + 1)
        scope.values.update({each.name: each for each in graph.initializer})
        scope.values.update(zip((info.name for info in graph.input), inputs, strict=True))
        return self._body(graph.node, [info.name for info in graph.output], scope)

    def _body(
        self, nodes: Iterable[proto.NodeProto], outputs: Sequence[str], scope: _Scope
    ) -> Sequence[Value]:
        require(scope.depth <= _MAX_DEPTH, f"it is nested over the limit of {_MAX_DEPTH} levels")
        for node in nodes:
            try:
                self._read(node, scope)
            except InteropError as error:
                if str(error).startswith("the "):
                    raise
                raise InteropError(f"the {_kind(node):.200} inside it: {error}") from error
        return [self._value(name, scope) if name in scope.values else _ABSENT for name in outputs]


def _kind(node: proto.NodeProto) -> str:
    return str(node.op_type) if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"


def _opset(imports: Iterable[proto.OperatorSetIdProto], default: int) -> int:
    return max((each.version for each in imports if each.domain in _STANDARD), default=default)


def _leading_to(outputs: Iterable[str], nodes: Sequence[proto.NodeProto]) -> list[proto.NodeProto]:
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if not needed.isdisjoint(filter(None, node.output)):
            needed.update(_taken(node))
            kept.append(node)
    return kept[::-1]


def _taken(node: proto.NodeProto) -> Iterator[str]:
    """Its inputs, and those of the graphs inside it."""
    yield from node.input
    for graph in (each.g for each in node.attribute if each.HasField("g")):
        yield from (info.name for info in graph.output)
        for inner in graph.node:
            yield from _taken(inner)


def _free_sizes(inputs: Sequence[proto.ValueInfoProto]) -> dict[str, str]:
    """What the model calls each size that the file names."""
    shapes = [[dim.dim_param for dim in info.type.tensor_type.shape.dim] for info in inputs]
    stated = list(dict.fromkeys(name for shape in shapes for name in shape if name))
    inner = {name for shape in shapes for name in shape[1:]}
    leading = [name for name in stated if name not in inner]
    batches = {name for name in stated if name == BATCH or "batch" in str(name).lower()}
    batches = batches.intersection(leading) or batches or set(leading[:1])
    batches.update(name for name in leading if re.fullmatch(r"unk__\d+|s\d+|\?|None", str(name)))
    return {
        name: BATCH if name in batches else name if _is_plain(name) else f"free_{at}"
        for at, name in enumerate(stated)
        if name in batches or name not in ("?", "None")
    }


def _is_plain(name: str) -> bool:
    return name != BATCH and bool(re.fullmatch(r"[A-Za-z_]\w{0,99}", str(name), re.ASCII))
