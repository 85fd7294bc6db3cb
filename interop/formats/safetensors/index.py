"""Hugging Face's index of a set of tensors that is spread over several files."""

from pathlib import Path, PureWindowsPath

from interop.errors import InteropError, attributed_to
from interop.formats.safetensors import INDEX_SUFFIX
from interop.storage.text import parse_json

_MAX_BYTES = 100_000_000


def index_at(path: Path) -> Path | None:
    """The file itself, or the one in a folder; None for a file of tensors."""
    with attributed_to(path):
        if not path.is_dir():
            with path.open("rb") as file:
                head = file.read(1024)
            return path if b"\0" not in head and b"{" in head else None
        names = sorted(each.name for each in path.glob(f"*{INDEX_SUFFIX}"))
        if len(names) != 1:
            found = ", ".join(names) or "none"
            raise InteropError(f"expected one *{INDEX_SUFFIX} in it, found {found}; name a file")
        return path / names[0]


def weight_map(index: Path) -> dict[str, str]:
    """For each tensor, the name of its file, which lies in or below the index's folder."""
    with attributed_to(index, ValueError):
        if (size := index.stat().st_size) > _MAX_BYTES:
            raise InteropError(f"it has {size:,} bytes, over the limit of {_MAX_BYTES:,}")
        match parse_json(index.read_bytes()):
            case {"weight_map": dict(files)} if all(isinstance(x, str) for x in files.values()):
                for name in dict.fromkeys(files.values()):
                    _require_shard(name)
                return files
        raise ValueError("expected a weight_map with the name of a file for each tensor")


def siblings(path: Path) -> set[str]:
    return set(weight_map(index).values()) if (index := index_at(path)) else set()


def _require_shard(name: str) -> None:
    spelled = PureWindowsPath(name)  # It knows both kinds of separator.
    if spelled.anchor or ".." in spelled.parts or "\0" in name:
        raise InteropError(f"its shard {name!r:.200} lies outside its folder")
    if spelled.suffix != ".safetensors":
        raise InteropError(
            f"expected shards of safetensors, found {name!r:.200}; "
            "give the shards themselves to `interop convert`, which joins them"
        )
