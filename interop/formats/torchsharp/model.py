"""A folder with a C# class that builds the network on TorchSharp, and its `Module.save` file."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from interop.formats.common.generated.folder import read_folder, write_folder
from interop.formats.torchsharp import tensors
from interop.formats.torchsharp.source import KEYWORDS, CSharpSource
from interop.models.graph import Model
from interop.models.layers import BatchNorm
from interop.models.refusals import require
from interop.storage.staging import Target

SOURCE, WEIGHTS = "Net.cs", "weights.dat"


def read(path: Path) -> Model:
    return read_folder(path, "torchsharp", WEIGHTS, partial(tensors.read, content=None))


def write(model: Model, target: Target, *, namespace: str = "Model") -> None:
    require(
        all(
            re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) and part not in KEYWORDS
            for part in namespace.split(".")
        ),
        f"expected the name of a C# namespace, found {namespace!r}",
    )
    write_folder(model, target.path, "torchsharp", SOURCE, CSharpSource(model).text(namespace))
    counters = {  # A strict `load` wants them.
        f"{model.paths[node.name]}.num_batches_tracked": np.zeros((), np.int64)
        for node in model.nodes
        if isinstance(node.layer, BatchNorm)
    }
    tensors.write(model.state_dict() | counters, target.path / WEIGHTS)
