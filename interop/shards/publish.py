"""Moving finished shards into their folders, so that no reader sees a part of the change.

On a disk, the list of moves goes into each folder first, as `unfinished.arrow`, and leaves it
last. While it is there no reader of any language opens the folder, and whoever finds it can make
the moves again. Another file system has its own way, in `upload.py`.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from interop.errors import attributed_to
from interop.formats.common.shard_manifest import ShardManifest
from interop.shards.ledger import Ledger, flush
from interop.storage.leftovers import UNFINISHED
from interop.storage.places import Place
from interop.storage.staging import COMPANIONS, MANIFEST, OUR_FILE, SIDE_COLUMNS, TRACE, beside


class Update(NamedTuple):
    folder: Place
    ledger: Ledger
    manifest: ShardManifest
    moves: dict[str, str]
    """For each new shard, its name in the ledger."""


def publish(updates: Sequence[Update], obsolete: Sequence[Place]) -> None:
    """The `obsolete` folders go as the others change."""
    folders = [*(update.folder for update in updates), *obsolete]
    if folders and not isinstance(folders[0], Path):
        _upload(updates, obsolete)
        return
    for folder in obsolete:
        (folder / UNFINISHED).write_bytes(b"")
    for folder, ledger, manifest, moves in updates:
        folder.mkdir(parents=True, exist_ok=True)
        journal = json.dumps({"moves": moves, "manifest": manifest.to_json()}).encode()
        _put(journal, ledger, folder / UNFINISHED)
    for update in updates:
        _make_moves(update)
    for folder in cast(Sequence[Path], obsolete):
        for suffix in COMPANIONS:
            beside(folder, suffix).unlink(missing_ok=True)
        shutil.rmtree(folder)


def complete(folder: Place, ledger: Ledger) -> None:
    """Make the moves that a run left undone. Any other mark is empty, and has none."""
    with attributed_to(folder / UNFINISHED, ValueError, RecursionError):
        match json.loads((folder / UNFINISHED).read_bytes() or b"null"):
            case {"moves": dict(moves), "manifest": manifest}:
                _make_moves(Update(folder, ledger, ShardManifest.from_json(manifest), moves))


def _make_moves(update: Update) -> None:
    folder, ledger, manifest, moves = update
    waiting = {file.name: file for file in ledger.files()}
    for shard in manifest.shards:
        if file := waiting.get(str(moves.get(shard.file))):
            _move(file, folder / shard.file)
    for file in _replaced(folder, manifest):
        file.unlink()
    flush(folder)
    _put(manifest.to_bytes(), ledger, beside(folder, MANIFEST))
    (folder / UNFINISHED).unlink()


def _replaced(folder: Place, manifest: ShardManifest) -> list[Place]:
    listed = {shard.file for shard in manifest.shards}
    inside = [f for f in folder.iterdir() if OUR_FILE.fullmatch(f.name) and f.name not in listed]
    return [f for f in (*inside, beside(folder, TRACE), beside(folder, SIDE_COLUMNS)) if f.exists()]


def _upload(updates: Sequence[Update], obsolete: Sequence[Place]) -> None:
    from interop.storage.upload import replace_together

    changes: dict[Any, Place | None] = {}
    for folder in obsolete:
        changes |= dict.fromkeys([*folder.iterdir(), *(beside(folder, s) for s in COMPANIONS)])
    for folder, ledger, manifest, moves in updates:
        changes |= dict.fromkeys(file.resolve() for file in _replaced(folder, manifest))
        changes |= {folder / name: ledger.folder / waiting for name, waiting in moves.items()}
        changes[beside(folder, MANIFEST)] = _draft(manifest.to_bytes(), ledger)
    outputs: list[Any] = [*(update.folder for update in updates), *obsolete]
    with attributed_to(outputs[0]):
        replace_together(outputs, changes)


def _draft(content: bytes, ledger: Ledger) -> Place:
    (draft := ledger.new_file("draft", ".json")).write_bytes(content)
    flush(draft)
    return draft


def _put(content: bytes, ledger: Ledger, place: Place) -> None:
    _move(_draft(content, ledger), place)
    flush(place.parent)


def _move(source: Place, target: Place) -> None:
    source.replace(cast(Any, target))
