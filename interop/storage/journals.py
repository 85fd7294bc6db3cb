"""Telling a replay buffer, and where a writer keeps its records until its output is whole."""

from contextlib import suppress
from pathlib import Path

from interop.storage.places import Place, arrow_input

MARKER = "buffer.arrow"
MAX_JOURNALS = 32


def is_buffer(folder: Place) -> bool:
    """A dataset that merely has the marker's name does not make it one."""
    with suppress(OSError):
        if (marker := folder / MARKER).is_file():
            import pyarrow as pa

            with suppress(pa.ArrowException), arrow_input(marker) as file:
                metadata = pa.ipc.open_file(file).schema.metadata or {}
                return metadata.get(b"interop.kind") == b"buffer"
    return False


def journals_of(output: Path) -> list[Path]:
    """Named as unfinished, so that whoever reads the folder around them passes them over."""
    whole = output.resolve()
    ends = (".partial", *(f".{number}.partial" for number in range(2, MAX_JOURNALS + 1)))
    return [whole.parent / (whole.name + end) for end in ends]


def standing_in(place: Place) -> Path | None:
    """The journal of a writer that has not put anything at `place`, because it was killed."""
    if not isinstance(place, Path) or place.is_file() or (place.is_dir() and any(place.iterdir())):
        return None
    is_loop = place.is_symlink() and not place.exists()
    return None if is_loop else next(filter(is_buffer, journals_of(place)), None)
