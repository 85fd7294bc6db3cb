"""`interop convert` into a folder of shards."""

import sys
from contextlib import redirect_stdout
from typing import Any

from interop.api import records as api
from interop.api.selection import Selection
from interop.api.sources import Found
from interop.cli.options import default_workers
from interop.cli.output import counted, note, note_omissions, progress_bar
from interop.formats.common.options import require_known
from interop.records.encoding import as_encoding
from interop.shards.conversion import Conversion, convert_found
from interop.shards.executors import executor_of
from interop.shards.recipe import Recipe
from interop.storage.places import Place, place_of


def convert(
    found: Found,
    outputs: list[str],
    obsolete: list[Place],
    encoding: str | None,
    reading: dict[str, Any],
    selection: Selection,
    as_json: bool,
    *,
    executor: str = "local",
    address: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    **writing: Any,
) -> dict[str, Any]:
    require_known(writing, {"arrow": api.writer_of("arrow")}, "writing")
    if workers is None and executor == "local":
        workers = default_workers()
    wanted, written = as_encoding(encoding) if encoding else None, []
    recipes = [Recipe(wanted, reading, selection, at, **writing) for at in range(len(outputs))]
    with (
        redirect_stdout(sys.stderr),  # Where Ray reports a lost worker.
        progress_bar("Converting") as progress,
        executor_of(executor, address, workers, progress) as runner,
    ):
        folders = list(map(place_of, outputs))
        conversions = convert_found(found, folders, recipes, runner, overwrite, obsolete)
    for path, done in zip(outputs, conversions, strict=True):
        written.append(_facts(path, done))
        if done.renamed:
            note(f"{path} holds {counted(done.renamed, 'source')} already, under another name")
        if done.resumed:
            note(f"kept {counted(done.resumed, 'shard')} of an interrupted run")
        if not as_json:
            print(_sentence(path, done))
    result = {"format": "arrow", "records": sum(each["records"] for each in written)}
    return result | {"outputs": written} | note_omissions(found, done.manifest)


def _facts(path: str, done: Conversion) -> dict[str, Any]:
    shards = {"shards": len(done.manifest.shards), "written": done.written}
    return {"output": path, "records": done.manifest.records, "added": done.added} | shards


def _sentence(path: str, done: Conversion) -> str:
    records, shards = counted(done.manifest.records, "record"), len(done.manifest.shards)
    if done.written + done.resumed == shards and done.added == done.manifest.records:
        return f"Wrote {records} to {path} (arrow)."
    whole = f"{records} in {counted(shards, 'shard')}"
    if done.added:
        return f"Added {counted(done.added, 'record')} to {path}, which now holds {whole}."
    if done.written:
        return f"Rebuilt {counted(done.written, 'shard')} of {path}, which holds {whole}."
    return f"{path} is up to date, with {whole}."
