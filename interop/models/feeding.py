"""Running a model on a user's arrays, once they are known to fit it and the limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from interop.models.expansion import Expansion
from interop.models.graph import Model, leading_to
from interop.models.limits import MAX_VALUES
from interop.models.refusals import require
from interop.models.rewrite import Rewrite
from interop.models.running import Session
from interop.models.values import BATCH, Array, Shape, Size, Value, factors, shape_text


@dataclass
class _Prepared:
    session: Session | None = None
    """For the model's own outputs."""
    judged: set[tuple[Shape, ...]] = field(default_factory=set)


_PREPARED: WeakKeyDictionary[Model, _Prepared] = WeakKeyDictionary()


def values_of(model: Model, inputs: Sequence[ArrayLike], wanted: Sequence[Value]) -> list[Array]:
    """These inputs of the model and outputs of its nodes, for a batch."""
    arrays, sizes = accepted(model, inputs)
    prepared = _PREPARED.setdefault(model, _Prepared())
    if sizes.get(BATCH) == 0 and all(_is_empty(value.shape, sizes) for value in wanted):
        return [np.empty(_no_examples(value.shape, sizes), value.dtype) for value in wanted]
    if (shapes := tuple(x.shape for x in arrays)) not in prepared.judged:
        require_room(model, shapes)
        prepared.judged.add(shapes)
    if list(wanted) != list(model.outputs.values()):
        session = session_for(model, wanted)
    else:
        session = prepared.session = prepared.session or session_for(model, wanted)
    return session.run({value.name: x for value, x in zip(model.inputs, arrays, strict=True)})


def session_for(model: Model, wanted: Sequence[Value]) -> Session:
    part = replace(model, nodes=leading_to(wanted, model.nodes))
    return Session(Expansion(part, [("output", value) for value in wanted]).pieces())


def accepted(model: Model, inputs: Sequence[ArrayLike]) -> tuple[list[Array], dict[Size, int]]:
    """The inputs in the model's types, and what they make of its free sizes."""
    takes = ", ".join(f"{value.name} {value.signature}" for value in model.inputs)
    require(
        len(inputs) == len(model.inputs), f"the model takes {takes}; found {len(inputs)} inputs"
    )
    arrays, sizes = [np.asarray(each) for each in inputs], dict[Size, int]()
    for value, array in zip(model.inputs, arrays, strict=True):
        before = ", ".join(f"{size}={sizes[size]}" for size in value.shape if size in sizes)
        require(
            array.ndim == value.rank
            and array.shape
            == tuple(
                size if isinstance(size, int) else sizes.setdefault(size, found)
                for size, found in zip(value.shape, array.shape, strict=True)
            ),
            f"input {value.name!r}: expected shape {shape_text(value.shape)}"
            f"{before and f' with {before} as in the inputs before it'}, found {list(array.shape)}",
        )
    return [_cast(x, value) for value, x in zip(model.inputs, arrays, strict=True)], sizes


def require_room(model: Model, shapes: Sequence[Shape]) -> None:
    """Infer every shape for these inputs, unless only the batch was free when that was done."""
    if all(factors(x.shape)[1].total() == factors(x.shape)[1][BATCH] <= 1 for x in model.makers):
        return
    pairs = zip(model.inputs, shapes, strict=True)
    batch = max((int(shape[0]) for x, shape in pairs if x.shape[:1] == (BATCH,)), default=1)
    Rewrite(model, shapes, MAX_VALUES * batch).finish()


def _is_empty(shape: Shape, sizes: dict[Size, int]) -> bool:
    """Whether a batch without examples settles this shape, and leaves it no values."""
    free = factors(shape)[1]
    return BATCH in free and free.keys() <= sizes.keys()


def _no_examples(shape: Shape, sizes: dict[Size, int]) -> list[int]:
    parts = (factors([size]) for size in shape)
    return [number * math.prod(sizes[name] for name in free.elements()) for number, free in parts]


def _cast(array: Array, value: Value) -> Array:
    expected = f"input {value.name!r}: expected {value.dtype} values"
    require(np.can_cast(array.dtype, np.float64), f"{expected}, found {array.dtype}")
    with np.errstate(all="ignore"):
        cast = np.asarray(array, value.dtype, order="C")
    require(cast.dtype.kind == "f" or (cast == array).all(), f"{expected}, found others")
    return cast
