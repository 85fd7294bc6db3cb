"""A state dict that `torch.load(weights_only=True)` reads, with its architecture beside it.

A folder also has the network as Python source. No code from either is ever run here.
"""

import json
from pathlib import Path

from interop.errors import InteropError, attributed_to
from interop.formats.torch import tensors
from interop.formats.torch.source import WEIGHTS_FILE, PythonSource
from interop.models.description import FILE_NAME, describe, restore
from interop.models.graph import Model
from interop.storage import zips
from interop.storage.staging import Target
from interop.storage.text import parse_json

SOURCE_FILE = "model.py"


def read(path: Path) -> Model:
    with attributed_to(path, ValueError):
        description = parse_json((path / FILE_NAME).read_bytes()) if path.is_dir() else None
    state = tensors.read(path / WEIGHTS_FILE if path.is_dir() else path, key=None)
    description = description or _description_inside(path)
    with attributed_to(path):
        return restore(description, state)


def write(model: Model, target: Target) -> None:
    description = json.dumps(describe(model, "torch"), indent=1).encode()
    source = PythonSource(model)
    texts = {FILE_NAME: description, SOURCE_FILE: source.text().encode()}
    if not target.is_folder:
        tensors.write(source.state(), target.path, texts)
        return
    tensors.write(source.state(), target.path / WEIGHTS_FILE)
    for name, text in texts.items():
        (target.path / name).write_bytes(text)


def _description_inside(path: Path) -> object:
    with zips.opened(path) as archive:
        for name in archive.namelist():
            if name.partition("/")[2] == FILE_NAME:
                return parse_json(zips.read_description(archive, name))
        raise InteropError(
            "it holds weights but no architecture; give it as --weights (weights=) with a model "
            "that has the same layers, or pass the module to interop.Model.from_torch"
        )
