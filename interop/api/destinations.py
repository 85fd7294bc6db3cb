"""The outputs of one conversion, and what they must not collide with."""

import re
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from pathlib import Path

from interop.errors import InteropError
from interop.formats.common.exports.manifest import read_json
from interop.storage.places import Place, before_settings, place_of, source_at
from interop.storage.staging import has_manifest

_ONE_UPLOAD_NS = 10 * 10**9


def part_name(output: str, index: int) -> str:
    """That of a split's share: `games.tfrecord.zz` gives `games-0.tfrecord.zz`."""
    path, settings = before_settings(output)
    return re.sub(r"(\.[A-Za-z]\w*)*/*$", rf"-{index}\g<0>", path, count=1) + settings


def require_apart(sources: Iterable[Place], outputs: Sequence[Place]) -> bool:
    """Outputs may replace their sources, but not be read along with others. Says if they do.

    Nothing tells whether such an output is from an earlier run, whose records would double, or
    is a source of its own, whose records must not be lost.
    """
    finals = {output.resolve(): output for output in outputs}
    inside: list[Place] = []
    outside: list[Place] = []
    read = set()
    for source in dict.fromkeys(sources):
        real = source.resolve()
        read |= {real, real.parent}
        output = finals.get(real) or finals.get(real.parent)
        (inside if output else outside).append(output or source)
    if inside and outside:
        raise InteropError(
            f"{inside[0]}: it is among its own sources, with {outside[0]}, so each run would add "
            "their records again; write somewhere else, or if it is an earlier result, delete it"
        )
    for final, output in finals.items():
        if final.parent in read and final.parent.name and has_manifest(final.parent):
            raise InteropError(
                f"{output}: its folder has a manifest, and may hold nothing else; write beside it"
            )
    return bool(inside)


def stale_parts(output: str, shares: int, sources: Iterable[Place]) -> list[Place]:
    """The further parts of an earlier split to `output`, which a new one must not leave."""
    parts = (source_at(part_name(output, index)) for index in count(shares))
    stale = list(takewhile(_holds_something, parts)) if shares else []
    read = {place for source in sources for place in (source.resolve(), source.resolve().parent)}
    first = source_at(part_name(output, 0))
    for part in stale:
        if part.resolve() not in read and not _were_written_together(first, part):
            raise InteropError(
                f"{part} would pass for a part of this split, and may be something else than a "
                "part of the last one; delete it, or choose another name"
            )
    return [place_of(part_name(output, shares + index)) for index in range(len(stale))]


def _holds_something(place: Place) -> bool:
    return any(place.iterdir()) if place.is_dir() else place.exists()


def _were_written_together(first: Place, other: Place) -> bool:
    if not first.exists():
        return False
    if other.is_dir() and has_manifest(other):
        match read_json(other):
            case {"options": {"split": _}}:
                return True
    if not isinstance(other, Path) and other.is_dir():  # A store's folders have no times.
        first, other = [*first.iterdir(), first][0], [*other.iterdir(), other][0]
    apart = abs(first.stat().st_mtime_ns - other.stat().st_mtime_ns)
    return apart <= (0 if isinstance(other, Path) else _ONE_UPLOAD_NS)
