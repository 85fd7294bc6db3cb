"""Changing several files of another file system together, although each request may fail.

A store cannot rename, so the files that change are first copied to a hidden stage. While the
stage's journal lists them, readers are shown those copies, and the next writer puts them back.
Emptying the journal is the one request that makes the whole change count.
"""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from interop.errors import InteropError
from interop.storage.leftovers import UNFINISHED
from interop.storage.remote import Backup, Remote

T = TypeVar("T")
Changes = Mapping[Remote, Path | Remote | None]
"""The new content of each file, as a local file or one in the same store; None deletes it."""

_REQUESTS_AT_ONCE = 8
_LARGEST_COPY = 5 * 10**9  # That of one request to S3.


def replace_together(outputs: Sequence[Remote], changes: Changes) -> None:
    """`outputs` are the files and folders that people read by name, all in one folder.

    If this returns they are new, and if it raises they read as before.
    """
    for output in outputs:
        undo_unfinished(output)
    first, new = outputs[0], changes.get(outputs[0])
    if len(changes) == 1 and isinstance(new, Path) and first.is_object_store:
        _each(lambda file: _install(new, file), [first])
        return
    stage = first.with_name(f".{first.name[:40]}.{secrets.token_hex(8)}.partial")
    try:
        staged = _staged(changes, stage / "new")
        backup = _back_up(outputs, changes, stage)
    except BaseException:
        _tidy(outputs, stage)
        raise
    journal, listed = first.parent / backup.journal, json.dumps(backup.changes).encode()
    try:
        journal.write_bytes(listed)
        _apply(first.parent, staged)
        journal.write_bytes(b"")  # Deleting takes pyarrow two requests, and either may fail.
    except BaseException:
        with suppress(InteropError):  # Where this fails too, the journal stays in force.
            journal.write_bytes(listed)
            _undo(first.parent, backup)
            _tidy(outputs, stage)
        raise
    _tidy(outputs, stage)


def undo_unfinished(output: Remote) -> None:
    """Put back what a replacement that was cut off had changed."""
    if backup := Backup.of(output):
        _undo(output.parent, backup)
        _tidy([output], output.parent / backup.stage)


def _staged(changes: Changes, folder: Remote) -> Changes:
    """Upload what can then be copied into place, so that the files are mixed only briefly."""
    staged = dict(changes)

    def send(numbered: tuple[int, Remote]) -> None:
        number, file = numbered
        if isinstance(new := changes[file], Path) and new.stat().st_size <= _LARGEST_COPY:
            staged[file] = copy = folder / str(number)
            _install(new, copy)

    _each(send, enumerate(changes))
    return staged


def _back_up(outputs: Sequence[Remote], changes: Changes, stage: Remote) -> Backup:
    backup = Backup(stage.path.parent, stage.name, {})

    def keep(file: Remote) -> None:
        name = backup.name_of(file.path)
        backup.changes[name] = file.is_file()
        if backup.changes[name]:
            file.copy_to(stage.parent / backup.copies / name)

    _each(keep, {*changes, *_flags(stage.parent, changes)})
    _each(lambda output: Backup.mark_of(output).write_bytes(stage.name.encode()), outputs)
    return backup


def _flags(folder: Remote, files: Iterable[Remote]) -> set[Remote]:
    """The files that keep other programs from reading a folder while it changes."""
    return {file.parent / UNFINISHED for file in files if file.parent != folder}


def _apply(folder: Remote, changes: Changes) -> None:
    flags = _flags(folder, changes)
    for flag in flags:
        flag.parent.mkdir(parents=True, exist_ok=True)
        flag.write_bytes(b"")
    _each(lambda file: _install(changes[file], file), changes.keys() - flags)
    _each(lambda flag: _install(changes.get(flag), flag), flags)


def _undo(folder: Remote, backup: Backup) -> None:
    copies = {
        folder / name: folder / backup.copies / name if existed else None
        for name, existed in backup.changes.items()
    }
    _apply(folder, copies)
    (folder / backup.journal).unlink()


def _tidy(outputs: Sequence[Remote], stage: Remote) -> None:
    """Without a journal these hidden files mean nothing, so a failure here changes nothing."""
    for remove in (*(Backup.mark_of(output).unlink for output in outputs), stage.remove_tree):
        with suppress(InteropError):
            remove()


def _install(new: Path | Remote | None, file: Remote) -> None:
    if isinstance(new, Remote):
        new.copy_to(file)
    elif new:
        file.parent.mkdir(parents=True, exist_ok=True)
        with pa.memory_map(str(new)) as content:
            file.write_bytes(content.read_buffer())
    elif file.exists():
        file.unlink()


def _each(request: Callable[[T], object], items: Iterable[T]) -> None:
    """On other threads, which Ctrl-C does not reach: pyarrow stores an upload that it cuts off."""
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)
