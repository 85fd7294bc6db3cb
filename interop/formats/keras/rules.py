"""Applying the rule for a layer, once each of its options is known to be honoured or idle."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from interop.errors import InteropError
from interop.formats.keras import images, layers, padding
from interop.formats.keras.config import MALFORMED, Spec, is_foreign, spec_of
from interop.formats.keras.dialects import NEUTRAL, is_idle, translated
from interop.formats.keras.step import Padded, Step, shown
from interop.models.builder import UNKNOWN
from interop.models.graph import Value
from interop.models.refusals import require

RULES = {**layers.RULES, **images.RULES, **padding.RULES}
_WITH_ACTIVATION = ("Dense", "SyftLinear", "Conv2D", "DepthwiseConv2D", "Activation")


def apply(step: Step, call_options: dict[str, Any]) -> Value | Padded:
    """The layer's output, or `UNKNOWN` once it is refused."""
    refusals = step.reading.builder.refusals
    before = len(refusals)
    with refusals.about(step.name, step.spec.kind):
        try:
            output = _applied(step, call_options)
        except MALFORMED as error:
            raise InteropError(f"its options are not as Keras writes them ({error})") from error
        if len(refusals) == before:
            return output
    return UNKNOWN


def refuse_unless_idle(step: Step, options: dict[str, Any]) -> None:
    for option, value in options.items():
        if not is_idle(option, value):
            allowed = f"; only {shown(NEUTRAL[option][0])} is" if option in NEUTRAL else ""
            step.refuse(f"{option}={shown(value)} is not supported{allowed}")


def _applied(step: Step, call_options: dict[str, Any]) -> Value | Padded:
    kind, options = _judged_kind(step.spec, call_options)
    activation = _activation(step, options) if kind in _WITH_ACTIVATION else None
    own, required = _options(RULES[kind])
    refuse_unless_idle(step, {key: value for key, value in options.items() if key not in own})
    missing = sorted(required - options.keys())
    require(not missing, f"it lacks the option {' and '.join(missing)}")
    output = RULES[kind](step, **{key: options[key] for key in own & options.keys()})
    if activation is None or isinstance(output, Padded):
        return output
    suffix = "" if kind == "Activation" else f"_{activation.name}"
    return _applied(step.on(output, suffix)._replace(spec=activation), {})


def _judged_kind(spec: Spec, call_options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    require(spec.kind != "Lambda", "it holds Python code, which is never run; use a Keras layer")
    require(not spec.is_custom, "it is a custom class, whose Python code is not in the file")
    kind, options = translated(spec, call_options)
    subject = "this kind of layer" if kind == spec.kind else kind
    require(kind in RULES, f"{subject} is not supported")
    return kind, options


def _activation(step: Step, options: dict[str, Any]) -> Spec | None:
    """Takes `activation` out of the options: a name, a function or a layer."""
    activation = options.pop("activation", None)
    if isinstance(activation, dict) and not is_foreign(activation):
        if activation["class_name"] == "function":
            activation = activation["config"]
        elif activation["class_name"] in ("ReLU", "Softmax"):
            layer = spec_of(activation)
            refuse_unless_idle(step, {k: v for k, v in layer.options.items() if k != "axis"})
            return Spec(layer.kind.lower(), layer.kind, layer.options)
    if activation in (None, "linear"):
        return None
    with suppress(AttributeError, KeyError):
        name = activation.removesuffix("_v2")  # TensorFlow's own softmax.
        return Spec(name, layers.ACTIVATIONS[name], {})
    reason = "is not supported"
    if isinstance(activation, dict):
        reason = "is custom code, which is not in the file" if is_foreign(activation) else reason
        activation = activation[
            "config" if activation["class_name"] == "function" else "class_name"
        ]
    step.refuse(f"activation={shown(activation)} {reason}")
    return None


@cache
def _options(rule: Callable[..., object]) -> tuple[set[str], set[str]]:
    """All that it honours, and those without a default."""
    parameters = inspect.signature(rule).parameters
    own = {name for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    return own, {name for name in own if parameters[name].default is inspect.Parameter.empty}
