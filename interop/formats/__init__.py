"""File formats, one module or folder each.

Every format has these two verbs, or only the first. Their keyword-only parameters are its options.

    read(paths: list[Path], *, ...) -> list[Records]    # one or more, for the caller to join
    write(layout: Layout, batches: Iterable[RecordBatch], target: Target, *, ...) -> None

A format whose files can be told by their first bytes also has `recognise(head: bytes) -> bool`;
one that is a zip archive has `recognise_members(names: set[str]) -> bool`.
"""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from interop.errors import require_choice


class Format(NamedTuple):
    suffixes: tuple[str, ...] = ()
    """File names that stand for this format when the content does not say."""
    folder: bool = False
    """Whether a destination without a suffix is a folder of several files."""
    export: bool = False
    """Whether it is a trainer's folder of batches, known by the manifest beside it."""


_ARCHIVES = (".gz", ".tar", ".tgz")
FORMATS = {
    "arrow": Format((".arrow", ".feather"), folder=True),
    "parquet": Format((".parquet",)),
    "npz": Format((".npz",)),
    "leela": Format(_ARCHIVES, folder=True),
    "minigo": Format((".tfrecord", ".zz")),
    "katago": Format((".npz",)),
    "lc0": Format(_ARCHIVES),
    "sgf": Format((".sgf", ".sgfs", ".zip", *_ARCHIVES)),
    "dl4j": Format(export=True),
    "torchsharp": Format(export=True),
    "gotch": Format(export=True),
}


def module_of(format: str) -> ModuleType:
    require_choice("format", format, tuple(FORMATS))
    return import_module(f"interop.formats.{format}")


def format_of_suffix(name: str, among: Collection[str] = FORMATS) -> str | None:
    """The first format that has the name's suffix. That of `games.sgf.gz` is `.sgf`."""
    name = name.lower()
    fitting = (
        format
        for stem in (name.removesuffix(".gz"), name)
        for format in among
        if stem.endswith(FORMATS[format].suffixes)
    )
    return next(fitting, None)
