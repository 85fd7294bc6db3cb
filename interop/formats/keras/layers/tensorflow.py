"""The functions that tf.keras wraps in a TFOpLambda, in terms of `keras.ops`."""

import re
from collections.abc import Callable
from typing import Any

from interop.errors import InteropError
from interop.formats.keras.layers import indexing, operations
from interop.formats.keras.layers.norms import l2_normalized
from interop.formats.keras.layers.operands import alike
from interop.formats.keras.step import Step
from interop.models.refusals import require
from interop.models.values import Value

_PREFIX = re.compile(r"^(compat\.v1\.)?(math\.|nn\.|linalg\.|image\.|__operators__\.)?(reduce_)?")
_CLASSES = {
    **{"eq": "Equal", "ne": "NotEqual", "getitem": "GetItem", "pow": "Power"},
    **{"truediv": "Divide", "realdiv": "Divide", "floordiv": "FloorDivide"},
    **{"floor_div": "FloorDivide", "floormod": "Mod", "concat": "Concatenate"},
    **{"clip_by_value": "Clip", "identity": "Copy", "swish": "Silu", "variance": "Var"},
    **{"is_nan": "Isnan", "is_inf": "Isinf", "is_finite": "Isfinite", "reverse": "Flip"},
    **{f"a{kind}": f"Arc{kind}" for kind in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
}
"""Where the class in `keras.ops` is not just the function's name in capitals."""
_OPTIONS = {
    **{"y": "x2", "b": "x2", "slice_spec": "key", "perm": "axes", "multiples": "repeats"},
    **{"paddings": "pad_width", "clip_value_min": "x_min", "clip_value_max": "x_max"},
    **{"method": "interpolation", "depth": "num_classes", "keep_dims": "keepdims"},
}
_OWN_OPTIONS = {
    "reshape": {"shape": "newshape"},
    "where": {"x": "x1"},
    "leaky_relu": {"alpha": "negative_slope"},
    "slice": {"begin": "start_indices", "size": "shape"},
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "gelu": {"approximate": False},
    "leaky_relu": {"negative_slope": 0.2},
    "cumsum": {"axis": 0},
}


def _matmul(
    step: Step, x: Any, x2: Any, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    a, b = (
        indexing.swap_axes(step.part("transposed"), each, -1, -2) if is_turned else each
        for each, is_turned in zip(alike(step, x, x2), (transpose_a, transpose_b), strict=True)
    )
    return step.end("MatMul", a, b)


def _gather(step: Step, x: Any, indices: Any, axis: int = 0, batch_dims: int = 0) -> Value:
    require(not batch_dims, "batch_dims is not supported")
    return indexing.take(step, x, indices, axis)


def _range(step: Step, start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None) -> Value:
    bounds = alike(step, *((0, start) if limit is None else (start, limit)), delta)
    return step.cast(step.op("Range", *bounds), dtype or bounds[0].dtype)


def _place_of(kind: str) -> Callable[..., Value]:
    def rule(step: Step, x: Value, axis: int = 0, output_type: str = "int64") -> Value:
        return step.cast(step.end(kind, x, axis=axis, keepdims=0), output_type)

    return rule


_RULES: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "gather": _gather,
    "range": _range,
    "argmax": _place_of("ArgMax"),
    "argmin": _place_of("ArgMin"),
    "split": indexing.split_by_sizes,
    "shape": lambda step, x, out_type="int32": step.cast(step.end("Shape", x), out_type),
    "l2_normalize": lambda step, x, axis, epsilon=1e-12: l2_normalized(step, x, axis, epsilon),
    "bias_add": lambda step, x, bias: step.end("Add", *alike(step, x, bias)),
}
"""Those whose arguments mean something else than in `keras.ops`."""


def translated(options: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The rule for a TFOpLambda with these options, and the options in that rule's words."""
    function = options.pop("function")
    name = _PREFIX.sub("", function)
    kind = _CLASSES.get(name, name.title().replace("_", ""))
    rule = _RULES.get(name) or operations.RULES.get(kind)
    if not rule or function == "compat.v1.image.resize":
        raise InteropError(f"the function {function} is not supported")
    names = _OPTIONS | _OWN_OPTIONS.get(name, {})
    stated = {names.get(key, key): value for key, value in options.items() if value is not None}
    return rule, _DEFAULTS.get(name, {}) | stated
