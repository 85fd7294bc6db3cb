"""A folder with a Go package that builds the network on gotch, and its `VarStore` file."""

import re
from pathlib import Path

from interop.formats.common.generated.folder import read_folder, write_folder
from interop.formats.gotch import tensors
from interop.formats.gotch.source import KEYWORDS, GoSource
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.staging import Target

SOURCE, WEIGHTS = "net.go", "weights.gt"


def read(path: Path) -> Model:
    return read_folder(path, "gotch", WEIGHTS, tensors.read)


def write(model: Model, target: Target, *, package: str) -> None:
    require(
        re.fullmatch(r"[A-Za-z]\w*", package, re.ASCII) and package not in KEYWORDS,
        f"expected the name of a Go package, found {package!r}",
    )
    source = GoSource(model)
    write_folder(model, target.path, "gotch", SOURCE, source.text(package))
    state = {key: weight.values for key, weight in source.program.untied.items()}
    tensors.write(state, target.path / WEIGHTS)
