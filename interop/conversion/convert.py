"""From any source to any destination: choose the kinds, share out the options, read and write."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from interop.api.identify import Destination, destination_of, doubt_about, identify_for
from interop.api.options import READING, WRITING
from interop.conversion.request import Converted, Output, Request, wrote
from interop.errors import InteropError
from interop.formats import FORMATS, forms
from interop.formats.common.declaration import Form, require_known
from interop.storage.listing import Paths, as_list, expand
from interop.storage.places import StrPath, place_of
from interop.uris import without_keys

if TYPE_CHECKING:
    from interop.records.table import Progress
    from interop.tensors.dtypes import Array


def convert(
    sources: Paths,
    output: StrPath,
    format: str | None = None,
    to: str | None = None,
    *,
    kind: str | None = None,
    as_kind: str | None = None,
    overwrite: bool = False,
    progress: "Progress | None" = None,
    **options: Any,
) -> Converted:
    """Convert records, examples, sequences, tensors or a model exactly, or refuse and say why.

    This is `interop convert`. `format` and `kind` are those of the sources, and `to` and `as_kind`
    those of the output, where they cannot be told. `docs/options.md` lists the `options`.

        done = interop.convert("chunks/", "for-go", to="gotch", split=[0.9, 0.1])
        print(done, *done.notes)
    """
    typed, output = as_list(sources), os.fspath(output)
    source = identify_for(options, typed[0], format, kind or _READ_AS.get(as_kind))
    if not (kind or as_kind) and (question := doubt_about(source, typed, options)):
        _require_sound(source, typed, options)
        raise InteropError(question)
    wanted = as_kind or _kind_to_write(source.kind, output, to)
    if source.kind == "model" and len(typed) > 1:
        raise InteropError("a model converts alone; give its weights with --weights")
    if (source.kind, wanted) not in _CONVERSIONS:
        raise InteropError(f"{typed[0]} holds {source.kind}, which cannot be written as {wanted}")
    destination = destination_of(output, to, wanted)
    reading, writing = _share_out(options, source, destination)
    request = Request(
        typed, format, source.kind, output, destination, reading, writing, overwrite, progress
    )
    return _CONVERSIONS[source.kind, wanted](request)


def _require_sound(source: Form, typed: list[StrPath], options: dict[str, Any]) -> None:
    """A fault that stops the file as sequences and as examples alike comes before the question."""
    from interop.examples.wishes import Wishes

    try:
        source.read(typed, **options)
    except InteropError:
        wishes = Wishes(ignore_columns=options.get("ignore_columns"))
        FORMATS[source.format].forms["examples"].read(expand(typed), wishes=wishes, **options)


def _kind_to_write(found: str, output: str, to: str | None) -> str:
    """The source's own kind, unless the destination can only hold one that it converts to."""
    name = place_of(output).name
    for kind in (found, *(wanted for source, wanted in _CONVERSIONS if source == found)):
        if any(form.format == to if to else form.has_suffix(name) for form in forms(kind)):
            return kind
    return found


def _share_out(
    options: dict[str, Any], source: Form, destination: Destination
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for reading and those for writing. The writer has the first pick."""
    kind, write = destination.form.kind, destination.write
    readable = {name for form in forms(source.kind) for name in form.read.names}
    readable |= {option.name for option in READING[source.kind]}
    writable = write.names | {option.name for option in WRITING[kind]}
    writable |= _BETWEEN_KINDS.get((source.kind, kind), set())
    unknown, known = options.keys() - writable - source.read.names, readable | writable
    of_writers = {name for form in forms() if form.write for name in form.write.names}
    require_known(unknown & of_writers, (), f"writing {destination.form.format}")
    require_known(unknown - readable, known, f"reading {source.format}")
    both = {option.name for option in write.options if option.both_ways} & source.read.names
    reading = {k: v for k, v in options.items() if k not in writable or k in both}
    return reading, {name: value for name, value in options.items() if name in writable}


def _to_table(request: Request) -> Converted:
    from interop.conversion.tables import convert_to_table

    return convert_to_table(request)


def _to_tensors(request: Request) -> Converted:
    from interop.api.tensors import chosen, write_tensors
    from interop.tensors.lazy import LazyTensors

    names = request.writing.pop("tensor", None)
    found, notes = _tensors_of(request)
    tensors = chosen(LazyTensors.of(found), names, request.sources[0])
    if tensors.metadata and "metadata" not in request.destination.write.names:
        keys = ", ".join(map(repr, tensors.metadata))
        notes.append(f"left out the metadata, which {request.to} cannot hold: {keys:.200}")
    output, to = request.output, request.to
    write_tensors(tensors, output, to, overwrite=request.overwrite, **request.writing)
    written = wrote(len(tensors), "tensor", without_keys(output), to)
    facts = {"output": written.path, "tensors": written.count}
    return Converted("tensors", to, [written], facts, notes)


def _tensors_of(request: Request) -> tuple[Mapping[str, "Array"], list[str]]:
    if request.kind == "tensors":
        from interop.api.tensors import open_together

        return open_together(request.sources, request.format, **request.reading), []
    if request.kind == "sequences":
        from interop.api.sequences import notes_on, read_sequences
        from interop.formats.common.exports.sequences import whole

        sequences = read_sequences(request.sources, request.format, **request.reading)
        return whole(sequences.drop(*request.writing.pop("drop", ()))), notes_on(sequences)
    from interop.api.models import read_model

    model = read_model(source := request.sources[0], format=request.format, **request.reading)
    if model.seed is not None and "seed" not in request.reading:
        raise InteropError(f"{source} has no weights; --seed N would draw untrained ones")
    return model.state_dict(), []


def _to_model(request: Request) -> Converted:
    from interop.api.models import notes_on, read_model, size_of, summary_of, write_model

    model = read_model(source := request.sources[0], format=request.format, **request.reading)
    output, to = without_keys(request.output), request.to
    notes = notes_on(without_keys(str(source)), model)
    notes += write_model(model, request.output, to, overwrite=request.overwrite, **request.writing)
    facts = {"output": output} | summary_of(model) | {"notes": notes}
    written = Output(output, len(model.nodes), f"{output}: {size_of(model)}, as {to}")
    return Converted("model", to, [written], facts, notes)


_CONVERSIONS = {
    ("records", "records"): _to_table,
    ("records", "sequences"): _to_table,
    ("sequences", "sequences"): _to_table,
    ("sequences", "tensors"): _to_tensors,
    ("sequences", "records"): _to_table,
    ("examples", "examples"): _to_table,
    ("tensors", "tensors"): _to_tensors,
    ("model", "model"): _to_model,
    ("model", "tensors"): _to_tensors,
}
_READ_AS: dict[str | None, str] = {"examples": "examples"}
"""Other kinds are made of what was read. Examples are a way to read tables and arrays."""
_BETWEEN_KINDS = {
    ("records", "sequences"): {"alignment"},
    ("sequences", "records"): {"encoding"},
    ("sequences", "tensors"): {"drop", "tensor"},
    ("model", "tensors"): {"tensor"},
}
"""Further options, which apply once the data has changed its kind."""
