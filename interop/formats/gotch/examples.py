"""Examples, in the same files as records."""

from functools import partial

from interop.formats.common.exports.reader import read_examples
from interop.formats.common.exports.writer import write_export
from interop.formats.gotch.records import CODEC

read = partial(read_examples, CODEC)
write = partial(write_export, CODEC)
