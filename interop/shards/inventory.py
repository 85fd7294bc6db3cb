"""What a folder of shards already holds of the sources that a run is given."""

from dataclasses import replace
from typing import NamedTuple

from interop.errors import InteropError, attributed_to
from interop.formats.common.declaration import spelled
from interop.formats.common.exports.manifest import read_json
from interop.formats.common.shard_manifest import (
    ShardManifest,
    SourceEntry,
    lists_shards,
    sha256_of,
)
from interop.shards.recipe import Input, Recipe
from interop.storage.places import Place
from interop.storage.staging import has_manifest, require_free


class Inventory(NamedTuple):
    manifest: ShardManifest | None
    old: list[Input | None]
    """For each source in the manifest, the input that is it."""
    new: list[Input]
    lost: set[int]
    """The numbers of shards that are missing."""
    renamed: int

    @property
    def afresh(self) -> str:
        """The way out when the folder cannot be added to, which must lose no record."""
        sources = self.manifest.sources if self.manifest else []
        pairs = zip(sources, self.old, strict=True)
        if only_here := sum(source.records for source, given in pairs if not given):
            return (
                f"convert into another folder, since {only_here:,} of this one's records are "
                "from sources that are not given"
            )
        return f"use {spelled('overwrite')} to convert everything again"


def manifest_to_extend(folder: Place, overwrite: bool) -> ShardManifest | None:
    """None for a fresh start. A destination that allows neither is refused."""
    with attributed_to(folder):
        is_listed = not (overwrite or folder.is_file()) and has_manifest(folder)
        content = read_json(folder) if is_listed else None
        manifest = ShardManifest.from_json(content) if lists_shards(content) else None
    if manifest:
        manifest.require_only(folder)
    else:
        require_free(folder, True, overwrite)
    return manifest


def inventory_of(
    folder: Place, manifest: ShardManifest | None, recipe: Recipe, inputs: list[Input]
) -> Inventory:
    if not manifest:
        return Inventory(None, [], inputs, set(), 0)
    given = {each.path: each for each in inputs}
    # A source that gave nothing, such as a chunk that was still empty, is new once it changes.
    kept = [s for s in manifest.sources if s.records or not _has_changed(s, given.get(s.path))]
    manifest, listed = replace(manifest, sources=kept), {source.path for source in kept}
    old = [given.get(source.path) for source in kept]
    afresh = Inventory(manifest, old, [], set(), 0).afresh
    if manifest.options != recipe.options:
        raise InteropError(
            f"it was converted with {_spelled(manifest.options)}, not {_spelled(recipe.options)}; "
            f"give the same, or {afresh}"
        )
    for source, now in zip(kept, old, strict=True):
        if _has_changed(source, now):
            if recipe.selection.needs_the_whole:
                raise InteropError(
                    f"the set of sources has changed since it was converted; {afresh}"
                )
            raise InteropError(
                f"{source.path} has changed since it was converted. If its records are all new, "
                f"rename it; if not, leave it out, or {afresh}"
            )

    absent: dict[int, list[int]] = {}  # By size: the sources that may have come under a new name.
    for index, source in enumerate(manifest.sources):
        if not old[index] and source.records:
            absent.setdefault(source.bytes, []).append(index)
    unlisted, new = [each for each in inputs if each.path not in listed], []
    for each in unlisted:
        if any(file.resolve().parent == folder for file in each.files):
            raise InteropError("it is among its own sources, which would double its records")
        sha256 = absent.get(each.bytes) and sha256_of(each.files)
        twins = (at for at in absent.get(each.bytes, ()) if manifest.sources[at].sha256 == sha256)
        if (at := next(twins, None)) is None:
            new.append(each)
        else:
            old[at] = each
            absent[each.bytes].remove(at)
    if new and recipe.selection.needs_the_whole:
        raise InteropError(f"a sample, split or shuffle cannot be added to; {afresh}")

    sources = [
        source._replace(path=now.path, modified_ns=now.modified_ns) if now else source
        for source, now in zip(manifest.sources, old, strict=True)
    ]
    lost = _lost(folder, manifest)
    return Inventory(replace(manifest, sources=sources), old, new, lost, len(unlisted) - len(new))


def _has_changed(source: SourceEntry, now: Input | None) -> bool:
    if not now or (now.bytes, now.modified_ns) == (source.bytes, source.modified_ns):
        return False
    return sha256_of(now.files) != source.sha256


def _lost(folder: Place, manifest: ShardManifest) -> set[int]:
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    for shard in manifest.shards:
        if sizes.get(shard.file, shard.bytes) != shard.bytes:
            raise InteropError(f"{shard.file} has changed; delete it to have it rebuilt")
    return {number for number, shard in enumerate(manifest.shards) if shard.file not in sizes}


def _spelled(options: dict[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items()) or "no options"
