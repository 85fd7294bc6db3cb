"""Minigo's TFRecords of `tf.train.Example`s, without TensorFlow."""

from interop.formats.minigo.reader import read, recognise
from interop.formats.minigo.writer import write

__all__ = ["read", "recognise", "write"]
