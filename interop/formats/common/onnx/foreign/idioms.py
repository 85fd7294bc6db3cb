"""The rules for what has no weights."""

import math
from collections.abc import Sequence

import numpy as np

from interop.formats.common.onnx.foreign.patterns import Pattern, number_of
from interop.formats.common.onnx.foreign.plans import Plan, Raising
from interop.models.graph import Node
from interop.models.layers import Activation, GlobalAvgPool, GlobalMaxPool
from interop.models.layers.base import optional
from interop.models.refusals import require
from interop.models.values import Shape, Value


def _halved(gate: Pattern) -> Pattern:
    """x * gate / 2, in any order."""
    return [
        ("Mul", ("Mul", "x", gate), 0.5),
        ("Mul", ("Mul", "x", 0.5), gate),
        ("Mul", ("Mul", gate, 0.5), "x"),
    ]


_CUBE: Pattern = [("Pow", "x", 3), ("Mul", "x", ("Mul", "x", "x"))]
_CUBIC: Pattern = ("Mul", math.sqrt(2 / math.pi), ("Add", "x", ("Mul", _CUBE, 0.044715)))
_ERF: Pattern = ("Erf", [("Div", "x", math.sqrt(2)), ("Mul", "x", math.sqrt(0.5))])
_ACTIVATIONS: dict[str, Pattern] = {
    "SiLU": ("Mul", "x", ("Sigmoid", "x")),
    "Hardswish": ("Mul", "x", ("Hardsigmoid", "x")),
    "Mish": ("Mul", "x", ("Tanh", ("Softplus", "x"))),
    "GELU": _halved([("Add", _ERF, 1), ("Sub", 1, ("Erf", ("Mul", ("Neg", "x"), math.sqrt(0.5))))]),
    "TanhGELU": _halved(("Add", ("Tanh", _CUBIC), 1)),
    "ReLU6": ("Clip", "x", 0, 6),
    "Hardtanh": ("Clip", "x", -1, 1),
}


def activation(raising: Raising, node: Node) -> Plan | None:
    for name, pattern in _ACTIVATIONS.items():
        found = raising.formulas.match(pattern, node.output)
        if found and found["x"].shape == node.output.shape:
            return raising.plain(node.name, Activation(name), found["x"])
    if raising.formulas.match(("Clip", "x", 0), node.output):
        high = optional(node.inputs, 2)
        if high is None or (number_of(high) or 0) >= float(np.finfo(np.float32).max):
            return raising.plain(node.name, Activation("ReLU"), node.input)
    return None


def global_pool(raising: Raising, node: Node) -> Plan | None:
    """Also for a mean or a maximum over an image's height and width."""
    kind, x = node.layer.kind, node.input
    layer = GlobalMaxPool() if "Max" in kind else GlobalAvgPool()
    if kind.startswith("Reduce"):
        axes = sorted(map(x.axis, node.constant(1, ())))
        if x.rank < 4 or axes != list(range(2, x.rank)):
            return None
    plan = raising.plain(node.name, layer, x)
    if node.layer.options.get("keepdims", True):
        return plan
    return Plan([x], lambda: [raising.builder.op(f"{node.name}_flat", "Flatten", *plan.make())])


def reshape(raising: Raising, node: Node) -> Plan | None:
    """A constant takes the place of the arithmetic on sizes, where the shapes settle one."""
    x, shape, op = node.input, node.output.shape, raising.builder.op
    if not raising.origins.is_ours:
        if shape == x.shape:
            return Plan([x], lambda: [raising.new(x)])
        if len(shape) == 2 and x.rank > 2 and shape[0] == x.shape[0]:
            return Plan([x], lambda: [op(node.name, "Flatten", raising.new(x))])
    target = reshaping(x.shape, shape)
    return Plan([x], lambda: [op(node.name, "Reshape", raising.new(x), target)])


def reshaping(old: Shape, new: Shape) -> list[int]:
    """Reshape's second input."""
    target = [
        size if isinstance(size, int) else 0 if old[at : at + 1] == (size,) else -1
        for at, size in enumerate(new)
    ]
    require(target.count(-1) < 2 and 0 not in new, "its sizes are not known")
    return target


def transposes(raising: Raising, node: Node) -> Plan | None:
    """Two in a row are one, or none."""
    if raising.origins.is_ours:
        return None

    def make() -> Sequence[Value]:
        return [transposed(raising, node.name, raising.new(node.input), node.layer.options["perm"])]

    return Plan([node.input], make)


def transposed(raising: Raising, name: str, x: Value, order: Sequence[int]) -> Value:
    if (before := raising.builder.node_of(x)) and before.layer.kind == "Transpose":
        x, order = before.input, [before.layer.options["perm"][axis] for axis in order]
    return (
        x if list(order) == sorted(order) else raising.builder.op(name, "Transpose", x, perm=order)
    )
