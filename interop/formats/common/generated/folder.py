"""A folder of source code, weights, and the description from which the model is read back."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from interop.errors import InteropError, attributed_to
from interop.models.description import FILE_NAME, describe, restore
from interop.models.graph import Model
from interop.storage.text import parse_json


def read_folder(
    folder: Path, format: str, weights_name: str, read_weights: Callable[[Path], Any]
) -> Model:
    if not folder.is_dir():
        raise InteropError(
            f"{folder}: a {format} file holds no architecture; name the model that it was trained "
            "from, and give this file as --weights (weights=)"
        )
    with attributed_to(folder / FILE_NAME, ValueError):
        description = parse_json((folder / FILE_NAME).read_bytes())
    tensors = read_weights(folder / weights_name)
    with attributed_to(folder):
        return restore(description, tensors)


def write_folder(model: Model, folder: Path, format: str, source_name: str, source: str) -> None:
    """All but the weights."""
    description = json.dumps(describe(model, format), indent=2) + "\n"
    (folder / FILE_NAME).write_bytes(description.encode())
    (folder / source_name).write_bytes(source.encode())
