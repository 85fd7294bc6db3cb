"""The seeded inputs on which models are compared."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from interop.errors import InteropError
from interop.models.feeding import require_room
from interop.models.graph import Model, Node
from interop.models.layers import Dropout, Embedding, Operator
from interop.models.layers.operators import MOVES
from interop.models.refusals import require
from interop.models.values import BATCH, Array, Size, Value, Weight, constant_of

EXAMPLES = 8
_LENGTHS = (11, 16, 32, 64, 128, 256, 5, 1024)
_SIDES = (32, 64, 96, 128, 224, 320)
"""For free sizes, the first that the models take. Images are often halved five times."""


def seeded_inputs(
    *models: Model, seed: int = 0, count: int = EXAMPLES, length: int | None = None
) -> list[Array]:
    """A batch that all these models take. `length` is for every free size but the batch.

    Indices are valid for every table, and include rows in which the models' tables differ. A mask
    lets the first steps of each example count, and so does padding with index 0 where a model looks
    for that. Other values are normal in half of the examples and between 0 and 1 in the rest, so
    that a Log has something to work on.
    """
    require(seed >= 0, f"expected a seed from 0, found {seed}")
    random, limits, inputs = np.random.default_rng(seed), list(map(index_limits, models)), []
    suspects = _unlike_rows(models[0], models[-1])
    for position, shape in enumerate(_shapes(models, count, length)):
        alike = [model.inputs[position] for model in models]
        rows = min(each[position] for each in limits)
        if any(value.dtype == "bool" or _is_named_mask(value) for value in alike):
            drawn: Array = _mask(shape, random)
        elif rows < math.inf or any(np.dtype(value.dtype).kind != "f" for value in alike):
            drawn = np.array(random.integers(int(rows) if rows < math.inf else 100, size=shape))
            if any(map(_is_compared, models, alike)):
                drawn *= _mask(shape, random)
            aimed = suspects[suspects < rows][: drawn.size // 2]
            drawn.flat[: aimed.size] = aimed
        else:
            drawn = np.array(random.standard_normal(shape))
            if shape:
                drawn[::2] = random.uniform(0.01, 1, drawn[::2].shape)
        inputs.append(drawn.astype(alike[0].dtype))
    return inputs


def index_limits(model: Model) -> list[float]:
    """For each input, the fewest rows of a table that it reaches."""
    limits: dict[Value | None, float] = defaultdict(lambda: math.inf)
    for node in reversed(model.nodes):
        if table := _table(node):
            indices, rows = table
            limits[indices] = min(limits[indices], rows)
        if _passes_indices(node):
            limit = min(limits[value] for value in node.outputs)
            for value in node.sources:
                limits[value] = min(limits[value], limit)
    return [limits[value] for value in model.inputs]


def _table(node: Node) -> tuple[Value | None, int] | None:
    """The indices by which the node looks something up, and how many there are to choose from."""
    if isinstance(node.layer, Embedding):
        return node.input, node.layer.num_embeddings
    if node.layer.kind in ("Gather", "GatherElements"):
        size = node.input.shape[node.layer.options["axis"]]
        return node.inputs[1], size if isinstance(size, int) else 1
    if node.layer.kind == "OneHot" and (depth := constant_of(node.inputs[1])) is not None:
        return node.input, max(int(depth.item()), 1)
    return None


def _passes_indices(node: Node) -> bool:
    kind = node.layer.kind
    is_arithmetic = kind in ("Add", "Sub", "Mul") and node.output.dtype.startswith("int")
    passes = kind in MOVES or kind == "Cast" or is_arithmetic or isinstance(node.layer, Dropout)
    return passes and node.output.dtype != "bool"


def _is_named_mask(value: Value) -> bool:
    """Exporters give masks as numbers. A float image that is called a mask is not one of them."""
    return "mask" in value.name.lower() and (value.rank == 2 or value.dtype != "float32")


def _is_compared(model: Model, value: Value) -> bool:
    kinds = {
        n.layer.kind for n in model.takers.get(value, ()) if n and isinstance(n.layer, Operator)
    }
    return not kinds.isdisjoint(("Equal", "Greater"))


def _mask(shape: tuple[int, ...], random: "np.random.Generator") -> Array:
    """True up to some place on the last axis: to its end in the first example."""
    if len(shape) < 2 or shape[-1] == 1:
        return np.array(random.random(shape) < 0.5)
    lengths = random.integers(1, shape[-1] + 1, (*shape[:-1], 1))
    lengths[:1] = shape[-1]
    return np.arange(shape[-1]) < lengths


def _shapes(models: Sequence[Model], count: int, length: int | None) -> list[tuple[int, ...]]:
    fixed: dict[Size, int] = {}
    for model in models[1:]:  # What one model leaves free, another may fix.
        for ours, theirs in zip(models[0].inputs, model.inputs, strict=True):
            pairs = zip(ours.shape, theirs.shape, strict=True)
            fixed |= {a: b for a, b in pairs if isinstance(b, int)}
    fixed.setdefault(BATCH, count)

    def with_free(free: int) -> list[tuple[int, ...]]:
        return [
            tuple(n if isinstance(n, int) else fixed.get(n, free) for n in value.shape)
            for value in models[0].inputs
        ]

    is_image = any(value.rank > 3 for value in models[0].inputs)
    tried = [with_free(free) for free in ([length] if length else _SIDES if is_image else _LENGTHS)]
    if tried[0] == tried[-1]:
        return tried[0]
    return next((shapes for shapes in tried if _fit(models, shapes)), tried[0])


def _fit(models: Sequence[Model], shapes: list[tuple[int, ...]]) -> bool:
    try:
        for model in models:
            require_room(model, shapes)
    except InteropError:
        return False
    return True


def _unlike_rows(a: Model, b: Model) -> Array:
    """The most unlike first. A few examples would hardly meet them in a large table by chance."""
    apart = [
        (-distance, row)
        for left, right in zip(_tables(a), _tables(b), strict=False)
        if left is not right and left.shape == right.shape
        for row, distance in enumerate(np.abs(left - right).max(axis=1).tolist())
        if distance
    ]
    return np.array([row for _, row in sorted(apart)], np.int64)


def _tables(model: Model) -> list[Array]:
    held: list[Weight] = [w for node in model.nodes if _table(node) for w in node.held[:1]]
    return [weight.values for weight in held if weight.rank == 2 and weight.role != "constant"]
