"""File formats, one module or folder each.

Every format has the same two verbs. Their keyword-only parameters are the format's options.

    read(paths: list[Path], *, ...) -> list[Records]    # one or more, for the caller to join
    write(layout: Layout, batches: Iterable[RecordBatch], target: Target, *, ...) -> None

A format whose files can be told by their first bytes also has `recognise(head: bytes) -> bool`.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from interop.errors import require_choice


class Format(NamedTuple):
    suffixes: tuple[str, ...] = ()
    """File names that stand for this format when the content does not say."""
    export: bool = False
    """Whether it is a trainer's folder of batches, known by the manifest beside it."""


FORMATS = {
    "arrow": Format((".arrow", ".feather")),
    "leela": Format((".gz", ".tar", ".tgz")),
    "dl4j": Format(export=True),
    "torchsharp": Format(export=True),
    "gotch": Format(export=True),
}


def module_of(format: str) -> ModuleType:
    require_choice("format", format, tuple(FORMATS))
    return import_module(f"interop.formats.{format}")


def format_of_suffix(name: str) -> str | None:
    name = name.lower()
    return next((key for key, format in FORMATS.items() if name.endswith(format.suffixes)), None)
