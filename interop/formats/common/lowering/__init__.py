"""A model as calls to libtorch. Where ONNX and libtorch differ, that is settled here, once.

PyTorch, TorchSharp and gotch each add only a table of how they spell those calls.
"""

from interop.formats.common.lowering import (
    arithmetic,
    indexing,
    layers,
    moves,
    recurrent,
    reductions,
    resizing,
    windows,
)
from interop.formats.common.lowering.context import Library, Lowering, Rule
from interop.formats.common.lowering.program import Program
from interop.models.graph import Model
from interop.models.layers import Operator
from interop.models.refusals import Refusals

LAYER_RULES: dict[type, Rule] = layers.LAYERS | windows.LAYERS | recurrent.LAYERS
OPERATOR_RULES: dict[str, Rule] = {
    kind: rule
    for part in (arithmetic, indexing, moves, recurrent, reductions, resizing, windows)
    for kind, rule in part.OPERATORS.items()
}


def lower(model: Model, library: Library) -> Program:
    low, refusals = Lowering(model, library), Refusals()
    for value in model.inputs:
        with refusals.about(value.name, "", "input"):
            low.require_spelling(value.dtype)
    for node in model.nodes:
        layer = node.layer
        is_operator = isinstance(layer, Operator)
        with refusals.about(node.name, layer.kind):
            low.add(node, OPERATOR_RULES[layer.kind] if is_operator else LAYER_RULES[type(layer)])
    refusals.raise_any(f"the model cannot be expressed in {library.name}")
    return low.finish()
