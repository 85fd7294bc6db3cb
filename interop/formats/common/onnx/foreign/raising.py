"""Layers in the place of the operators that spell them. What no rule knows stays as it is."""

from collections.abc import Callable
from contextlib import suppress

from interop.errors import InteropError
from interop.formats.common.onnx.foreign import idioms, norms, recurrent, weighted
from interop.formats.common.onnx.foreign.origins import Origins
from interop.formats.common.onnx.foreign.plans import Plan, Raising
from interop.models.graph import Model, Node
from interop.models.values import Value

Rule = Callable[[Raising, Node], Plan | None]
"""For the last node of a formula. An `InteropError` too means that the rule does not apply."""

RULES: dict[str, tuple[Rule, ...]] = {
    "Add": (weighted.with_bias, norms.layer_norm_formula, norms.group_norm),
    "Mul": (idioms.activation, norms.layer_norm_formula),
    "Div": (norms.layer_norm_formula,),
    **dict.fromkeys(("Gemm", "MatMul"), (weighted.linear,)),
    **dict.fromkeys(("Conv", "ConvTranspose"), (weighted.convolution,)),
    **dict.fromkeys(("MaxPool", "AvgPool"), (weighted.padded_pool,)),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool"), (idioms.global_pool,)),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), (idioms.global_pool,)),
    **dict.fromkeys(("LSTM", "GRU", "RNN"), (recurrent.stack,)),
    "BatchNormalization": (norms.batch_norm,),
    "InstanceNormalization": (norms.instance_norm,),
    "LayerNormalization": (norms.layer_norm,),
    "Clip": (idioms.activation,),
    "Concat": (recurrent.sequence, recurrent.states),
    "Gather": (weighted.embedding, recurrent.states),
    "Reshape": (recurrent.sequence, weighted.on_rows, norms.group_norm, idioms.reshape),
    "Squeeze": (recurrent.sequence, recurrent.states),
    "Transpose": (idioms.transposes,),
}


def raised(model: Model, origins: Origins) -> Model:
    raising = Raising(model, origins)
    if not _planned(raising):
        raising = Raising(model, origins)
        raising.stacks = False
        _planned(raising)
    return raising.finish()


def _planned(raising: Raising) -> bool:
    """From the outputs back, so that the longest formula wins and what it covers is never made.

    False if something needs a sequence from within what became one stack.
    """
    needed: set[Value | None] = set(raising.model.outputs.values())
    for node in reversed(raising.model.nodes):
        if node in raising.plans:
            if node.output in needed:
                return False
        elif not needed.isdisjoint(node.outputs):
            raising.plans[node] = _plan(raising, node)
            needed.update(raising.plans[node].needs)
    return True


def _plan(raising: Raising, node: Node) -> Plan:
    own = type(node.layer).__name__
    kind = own if own in ("MaxPool", "AvgPool") else node.layer.kind * (own == "Operator")
    for rule in RULES.get(kind, ()):
        with suppress(InteropError):
            if plan := rule(raising, node):
                return plan
    return raising.copy(node)
