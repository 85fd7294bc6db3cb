"""Looking things up in a surveyed HDF5 file, only as far as it holds its own data."""

from itertools import count, takewhile
from typing import Any

from interop.errors import InteropError
from interop.formats.keras.survey import Dataset, Group, Opener
from interop.models.refusals import require
from interop.models.values import Array

SIGNATURE = b"\x89HDF\r\n\x1a\n"
DAMAGE = (ArithmeticError, AttributeError, KeyError, RuntimeError, TypeError, ValueError)
"""With `OSError`, how h5py reports a damaged file."""


def child(group: Any, path: str) -> Any:
    """The group or dataset at `path`, or None. A link is refused: it may leave the file."""
    node = group
    for name in filter(None, path.split("/")):
        if not (isinstance(node, Group) and name in node.members):
            return None
        require(
            node.members[name],
            f"{node.name.rstrip('/')}/{name} is a link, and links are never followed",
        )
        node = node.members[name]
    return node


def children(group: Any) -> dict[str, Any]:
    return {name: child(group, name) for name in group.members} if isinstance(group, Group) else {}


def text(group: Group, attribute: str) -> str:
    """Empty if it is absent."""
    return "".join(_strings(group, attribute)) if attribute in group.attrs else ""


def names(group: Group, attribute: str) -> list[str]:
    """Keras splits a long list over numbered attributes."""
    numbered = takewhile(group.attrs.__contains__, (f"{attribute}{i}" for i in count()))
    parts = [attribute] if attribute in group.attrs else numbered
    return [name for part in parts for name in _strings(group, part)]


def _strings(group: Group, attribute: str) -> list[str]:
    if (strings := group.attrs[attribute]) is None:
        raise TypeError(f"{attribute} of {group.name} is not text")
    return strings


def values(dataset: Any, role: str, shape: tuple[int, ...], opener: Opener) -> Array:
    if not isinstance(dataset, Dataset):
        raise InteropError(f"the file lacks its {role}")
    require(
        dataset.shape == shape,
        f"expected its {role} of shape {list(shape)}, found {list(dataset.shape or ())}",
    )
    require(dataset.dtype.kind == "f", f"expected its {role} to be float32, found {dataset.dtype}")
    require(not dataset.fault, f"its {role} {dataset.fault}")
    return dataset.read(opener)
