"""`read_sequences` and `write_sequences`."""

from functools import partial
from pathlib import Path
from typing import Any

from interop.api.identify import identify_for
from interop.api.tables import write_table
from interop.errors import InteropError, attributed_to
from interop.formats import forms
from interop.formats.common.declaration import Form, require_readable
from interop.records.table import ArrowStream
from interop.sequences.dataset import Sequences
from interop.storage.download import local
from interop.storage.listing import Paths, as_list, data_within, expand
from interop.storage.places import Place, StrPath
from interop.tensors.cast import Cast
from interop.wording import counted

_NOTES = {
    "nan_values": ("NaN or empty value", "became 0"),
    "missing_labels": ("missing label", "masked"),
    "missing_steps": ("missing step", "masked"),
    "rows_outside_window": ("row", "outside the window left out"),
    "blank_rows": ("blank row", "between steps left out; see --blank-rows"),
    "empty_sequences": ("sequence", "without data left out"),
}


def read_sequences(
    paths: Paths, format: str | None = None, *, alignment: str | None = None, **options: Any
) -> Sequences:
    """Open a file, folder or glob, or a list of them. `docs/options.md` lists the `options`.

    `alignment` says how to pad them, in place of the source's own way.

        sequences = interop.read_sequences("sensors.csv", id_column="id", num_labels=1)
    """
    typed = as_list(paths)
    if "filesystem" in options:  # Only a reader that takes it can look at these paths.
        among = forms("sequences", format)
        form = next((form for form in among if "filesystem" in form.read.names), among[0])
    else:
        form = identify_for(options, typed[0], format, "sequences")
    require_readable(options, [form])
    places = [] if form.lists_files else _places(typed, form)
    sequences = form.read(typed if form.lists_files else list(map(local, places)), **options)
    for part in sequences.parts:
        part.opened_with = places
    sequences = sequences.with_alignment(alignment) if alignment else sequences
    files = [place for place in places if isinstance(place, Path)]
    if files and files == places:
        sequences.reopen = partial(read_sequences, files, format, alignment=alignment, **options)
    return sequences


def notes_on(sequences: Sequences) -> list[str]:
    """What their import changed or left out."""
    counts = ((*_NOTES[key], count) for key, count in sequences.counts.items() if count)
    return [f"{counted(count, noun)} {fate}" for noun, fate, count in counts]


def _places(typed: list[StrPath], form: Form) -> list[Place]:
    """An export is a folder, and any other folder stands for its files of this format."""
    places = []
    for place in (each.absolute() for each in expand(typed)):
        with attributed_to(place):
            if form.is_export or not place.is_dir():
                places.append(place)
            else:
                places += [file for file in data_within(place) if form.has_suffix(file.name)]
    if not places:
        raise InteropError(f"{typed[0]}: found no {form.format} files in it")
    return places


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

        interop.write_sequences(sequences, "for-java", "dl4j", batch_size=64)
    """
    if not isinstance(sequences, Sequences):
        sequences = Sequences.from_arrow(sequences)
    sequences = sequences.with_alignment(alignment) if alignment else sequences
    sequences = sequences if cast is None else sequences.cast(cast)
    write_table(sequences, path, format, overwrite=overwrite, **options)
