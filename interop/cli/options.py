"""Parameters that several commands share."""

import inspect
import os
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from interop.formats import ALL_FORMATS
from interop.formats.common.options import options_of

FORMAT_NAMES = ", ".join(ALL_FORMATS)
Command = TypeVar("Command", bound=Callable[..., None])

Dataset = Annotated[str, typer.Argument(metavar="PATH", help="A file, folder, glob or archive.")]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help=f"If it is not recognised: {FORMAT_NAMES}."),
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Drop bad records and count them.")]
AxisOrder = Annotated[
    str | None, typer.Option("--layout", metavar="nhwc|nchw", help="minigo: the order of the axes.")
]
BoardSize = Annotated[
    int | None, typer.Option(metavar="N", help="sgf: read only games of this size.")
]
Install = Annotated[
    bool, typer.Option("--install", help="Install missing toolchains into the user's cache.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Models: that of the inputs.")]
Kind = Annotated[
    str | None,
    typer.Option(
        metavar="KIND", help="If it is not recognised: records, sequences, tensors, model."
    ),
]


def _option(kind: Any, metavar: str | None, help: str, *flags: str, **more: Any) -> Any:
    return Annotated[
        kind | None, typer.Option(*flags, metavar=metavar, help=help, show_default=False, **more)
    ]


def _integers(text: str) -> list[int]:
    """`2,3`, `2x3` and `201605..201608`; an empty one is the shape of a scalar."""
    return [int(word) for word in re.split(r"[,x: ]+|\.\.", text.strip("[]()")) if word]


_READING = {
    "dtype": _option(
        str, "TYPE", "thfile, csv: the values' type. Exports: planes as uint8 or float32."
    ),
    "shape": _option(object, "2,3", "thfile: the tensor's shape.", parser=_integers),
    "ascii": _option(bool, None, "thfile: decimal text, or packed values.", "--ascii/--no-ascii"),
    "byte_order": _option(str, "little|big", "thfile: that of packed values."),
    "content": _option(str, "tensor|state-dict", "torchsharp: for a file that reads as both."),
    "key": _option(str, "NAME", "torch: read only this entry of a checkpoint."),
    "tensor": _option(list[str], "NAME", "Tensors: take only this one. Repeatable."),
    "alignment": _option(str, "NAME", "Sequences: ALIGN_END, ALIGN_START or EQUAL_LENGTH."),
    "num_labels": _option(int, "N", "csv: the last N values of a row are labels."),
    "num_features": _option(int, "N", "csv: the first N values of a row are features."),
    "label_columns": _option(str, "A,B", "csv: the labels, by name or by position from 1."),
    "label_files": _option(list[str], "PATH", "csv: a file of labels for each file of features."),
    "label_steps": _option(str, "every|last|sequence", "csv: where labels count."),
    "classes": _option(int, "N", "csv: the label is a class from 0, to be made one-hot."),
    "id_column": _option(str, "COLUMN", "csv: it names each row's sequence."),
    "id_case": _option(str, "keep|ignore", "csv: for ids that differ only in letter case."),
    "time_column": _option(str, "COLUMN", "csv: it gives each row's step."),
    "ignore_columns": _option(str, "A,B", "csv: columns to leave out."),
    "window": _option(
        object, "FIRST,LAST", "csv: every sequence has these steps.", parser=_integers
    ),
    "step": _option(str, "integer|month|day", "csv: what the window counts."),
    "separator": _option(str, "CHARACTER", "csv: if it is not recognised; or tab, or space."),
    "decimal": _option(str, ".|,", "csv: the decimal mark, if it is ambiguous."),
    "header": _option(bool, None, "csv: whether a row names the columns.", "--header/--no-header"),
    "skip_rows": _option(int, "N", "csv: lines to pass over at the top of each file."),
    "weights": _option(str, "FILE", "Models: put these weights onto the architecture."),
    "input_shape": _option(
        list[object],
        "3,19,19",
        "Models: an input's shape without the batch, if the file has none. Repeatable.",
        parser=_integers,
    ),
    "normalizer": _option(
        bool,
        None,
        "dl4j: whether a stored normaliser becomes part of the model.",
        "--normalizer/--no-normalizer",
    ),
    "outputs": _option(list[str], "NAME", "Models: keep only this output or layer. Repeatable."),
}
_WRITING = {"batch_size", "binary", "compression", "multi", "shard_size", "unknown_outcome"}


def reading_options(command: Command) -> Command:
    """Give a command the flags for reading tensors, sequences and models, as its `**options`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _READING.items()
    )
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
    return command


def stated(options: dict[str, Any]) -> dict[str, Any]:
    """Of the `reading_options`, those that the user set. Here False means `--no-...`."""
    return {name: value for name, value in options.items() if value is not None}


def divided(
    options: dict[str, Any], write: Callable[..., object] | None, *general: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for reading and those for writing. The writer has the first pick."""
    written = {*general, *(options_of(write) if write else ()), *(options.keys() & _WRITING)}
    reading = {name: value for name, value in options.items() if name not in written}
    return reading, {name: options[name] for name in options.keys() & written}


def default_workers() -> int:
    return min(4, os.cpu_count() or 1)


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set. A format has its own defaults, and refuses options it lacks."""
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }
