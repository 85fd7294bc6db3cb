"""The inputs and targets of any data, as a network has to see them."""

import math
from typing import NamedTuple

from interop.api.models import read_model
from interop.errors import InteropError
from interop.models.graph import Model, require_alike
from interop.records.layout import FixedLayout, Layout, TableLayout
from interop.sequences.layout import Layout as SequenceLayout


class Stream(NamedTuple):
    """An input or a target, with classes as one-hot rows."""

    shape: tuple[int, ...]
    """Of one example, or of one step."""
    timed: bool = False
    is_distribution: bool = False
    is_outcome: bool = False
    has_full_mask: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def streams_of(layout: TableLayout) -> tuple[list[Stream], list[Stream]]:
    """The inputs and the targets."""
    roles, is_records = layout.roles, layout.kind == "records"

    def stream(name: str) -> Stream:
        if isinstance(layout, SequenceLayout):
            return Stream(layout.named[name].cell.shape, layout.named[name].timed)
        assert isinstance(layout, FixedLayout)
        if name in roles.targets and name in roles.classes:
            return Stream((len(roles.classes[name]),), is_distribution=True)
        return Stream(
            layout.named[name].shape,
            is_distribution=is_records and name == "policy",
            is_outcome=is_records and name == "outcome",
            has_full_mask=name in roles.masks and bool(layout.named[roles.masks[name]].shape),
        )

    return list(map(stream, roles.inputs)), list(map(stream, roles.targets))


def read_model_alike(source: str, layout: TableLayout) -> Model:
    """The model at `source`, which must not state another encoding than the data's."""
    model = read_model(source)
    if isinstance(layout, Layout):
        require_alike(f"{source} takes", model.encoding, "the data", layout.encoding)
    return model


def read_model_for(
    source: str, layout: TableLayout, inputs: list[Stream], targets: list[Stream]
) -> Model:
    """The model at `source`, which must have one input or output for each stream."""
    model = read_model_alike(source, layout)
    if (len(model.inputs), len(model.outputs)) != (len(inputs), len(targets)):
        raise InteropError(
            f"{source}: it has {len(model.inputs)} inputs and {len(model.outputs)} outputs, but "
            f"the data has {len(inputs)} inputs and {len(targets)} targets; choose with --inputs "
            "and --targets, or leave out --model"
        )
    return model
