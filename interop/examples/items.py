"""The items of any iterable, such as torch's `Dataset` and `DataLoader`, as columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.records.conform import copy_arrays
from interop.records.dense import Array
from interop.tensors.dtypes import is_numpys, signature
from interop.tensors.live import as_array, is_instance, is_number

_CHUNK_ROWS, _CHUNK_BYTES = 4096, 1 << 23


def gives_batches(items: Any) -> bool:
    return is_instance(items, "torch.utils.data", "DataLoader") and items.batch_sampler is not None


def each_item(items: Any) -> Iterator[Any]:
    """A map-style dataset need not raise `IndexError` at its end."""
    if hasattr(items, "__len__") and not hasattr(items, "__iter__"):
        return (items[index] for index in range(len(items)))
    return iter(items)


def by_name(item: Any, names: Sequence[str]) -> dict[str, Any]:
    """A mapping has its own names. The values of a tuple get `names`, or else x and y."""
    if isinstance(item, Mapping):
        return dict(item)
    is_vector = isinstance(item, list) and len(item) != 2 and all(map(is_number, item))
    if not isinstance(item, tuple | list) or (is_vector and not names):
        item = [item]
    if item and isinstance(item[0], Mapping) and len(item) == 2:
        last = item[1] if isinstance(item[1], Mapping) else {names[-1] if names else "y": item[1]}
        return {**item[0], **last}
    values = [leaf for each in item for leaf in (each if _is_group(each) else [each])]
    if not names and len(values) > 2:
        raise InteropError(
            f"it has {len(values)} values; name them in order, as in inputs=['a', 'b'], targets='y'"
        )
    if names and len(names) != len(values):
        raise InteropError(f"expected a value each for {', '.join(names)}, found {len(values)}")
    return dict(zip(names or "xy", values, strict=False))


def _is_group(value: Any) -> bool:
    """A `DataLoader` makes a list of a tuple of tensors."""
    if isinstance(value, list):
        return bool(value) and all(is_instance(each, "torch", "Tensor") for each in value)
    return isinstance(value, tuple) and all(hasattr(each, "shape") for each in value)


def owned(name: str, values: Any) -> Array:
    """A private copy of a column, with float32 for the floats that Arrow lacks."""
    if is_instance(values, "torch", "Tensor"):
        values = as_array(values)
    if isinstance(values, np.ndarray) and "float" in (dtype := values.dtype.name):
        values = values if is_numpys(dtype) else values.astype(np.float32)
    return copy_arrays({name: values})[name]


def chunks(items: Any, names: Sequence[str], batched: bool) -> Iterator[dict[str, Array]]:
    """The columns of a few megabytes of items at a time."""
    held: dict[str, list[Array]] = {}
    first: dict[str, Array] = {}
    rows = size = 0
    for number, item in enumerate(each_item(items)):
        with attributed_to(f"item {number}"):
            arrays = {n: _rows(n, each, batched) for n, each in by_name(item, names).items()}
            _require_alike(first := first or arrays, arrays)
        for name, array in arrays.items():
            held.setdefault(name, []).append(array)
            size += array.nbytes
        rows += len(array)
        if rows >= _CHUNK_ROWS or size >= _CHUNK_BYTES:
            yield _joined(held)
            held, rows, size = {}, 0, 0
    if held:
        yield _joined(held)


def _rows(name: str, value: Any, batched: bool) -> Array:
    if batched:
        return owned(name, value)
    if value is None or isinstance(value, str | bytes):
        return np.array([value], object)
    return owned(name, as_array(value)[None])


def _require_alike(first: Mapping[str, Array], arrays: Mapping[str, Array]) -> None:
    if not arrays or first.keys() != arrays.keys():
        raise InteropError(f"expected {', '.join(first) or 'values'}, found {list(arrays)}")
    if len({len(array) for array in arrays.values()}) > 1:
        raise InteropError("its values have unequal numbers of rows, so it is no batch")
    for name, array in arrays.items():
        if array.shape[1:] != first[name].shape[1:]:
            raise InteropError(
                f"its {name} is {signature(array[0])}, and the first {signature(first[name][0])}"
                "; for unequal lengths, use Sequences.from_ragged"
            )


def _joined(held: Mapping[str, list[Array]]) -> dict[str, Array]:
    joined = {name: np.ma.concatenate(pieces) for name, pieces in held.items()}
    arrays = {name: x if np.ma.is_masked(x) else x.data for name, x in joined.items()}
    return arrays | copy_arrays({name: x for name, x in arrays.items() if x.dtype == object})
