"""The rules for norms: those with an operator of their own, and those that are spelled out."""

from interop.formats.common.onnx.foreign.patterns import Match, Pattern, Stored, number_of
from interop.formats.common.onnx.foreign.plans import Plan, Raising
from interop.formats.common.onnx.foreign.weighted import per_channel, stored
from interop.models.graph import Node
from interop.models.layers import BatchNorm, GroupNorm, LayerNorm
from interop.models.protos import shortest
from interop.models.refusals import require
from interop.models.values import Value, constant_of


def _mean(of: Pattern) -> Pattern:
    return [("ReduceMean", of), ("GlobalAveragePool", of)]


def _square(of: Pattern) -> Pattern:
    return [("Pow", of, 2), ("Mul", of, of)]


_CENTRED: Pattern = ("Sub", "x", _mean("x"))
_VARIANCE: Pattern = [
    _mean(_square(_CENTRED)),
    ("Max", ("Sub", _mean(_square(_CENTRED)), _square(_mean(_CENTRED))), 0),
]
_DEVIATION: Pattern = ("Sqrt", ("Add", _VARIANCE, "eps"))
_NORMAL: Pattern = ("Div", _CENTRED, _DEVIATION)
_FACTOR: Pattern = ("Mul", ("Reciprocal", _DEVIATION), "weight")
_SCALED: Pattern = [("Mul", _NORMAL, "weight"), ("Mul", _CENTRED, _FACTOR)]
_LAYER_NORM: Pattern = [
    ("Add", _SCALED, "bias"),
    ("Add", ("Mul", "x", _FACTOR), ("Sub", "bias", ("Mul", _mean("x"), _FACTOR))),
    _SCALED,
    _NORMAL,
]
_AFFINE: tuple[str, ...] = ("weight", "bias")
_GROUPS: Pattern = ("Reshape", ("InstanceNormalization", ("Reshape", "x")))


def batch_norm(raising: Raising, node: Node) -> Plan:
    options = node.layer.options
    layer = BatchNorm(node.input.size(1), options["epsilon"], round(1 - options["momentum"], 12))
    pairs = zip(layer.weight_shapes(), node.inputs[1:], strict=True)
    weights = {key: stored(raising, value) for key, value in pairs}
    layer = raising.origins.with_all_digits(node.name, layer)
    return raising.layer([node], layer, node.input, weights)


def instance_norm(raising: Raising, node: Node) -> Plan:
    weights = {} if _is_bare(raising, node) else _affine(raising, node)
    channels = node.input.size(1)
    layer = GroupNorm(channels, channels, node.layer.options["epsilon"], bool(weights))
    return raising.layer([node], layer, node.input, weights)


def layer_norm(raising: Raising, node: Node) -> Plan:
    options, x, weights = node.layer.options, node.input, _affine(raising, node)
    require(len(node.outputs) == 1, "it gives its statistics too")
    shape = tuple(map(x.size, range(options["axis"], x.rank)))
    layer = LayerNorm(shape, options["epsilon"], bias="bias" in weights)
    return raising.layer([node], layer, x, weights)


def layer_norm_formula(raising: Raising, node: Node) -> Plan | None:
    for found in raising.formulas.matches(_LAYER_NORM, node.output):
        x, eps = found["x"], number_of(found["eps"])
        keys = [key for key in _AFFINE if key in found.values]
        weights = {key: each for key in keys if (each := raising.formulas.stored(found[key]))}
        if eps is None or len(weights) < len(keys) or node.output.shape != x.shape:
            continue
        shape = tuple(map(x.size, range(_first_axis(found), x.rank)))
        layer = LayerNorm(shape, shortest(eps), bool(keys), not keys or "bias" in keys)
        return raising.layer([node], layer, x, weights)
    return None


def group_norm(raising: Raising, node: Node) -> Plan | None:
    """PyTorch writes it as an instance norm of each group."""
    affine: Pattern = ("Add", ("Mul", _GROUPS, "weight"), "bias")
    if not (found := raising.formulas.match([affine, _GROUPS], node.output)):
        return None
    x, (back, norm, _) = found["x"], found.nodes[-3:]
    require(
        back.output.shape == node.output.shape == x.shape
        and norm.input.shape[0] == x.shape[0]
        and _is_bare(raising, norm),
        "it is not a group norm",
    )
    keys = [key for key in _AFFINE if key in found.values]
    weights = {key: per_channel(raising, found[key], x, 1) for key in keys}
    layer = GroupNorm(norm.input.size(1), x.size(1), norm.layer.options["epsilon"], bool(keys))
    return raising.layer([norm, node], layer, x, weights)


def _affine(raising: Raising, node: Node) -> dict[str, Stored]:
    pairs = zip(_AFFINE, node.inputs[1:], strict=False)
    return {key: stored(raising, value) for key, value in pairs}


def _is_bare(raising: Raising, node: Node) -> bool:
    """Whether its scale and shift are the ones and zeros that an exporter made up."""
    (scale, first), (shift, _) = _affine(raising, node).values()
    return bool((scale == 1).all() and not shift.any() and not first.name.endswith("weight"))


def _first_axis(found: Match) -> int:
    """Every mean must be over the same last axes."""
    x: Value = found["x"]
    means = set()
    for node in found.nodes:
        if node.layer.kind == "GlobalAveragePool":
            means.add(tuple(range(2, x.rank)))
        elif node.layer.kind == "ReduceMean":
            require(node.layer.options["keepdims"] and node.inputs[1:], "it drops axes")
            require(constant_of(node.inputs[1]) is not None, "its axes are computed")
            means.add(tuple(sorted(map(x.axis, node.constant(1)))))
    axes = min(means)
    require(len(means) == 1 and axes and axes == tuple(range(axes[0], x.rank)), "other axes")
    return axes[0]
