"""Leela Zero training chunks, text or binary, for any odd board size."""

from interop.formats.leela.reader import read, recognise
from interop.formats.leela.writer import write

__all__ = ["read", "recognise", "write"]
