"""A folder with a C# class that builds the network on TorchSharp, and its `Module.save` file."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from interop.formats.common.generated.folder import read_folder, write_folder
from interop.formats.torchsharp import tensors
from interop.formats.torchsharp.source import KEYWORDS, CSharpSource
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.staging import Target

SOURCE, WEIGHTS = "Net.cs", "weights.dat"


def read(path: Path) -> Model:
    return read_folder(path, "torchsharp", WEIGHTS, partial(tensors.read, content=None))


def write(model: Model, target: Target, *, namespace: str) -> None:
    require(
        all(
            re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) and part not in KEYWORDS
            for part in namespace.split(".")
        ),
        f"expected the name of a C# namespace, found {namespace!r}",
    )
    source = CSharpSource(model)
    write_folder(model, target.path, "torchsharp", SOURCE, source.text(namespace))
    state = {key: weight.values for key, weight in source.program.untied.items()}
    counters = dict.fromkeys(source.program.counters, np.zeros((), np.int64))  # `load` wants them.
    tensors.write(state | counters, target.path / WEIGHTS)
