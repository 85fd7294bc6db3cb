"""The hidden folder in which finished work waits, and the notes that say what is finished.

A note is written after the shard that it describes, under a new name. So a shard without a note
counts for nothing, a torn note is no JSON, and two attempts at one job cannot spoil each other.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from interop.errors import InteropError
from interop.formats.common.shard_manifest import ShardEntry, SourceEntry, entry_of
from interop.storage.places import Place


class Receipt(NamedTuple):
    number: int
    key: str
    """That of the conversion, up to the last input that the shard draws on."""
    skipped_bad: bool
    shard: ShardEntry


@dataclass
class Notes:
    tallies: dict[str, SourceEntry] = field(default_factory=dict)
    """Of the inputs that were read to their end, by key."""
    receipts: list[Receipt] = field(default_factory=list)
    wide: set[str] = field(default_factory=set)
    """The keys of inputs whose planes proved not to be all 0 and 1."""


@dataclass(frozen=True)
class Ledger:
    folder: Place
    skips_bad: bool

    def new_file(self, stem: str, suffix: str) -> Place:
        return self.folder / f"{stem}.{secrets.token_hex(8)}{suffix}"

    def note(self, tallies: dict[str, SourceEntry], receipt: Receipt | None = None) -> None:
        content: dict[str, Any] = {"tallies": {k: v._asdict() for k, v in tallies.items()}}
        if receipt:
            content["receipt"] = [receipt.number, receipt.key, receipt.shard._asdict()]
        self._write(content)

    def note_wide(self, key: str) -> None:
        self._write({"wide": [key]})

    def _write(self, content: dict[str, Any]) -> None:
        text = json.dumps(content | {"skip_bad": self.skips_bad})
        self.new_file("note", ".json").write_bytes(text.encode())

    def read(self) -> Notes:
        """Across a change of `skip_bad`, a count holds only if nothing was skipped."""
        notes, files = Notes(), {file.name: file for file in self.files()}
        for name, file in files.items():
            if not name.startswith("note."):
                continue
            try:
                content = json.loads(file.read_bytes())
            except ValueError:
                continue
            notes.wide.update(content.get("wide", ()))
            for key, stored in content.get("tallies", {}).items():
                if content["skip_bad"] == self.skips_bad or not stored["skipped"]:
                    notes.tallies[key] = entry_of(SourceEntry, stored)
            if "receipt" in content:
                number, key, stored = content["receipt"]
                shard = entry_of(ShardEntry, stored)
                if shard.file in files and files[shard.file].stat().st_size == shard.bytes:
                    notes.receipts.append(Receipt(number, key, content["skip_bad"], shard))
        return notes

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other conversions out. The folder stays only if it holds work to resume."""
        with self._locked():
            try:
                yield
            except BaseException:
                with suppress(OSError, InteropError):
                    if not ((notes := self.sweep()).receipts or notes.tallies):
                        self._remove()
                raise
            self._remove()

    def sweep(self) -> Notes:
        """Free the room of shards that were cut off."""
        notes = self.read()
        noted = {receipt.shard.file for receipt in notes.receipts}
        for file in self.files():
            if file.suffix == ".arrow" and file.name not in noted:
                file.unlink()
        return notes

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not isinstance(self.folder, Path):
            yield  # An object store has no lock that ends with its holder.
            return
        try:
            with FileLock(self.folder / "lock", timeout=0):
                yield
        except Timeout:
            raise InteropError(
                f"another conversion holds {self.folder}; wait for it to end"
            ) from None

    def files(self) -> list[Place]:
        return list(self.folder.iterdir()) if self.folder.is_dir() else []

    def _remove(self) -> None:
        if isinstance(self.folder, Path):
            shutil.rmtree(self.folder, ignore_errors=True)
        else:
            with suppress(InteropError):  # What stays is passed over or used by the next run.
                self.folder.remove_tree()


def flush(place: Place) -> None:
    """Have a file or folder outlast a loss of power, before anything vouches for it."""
    if isinstance(place, Path) and os.name == "posix":
        descriptor = os.open(place, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
