"""From what the user typed (files, folders, globs) to the files of a table, by format."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from interop.api.identify import Evidence, choose, examine, unknown
from interop.errors import InteropError, attributed_to
from interop.examples.foreign import subset_of
from interop.formats import form_of, forms
from interop.formats.common.declaration import Form, Match
from interop.formats.common.exports.manifest import Manifest, malformed, read_json
from interop.formats.common.exports.reader import Export
from interop.formats.common.partitions import Partition, partitions_of
from interop.formats.common.shard_manifest import ShardManifest, lists_shards
from interop.records.table import Table
from interop.storage.download import local
from interop.storage.journals import is_buffer
from interop.storage.leftovers import UNFINISHED
from interop.storage.listing import (
    Paths,
    as_list,
    common_folder,
    data_within,
    expand,
    names_below,
    names_of,
)
from interop.storage.places import Place
from interop.storage.staging import MANIFEST, SHARDS, beside, has_manifest, require_finished
from interop.wording import counted, first_and_others


@dataclass
class Source:
    """Files to be read together. For an export, it is the one folder."""

    format: str
    paths: list[Place]
    partitions: dict[Place, Partition] = field(default_factory=dict)
    kind: str = "records"

    @property
    def form(self) -> Form:
        return form_of(self.format, self.kind)

    @property
    def export(self) -> Export | None:
        """The export that it is, if it is one and has a manifest."""
        is_listed = self.form.is_export and beside(self.paths[0], MANIFEST).exists()
        return Export(local(self.paths[0])) if is_listed else None

    def apart(self) -> list["Source"]:
        own = ({p: self.partitions[p]} if p in self.partitions else {} for p in self.paths)
        return [
            Source(self.format, [p], x, self.kind) for p, x in zip(self.paths, own, strict=True)
        ]


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    ignored: list[Place] = field(default_factory=list)
    """Files within the folders that hold no records of a format asked for."""
    sharded: dict[Place, ShardManifest] = field(default_factory=dict)
    """The folders of shards that have a manifest."""
    origins: dict[Place, Place] = field(default_factory=dict)
    """Where the exports came from that had to be fetched."""
    unfinished: list[Place] = field(default_factory=list)
    """Files that were passed over since they are named as still being written."""

    @property
    def kind(self) -> str:
        return self.sources[0].kind if self.sources else "records"

    @property
    def places(self) -> list[Place]:
        return [self.origins.get(path, path) for source in self.sources for path in source.paths]

    @property
    def formats(self) -> str:
        return ", ".join(dict.fromkeys(source.format for source in self.sources))

    def omitted(self, read: Table[Any] | ShardManifest) -> dict[str, Any]:
        """What was left out of the records that have been read from these files."""
        files = self.ignored + self.unfinished
        return {"skipped": read.skipped, "ignored_files": list(map(str, files))}

    def notes_on(self, read: Table[Any] | ShardManifest) -> list[str]:
        """The same in words."""
        notes = []
        if self.ignored:
            notes.append(f"found no {self.kind} in {first_and_others(self.ignored)}")
        if self.unfinished:
            files = first_and_others(self.unfinished)
            notes.append(f"passed over {files}, named as still being written")
        if read.skipped:
            notes.append(f"skipped {counted(read.skipped, 'record')}; first {read.first_skip}")
        return notes

    def add(self, form: Form, path: Place) -> None:
        path = path.absolute()  # It is read later, perhaps from another working folder.
        if (form.is_export or form.is_local) and (copy := local(path)) != path:
            self.origins[copy], path = path, copy
        if self.sources and self.sources[-1].format == form.format and not form.is_export:
            self.sources[-1].paths.append(path)
        else:
            self.sources.append(Source(form.format, [path], kind=form.kind))


def find(
    paths: Paths, format: str | None = None, without: Collection[Place] = (), kind: str = "records"
) -> Found:
    """Files in the folders `without` do not count when they lie within a folder that is given."""
    found, among, typed = Found(), forms(kind, format), as_list(paths)
    places = expand(typed, found.unfinished)
    loose = _examined([place for place in places if not place.is_dir()])
    alike = {} if format else _forms_of(loose, [], kind)
    for place in places:
        with attributed_to(place):
            if place not in loose:
                _add_folder(found, place, format, without, kind)
            else:
                found.add(alike.get(place) or choose(loose[place], among, bool(format)), place)
    top = common_folder(typed)
    for source in found.sources:
        if "partitions" in source.form.read.needs:
            source.partitions = partitions_of({p: names_below(top, p.parent) for p in source.paths})
    return found


def _add_folder(
    found: Found, folder: Place, format: str | None, without: Collection[Place], kind: str
) -> None:
    if is_buffer(folder):
        if format not in (None, SHARDS):
            raise InteropError(f"it is a replay buffer, which holds Arrow, not {format}")
        found.add(form_of(SHARDS, "records"), folder)
        return
    require_finished(folder)
    is_listed = has_manifest(folder)
    match content := is_listed and read_json(folder):
        case {"kind": "records" | "examples" as stated} if stated != kind:
            raise InteropError(f"it holds {stated}, not {kind}")
    if is_listed and lists_shards(content):
        manifest = found.sharded[folder.absolute()] = ShardManifest.from_json(content)
        manifest.require_present(folder)
        format = format or SHARDS
    elif is_listed:
        listed = Manifest.read(folder).format
        if listed not in [form.format for form in forms(kind) if form.is_export]:
            raise malformed("the manifest of an export", content)
        if format not in (None, listed):
            raise InteropError(f"its manifest says that it is a {listed} export, not {format}")
        format = listed
    among = forms(kind, format)
    if format and among[0].is_export:
        found.add(among[0], folder)
        return
    held = _forms_of(
        _examined(_files(folder, without, found.unfinished)), among if format else [], kind
    )
    present = [form for form in among if form in held.values()]
    if not present:
        raise (
            InteropError(f"found no {format} files in it")
            if format
            else unknown(f"found no {kind} in it", among)
        )
    if len(present) > 1:
        names = " and ".join(sorted(form.format for form in present))
        raise InteropError(f"it holds both {names} files; choose with --from")
    [form] = present
    if form.is_export:
        raise InteropError(
            f"it has no manifest; to read it as a trainer's own batches, give --from {form.format}"
        )
    # A file that is named like the others but is damaged must reach the reader, to be reported.
    series = {_series(file) for file, own in held.items() if own == form}
    for file, own in held.items():
        is_data = own == form or (not own and _series(file) in series)
        if is_data and not form.passes_over(names_below(names_of(folder), file)):
            found.add(form, file)
        elif not file.name.endswith(MANIFEST):
            found.ignored.append(file)
    if kind == "examples" and not form.is_local:
        _require_one_subset(folder, [file for file, own in held.items() if own == form])


def _require_one_subset(folder: Place, files: list[Place]) -> None:
    """Training on the test set as well would go unnoticed."""
    top = names_of(folder)
    found = {subset_of(name) for file in files for name in names_below(top, file)}
    if len(subsets := sorted(filter(None, found))) > 1:
        raise InteropError(
            f"it holds the subsets {' and '.join(subsets)}; give the folder or a glob of one, "
            "or list the files if you want them together"
        )


def _files(folder: Place, without: Collection[Place], unfinished: list[Place]) -> list[Place]:
    files, whole = data_within(folder, unfinished), folder.resolve()
    for inner in (each for each in without if whole in each.parents):
        files = [file for file in files if file.parent.resolve() != inner]
    top = names_of(folder)
    for file in files:
        if file.name == UNFINISHED:
            with attributed_to(file.parent):
                require_finished(file.parent)
        if "_delta_log" in names_below(top, file):
            raise InteropError(
                "it is a Delta table, whose folder keeps deleted rows too; "
                "open it with Delta's own library, and give that to Records.from_arrow"
            )
    return [file for file in files if file.is_file() or not file.exists()]


def _series(file: Place) -> str:
    return re.sub("[0-9]+", "0", file.name)


def _examined(files: list[Place]) -> dict[Place, Evidence]:
    examined = {}
    for file in files:
        with attributed_to(file):
            examined[file] = examine(file)
    return examined


def _forms_of(
    files: dict[Place, Evidence], asked: Sequence[Form], kind: str
) -> dict[Place, Form | None]:
    """By content. A file that shows none goes by its name, so that damage reaches a reader.

    A suffix can stand for several formats, so it counts only for those that are present.
    """
    among, held = forms(kind), {}
    least = Match.IF_NAMED if kind == "examples" else Match.LIKELY  # Any arrays may be examples.
    for file, evidence in files.items():
        with attributed_to(file):
            held[file] = evidence.best(among, least)
    present = [form for form in among if form in asked or form in held.values()]
    for file, evidence in files.items():
        if not held[file] and evidence.is_nondescript:
            held[file] = evidence.by_name(present or (among if evidence.is_damaged else []))
    return held
