"""Activations, as layers and as the functions that `activation=` names."""

from collections.abc import Callable
from typing import Any

from interop.formats.keras.config import is_foreign
from interop.formats.keras.step import Slot, Step, listed, shown
from interop.models.layers import Activation
from interop.models.refusals import require
from interop.models.values import Value

PLAIN = {
    "linear": Activation("Identity"),
    "relu": Activation("ReLU"),
    "relu6": Activation("ReLU6"),
    "leaky_relu": Activation("LeakyReLU", 0.2),
    "elu": Activation("ELU", 1.0),
    "celu": Activation("CELU", 1.0),
    "selu": Activation("SELU"),
    "gelu": Activation("GELU"),
    "silu": Activation("SiLU"),
    "mish": Activation("Mish"),
    "sigmoid": Activation("Sigmoid"),
    "log_sigmoid": Activation("LogSigmoid"),
    "hard_sigmoid": Activation("Hardsigmoid"),
    "hard_silu": Activation("Hardswish"),
    "tanh": Activation("Tanh"),
    "hard_tanh": Activation("Hardtanh"),
    "tanh_shrink": Activation("Tanhshrink"),
    "soft_shrink": Activation("Softshrink", 0.5),
    "hard_shrink": Activation("Hardshrink", 0.5),
    "softplus": Activation("Softplus"),
    "softsign": Activation("Softsign"),
}
"""By Keras 3's names."""
_ALIASES = {
    "swish": "silu",
    "hard_swish": "hard_silu",
    "softmax_v2": "softmax",
    "exp": "exponential",
}
_OUT_OF_REACH = -1e9
"""What Keras puts in place of a masked score."""


def name_of(activation: Any) -> str | None:
    """Keras 3's name for a function. None if it is the user's own, or no function."""
    if isinstance(activation, dict) and activation["class_name"] == "function":
        activation = None if is_foreign(activation) else activation["config"]
    elif activation is None:
        return "linear"
    if not isinstance(activation, str):
        return None
    return _ALIASES.get(activation, activation.removesuffix("_v2"))


def refusal(option: str, activation: Any) -> str:
    reason = "is not supported"
    if isinstance(activation, dict):
        reason = "is custom code, which is not in the file" if is_foreign(activation) else reason
        activation = activation[
            "config" if activation["class_name"] == "function" else "class_name"
        ]
    return f"{option}={shown(activation)} {reason}"


def plain(step: Step, name: str) -> Activation:
    if name == "hard_sigmoid" and not step.reading.is_keras_3:
        return Activation("SteepHardsigmoid")
    return PLAIN[name]


def function(step: Step, x: Value, *, function: str) -> Value:
    return _OTHERS[function](step, x) if function in _OTHERS else step.add(plain(step, function), x)


def relu(
    step: Step, x: Value, *, max_value: Any = None, negative_slope: float = 0, threshold: float = 0
) -> Value:
    match max_value, negative_slope, threshold:
        case None | 6, 0, 0:
            return step.add(Activation("ReLU" if max_value is None else "ReLU6"), x)
        case None, _, 0:
            return step.add(Activation("LeakyReLU", negative_slope), x)
        case None, 0, _:
            return step.add(Activation("ThresholdedReLU", threshold), x)
        case _, 0, 0:
            return step.end("Clip", step.cast(x), 0, max_value)
    y = step.part("above").add(Activation("ThresholdedReLU", threshold), x := step.cast(x))
    y = y if max_value is None else step.op("Clip", y, 0, max_value)
    return step.end(
        "Sub", y, step.op("Mul", step.op("Relu", step.op("Sub", threshold, x)), negative_slope)
    )


def leaky_relu(step: Step, x: Value, *, negative_slope: float = 0.3) -> Value:
    return step.add(Activation("LeakyReLU", negative_slope), x)


def elu(step: Step, x: Value, *, alpha: float = 1.0) -> Value:
    return step.add(Activation("ELU", alpha), x)


def thresholded_relu(step: Step, x: Value, *, theta: float = 1.0) -> Value:
    return step.add(Activation("ThresholdedReLU", theta), x)


def prelu(step: Step, x: Value, *, shared_axes: Any = None) -> Value:
    shared = [x.axis(axis) for axis in listed(shared_axes or []) if axis is not None]
    shape = tuple(1 if axis in shared else x.size(axis) for axis in range(1, x.rank))
    return step.end("PRelu", step.cast(x), step.weight(Slot("alpha", shape), 0.0))


def softmax(
    step: Step, x: Value, mask: Value | None = None, *, axis: Any = -1, robust_masking: bool = False
) -> Value:
    if not (mask := step.mask_of(x, mask)):
        return softmax_over(step, x, axis)
    return masked_softmax(step, x, mask, axis)


def masked_softmax(step: Step, x: Value, mask: Value, axis: Any = -1) -> Value:
    """Where all is masked, Keras 3 gives zeros and Keras 2 equal shares."""
    scores = step.op("Where", mask, step.cast(x), _OUT_OF_REACH)
    if not step.reading.is_keras_3:
        return softmax_over(step, scores, axis)
    return step.end("Where", mask, softmax_over(step.part("softmax"), scores, axis), 0.0)


def softmax_over(step: Step, x: Value, axis: Any = -1, kind: str = "Softmax") -> Value:
    require(axis is not None, "axis=null is not supported")
    x, axes = step.cast(x), [x.axis(each) for each in listed(axis)]
    if len(axes) == 1:
        return step.end(kind, x, axis=axes[0])
    x = step.op("Sub", x, step.op("ReduceMax", x, axes))
    logs = step.op("Sub", x, step.op("Log", step.op("ReduceSum", step.op("Exp", x), axes)))
    return step.end("Exp", logs) if kind == "Softmax" else logs


def log_softmax(step: Step, x: Value, axis: Any = -1) -> Value:
    if step.reading.backend == "openmined" and "dim" not in step.spec.options:
        step.note("Syft does not record its axis; it is taken to be the last")
    return softmax_over(step, x, axis, "LogSoftmax")


def glu(step: Step, x: Value, axis: int = -1) -> Value:
    halves = [x.size(axis) // 2] * 2
    a, b = step.builder.op_all(f"{step.name}_halves", "Split", 2, x, halves, axis=axis)
    return step.end("Mul", a, step.op("Sigmoid", b))


def squareplus(step: Step, x: Value, b: float = 4) -> Value:
    root = step.op("Sqrt", step.op("Add", step.op("Mul", x, x), b))
    return step.end("Mul", step.op("Add", x, root), 0.5)


_OTHERS: dict[str, Callable[[Step, Value], Value]] = {
    "softmax": lambda step, x: softmax_over(step, x),
    "log_softmax": log_softmax,
    "exponential": lambda step, x: step.end("Exp", step.cast(x)),
    "glu": glu,
    "squareplus": squareplus,
}
FUNCTIONS = {*PLAIN, *_OTHERS}
WITHOUT_WEIGHTS: dict[str, Callable[..., Value]] = {
    "ReLU": relu,
    "LeakyReLU": leaky_relu,
    "ELU": elu,
    "ThresholdedReLU": thresholded_relu,
    "Softmax": softmax,
}
RULES = {**WITHOUT_WEIGHTS, "PReLU": prelu, "Function": function}
