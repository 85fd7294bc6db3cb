"""ONNX's messages and its C++ library, without the rest of the `onnx` package.

Importing all of it takes a second, which is longer than converting a small model.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.models.values import Array, Value

__all__ = [
    "CODES",
    "IR_VERSION",
    "OPSET",
    "attribute_of",
    "declare",
    "dtype_name",
    "native",
    "option_of",
    "proto",
    "shortest",
    "tensor_of",
]

OPSET, IR_VERSION = 20, 9
CODES = {
    **{"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7},
    **{"bool": 9, "float16": 10, "float64": 11, "uint32": 12, "uint64": 13},
}
"""The types that a value can have."""
_NAMES = {code: name for name, code in CODES.items()}


class _Loaded:
    """Hands a later `import onnx` the module that is loaded already, as C++ starts only once."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name == self._module.__name__ else None

    def create_module(self, _: ModuleSpec) -> ModuleType:
        return self._module

    def exec_module(self, _: ModuleType) -> None:
        pass


def _alone(name: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec(name, package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    finder: Any = _Loaded(module)
    sys.meta_path.insert(0, finder)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as proto
else:
    proto = _alone("onnx.onnx_ml_pb2")
native = _alone("onnx.onnx_cpp2py_export")


def dtype_name(code: int) -> str:
    if code in _NAMES:
        return _NAMES[code]
    known = proto.TensorProto.DataType
    return known.Name(code).lower() if code in known.values() else f"type {code}"


def declare(info: proto.ValueInfoProto, value: Value) -> None:
    tensor = info.type.tensor_type
    tensor.elem_type = CODES[value.dtype]
    tensor.shape.SetInParent()
    for size in value.shape:
        if isinstance(size, int):
            tensor.shape.dim.add(dim_value=size)
        else:
            tensor.shape.dim.add(dim_param=size)


def tensor_of(values: Array, name: str | None = None) -> proto.TensorProto:
    data = np.asarray(values, values.dtype.newbyteorder("<")).tobytes()
    return proto.TensorProto(
        name=name, dims=values.shape, data_type=CODES[values.dtype.name], raw_data=data
    )


def attribute_of(name: str, value: Any) -> proto.AttributeProto:
    """Its type is that of the Python value. An empty list is one of integers."""
    kind = proto.AttributeProto
    match value:
        case int():
            return kind(name=name, type=kind.INT, i=int(value))
        case float():
            return kind(name=name, type=kind.FLOAT, f=value)
        case str():
            return kind(name=name, type=kind.STRING, s=value.encode())
        case np.ndarray():
            return kind(name=name, type=kind.TENSOR, t=tensor_of(value))
        case proto.GraphProto():
            return kind(name=name, type=kind.GRAPH, g=value)
        case [str(), *_]:
            return kind(name=name, type=kind.STRINGS, strings=[each.encode() for each in value])
        case [float(), *_]:
            return kind(name=name, type=kind.FLOATS, floats=value)
    return kind(name=name, type=kind.INTS, ints=value)


def option_of(attribute: proto.AttributeProto) -> Any:
    """A number, a text or a tuple of them; None for any other attribute."""
    kind = proto.AttributeProto
    match attribute.type:
        case kind.INT:
            return attribute.i
        case kind.FLOAT:
            return shortest(attribute.f)
        case kind.STRING:
            return attribute.s.decode(errors="replace")
        case kind.INTS:
            return tuple(attribute.ints)
        case kind.FLOATS:
            return tuple(map(shortest, attribute.floats))
        case kind.STRINGS:
            return tuple(each.decode(errors="replace") for each in attribute.strings)
    return None


def shortest(number: float) -> float:
    """The shortest decimal that is the same float32: 0.1 for 0.10000000149."""
    return float(str(np.float32(number)))
