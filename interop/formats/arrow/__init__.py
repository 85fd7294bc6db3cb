"""Canonical Arrow IPC files (`schemas/records.md`), alone or as a folder of shards."""

from interop.formats.arrow.reader import read, recognise
from interop.formats.arrow.writer import write

__all__ = ["read", "recognise", "write"]
