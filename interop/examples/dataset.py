"""`Examples`, a lazy sequence of named inputs and targets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Self

import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.examples import items as each
from interop.examples.arrangement import Arrangement
from interop.examples.foreign import layout_of_arrays, layout_of_table
from interop.examples.layout import ExampleLayout
from interop.examples.spool import kept
from interop.examples.wishes import Classes, Named, Wishes, choose, resolved
from interop.records.rebatch import rebatch
from interop.records.table import ArrowStream, FixedTable


class Examples(FixedTable[ExampleLayout]):
    """Inputs and targets of any fixed shape, with masks, classes and extra columns.

    Get them from `interop.read_examples`, or from one of the `from_` methods.

        data = interop.Examples.from_arrays(inputs={"x": images}, targets={"y": labels})
    """

    notes: Sequence[str] = ()
    """What giving the columns their roles joined, masked or left aside."""
    states_roles = True
    """Whether the roles came with the data, rather than being given to a table that had none."""

    @classmethod
    def from_arrays(
        cls,
        inputs: Any,
        targets: Any = None,
        *,
        masks: Mapping[str, Any] | None = None,
        extras: Mapping[str, Any] | None = None,
        classes: Classes | None = None,
    ) -> Self:
        """Copy arrays or tensors of n rows, by name. A lone input is `x`, and a lone target `y`.

        `masks` go by their targets' names. A scalar target of None or NaN is masked, and one of
        text becomes the number of its class.

            data = interop.Examples.from_arrays({"x": images}, {"y": digits}, classes=10)
        """
        inputs = inputs if isinstance(inputs, Mapping) else {"x": inputs}
        if not isinstance(targets, Mapping):
            targets = {} if targets is None else {"y": targets}
        for name in (masks or {}).keys() - targets.keys():
            raise InteropError(f"there is a mask for {name!r}, which is no target")
        named_masks = {f"{name}_mask": mask for name, mask in (masks or {}).items()}
        given = [*inputs.items(), *targets.items(), *named_masks.items(), *(extras or {}).items()]
        arrays = {name: each.owned(name, values) for name, values in given}
        if len(arrays) < len(given):
            raise InteropError(f"expected no name twice, found {', '.join(n for n, _ in given)}")
        layout = layout_of_arrays(arrays)
        loose = cls._holding(layout, [layout.batch(arrays)])
        arranged = loose.with_roles(list(inputs), list(targets), classes=classes)
        held = cls._holding(arranged.layout, list(arranged.batches()))
        held.notes = arranged.notes
        return held

    @classmethod
    def from_arrow(
        cls,
        data: ArrowStream,
        inputs: Named | None = None,
        targets: Named | None = None,
        **options: Any,
    ) -> Self:
        """Take all of an Arrow C stream, such as a table or a data frame. See `with_roles`.

        A `pyarrow.Table` is shared and not copied. A long stream goes to a temporary file.

            data = interop.Examples.from_arrow(frame, targets="species")
        """
        ignored = Wishes(**options).ignored
        with attributed_to("the Arrow stream", pa.ArrowException):
            stream = pa.RecordBatchReader.from_stream(data)
            first = [batch] if (batch := next(filter(len, stream), None)) else []
            layout = layout_of_table(stream.schema, first, ignored)
            batches = map(layout.conform, chain(first, stream))
            if isinstance(data, pa.Table | pa.RecordBatch):
                loose = cls._holding(layout, list(batches))
            else:
                loose = cls(layout, kept(rebatch(batches, layout.batch_rows)))
        return loose.with_roles(inputs, targets, **options)

    @classmethod
    def from_iterable(
        cls,
        items: Iterable[Any] | Any,
        inputs: Named | None = None,
        targets: Named | None = None,
        *,
        batched: bool | None = None,
        **options: Any,
    ) -> Self:
        """Run through any iterable, torch `Dataset` or `DataLoader` once, into a temporary file.

        An item is a pair (x, y), a tuple with a value for each of `inputs` and `targets`, or a
        mapping. With `batched` it is many examples, as it is taken to be from a `DataLoader`.

            data = interop.Examples.from_iterable(torch_dataset, classes=10)
        """
        names = Wishes("x" if inputs is None and targets else inputs, targets).named
        names += ["y"] * (inputs is not None and targets is None)
        is_batched = each.gives_batches(items) if batched is None else batched
        chunks = each.chunks(items, names, is_batched)
        if not (first := next(chunks, None)):
            raise InteropError("expected at least one item, found none")
        layout = layout_of_arrays(first)

        def batches() -> Iterator[pa.RecordBatch]:
            yield from map(layout.batch, chain([first], chunks))

        loose = cls(layout, kept(rebatch(batches(), layout.batch_rows)))
        is_lone = targets is None and len(layout.columns) == 1
        return loose.with_roles(inputs, [] if is_lone else targets, **options)

    def with_roles(
        self,
        inputs: Named | None = None,
        targets: Named | None = None,
        *,
        classes: Classes | None = None,
        ignore_columns: Named | None = None,
        fill_missing: float | None = None,
    ) -> Self:
        """The same examples with these inputs and targets. `docs/examples.md` has the defaults.

        It reads them once if their classes, or which values are missing, must be found.
        """
        wishes, source = Wishes(inputs, targets, classes, ignore_columns, fill_missing), self.layout
        if wishes == Wishes() and source.roles.inputs:
            return self
        absent = () if source.header else set(wishes.ignored) - set(source.names)  # Never read.
        ignored = {resolved(source, name) for name in wishes.ignored if name not in absent}
        table = self.drop(*(name for name in source.names if name in ignored))
        if not (choice := choose(table.layout, wishes)):
            table.states_roles = False
            return table
        arrangement = Arrangement(table.layout, choice, fill_missing, table.batches())
        parts = [part.mapped(arrangement.apply) for part in self.parts]
        for part, before in zip(parts, self.parts, strict=True):
            part.has_checksums, part.is_stored_batch = before.has_checksums, before.is_stored_batch
        arranged = type(self)(arrangement.layout, parts)
        arranged.notes, arranged.is_share = arrangement.notes, self.is_share
        arranged.states_roles = bool(source.roles.inputs)
        return arranged

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.layout.roles.inputs

    @property
    def targets(self) -> tuple[str, ...]:
        return self.layout.roles.targets

    @property
    def classes(self) -> dict[str, list[str]]:
        """For each column that has classes, the name of each number."""
        return self.layout.roles.to_json()["classes"]

    def __repr__(self) -> str:
        return f"<Examples: {self.layout}>"
