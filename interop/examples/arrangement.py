"""Making inputs, targets and masks of a table's columns: joined, numbered and masked."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError
from interop.examples.layout import ExampleLayout, require_classes
from interop.examples.wishes import Choice
from interop.records.dense import Array, cast_exactly, from_dense, to_dense
from interop.records.layout import TEXT_DTYPES, Column
from interop.records.trainer import MAX_CLASSES, Roles
from interop.wording import counted


@dataclass
class _Survey:
    """What only reading a new column's values can tell."""

    names: set[str] = field(default_factory=set)
    missing: int = 0
    fits_float32: bool = True


class Arrangement:
    """It reads `batches` once, if the new layout depends on the values."""

    def __init__(
        self,
        source: ExampleLayout,
        choice: Choice,
        fill: float | None,
        batches: Iterable[pa.RecordBatch],
    ) -> None:
        self._source, self._choice, self._fill = source, choice, fill
        self._groups = choice.inputs | choice.targets
        self._surveys = {name: _Survey() for name in self._groups}
        unsure = [name for name in self._groups if self._is_unsure(name)]
        first = 0
        for batch in batches if unsure else ():
            for name in unsure:
                self._survey(name, batch, first)
            first += len(batch)
        self._classes = dict(choice.classes)
        for name, survey in self._surveys.items():
            if self._is_text(name) and name not in self._classes:
                self._classes[name] = _in_order(name, survey.names)
                if (found := len(survey.names)) != (said := choice.counts.get(name, found)):
                    raise InteropError(
                        f"{name} holds {found:,} classes, not {said:,}; list them all in order "
                        "with --classes A,B,... (classes=), or leave that out"
                    )
        self.layout = self._layout()

    @property
    def notes(self) -> list[str]:
        """What a user might not expect."""
        notes = []
        for name, survey in self._surveys.items():
            if len(of := self._groups[name]) > 1:
                shown = of if len(of) <= 12 else (*of[:10], "...", of[-1])
                notes.append(f"{name} is the {len(of):,} columns {', '.join(shown)}")
            if survey.missing:
                fate = "masked" if name in self._choice.targets else f"became {self._fill:g}"
                notes.append(f"{counted(survey.missing, 'missing value')} of {name} {fate}")
        if extras := not self._source.roles.inputs and self.layout.extra_names:
            notes.append(f"kept beside the inputs and targets: {', '.join(extras):.200}")
        return notes

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch, layout = self._source.conform(batch), self.layout
        columns = {name: batch[name] for name in layout.extra_names}
        for name, of in self._groups.items():
            column, mask = layout.named[name], layout.roles.masks.get(name)
            known = None
            if column.shape and column == self._source.named.get(of[0]):
                columns[name] = batch[of[0]]
            else:
                values, missing = self._values(name, batch)
                filler = 0 if name in layout.roles.targets else self._fill
                if self._surveys[name].missing:
                    values, known = np.where(missing, filler or 0, values), ~missing
                columns[name] = from_dense(column, values.reshape(len(batch), *column.shape))
            if mask:
                columns[mask] = self._mask(layout.named[mask], batch, known)
        return pa.RecordBatch.from_arrays([columns[n] for n in layout.names], schema=layout.schema)

    def _first(self, name: str) -> Column:
        return self._source.named[self._groups[name][0]]

    def _is_text(self, name: str) -> bool:
        return self._first(name).dtype in TEXT_DTYPES

    def _is_unsure(self, name: str) -> bool:
        first, roles = self._first(name), self._source.roles
        if self._groups[name] == (name,) and name in roles.columns:
            return self._choice.classes.get(name) != roles.classes.get(name)
        return not first.shape or name in self._choice.classes

    def _survey(self, name: str, batch: pa.RecordBatch, first: int) -> None:
        survey, of = self._surveys[name], self._groups[name]
        if self._is_text(name) and name not in self._choice.classes:
            survey.names.update(_texts(batch[of[0]]).drop_null().unique().to_pylist())
            if len(survey.names) > MAX_CLASSES:
                raise InteropError(f"{name} has over the limit of {MAX_CLASSES:,} classes")
            missing = np.asarray(batch[of[0]].is_null())[:, None]
        else:
            values, missing = self._values(name, batch, self._choice.classes)
            if name in self._choice.classes:
                present = cast_exactly(name, values[~missing], "int64")
                require_classes(name, present, len(self._choice.classes[name]))
            with np.errstate(over="ignore"):
                survey.fits_float32 &= bool(((values.astype(np.float32) == values) | missing).all())
        survey.missing += int(missing.sum())
        if survey.missing and name in self._choice.inputs:
            self._require_filler(name, first, *np.argwhere(missing)[:1])

    def _require_filler(self, name: str, first: int, where: Array | None = None) -> None:
        if where is not None and (self._fill is None or self._is_text(name)):
            way = "fill it in" if self._is_text(name) else "give --fill-missing 0 (fill_missing=)"
            row, column = first + where[0], self._groups[name][where[1]]
            raise InteropError(
                f"example {row} (counting from 0) has no {column}"
                f", which is an input; {way}, or leave the column out with --ignore-columns"
            )

    def _values(
        self, name: str, batch: pa.RecordBatch, classes: Mapping[str, tuple[str, ...]] | None = None
    ) -> tuple[Array, Array]:
        """Both are [examples, values]: the numbers, and which of them are null or NaN."""
        of = self._groups[name]
        if self._is_text(name):
            arrays = [_numbers_of(name, _texts(batch[of[0]]), (classes or self._classes)[name])]
        else:
            arrays = [to_dense(each, batch[each]) for each in of]
        arrays = [each.reshape(len(batch), self._first(name).size) for each in arrays]
        if len(arrays) > 1:  # Floats widen exactly as they are joined, but a filler needs room.
            arrays = [
                x if x.dtype.kind == "f" and not self._fill else _as_float64(each, x)
                for each, x in zip(of, arrays, strict=True)
            ]
        values = np.concatenate([np.ma.getdata(each) for each in arrays], axis=1)
        nulls = np.concatenate([np.ma.getmaskarray(each) for each in arrays], axis=1)
        return values, nulls | (values != values)

    def _mask(self, column: Column, batch: pa.RecordBatch, known: Array | None) -> pa.Array:
        stored = column.name in self._choice.masks.values()
        weights = to_dense(column.name, batch[column.name]) if stored else np.ones(len(batch), bool)
        weights = np.ma.filled(weights, 0).reshape(len(batch), -1)
        weights = weights if known is None else weights * known
        return from_dense(column, weights.reshape(len(batch), *column.shape))

    def _layout(self) -> ExampleLayout:
        source, choice = self._source, self._choice
        columns = {name: self._column(name) for name in self._groups}
        masks = {}
        for name in choice.targets:
            stored, has_gaps = choice.masks.get(name), self._surveys[name].missing
            if stored or has_gaps:
                mask = source.named[stored] if stored else Column(f"{name}_mask", "bool")
                shape = columns[name].shape if has_gaps else () if mask.size == 1 else mask.shape
                masks[name] = Column(mask.name, mask.dtype, shape)
        used = {*choice.masks.values(), *(each for of in self._groups.values() for each in of)}
        extras = [column for column in source.columns if column.name not in used]
        named = {name: mask.name for name, mask in masks.items()}
        roles = Roles(tuple(choice.inputs), tuple(choice.targets), named, self._classes)
        return ExampleLayout((*columns.values(), *masks.values(), *extras), roles)

    def _column(self, name: str) -> Column:
        first, count = self._first(name), len(self._groups[name])
        if count > 1:
            fits = self._surveys[name].fits_float32 and np.float32(fill := self._fill or 0) == fill
            return Column(name, "float32" if fits else "float64", (count,))
        if name in self._classes and first.size == 1:
            return Column(name, first.dtype if "int" in first.dtype else "int64")
        return Column(name, first.dtype, first.shape)


def _texts(array: pa.Array) -> pa.Array:
    try:
        return array.cast(pa.string())
    except pa.ArrowInvalid as error:
        raise InteropError("expected the names of classes, found bytes that are no text") from error


def _as_float64(name: str, values: Array) -> Array:
    exact = cast_exactly(name, np.ma.filled(values, 0), "float64")
    return np.ma.MaskedArray(exact, np.ma.getmask(values))


def _numbers_of(name: str, texts: pa.Array, classes: tuple[str, ...]) -> Array:
    numbers = pc.index_in(texts, pa.array(classes, pa.string()))
    if numbers.null_count > texts.null_count:
        stray = texts.filter(numbers.is_null()).drop_null()[0].as_py()
        raise InteropError(f"{name} holds {stray!r}, which is none of {', '.join(classes):.200}")
    return to_dense(name, numbers)


def _in_order(name: str, classes: set[str]) -> tuple[str, ...]:
    """Sorted, so that their numbers do not depend on the order of the rows."""
    if not classes:
        raise InteropError(f"{name} holds no value at all; name another column")
    seen: dict[str, str] = {}
    for each in sorted(classes):
        plain = unicodedata.normalize("NFKC", each).strip().casefold().removesuffix(".")
        if (twin := seen.setdefault(plain, each)) != each:
            raise InteropError(
                f"{name} holds both {twin!r} and {each!r}; spell them alike, or if they are two "
                "classes, list all with --classes A,B,... (classes=)"
            )
    return tuple(sorted(classes))
