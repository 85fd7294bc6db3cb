"""The seeded inputs on which models are compared."""

import math
from collections import defaultdict

import numpy as np

from interop.models.graph import Model
from interop.models.layers import Array, Concat, Embedding
from interop.models.refusals import require

EXAMPLES = 8


def seeded_inputs(*models: Model, seed: int = 0, count: int = EXAMPLES) -> list[Array]:
    """A batch that all these models take.

    Indices are valid for every Embedding, and include rows in which the models' tables differ.
    Other values are normal in half of the examples and between 0 and 1 in the rest, so that a Log
    has something to work on.
    """
    require(seed >= 0, f"expected a seed from 0, found {seed}")
    random, limits, inputs = np.random.default_rng(seed), list(map(index_limits, models)), []
    suspects = _unlike_rows(models[0], models[-1])
    for position, value in enumerate(models[0].inputs):
        shape = (count, *value.shape)
        rows = min(each[position] for each in limits)
        if rows < math.inf or any(model.inputs[position].dtype != "float32" for model in models):
            drawn: Array = random.integers(int(rows) if rows < math.inf else 100, size=shape)
            aimed = suspects[suspects < rows][: drawn.size // 2]
            drawn.flat[: aimed.size] = aimed
        else:
            drawn = random.standard_normal(shape)
            drawn[::2] = random.uniform(0.01, 1, drawn[::2].shape)
        inputs.append(drawn.astype(value.dtype))
    return inputs


def index_limits(model: Model) -> list[float]:
    """For each input, the fewest rows of an Embedding that it reaches."""
    limits: dict[str, float] = defaultdict(lambda: math.inf)
    for node in reversed(model.nodes):
        passes_on = node.layer.rearranges or isinstance(node.layer, Concat)
        limit = limits[node.name] if passes_on else math.inf
        for value in node.inputs:
            own = node.layer.num_embeddings if isinstance(node.layer, Embedding) else limit
            limits[value.name] = min(limits[value.name], own)
    return [limits[value.name] for value in model.inputs]


def _unlike_rows(a: Model, b: Model) -> Array:
    """The most unlike first. A few examples would hardly meet them in a large table by chance."""
    tables = (
        [node.weights["weight"] for node in model.nodes if isinstance(node.layer, Embedding)]
        for model in (a, b)
    )
    apart = [
        (-distance, row)
        for left, right in zip(*tables, strict=False)
        if left is not right and left.shape == right.shape
        for row, distance in enumerate(np.abs(left - right).max(axis=1).tolist())
        if distance
    ]
    return np.array([row for _, row in sorted(apart)], np.int64)
