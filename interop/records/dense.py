"""Columns as NumPy arrays with one row per record, to and from Arrow.

Nulls are the mask of a masked array. Strings and bytes are arrays of objects.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from interop.errors import InteropError
from interop.limits import MAX_RANK
from interop.records.layout import ARROW_TYPES, DTYPE_NAMES, TEXT_DTYPES, Column

Array: TypeAlias = NDArray[Any]

MAX_EXPANDED_BYTES = 1 << 30

_TEXT_TYPES = {
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], "string"),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], "binary"),
}
_LIST_TYPES = (pa.FixedSizeListType, pa.ListType, pa.LargeListType)


def uninitialised(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Arrow's pool reuses memory, where NumPy would take fresh pages for every batch."""
    memory = pa.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.ndarray(shape, dtype, memory)


def text_dtype(arrow_type: pa.DataType) -> str | None:
    """Which of our two text types holds the values of `arrow_type`, if either does."""
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    return None if isinstance(arrow_type, pa.BaseExtensionType) else _TEXT_TYPES.get(arrow_type)


def to_dense(name: str, array: pa.Array) -> Array:
    """A read-only view of numbers without nulls, which keeps `array` alive; otherwise a copy."""
    if pa.types.is_dictionary(array.type):
        _require_expandable(name, _decoded_bytes(array))
        array = array.dictionary_decode()
    values, shape = _flatten(name, array)
    if text_dtype(values.type):
        _require_expandable(name, _decoded_bytes(values))
        dense = values.to_numpy(zero_copy_only=False)
    elif isinstance(values.type, pa.BaseExtensionType) or values.type not in DTYPE_NAMES:
        raise InteropError(
            f"column {name!r} has type {array.type}; expected numbers, booleans or strings. "
            "Cast it or leave it out"
        )
    else:
        dense = _numbers(values)
    if values.null_count:
        dense = np.ma.MaskedArray(dense, ~_numbers(values.is_valid()))
    if len(shape) > MAX_RANK:
        raise InteropError(f"column {name!r} has {len(shape):,} axes, over the limit of {MAX_RANK}")
    return dense.reshape(len(array), *shape)


def _decoded_bytes(array: pa.Array) -> int:
    """What text or a dictionary's values take once every row has its own copy."""
    if not pa.types.is_dictionary(array.type):
        return int(_text_sizes(array).sum())
    entries = array.dictionary
    if text_dtype(entries.type) and not pa.types.is_dictionary(entries.type):
        return int(_text_sizes(entries)[to_dense("indices", array.indices.drop_null())].sum())
    return len(array) * (8 if pa.types.is_primitive(entries.type) else entries.nbytes)


def _text_sizes(texts: pa.Array) -> Array:
    if not len(texts):
        return np.empty(0, np.int64)
    rows = slice(texts.offset, texts.offset + len(texts))
    if texts.type in (pa.string_view(), pa.binary_view()):  # Each view starts with its length.
        return np.frombuffer(texts.buffers()[1], np.uint32, 4 * rows.stop)[::4][rows]
    is_large = texts.type in (pa.large_string(), pa.large_binary())
    offsets = np.frombuffer(texts.buffers()[1], "i8" if is_large else "i4", rows.stop + 1)
    return np.diff(offsets[rows.start :])


def _require_expandable(name: str, size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        raise InteropError(
            f"column {name!r} would take {size:,} bytes in one batch, over the limit of "
            f"{MAX_EXPANDED_BYTES >> 30} GiB; write smaller batches, or leave it out"
        )


def _flatten(name: str, array: pa.Array) -> tuple[pa.Array, list[int]]:
    """The innermost values of a column of tensors or lists, and the shape of one record's."""
    shape: list[int] = []
    if isinstance(array.type, pa.FixedShapeTensorType):
        _require_plain_axes(name, array.type)
        return _flatten(name, array.storage)[0], array.type.shape
    while isinstance(array.type, _LIST_TYPES):
        if array.null_count:
            raise _null_tensor(name)
        if pa.types.is_fixed_size_list(array.type):
            shape.append(array.type.list_size)
        else:
            lengths = np.unique(np.diff(array.offsets))
            if len(lengths) != 1:
                raise InteropError(
                    f"column {name!r} must hold lists of one length, found {lengths[:5].tolist()}"
                )
            shape.append(int(lengths[0]))
        array = array.flatten()
    if shape and array.null_count:
        raise _null_tensor(name)
    return array, shape


def _require_plain_axes(name: str, tensor: pa.FixedShapeTensorType) -> None:
    axes = "".join(tensor.dim_names or []).upper()
    channels_elsewhere = name == "planes" and sorted(axes) == sorted("CHW") and axes != "CHW"
    if channels_elsewhere or (tensor.permutation or []) != sorted(tensor.permutation or []):
        raise InteropError(
            f"column {name!r} has reordered axes ({tensor}); store it row-major, planes as C, H, W"
        )


def _null_tensor(name: str) -> InteropError:
    return InteropError(f"column {name!r} has nulls, which only scalar columns may; fill them in")


def _numbers(values: pa.Array) -> Array:
    dtype, start, count = np.dtype(DTYPE_NAMES[values.type]), values.offset, len(values)
    if not count:
        return np.empty(0, dtype)
    if dtype.kind == "b":
        packed = np.frombuffer(values.buffers()[1], np.uint8)[start // 8 :]
        bits = np.unpackbits(packed, count=start % 8 + count, bitorder="little")
        return bits[start % 8 :].view(bool)
    view = np.frombuffer(values.buffers()[1], dtype, count, start * dtype.itemsize)
    view.flags.writeable = False
    return view


def from_dense(column: Column, dense: Array) -> pa.Array:
    """The Arrow form of `dense`, whose values must fit `column` exactly. It may share memory."""
    if dense.shape[1:] != column.shape:
        raise InteropError(
            f"expected {column.name} of shape {list(column.shape)} per record, "
            f"found {list(dense.shape[1:])}"
        )
    nulls = np.ma.getmaskarray(dense) if np.ma.is_masked(dense) else None
    if nulls is not None and column.shape:
        raise _null_tensor(column.name)
    if column.dtype in TEXT_DTYPES:
        try:
            return pa.array(dense.tolist(), ARROW_TYPES[column.dtype])
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InteropError(
                f"expected {column.dtype} values in {column.name}: {error}"
            ) from error
    values = cast_exactly(column.name, np.ma.filled(dense, 0), column.dtype)
    if not column.shape:
        return pa.array(values, mask=nulls)
    stored = np.packbits(values, bitorder="little") if column.dtype == "bool" else values
    return tensor_array(column, len(values), stored)


def tensor_array(column: Column, rows: int, stored: Array) -> pa.Array:
    """A tensor column that views `stored`: contiguous values, or packed bits for booleans."""
    buffers = [None, pa.py_buffer(stored.reshape(-1))]
    values = pa.Array.from_buffers(ARROW_TYPES[column.dtype], rows * column.size, buffers)
    storage = pa.FixedSizeListArray.from_arrays(values, column.size)
    return pa.ExtensionArray.from_storage(column.field.type, storage)


def cast_exactly(name: str, values: Array, dtype: str) -> Array:
    """`values` as contiguous `dtype`; an error if any value would change."""
    if values.dtype.kind not in "biuf":
        raise InteropError(f"expected numbers in {name}, found {values.dtype}")
    with np.errstate(all="ignore"):
        cast = values.astype(dtype, order="C", copy=False)
        if values.dtype.name in (dtype, "bool"):
            return cast
        changed = cast.astype(values.dtype) != values
    if values.dtype.kind == "f":
        changed = (changed & ~(np.isnan(values) & np.isnan(cast))) | (
            np.signbit(values) != np.signbit(cast)
        )
    elif values.dtype.kind != cast.dtype.kind and cast.dtype.kind != "b":
        changed |= (values < 0) != (cast < 0)
    if changed.any():
        where = np.argwhere(changed)[0].tolist()
        raise InteropError(
            f"{name}{where} is {values[tuple(where)]}, which {dtype} cannot hold exactly; "
            f"to accept the change, cast it yourself with .astype({dtype!r})"
        )
    return cast
