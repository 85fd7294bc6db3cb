"""A list of iterations, each a deque of (board, policy, value), as `Coach` pickles it."""

from typing import Any

import numpy as np

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.formats.azg.pickled import PickledArray, load
from interop.records.conform import batch_of_arrays
from interop.records.dataset import Records
from interop.records.dense import Array
from interop.records.encoding import Encoding
from interop.records.layout import Column, Layout
from interop.records.making import made_arrays
from interop.records.parts import Part
from interop.storage.places import Place

ENCODING = Encoding("alpha-zero-general", outcome="mover")
MAX_FILE_BYTES = 1 << 32
MAX_VALUES_PER_BYTE = 16
"""A pickle can name one example again in two bytes."""


def read(paths: list[Place]) -> list[Records]:
    return [_read(path) for path in paths]


def _read(path: Place) -> Records:
    with attributed_to(path, EOFError):
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InteropError(
                f"it has {size:,} bytes, over the limit of 4 GiB; save fewer at once"
            )
        with path.open("rb") as file:
            history = load(file.read())
        if not (isinstance(history, list) and all(isinstance(each, list) for each in history)):
            raise InteropError("expected a list of iterations, each a deque of examples")
        counts = [len(iteration) for iteration in history]
        if not any(counts):
            raise InteropError("it holds no example, so the shapes are unknown")
        board, policy, _ = _example(path, 0, next(filter(None, history))[0], None)
        layout = _layout(board, policy)
        if sum(counts) * (board.size + policy.size) > MAX_VALUES_PER_BYTE * size:
            raise InteropError(
                f"it repeats its examples to over the limit of {MAX_VALUES_PER_BYTE} values a byte"
            )
        examples = [example for iteration in history for example in iteration]
        iterations, parts = np.repeat(np.arange(len(counts), dtype=np.int32), counts), []
        for first in range(0, len(examples), layout.batch_rows):
            rows = slice(first, first + layout.batch_rows)
            read = (
                _example(path, record, example, (board.shape, policy.shape))
                for record, example in enumerate(examples[rows], first)
            )
            boards, policies, values = map(np.array, zip(*read, strict=True))
            planes = boards.reshape(-1, *layout.planes.shape)
            arrays = made_arrays({"planes": planes, "policy": policies, "outcome": values})
            parts.append(
                Part.holding(batch_of_arrays(layout, arrays | {"iteration": iterations[rows]}))
            )
            parts[-1].source = str(path)
    return Records(layout, parts)


def _layout(board: Array, policy: Array) -> Layout:
    columns = (
        Column("planes", "float32", (1, 1, *board.shape)[-3:]),
        Column("policy", "float32", policy.shape),
        Column("outcome", "float32"),
        Column("iteration", "int32"),
    )
    return Layout(columns, ENCODING)


def _example(
    path: Place, record: int, example: Any, shapes: tuple[Any, Any] | None
) -> tuple[Array, Array, float]:
    """`shapes` are those of the first one's board and policy."""
    cause = "expected a board as a NumPy array of up to three axes, a policy and a value"
    match example:
        case (PickledArray(values=board), shares, value) if 1 <= board.ndim <= 3:
            policy, values = (
                _numbers(shares),
                _numbers(value if isinstance(value, PickledArray) else [value]),
            )
            if policy is not None and policy.ndim == 1 and values is not None and values.size == 1:
                if shapes in (None, (board.shape, policy.shape)):
                    return board, policy, values.item()
                cause = f"expected the shapes {shapes}, found {board.shape, policy.shape}"
    raise BadRecordError(str(path), record, cause)


def _numbers(given: Any) -> Array | None:
    if isinstance(given, PickledArray):
        return given.values
    if isinstance(given, list | tuple) and set(map(type, given)) <= {int, float, bool}:
        numbers = np.array(given)
        return numbers if numbers.dtype != object else None
    return None
