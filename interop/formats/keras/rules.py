"""Applying the rule for a layer, once each of its options is known to be honoured or idle."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from interop.errors import InteropError
from interop.formats.keras.config import MALFORMED, Call, Spec, is_foreign, spec_of
from interop.formats.keras.dialects import translated
from interop.formats.keras.layers import (
    activations,
    attention,
    basic,
    merging,
    norms,
    operations,
    preprocessing,
    recurrent,
    shaping,
    tensorflow,
    windows,
)
from interop.formats.keras.step import Step, listed
from interop.models.builder import UNKNOWN
from interop.models.refusals import require
from interop.models.values import Value

_MODULES = (
    activations,
    attention,
    basic,
    merging,
    norms,
    preprocessing,
    recurrent,
    shaping,
    windows,
)
RULES: dict[str, Callable[..., Any]] = {k: v for each in _MODULES for k, v in each.RULES.items()}
_HAND_ON_MASKS = (
    *("Dense", "Activation", "Identity", "ReLU", "LeakyReLU", "PReLU", "ELU", "ThresholdedReLU"),
    *("Softmax", "Rescaling", "Normalization", "ActivityRegularization", "GaussianNoise"),
    *(f"{kind}Normalization" for kind in ("Batch", "Layer", "Group", "Unit")),
    *(f"{kind}Dropout" for kind in ("", "Alpha", "Gaussian")),
    "SpatialDropout1D",
)
_FIRST_ARGUMENTS = ("inputs", "sequences", "images", "data", "x")
_FOR_TEXT = ("TextVectorization", "StringLookup", "IntegerLookup", "Hashing", "HashedCrossing")


def apply(step: Step, call: Call) -> list[Value]:
    """The layer's outputs, or `UNKNOWN` once it is refused. `call` has values for its links."""
    refusals = step.builder.refusals
    before = len(refusals)
    with refusals.about(step.name, step.spec.kind):
        try:
            outputs = listed(_applied(step, call))
        except MALFORMED as error:
            raise InteropError(f"its options are not as Keras writes them ({error})") from error
        if len(refusals) == before:
            return outputs
    return [UNKNOWN]


def _applied(step: Step, call: Call) -> Any:
    kind, rule, options = _chosen(step.spec, call.options)
    names, positional, required = _parameters(rule)
    arguments = call.arguments or [options.pop(k) for k in _FIRST_ARGUMENTS if k in options][:1]
    has_activation = kind.endswith(("Dense", "Linear", "Activation")) or "Conv" in kind
    activation = _activation(step, options) if has_activation else None
    if "**" not in names:
        step.refuse_unless_idle({key: value for key, value in options.items() if key not in names})
        options = {key: options[key] for key in names & options.keys()}
    missing = sorted(required - options.keys() - set(positional[: len(arguments)]))
    require(not missing, f"it lacks the option {' and '.join(missing)}")
    output = rule(step, *arguments, **options)
    if activation:
        own = step if kind == "Activation" else step.part(activation.name)
        output = _applied(own._replace(spec=activation), Call([output], {}))
    if kind in _HAND_ON_MASKS and rule is RULES[kind]:
        step.masked(output, step.mask_of(arguments[0]))
    return output


def _chosen(spec: Spec, given: dict[str, Any]) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    require(spec.kind != "Lambda", "it holds Python code, which is never run; use a Keras layer")
    require(not spec.is_custom, "it is a custom class, whose Python code is not in the file")
    require(
        spec.kind not in _FOR_TEXT,
        "look-ups are not part of a graph; convert the model that takes this layer's output",
    )
    kind, options = translated(spec, given)
    if kind in ("TFOpLambda", "SlicingOpLambda"):
        return kind, *tensorflow.translated(options)
    if rule := (None if spec.is_operation else RULES.get(kind)) or operations.RULES.get(kind):
        return kind, rule, options
    noun = "operation" if spec.is_operation else "kind of layer"
    raise InteropError(f"{f'this {noun}' if kind == spec.kind else kind} is not supported")


def _activation(step: Step, options: dict[str, Any]) -> Spec | None:
    """Takes `activation` out of the options: a name, a function or a layer."""
    activation = options.pop("activation", None)
    if isinstance(activation, dict) and activation["class_name"] != "function":
        if not is_foreign(activation) and activation["class_name"] in activations.WITHOUT_WEIGHTS:
            layer = spec_of(activation)
            return Spec(layer.kind.lower(), layer.kind, layer.options)
    elif (name := activations.name_of(activation)) == "linear":
        return None
    elif name in activations.FUNCTIONS:
        return Spec(name, "Function", {"function": name})
    step.refuse(activations.refusal("activation", activation))
    return None


@cache
def _parameters(rule: Callable[..., object]) -> tuple[set[str], list[str], set[str]]:
    """The options that it honours (`**` for any), the positional ones, and those it needs."""
    _, *all_of_them = inspect.signature(rule).parameters.values()
    named = [
        each for each in all_of_them if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    takes_any = {"**" for each in all_of_them if each.kind is each.VAR_KEYWORD}
    return (
        {each.name for each in named} | takes_any,
        [each.name for each in named if each.kind is not each.KEYWORD_ONLY],
        {each.name for each in named if each.default is each.empty},
    )
