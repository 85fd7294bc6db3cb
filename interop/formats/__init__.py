"""File formats, one module or folder each.

A format of records has these verbs, or only the first. Keyword-only parameters are its options.

    read(paths: list[Place], *, ...) -> list[Records]   # one or more, for the caller to join
    write(layout: Layout, batches: Iterable[RecordBatch], target: Target, *, ...) -> None

For shards, `read` must give a dataset or a part for each path, unless there is a `read_apart`.

A format whose files can be told by their first bytes also has `recognise(head: bytes) -> bool`;
one that is a zip archive has `recognise_members(names: set[str]) -> bool`.

A format that holds another kind of data has a module named after the kind, with the same verbs:

    tensors.read(path, *, ...) -> dict[str, Array]
    tensors.write(tensors, path, *, ...)
    sequences.read(paths, *, ...) -> Sequences
    sequences.write(sequences, target, *, ...)
    model.read(path, *, ...) -> Model
    model.write(model, target, *, ...)
"""

from collections.abc import Callable, Collection
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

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
    "katago": Format((".npz", *_ARCHIVES)),
    "lc0": Format(_ARCHIVES),
    "sgf": Format((".sgf", ".sgfs", ".zip", *_ARCHIVES)),
    "dl4j": Format(export=True),
    "torchsharp": Format(export=True),
    "gotch": Format(export=True),
    "syft": Format(export=True),
}
"""Those of records."""
KINDS = {
    "records": FORMATS,
    "tensors": {
        "npy": Format((".npy",)),
        "npz": Format((".npz",)),
        "safetensors": Format((".safetensors",)),
        "torch": Format((".pt", ".pth")),
        "arrow": Format((".arrow", ".feather")),
        "onnx": Format((".pb", ".onnx")),
        "dl4j": Format(),
        "torchsharp": Format((".dat",)),
        "thfile": Format(),
        "syft": Format((".tensor", ".json")),
        "gotch": Format((".gt",)),
    },
    "sequences": {
        "arrow": Format((".arrow", ".feather")),
        "npz": Format((".npz",)),
        "csv": Format((".csv", ".tsv")),
        "dl4j": Format(folder=True, export=True),
        "torchsharp": Format(folder=True, export=True),
        "gotch": Format(folder=True, export=True),
    },
    "model": {
        "onnx": Format((".onnx",)),
        "keras": Format((".keras", ".json", ".h5")),
        "torch": Format((".pt", ".pth")),
        "dl4j": Format((".zip",)),
        "torchsharp": Format(folder=True),
        "gotch": Format(folder=True),
        "syft": Format(),
    },
}
ALL_FORMATS = tuple(dict.fromkeys(name for formats in KINDS.values() for name in formats))


def module_of(format: str, kind: str = "records") -> ModuleType:
    require_choice("format" if kind == "records" else f"{kind} format", format, tuple(KINDS[kind]))
    return import_module(f"interop.formats.{format}" + ("" if kind == "records" else f".{kind}"))


def lazily(package: str, **homes: str) -> Callable[[str], Any]:
    """A package's `__getattr__` for names in its modules, so that no kind imports another's."""

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return get


def format_of_suffix(
    name: str, among: Collection[str] | None = None, kind: str = "records"
) -> str | None:
    """The first format that has the name's suffix. That of `games.sgf.gz` is `.sgf`."""
    name = name.lower()
    fitting = (
        format
        for stem in (name.removesuffix(".gz"), name)
        for format in (KINDS[kind] if among is None else among)
        if stem.endswith(KINDS[kind][format].suffixes)
    )
    return next(fitting, None)
