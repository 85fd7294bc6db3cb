"""An operator of any opset, in the operators of the one that a model has.

ONNX's own converter stops at the first node that it does not know, and trusts its input.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from interop.formats.common.onnx.foreign.calls import Call, schema_at
from interop.formats.common.onnx.foreign.windows import pool, require_agreed
from interop.models.layers import OPERATORS, REDUCTIONS, Dropout, GroupNorm, Operator
from interop.models.layers.base import given, optional
from interop.models.layers.operators import schema_of
from interop.models.protos import OPSET, dtype_name, option_of, proto, shortest
from interop.models.refusals import require
from interop.models.values import Value, Weight, constant_of

_INPUTS_NOW = {
    **dict.fromkeys((*REDUCTIONS, "Squeeze", "Unsqueeze"), ("axes",)),
    "Clip": ("min", "max"),
    "Dropout": ("ratio",),
    "Pad": ("pads", "value"),
    "Reshape": ("shape",),
    "Slice": ("starts", "ends", "axes"),
    "Split": ("split",),
    "TopK": ("k",),
    "Upsample": ("scales",),
}
"""Attributes that became the inputs after the first."""
_IDLE = ("consumed_inputs", "output_sequence", "round_mode", "saturate", "seed")
"""They change nothing in inference, for the types that a value can have."""


def add(call: Call) -> Sequence[Value]:
    for name in _IDLE:
        call.options.pop(name, None)
    require(
        call.options.pop("is_test", call.opset > 6 or call.kind not in _TRAINING)
        and not call.options.get("training_mode")
        and (call.count == 1 or call.kind != "BatchNormalization"),
        "it is in training mode; export the model for inference",
    )
    require(call.options.pop("spatial", 1), "spatial=0 is not supported")
    _broadcast(call)
    for at, name in enumerate(_INPUTS_NOW.get(call.kind, ()), 1):
        if name in call.options:
            is_typed = name in ("min", "max", "value")
            value = call.builder.constant(
                call.options.pop(name), call.x.dtype if is_typed else None
            )
            call.inputs = [*(call.inputs + [None] * at)[:at], value, *call.inputs[at + 1 :]]
    return SPECIAL.get(call.kind, _plain)(call)


def _plain(call: Call) -> Sequence[Value]:
    """Without the attributes that later opsets added, where they have their defaults."""
    options = call.options
    if call.opset > OPSET:
        known, later = schema_of(call.kind).attributes, schema_at(call.kind, call.opset).attributes
        options = {
            name: value
            for name, value in options.items()
            if name in known
            or value != option_of(proto.AttributeProto.FromString(later[name]._default_value))
        }
    return call.builder.add_all(call.name, Operator(call.kind, options, call.count), *call.inputs)


def _broadcast(call: Call) -> None:
    """Before opset 7, `axis` said where the second input's axes begin."""
    is_stated, axis = call.options.pop("broadcast", 0), None
    if call.opset < 7 and "broadcast" in schema_at(call.kind, call.opset).attributes:
        axis = call.options.pop("axis", None)
        axis = axis if is_stated else None
    elif call.opset < 7 and call.kind == "PRelu" and given(call.inputs, 1).rank == 1:
        axis = min(1, call.x.rank - 1)
    if axis is not None:
        other = given(call.inputs, 1)
        if new := list(range(other.rank, call.x.rank - call.x.axis(axis))):
            call.inputs[1] = call.op("Unsqueeze", other, new)


def _constant(call: Call) -> Sequence[Value]:
    require(len(call.options) == 1, f"expected one value, found {len(call.options)}")
    [(name, values)] = call.options.items()
    require("string" not in name, "texts are not supported")
    return [call.builder.constant(values, "float32" if "float" in name else None)]


def _constant_of_shape(call: Call) -> Sequence[Value]:
    fill = np.ravel(call.options.get("value", np.float32(0)))
    require(fill.size == 1, f"expected one value, found {fill.size}")
    return [call.builder.op(call.name, "Expand", call.builder.constant(fill[0]), call.x)]


def _cast(call: Call) -> Sequence[Value]:
    to = call.options.get("to")
    if call.kind == "CastLike":
        to = given(call.inputs, 1).dtype
    elif isinstance(to, int):
        to = dtype_name(to)
    return [call.x if call.x.dtype == to else call.builder.op(call.name, "Cast", call.x, to=to)]


def _dropout(call: Call) -> Sequence[Value]:
    require(not call.setting(2, False), "it is in training mode; export the model for inference")
    y, ratio = call.x, shortest(call.setting(1, 0.5))
    if y.dtype == "float32":
        y = call.builder.add(call.name, Dropout(ratio), y)
    return [y, call.op("Expand", True, call.op("Shape", y))] if call.count > 1 else [y]


def _softmax(call: Call) -> Sequence[Value]:
    """Before opset 13, it worked on all axes from `axis` on."""
    if call.opset >= 13:
        return _plain(call)
    x = call.x
    axis = x.axis(call.options.get("axis", 1))
    if set(x.shape[axis + 1 :]) <= {1}:
        return _plain(replace(call, options={"axis": axis}))
    flat = call.op("Reshape", x, [0] * axis + [-1])
    [y] = _plain(replace(call, inputs=[flat], options={"axis": axis}))
    return [call.op("Reshape", y, call.op("Shape", x))]


def _split(call: Call) -> Sequence[Value]:
    if not any(call.inputs[1:]):
        parts = call.options.setdefault("num_outputs", call.count)
        require(parts == call.count, f"expected {parts} outputs, found {call.count}")
    return _plain(call)


def _resize(call: Call) -> Sequence[Value]:
    options, inputs = call.options, call.inputs
    transformation = "coordinate_transformation_mode"
    if call.kind == "Upsample" or call.opset < 11:
        inputs = [call.x, None, given(inputs, 1)]
        options |= {transformation: "asymmetric", "nearest_mode": "floor"}
        scales = constant_of(inputs[2])
        require(
            options.get("mode", "nearest") != "nearest" or scales is None or (scales >= 1).all(),
            "runtimes disagree on shrinking to the nearest cell before opset 11",
        )
    elif (options.get(transformation), options.get("nearest_mode")) == _TENSORFLOW_NEAREST:
        options |= {transformation: "half_pixel", "nearest_mode": "round_prefer_ceil"}
    inputs = [None if at and x and x.shape == (0,) else x for at, x in enumerate(inputs)]
    if options.get(transformation) != "tf_crop_and_resize":
        inputs[1:2] = [None]
    return _plain(replace(call, kind="Resize", inputs=inputs, opset=min(call.opset, OPSET)))


def _group_norm(call: Call) -> Sequence[Value]:
    """Before opset 21, it had one scale and one shift for each group."""
    x, groups = call.x, call.options["num_groups"]
    layer = GroupNorm(groups, x.size(1), call.options.get("epsilon", 1e-5))
    layer.infer([x])
    affine = [given(call.inputs, at) for at in (1, 2)]
    stored = [each for each in affine if isinstance(each, Weight) and each.role != "constant"]
    if len(stored) == 2 and call.opset >= 21:
        weights = dict(zip(layer.weight_shapes(), stored, strict=True))
        return [call.builder.add(call.name, layer, x, weights=weights)]
    y = call.builder.add(call.name, replace(layer, affine=False), x)
    repeats = layer.num_channels // groups if call.opset < 21 else 1
    for kind, each in zip(("Mul", "Add"), affine, strict=True):
        wide = call.op("Expand", call.op("Unsqueeze", each, [1]), [1, repeats])
        y = call.op(kind, y, call.op("Reshape", wide, [-1] + [1] * (x.rank - 2)))
    return [y]


def _conv(call: Call) -> Sequence[Value]:
    require_agreed(call, given(call.inputs, 1).shape[2:])
    return _plain(call)


def _global_lp_pool(call: Call) -> Sequence[Value]:
    power = call.options.get("p", 2)
    require(power in (1, 2), f"p={power} is not supported")
    axes = list(range(2, call.x.rank))
    return [call.builder.op(call.name, f"ReduceL{math.trunc(power)}", call.x, axes)]


def _gemm(call: Call) -> Sequence[Value]:
    """From opset 29, its first input may have any rank."""
    x, weight, options = call.x, given(call.inputs, 1), call.options
    if x.rank == 2 or call.opset < 29:
        return _plain(call)
    require(x.rank and weight.rank == 2, "expected a matrix for its second input")
    if options.get("transA") and x.rank > 1:
        x = call.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    y = call.op("MatMul", x, call.op("Transpose", weight) if options.get("transB") else weight)

    def times(value: Value, name: str) -> Value:
        return value if options.get(name, 1) == 1 else call.op("Mul", value, options[name])

    y, bias = times(y, "alpha"), optional(call.inputs, 2)
    return [call.op("Add", y, times(bias, "beta")) if bias else y]


def _mod(call: Call) -> Sequence[Value]:
    """Later opsets give floats too the sign of the divisor."""
    x, divisor, op = call.x, given(call.inputs, 1), call.op
    if call.options.get("fmod") or not x.dtype.startswith("float"):
        return _plain(call)
    rest = op("Mod", x, divisor, fmod=1)
    is_opposed = op("Less", op("Mul", op("Sign", rest), op("Sign", divisor)), 0)
    return [call.builder.op(call.name, "Where", is_opposed, op("Add", rest, divisor), rest)]


def _standardised(call: Call) -> Sequence[Value]:
    """As the standard defines it. onnxruntime leaves out the epsilon."""
    x, op, axes = call.x, call.op, call.options.get("axes", (0, 2, 3))
    centred = op("Sub", x, op("ReduceMean", x, axes))
    deviation = op("Sqrt", op("ReduceMean", op("Mul", centred, centred), axes))
    divisor = op("Add", deviation, call.options.get("epsilon", 1e-9))
    return [call.builder.op(call.name, "Div", centred, divisor)]


def _range(call: Call) -> Sequence[Value]:
    """Runtimes also take lists of one number."""
    inputs = [call.op("Squeeze", x) if x and x.shape == (1,) else x for x in call.inputs]
    return _plain(replace(call, inputs=inputs))


def _stating(**defaults: Any) -> Callable[[Call], Sequence[Value]]:
    return lambda call: _plain(replace(call, options=defaults | call.options))


_TRAINING = ("BatchNormalization", "Dropout")
_TENSORFLOW_NEAREST = ("tf_half_pixel_for_nn", "floor")
SPECIAL: dict[str, Callable[[Call], Sequence[Value]]] = {
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), _softmax),
    **dict.fromkeys(("MaxPool", "AveragePool"), lambda call: pool(call) or _plain(call)),
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    "Concat": _stating(axis=1),
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Conv": _conv,
    "Dropout": _dropout,
    "GlobalLpPool": _global_lp_pool,
    "GroupNormalization": _group_norm,
    "Gemm": _gemm,
    "MeanVarianceNormalization": _standardised,
    "Mod": _mod,
    "Range": _range,
    "Scatter": lambda call: _plain(replace(call, kind="ScatterElements", opset=OPSET)),
    "Split": _split,
}
READABLE = OPERATORS | SPECIAL.keys()
