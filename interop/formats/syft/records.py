"""Syft: one `FloatTensor` file per tensor of each batch, named `BATCH.TENSOR.tensor`."""

from dataclasses import replace
from functools import partial

from interop.formats.common.exports.codec import file_per_tensor
from interop.formats.common.exports.reader import read_export
from interop.formats.common.exports.writer import write_export
from interop.formats.syft.tensors import read_tensor, write_tensor

CODEC = replace(
    file_per_tensor("syft", ".tensor", {"float32"}, read_tensor, write_tensor),
    plane_dtypes=("float32",),
    wants_matrices=True,
)
read = partial(read_export, CODEC)
write = partial(write_export, CODEC)
