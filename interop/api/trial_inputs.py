"""A user's own records, examples or tensors, as a batch on which models are compared."""

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from interop.api.identify import identify
from interop.errors import attributed_to
from interop.models.feeding import accepted
from interop.models.graph import Model, require_alike
from interop.models.refusals import require
from interop.models.values import BATCH, Array, Value, may_equal
from interop.wording import counted

if TYPE_CHECKING:
    from interop.records.dataset import Records

MOST, AMONG = 32, 4096
"""So many are taken, since a comparison keeps each layer's values; and among so many records."""


class Trial(NamedTuple):
    inputs: list[Array]
    description: str
    notes: list[str]


def examples_in(path: str, models: Mapping[str, Model]) -> Trial:
    """For the first of these models, which are named by their files. All must take its encoding."""
    first, form = next(iter(models.values())), identify(path)
    require(
        form.kind in ("records", "examples", "tensors"),
        f"{path}: expected records, examples or tensors, found {form}",
    )
    notes: list[str] = []
    if form.kind == "records":
        from interop.api.records import read_records

        records = read_records(path)
        for name, model in models.items():
            require_alike(f"{name} takes", model.encoding, f"{path} holds", records.encoding)
        arrays = _first_records(records, notes)
        arrays[first.inputs[0].name] = _laid_out(arrays["planes"], first.inputs[0])
    elif form.kind == "examples":
        from interop.api.examples import read_examples

        examples = read_examples(path)
        columns = examples[:AMONG].to_numpy()
        arrays = {name: columns[name] for name in examples.inputs}
    else:
        from interop.api.tensors import read_tensors

        arrays = dict(read_tensors(path))
    with attributed_to(path):
        inputs, sizes = accepted(first, _chosen(arrays, first, form.kind != "records"))
        require(count := sizes.get(BATCH, 1), "it has no examples that the model can take")
    rows = np.linspace(0, count - 1, min(count, MOST), dtype=int)
    pairs = zip(first.inputs, inputs, strict=True)
    inputs = [x[rows] if value.shape[:1] == (BATCH,) else x for value, x in pairs]
    noun = "record" if form.kind == "records" else "example"
    return Trial(inputs, f"{counted(len(rows), noun)} of {path}", notes)


def _first_records(records: "Records", notes: list[str]) -> dict[str, Array]:
    """Without counting the others, which would read them all."""
    import pyarrow as pa

    table = records.schema.empty_table()
    with closing(records.batches()) as batches:
        while len(table) < AMONG and (batch := next(batches, None)) is not None:
            table = pa.concat_tables([table, pa.table(batch, table.schema)])
    arrays = records.from_arrow(table[:AMONG]).to_numpy()
    if (records.encoding.planes or ())[:1] == ("on_board",):
        fills = arrays["planes"][:, 0].all(axis=(1, 2))
        arrays = {name: values[fills] for name, values in arrays.items()}
        if not fills.all():
            notes.append("passed over the records whose board is smaller than their planes")
    return arrays


def _laid_out(planes: Array, value: Value) -> Array:
    """With the channels last, if only that fits."""
    turned = planes.transpose(0, 2, 3, 1)
    fits = [may_equal(x.shape[1:], value.shape[1:]) for x in (planes, turned)]
    return turned if fits == [False, True] else planes


def _chosen(arrays: Mapping[str, Array], model: Model, may_go_by_order: bool) -> list[Array]:
    names = [value.name for value in model.inputs]
    if set(names) <= set(arrays):
        return [arrays[name] for name in names]
    require(
        may_go_by_order and len(arrays) == len(names),
        f"expected the inputs {', '.join(names)}, found {', '.join(arrays):.200}",
    )
    return list(arrays.values())
