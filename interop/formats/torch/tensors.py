"""What `torch.save` writes and `torch.load(weights_only=True)` reads, without PyTorch."""

import pickle
from collections.abc import Mapping
from pathlib import Path

from interop.errors import InteropError, attributed_to
from interop.formats.common.libtorch import pickling
from interop.formats.common.libtorch.archive import read_archive
from interop.tensors.dtypes import DTYPES as ALL
from interop.tensors.dtypes import Array
from interop.tensors.lazy import LazyTensors

DTYPES = list(ALL)
_LEGACY_START = pickle.dumps(0x1950A86A20F9469CFC6C, 2)


def read(path: Path, *, key: str | None) -> LazyTensors:
    with attributed_to(path), path.open("rb") as file:
        if file.read(len(_LEGACY_START)) == _LEGACY_START:
            raise InteropError(
                "it is in the format from before PyTorch 1.6, which cannot be read safely; "
                "if you trust it, load it in PyTorch and save it again"
            )
    return read_archive(path, key)


def write(
    tensors: Mapping[str, Array], path: Path, others: Mapping[str, bytes] | None = None
) -> None:
    """`others` are further members, which PyTorch passes over."""
    is_bare = list(tensors) == [""]
    entries = LazyTensors.of(tensors).entries
    pickled = pickling.tensor(entries[""], 0) if is_bare else pickling.dictionary(tensors)
    pickling.write_archive(path, pickled, tensors.values(), others or {})
