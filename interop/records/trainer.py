"""What each column is to a trainer, and the type that it is handed in (`schemas/examples.md`)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError

MAX_CLASSES = 1 << 20


@dataclass(frozen=True)
class Roles:
    inputs: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    masks: Mapping[str, str] = field(default_factory=dict)
    """For a column, the column that masks it."""
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a column, the name of each of its numbers."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.inputs, *self.targets, *self.masks.values())

    def of(self, column: str) -> str:
        if column not in self.columns:
            return "extra"
        return "input" if column in self.inputs else "target" if column in self.targets else "mask"

    def trained_dtype(self, column: str, stored: str) -> str:
        """`float32`, or `int64` for what may be a class or an index."""
        dtype, role = np.dtype(stored), self.of(column)
        is_level = role == "input" and dtype.itemsize <= 2 and column not in self.classes
        return "float32" if dtype.kind in "bf" or role == "mask" or is_level else "int64"

    def to_json(self) -> dict[str, Any]:
        return {
            "inputs": list(self.inputs),
            "targets": list(self.targets),
            "masks": dict(self.masks),
            "classes": {column: list(names) for column, names in self.classes.items()},
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        match isinstance(stored, dict) and cls().to_json() | stored:
            case {
                "inputs": list(inputs),
                "targets": list(targets),
                "masks": dict(masks),
                "classes": dict(classes),
            } if all(map(_are_names, [inputs, targets, [*masks.values()], *classes.values()])):
                named = {column: tuple(names) for column, names in classes.items()}
                return cls(tuple(inputs), tuple(targets), masks, named)
        raise InteropError(f"expected the roles of its columns, found {stored!r:.120}")


def _are_names(names: Any) -> bool:
    return isinstance(names, list) and all(isinstance(name, str) for name in names)


def by_position(roles: Roles) -> dict[str, str]:
    """DL4J's name for each column: `features_0`, `labels_masks_1` and so on."""
    names = {}
    for group, columns in (("features", roles.inputs), ("labels", roles.targets)):
        for number, column in enumerate(columns):
            names[column] = f"{group}_{number}"
            if column in roles.masks:
                names[roles.masks[column]] = f"{group}_masks_{number}"
    return names


def as_matrix(values: NDArray[Any], classes: int = 0) -> NDArray[Any]:
    """For a trainer that takes no `[n]`: as `[n, 1]`, or one-hot if there are `classes`."""
    if classes:
        return (values[:, None] == np.arange(classes)).astype(np.float32)
    return values[:, None] if values.ndim == 1 else values
