"""TorchSharp: one `Tensor.Save` file per tensor of each batch, named `BATCH.TENSOR.dat`."""

from functools import partial

from interop.formats.common.exports.codec import file_per_tensor
from interop.formats.common.exports.reader import read_export
from interop.formats.common.exports.writer import write_export
from interop.formats.torchsharp.arrays import CODES, read_tensor, write_tensor

CODEC = file_per_tensor("torchsharp", ".dat", CODES, read_tensor, write_tensor)
read = partial(read_export, CODEC)
write = partial(write_export, CODEC)
