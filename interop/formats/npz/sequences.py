"""The padded tensors, named `features_0` and so on, and any `id` of each sequence."""

from pathlib import Path

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.exports.sequences import whole
from interop.formats.common.numpy.members import require_characters
from interop.formats.npz import tensors
from interop.sequences.dataset import Sequences
from interop.sequences.inference import infer
from interop.storage import zips
from interop.storage.staging import Target
from interop.tensors.dtypes import Array, Tensors


def read(paths: list[Path]) -> Sequences:
    batches = [(path, _arrays(path)) for path in paths]
    named = [_ids(path, arrays.pop("id")) for path, arrays in batches if "id" in arrays]
    if 0 < len(named) < len(batches):
        raise InteropError(f"{paths[0]}: only some of these files have ids; read them separately")
    return Sequences.holding(*infer(batches), np.concatenate(named).tolist() if named else None)


def _ids(path: Path, stored: Array) -> Array:
    with attributed_to(path, UnicodeDecodeError):
        ids = stored.ravel()
        ids = np.char.decode(ids) if ids.dtype.kind == "S" else ids.astype(str)
        require_characters("id", ids)
        return ids


def _arrays(path: Path) -> Tensors:
    with zips.opened(path) as archive:
        return {
            name.removesuffix(".npy"): tensors.read_array(archive, name, text=name == "id.npy")
            for name in archive.namelist()
        }


def write(sequences: Sequences, target: Target, *, compression: str) -> None:
    arrays = whole(sequences)
    if (ids := sequences.ids) is not None:
        arrays["id"] = np.array(ids, str)
    tensors.write(arrays, target.path, compression=compression)
