"""Live objects as NumPy arrays. No framework is imported unless the object is one of its own."""

import sys
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.tensors import dotnet, nd4j
from interop.tensors.dtypes import DTYPES, Array, Tensors, is_numpys

if TYPE_CHECKING:
    import torch


def as_tensors(value: Any) -> Tensors:
    """A mapping's or an Arrow table's tensors by name; anything else is one unnamed tensor."""
    if is_instance(value, "pyarrow", "Table") or is_instance(value, "pyarrow", "RecordBatch"):
        value = dict(zip(value.column_names, value.columns, strict=True))
    if not isinstance(value, Mapping):
        return {"": as_array(value)}
    tensors = {}
    for name, tensor in value.items():
        if not isinstance(name, str):
            raise InteropError(f"expected the names of tensors to be strings, found {name!r}")
        with attributed_to(label(name)):
            tensors[name] = as_array(tensor)
    return tensors


def label(name: str) -> str:
    return f"tensor {name!r}" if name else "the tensor"


def as_array(value: Any) -> Array:
    """From NumPy, torch, Arrow, ND4J, .NET, or Python's own numbers and iterables.

    It is a view wherever the values are in main memory as NumPy would lay them out.
    """
    array = _unchecked(value)
    if np.ma.is_masked(array):
        raise InteropError("it has nulls, which a tensor cannot; fill them in")
    if array.dtype.name not in DTYPES:
        raise InteropError(f"expected numbers or booleans, found {array.dtype} in {value!r:.60}")
    return np.asarray(array)


def as_torch(array: Array) -> "torch.Tensor":
    """A view, which keeps `array` alive."""
    import torch

    if is_numpys(array.dtype.name):
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def is_number(value: object) -> bool:
    return isinstance(value, Number | np.generic) and not isinstance(value, str | bytes)


def is_instance(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def _unchecked(value: Any) -> Array:
    if is_instance(value, "torch", "Tensor"):
        return _of_torch(value)
    if is_instance(value, "pyarrow", "Array") or is_instance(value, "pyarrow", "ChunkedArray"):
        from interop.records.dense import to_dense

        return to_dense("it", value.combine_chunks() if hasattr(value, "chunks") else value)
    if is_instance(value, "pyarrow", "Tensor"):
        return value.to_numpy()
    if is_instance(value, "jpype", "JObject") and not is_instance(value, "jpype", "JArray"):
        return nd4j.view_of(value)
    if "clr" in sys.modules and hasattr(value, "GetType"):
        return dotnet.view_of(value)
    if isinstance(value, Iterable) and not hasattr(value, "__getitem__"):
        from interop.tensors.iterables import from_iterable

        return from_iterable(value)
    try:
        return np.asanyarray(value)
    except ValueError as error:
        raise InteropError(f"it is not a rectangular array: {error}") from error


def _of_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in DTYPES or tensor.layout != torch.strided or tensor.is_meta:
        raise InteropError(f"expected a dense tensor with values, found {tensor!r:.80}")
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if is_numpys(name):
        return tensor.numpy()
    return tensor.view(getattr(torch, f"int{8 * tensor.itemsize}")).numpy().view(DTYPES[name])
