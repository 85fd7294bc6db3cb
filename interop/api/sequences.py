"""`read_sequences` and `write_sequences`: choose the format, check its options, and call it."""

import os
from typing import Any

from interop.api.destinations import require_apart
from interop.api.sources import Paths, StrPath, data_within, expand
from interop.errors import InteropError, attributed_to, refusing
from interop.formats import KINDS, format_of_suffix, module_of
from interop.formats.common.options import require_known
from interop.formats.kinds import content_at
from interop.records.dataset import ArrowStream
from interop.sequences.dataset import Sequences
from interop.storage.places import Place, local, place_of
from interop.storage.staging import MANIFEST, names_folder, staged
from interop.tensors.cast import Cast

_FORMATS = KINDS["sequences"]
_NAMES = ", ".join(_FORMATS)


def read_sequences(
    paths: Paths, format: str | None = None, *, alignment: str | None = None, **options: Any
) -> Sequences:
    """Open a file, folder or glob, or a list of them. `docs/sequences.md` lists the `options`.

    `alignment` says how to pad them, in place of the source's own way.
    """
    given = [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    if not given:
        raise InteropError("expected at least one file or folder to read, found none")
    format = format or ("csv" if "filesystem" in options else input_format(given[0]))
    read = module_of(format, "sequences").read
    require_known(options, {format: read}, "reading")
    places = [] if format == "csv" else _places(given, format)
    sequences = read(given if format == "csv" else list(map(local, places)), **options)
    sequences.places = places
    return sequences.with_alignment(alignment) if alignment else sequences


def input_format(path: str) -> str:
    content = content_at(path)
    if content and content.format in _FORMATS:
        return content.format
    raise InteropError(
        f"{path}: cannot tell its format; if it is one of {_NAMES}, say which with --from (format=)"
    )


def _places(given: list[str], format: str) -> list[Place]:
    """An export is a folder, and any other folder stands for its files of this format."""
    paths = []
    for place in (each.absolute() for each in expand(given)):
        path = place.with_name(place.name.removesuffix(MANIFEST))
        if _FORMATS[format].export or not path.is_dir():
            paths.append(path)
            continue
        with attributed_to(path):
            files = data_within(path)
        paths += [file for file in files if format_of_suffix(file.name, [format], "sequences")]
    if not paths:
        raise InteropError(f"{given[0]}: found no {format} files in it")
    return paths


def write_sequences(
    sequences: Sequences | ArrowStream,
    path: StrPath,
    format: str | None = None,
    *,
    alignment: str | None = None,
    cast: Cast | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write `sequences` to `path`, which appears whole or not at all.

    For a trainer, a path without a suffix becomes a folder of batches, and any other one batch.
    """
    format = output_format(path, format)
    if not (write := getattr(module_of(format, "sequences"), "write", None)):
        raise InteropError(f"the {format} format can be read, but not written")
    require_known(options, {format: write}, "writing")
    if not isinstance(sequences, Sequences):
        sequences = Sequences.from_arrow(sequences)
    require_apart(sequences.places, [place_of(path)])
    sequences = sequences.with_alignment(alignment) if alignment else sequences
    sequences = sequences if cast is None else sequences.cast(cast)
    is_folder = _FORMATS[format].folder and names_folder(path)
    with staged(path, is_folder, overwrite) as target, refusing(path):
        write(sequences, target, **options)


def output_format(path: StrPath, format: str | None) -> str:
    if format := format or format_of_suffix(place_of(path).name, kind="sequences"):
        return format
    if not place_of(path).suffix:
        return "arrow"
    raise InteropError(
        f"{path}: cannot tell the format to write from this name; "
        f"choose one of {_NAMES} with --to (format=)"
    )
