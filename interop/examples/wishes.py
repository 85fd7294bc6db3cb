"""From the roles that a user asks for, or leaves unsaid, to columns of a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from interop.errors import InteropError, require_choice
from interop.examples.foreign import without_subset
from interop.examples.layout import ExampleLayout
from interop.records.layout import TEXT_DTYPES
from interop.records.trainer import MAX_CLASSES

Named = str | int | Sequence[str | int] | Mapping[str, str | Sequence[str]]
"""Columns: `"a,b"` or a list. `"x=a+b"` or `{"x": ["a", "b"]}` joins scalars under a name."""
Classes = int | Sequence[str] | Mapping[str, int | Sequence[str]]
Groups = dict[str, tuple[str, ...]]
"""For each new column, those that it is made of."""

FEATURES = "features"
_USUAL_TARGET = re.compile(r"(?i)y|labels?|targets?|labels_\d+")
_ROW_NUMBERS = re.compile(r"__index_level_\d+__|Unnamed: \d+")


class Wishes(NamedTuple):
    inputs: Named | None = None
    targets: Named | None = None
    classes: Classes | None = None
    ignore_columns: Named | None = None
    fill_missing: float | None = None

    @property
    def named(self) -> list[str]:
        """The columns that are asked for, as they were spelled."""
        return [
            name for each in (self.inputs, self.targets) for _, of in listed(each) for name in of
        ]

    @property
    def ignored(self) -> list[str]:
        return [name for _, of in listed(self.ignore_columns) for name in of]


class Choice(NamedTuple):
    inputs: Groups
    targets: Groups
    masks: dict[str, str]
    classes: dict[str, tuple[str, ...]]
    """Those that were stated. The classes of text are otherwise found by reading it."""
    counts: dict[str, int]
    """For text, how many classes it was said to have."""


def listed(named: Named | None) -> list[tuple[str | None, list[str]]]:
    """Each entry's new name, if it has one, and its columns."""
    if isinstance(named, Mapping):
        return [(new, [of] if isinstance(of, str) else list(of)) for new, of in named.items()]
    if isinstance(named, str):
        entries = [] if named == "none" else [each.partition("=") for each in named.split(",")]
        return [(new, of.split("+")) if sign else (None, [new]) for new, sign, of in entries]
    return [(None, [str(each)]) for each in ([named] if isinstance(named, int) else named or ())]


def resolved(layout: ExampleLayout, name: str) -> str:
    """A table's column may be given in any letter case, or by its position from 1 or from -1."""
    names = layout.header or tuple(layout.names)
    alike = [each for each in names if each.casefold() == name.strip().casefold()]
    if name not in names and len(alike) == 1:
        return alike[0]
    if name not in names and re.fullmatch(r"-?[1-9]\d*", name) and abs(int(name)) <= len(names):
        return names[int(name) - (int(name) > 0)]
    require_choice("column", name, names)
    return name


def choose(layout: ExampleLayout, wishes: Wishes) -> Choice | None:
    """None if nothing tells which columns are targets."""
    roles = layout.roles
    inputs, targets = (_groups(layout, each) for each in (wishes.inputs, wishes.targets))
    if wishes.targets is None:
        usual = [name for name in layout.names if _USUAL_TARGET.fullmatch(without_subset(name))]
        is_plain = len(usual) == 1 or all(name.startswith("labels_") for name in usual)
        # In a table, `y` beside `z` is as likely to be a coordinate.
        is_plain &= not (layout.header and usual == ["y"] and "z" in layout.names)
        found = roles.targets if roles.inputs else usual if is_plain else ()
        targets = {name: (name,) for name in found if name not in _sources(inputs)}
        if not (targets or inputs or roles.inputs):
            return None
    taken = _sources(inputs) | _sources(targets)
    masks = {name: mask for name in targets if (mask := _mask(layout, name)) and mask not in taken}
    if wishes.inputs is None:
        free = roles.inputs or filter(lambda name: _may_be_input(layout, name), layout.names)
        inputs = {name: (name,) for name in free if name not in {*taken, *masks.values()}}
    if not inputs:
        raise InteropError(f"found no input among {layout}; name some with --inputs (inputs=)")
    if both := _sources(inputs) & _sources(targets):
        raise InteropError(f"{min(both)} is both an input and a target; make it one of them")
    if layout.header:
        inputs = _with_scalars_joined(layout, inputs)
    return Choice(inputs, targets, masks, *_classes(layout, inputs, targets, wishes.classes))


def _groups(layout: ExampleLayout, named: Named | None) -> Groups:
    groups = {}
    for new, given in listed(named):
        columns = tuple(resolved(layout, name) for name in given)
        for name in columns:
            if name not in layout.named:
                raise InteropError(f"{name} is both asked for and ignored")
            if len(columns) > 1 and not _is_number(layout, name):
                raise InteropError(f"only numbers can be joined, not {name}; name it on its own")
        groups[new or columns[0]] = columns
    return groups


def _sources(groups: Groups) -> set[str]:
    return {name for columns in groups.values() for name in columns}


def _mask(layout: ExampleLayout, target: str) -> str | None:
    if layout.roles.inputs:
        return layout.roles.masks.get(target)
    usual = (f"{target}_mask", re.sub(r"^labels_(?=\d)|.+", "labels_masks_", target, count=1))
    return next((name for name in usual if name in layout.named), None)


def _may_be_input(layout: ExampleLayout, name: str) -> bool:
    return layout.named[name].dtype not in TEXT_DTYPES and not _ROW_NUMBERS.fullmatch(name)


def _is_number(layout: ExampleLayout, name: str) -> bool:
    column = layout.named[name]
    return not (column.shape or column.dtype in TEXT_DTYPES or name in layout.roles.classes)


def _with_scalars_joined(layout: ExampleLayout, inputs: Groups) -> Groups:
    """The numbers of a table's row are one vector, in the place of the first of them."""
    scalars = tuple(n for n, of in inputs.items() if of == (n,) and _is_number(layout, n))
    if len(scalars) < 2:
        return inputs
    joint = FEATURES
    while joint in inputs.keys() - scalars or joint in layout.named.keys() - scalars:
        joint += "_"
    return dict((joint, scalars) if name in scalars else (name, of) for name, of in inputs.items())


def _classes(
    layout: ExampleLayout, inputs: Groups, targets: Groups, given: Classes | None
) -> tuple[dict[str, tuple[str, ...]], dict[str, int]]:
    groups, stored, counts = inputs | targets, layout.roles.classes, {}
    classes = {name: stored[of[0]] for name, of in groups.items() if of[0] in stored}
    if given is not None and not isinstance(given, Mapping):
        if len(targets) != 1:
            raise InteropError(
                f"there are {len(targets)} targets; say which has classes, as in "
                "--classes NAME=10 (classes={'NAME': 10})"
            )
        given = dict.fromkeys(targets, given)
    for name, stated in (given or {}).items():
        require_choice("input or target", name, tuple(groups))
        first = layout.named[groups[name][0]]
        if hasattr(stated, "__index__"):
            stated = _numbered(name, stated)
            if first.dtype in TEXT_DTYPES:
                counts[name] = len(stated)
            if name in counts or len(classes.get(name, ())) == len(stated):
                continue  # Their own names are better.
            if first.size == len(stated) > 1:
                continue  # It is one-hot already.
        classes[name] = tuple(map(str, stated))
    return classes, counts


def _numbered(name: str, count: Any) -> list[str]:
    if not 1 <= count <= MAX_CLASSES:
        raise InteropError(f"expected 1 to {MAX_CLASSES:,} classes of {name}, found {count}")
    return list(map(str, range(count)))
