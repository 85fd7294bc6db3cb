"""LSTM, GRU and SimpleRNN, alone and in both directions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from interop.formats.keras.config import Spec, spec_of
from interop.formats.keras.dialects import translated
from interop.formats.keras.layers import activations
from interop.formats.keras.layers.shaping import END
from interop.formats.keras.step import Slot, Step, listed, shown
from interop.models.layers import GRU, LSTM, RNN
from interop.models.layers.recurrent import Recurrent
from interop.models.refusals import require
from interop.models.values import Array, Value

KINDS: dict[str, type[Recurrent]] = {"LSTM": LSTM, "GRU": GRU, "SimpleRNN": RNN}
_APART = {"LSTM": (0, 2, 1, 3), "GRU": (0, 1, 2), "RNN": (0,)}
"""Keras 1 stores each gate's weights apart. For each gate of Keras 2, its place among those."""


class _Way(NamedTuple):
    """One of Keras's recurrent layers."""

    layer: Recurrent
    """With 0 for its `input_size`."""
    return_sequences: bool
    return_state: bool
    is_apart: bool


def in_other_order(layer: Recurrent, weight: Array) -> Array:
    """With the gates along axis 0, from Keras's order to ours or back."""
    if not isinstance(layer, GRU):
        return weight
    update, reset, new = np.split(weight, 3)
    return np.concatenate([reset, update, new])


def has_two_biases(layer: object) -> bool:
    return isinstance(layer, GRU) and layer.reset_after


def _way(step: Step, kind: str, given: dict[str, Any]) -> _Way:
    options = dict(given)
    if kind == "RNN":
        cell = spec_of(options.pop("cell"))
        kind, options = cell.kind.removesuffix("Cell"), cell.options | options
        require(kind in KINDS and not cell.is_custom, f"the cell {cell.kind} is not supported")
    require(kind in KINDS, f"a {kind} in it is not supported")
    own: dict[str, Any] = {"activation": _activation(step, options, "activation", "tanh")}
    if kind != "SimpleRNN":
        own["recurrent_activation"] = _activation(step, options, "recurrent_activation", "sigmoid")
    if kind == "GRU":
        own["reset_after"] = options.pop("reset_after", False)
    require("units" in options, "it lacks the option units")
    layer = KINDS[kind](
        0,
        options.pop("units"),
        bias=options.pop("use_bias", True),
        direction="reverse" if options.pop("go_backwards", False) else "forward",
        masking="zero" if options.pop("zero_output_for_mask", False) else "repeat",
        **own,
    )
    if any([options.pop("dropout", 0), options.pop("recurrent_dropout", 0)]):
        step.drops("the dropout")
    flags = (bool(options.pop(key, False)) for key in ("return_sequences", "return_state"))
    way = _Way(layer, next(flags), next(flags), options.pop("consume_less", "gpu") != "gpu")
    step.refuse_unless_idle(options)
    return way._replace(is_apart=way.is_apart and kind != "SimpleRNN")


def _activation(step: Step, options: dict[str, Any], option: str, default: str) -> str:
    """A recurrent layer takes an activation by name, and so only with its default parameter."""
    given = options.pop(option, default)
    name = activations.name_of(given)
    require(name in activations.PLAIN and name != "leaky_relu", activations.refusal(option, given))
    return activations.plain(step, str(name)).name


def _slots(way: _Way, layer: Recurrent, part: str) -> list[Slot]:
    gates, units = len(layer.gates), layer.hidden_size
    width = units if way.is_apart else gates * units
    bias = (2, width) if has_two_biases(layer) else (width,)
    shapes = {"kernel": (layer.input_size, width), "recurrent_kernel": (units, width), "bias": bias}
    slots = [Slot(role, shape, part) for role, shape in shapes.items()][: 2 + layer.bias]
    return slots * (gates if way.is_apart else 1)


def _arranged(way: _Way, layer: Recurrent, *arrays: Array) -> dict[str, Array]:
    weights, share = {}, len(arrays) // len(layer.suffixes)
    for at, suffix in enumerate(layer.suffixes):
        own = list(arrays[at * share : (at + 1) * share])
        if way.is_apart:
            own = [
                np.concatenate([own[3 * g + i] for g in _APART[layer.kind]], -1) for i in range(3)
            ]
        biases = list(own[2]) if own[2:] and has_two_biases(layer) else own[2:]
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        for name, array in zip(names, (own[0].T, own[1].T, *biases), strict=False):
            weights[name + suffix] = in_other_order(layer, array)
    return weights


def _run(
    step: Step, way: _Way, parts: Sequence[str], x: Value, mask: Value | None, first: list[Value]
) -> tuple[list[Value], list[Value]]:
    """The output in the order of `x`, whole or as each direction's last; and the last states."""
    layer = replace(way.layer, input_size=x.size(-1))
    slots = [slot for part in parts for slot in _slots(way, layer, part)]
    has_one = layer.bias and not has_two_biases(layer)
    fixed = {f"bias_hh{suffix}": 0.0 for suffix in layer.suffixes if has_one}
    weights = step.weights(layer, slots, partial(_arranged, way, layer), fixed, parts[0])
    sequence, *states = step.builder.add_all(
        step.name, layer, step.cast(x), mask, *first, weights=weights
    )
    if way.return_sequences:
        return [sequence], states
    if not (mask and (first or layer.masking == "zero")):
        return states[:: layer.states], states
    units, lasts = layer.hidden_size, []
    for at, is_reverse in enumerate(layer.reversals):  # The last output may then not be the state.
        last = step.op("Gather", sequence, step.builder.constant(0 if is_reverse else -1), axis=1)
        lasts.append(step.op("Slice", last, [at * units], [(at + 1) * units], [1]))
    return lasts, states


def _given(
    step: Step, inputs: Any, states: Any, mask: Any
) -> tuple[Value, Value | None, Value | None, list[Value]]:
    """Keras 2 passes the first states as further inputs.

    Given states, Keras 3 does not apply the mask that comes with `x`, though it hands it on.
    """
    x, *first = listed(inputs)
    first = first or (listed(states) if states is not None else [])
    stated = listed(mask)[0]
    mask = step.mask_of(x, stated)
    is_ignored = first and stated is None and step.reading.is_keras_3
    return x, None if is_ignored else mask, mask, [step.cast(each) for each in first]


def flipped(step: Step, x: Value, axes: Sequence[int]) -> Value:
    count = len(axes)
    return step.op("Slice", x, [-1] * count, [-END] * count, axes, [-1] * count)


def recurrent(
    kind: str, step: Step, inputs: Any, initial_state: Any = None, mask: Any = None, **options: Any
) -> list[Value]:
    way = _way(step, kind, options)
    x, mask, onward, first = _given(step, inputs, initial_state, mask)
    [y], states = _run(step, way, ["cell"], x, mask, first)
    if way.return_sequences:
        y = step.stepwise(flipped(step, y, [1]) if way.layer.direction == "reverse" else y, onward)
    return [y, *states] if way.return_state else [y]


def bidirectional(
    step: Step,
    inputs: Any,
    initial_state: Any = None,
    mask: Any = None,
    *,
    layer: Any,
    backward_layer: Any = None,
    merge_mode: str | None = "concat",
) -> list[Value]:
    require(
        merge_mode in (*_MERGES, "concat", None), f"merge_mode={shown(merge_mode)} is not supported"
    )
    ahead, back = (_inner(step, spec_of(each)) for each in (layer, backward_layer or layer))
    require(ahead.layer.direction == "forward", "a first layer with go_backwards is not supported")
    back = back._replace(layer=replace(back.layer, direction="forward"))
    x, mask, onward, first = _given(step, inputs, initial_state, mask)
    parts, half = ["forward_layer/cell", "backward_layer/cell"], len(first) // 2
    if ahead == back:
        ys, states = _run(step, _toward(ahead, "both"), parts, x, mask, first)
    else:
        ys, states = _run(step, ahead, parts[:1], x, mask, first[:half])
        more = _run(
            step.part("reverse"), _toward(back, "reverse"), parts[1:], x, mask, first[half:]
        )
        ys, states = ys + more[0], states + more[1]
    ys = _merged(step, ys, merge_mode)
    for y in ys if ahead.return_sequences else ():
        step.stepwise(y, onward)
    return [*ys, *states] if ahead.return_state else ys


def _inner(step: Step, spec: Spec) -> _Way:
    """tf.keras and Keras 3 give zeros for masked steps here. Only they have `time_major`."""
    require(not spec.is_custom, "it wraps a custom class, whose Python code is not in the file")
    way = _way(step, *translated(spec, {}))
    has_zeros = way.return_sequences and (step.reading.is_keras_3 or "time_major" in spec.options)
    return way._replace(layer=replace(way.layer, masking="zero" if has_zeros else "repeat"))


def _toward(way: _Way, direction: Any) -> _Way:
    return way._replace(layer=replace(way.layer, direction=direction))


_MERGES = {"sum": "Add", "ave": "Add", "mul": "Mul"}


def _merged(step: Step, ys: list[Value], mode: str | None) -> list[Value]:
    if mode == "concat":
        return [step.op("Concat", *ys, axis=-1)] if ys[1:] else ys
    if not ys[1:]:
        halves = [ys[0].size(-1) // 2] * 2
        ys = [*step.builder.op_all(f"{step.name}_halves", "Split", 2, ys[0], halves, axis=-1)]
    if mode is None:
        return ys
    y = step.op(_MERGES[mode], *ys)
    return [step.op("Mul", y, 0.5) if mode == "ave" else y]


RULES: dict[str, Callable[..., list[Value]]] = {
    **{kind: partial(recurrent, kind) for kind in (*KINDS, "RNN")},
    "Bidirectional": bidirectional,
}
