"""Telling a replay buffer, and where a writer keeps its records until its output is whole."""

from contextlib import suppress
from pathlib import Path

from interop.storage.places import Place

MARKER = "buffer.arrow"


def is_buffer(folder: Place) -> bool:
    """A dataset that merely has the marker's name does not make it one."""
    if not (marker := folder / MARKER).is_file():
        return False
    import pyarrow as pa

    with suppress(pa.ArrowException, OSError), marker.open("rb") as file:
        return (pa.ipc.open_file(file).schema.metadata or {}).get(b"interop.kind") == b"buffer"
    return False


def journal_of(output: Path, number: int = 1) -> Path:
    """Named as unfinished, so that whoever reads the folder around it passes it over."""
    whole = output.resolve()
    return whole.parent / f"{whole.name}{f'.{number}' * (number > 1)}.partial"


def standing_in(place: Place) -> Path | None:
    """The journal of a writer that has not put anything at `place`, because it was killed."""
    if not isinstance(place, Path) or place.is_file() or not is_buffer(journal_of(place)):
        return None
    return None if place.is_dir() and any(place.iterdir()) else journal_of(place)
