"""Converting to records, examples or sequences: one output or a split, as files or as shards."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from interop.api.destinations import part_name, require_apart, stale_parts
from interop.api.selection import Selection
from interop.api.sequences import notes_on, read_sequences
from interop.api.sources import Found, find
from interop.api.tables import open_table, read_found, write_shares
from interop.conversion.request import Converted, Output, Request, wrote
from interop.errors import InteropError
from interop.formats.common.declaration import Shape
from interop.records.encoding import as_encoding
from interop.records.table import Table
from interop.sequences.dataset import Sequences
from interop.shards.conversion import Conversion, convert_found, growing, prepare
from interop.shards.executors import executor_of
from interop.shards.recipe import Recipe
from interop.storage.places import Place, place_of
from interop.storage.staging import SHARDS, require_free
from interop.uris import without_keys
from interop.wording import counted


def convert_to_table(request: Request) -> Converted:
    started, selection = time.perf_counter(), _selection(request.writing)
    paths = [part_name(request.output, n) for n in range(len(selection.split))] or [request.output]
    is_sharded = request.destination.is_folder and request.destination.form.shape is Shape.SHARDS
    if request.writing.get("executor", "local") == "local":
        request.writing.setdefault("workers", min(4, os.cpu_count() or 1))
    kind = request.destination.form.kind
    convert = _into_shards if is_sharded and request.kind == kind else _into_files
    done = convert(request, selection, paths)
    done.facts[kind] = sum(output.count for output in done.outputs)
    done.facts["seconds"] = round(time.perf_counter() - started, 2)
    return done


def _selection(options: dict[str, Any]) -> Selection:
    """Takes its own out of `options`."""
    if "group" in options and "split" not in options:
        raise InteropError("--group says what stays together in a split; add --split")
    selection = Selection(**{k: options.pop(k) for k in Selection._fields if k in options})
    if not isinstance(split := selection.split, str):
        return selection
    try:
        return selection._replace(split=[float(share) for share in split.split(",")])
    except ValueError:
        raise InteropError(
            f"expected --split to be shares such as 0.9,0.1, found {split!r}"
        ) from None


def _obsolete(request: Request, paths: list[str], sources: Sequence[Place]) -> list[Place]:
    """The parts of an earlier split that must go. A collision with the sources is refused."""
    shares = 0 if paths == [request.output] else len(paths)
    for part in (obsolete := stale_parts(request.output, shares, sources)):
        require_free(part, request.destination.is_folder, request.overwrite)
    require_apart(sources, [*map(place_of, paths), *obsolete])
    return obsolete


def _into_files(request: Request, selection: Selection, paths: list[str]) -> Converted:
    options = request.writing
    if options.pop("executor", "local") != "local" or "address" in options:
        raise InteropError(
            "--executor and --address are for converting records into a folder of Arrow shards; "
            "give a destination without a suffix"
        )
    for path in paths:
        require_free(place_of(path), request.destination.is_folder, request.overwrite)
    found, source = _read(request)
    sources = [place for part in source.origins[:1] for place in part.opened_with]
    table = _as_asked(request, source)
    options |= {"obsolete": _obsolete(request, paths, sources), "progress": request.progress}
    shares, to, layout = selection.shares(table), request.to, table.narrowest_layout
    counts = write_shares(shares, paths, to, overwrite=request.overwrite, **options)
    pairs = zip(counts, map(without_keys, paths), strict=True)
    outputs = [wrote(count, layout.noun, path, to) for count, path in pairs]
    facts: dict[str, Any] = {"outputs": [{"output": x.path, layout.kind: x.count} for x in outputs]}
    if layout.kind == "sequences":
        facts |= {"output": outputs[0].path} | getattr(source, "counts", {})
    else:
        facts |= found.omitted(source)
    notes = notes_on(source) if isinstance(source, Sequences) else found.notes_on(source)
    return Converted(layout.kind, to, outputs, facts, [*getattr(source, "notes", ()), *notes])


def _read(request: Request) -> tuple[Found, Any]:
    if request.kind == "sequences":
        return Found(), read_sequences(request.sources, request.format, **request.reading)
    return open_table(request.kind, request.sources, request.format, **request.reading)


def _as_asked(request: Request, source: Any) -> Table[Any]:
    """In the kind to be written. It takes the options for that out of the request."""
    kinds, options = (request.kind, request.destination.form.kind), request.writing
    if kinds == ("sequences", "records"):
        records = source.to_records()
        return records.with_encoding(options.pop("encoding", records.encoding))
    table = Sequences.from_records(source) if kinds == ("records", "sequences") else source
    if alignment := options.pop("alignment", None):
        table = table.with_alignment(alignment)
    return table if (cast := options.pop("cast", None)) is None else table.cast(cast)


def _into_shards(request: Request, selection: Selection, paths: list[str]) -> Converted:
    folders, options, overwrite = list(map(place_of, paths)), request.writing, request.overwrite
    for folder in folders:
        prepare(folder, overwrite)
    found = find(request.sources, request.format, growing(folders, overwrite), request.kind)
    obsolete = _obsolete(request, paths, found.places)
    running = options.pop("executor", "local"), options.pop("address", None)
    workers, encoding = options.pop("workers", None), request.reading.pop("encoding", None)
    recipes = [
        Recipe(encoding and as_encoding(encoding), request.reading, selection, share, **options)
        for share in range(len(paths))
    ]
    # Ray reports a lost worker on standard output.
    with redirect_stdout(sys.stderr), executor_of(*running, workers, request.progress) as executor:
        conversions = convert_found(found, folders, recipes, executor, overwrite, obsolete)
    result = Converted(request.kind, request.to, [], {"outputs": []})
    for path, done in zip(map(without_keys, paths), conversions, strict=True):
        result.outputs.append(_output(path, done))
        counts = {request.kind: done.manifest.records, "added": done.added, "written": done.written}
        result.facts["outputs"].append(
            {"output": path, "shards": len(done.manifest.shards)} | counts
        )
        if done.renamed:
            held = counted(done.renamed, "source")
            result.notes.append(f"{path} holds {held} already, under another name")
        if done.resumed:
            result.notes.append(f"kept {counted(done.resumed, 'shard')} of an interrupted run")
    if request.kind == "examples" and any(done.written for done in conversions):
        result.notes += read_found(found, None, request.reading).notes
    result.facts |= found.omitted(done.manifest)
    result.notes += found.notes_on(done.manifest)
    return result


def _output(path: str, done: Conversion) -> Output:
    records, shards = done.manifest.records, len(done.manifest.shards)
    noun = done.manifest.layout.noun
    if done.written + done.resumed == shards and done.added == records:
        return wrote(records, noun, path, SHARDS)
    whole = f"{counted(records, noun)} in {counted(shards, 'shard')}"
    sentence = f"{path} is up to date, with {whole}."
    if done.added:
        sentence = f"Added {counted(done.added, noun)} to {path}, which now holds {whole}."
    elif done.written:
        sentence = f"Rebuilt {counted(done.written, 'shard')} of {path}, which holds {whole}."
    return Output(path, records, sentence)
