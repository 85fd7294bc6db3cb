"""A model as an ONNX file: its expansion, with the description from which it comes back whole."""

import json

from interop.models.description import describe
from interop.models.expansion import Expansion
from interop.models.graph import Model
from interop.version import __version__

PRODUCER = "tensor-interop"
SEED_KEY, DESCRIPTION_KEY = "interop.seed", "interop.architecture"


def expanded(model: Model) -> Expansion:
    expansion = Expansion(model)
    made = expansion.proto
    made.producer_name, made.producer_version = PRODUCER, __version__
    description = describe(model, "onnx", constants=False)
    description["renamed"] = {
        key: expansion.names[each]
        for each, key in model.keys.items()
        if expansion.names[each] != key
    }
    made.metadata_props.add(
        key=DESCRIPTION_KEY, value=json.dumps(description, separators=(",", ":"))
    )
    if model.seed is not None:
        made.metadata_props.add(key=SEED_KEY, value=str(model.seed))
    return expansion
