"""Recurrent layers, their wrappers, and the vertices that pick time steps."""

from interop.formats.dl4j.network.reading.plain import Reader
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import RECURRENT
from interop.models import layers
from interop.models.refusals import require
from interop.models.values import Value

_MERGES = {"ADD": "Add", "MUL": "Mul", "AVERAGE": "Mean"}


def _recurrent(step: Step, x: Value) -> Value:
    vertex, order = step.vertex, list(step.vertex.wrappers)
    layer = _layer(step)
    x = step.time_swapped(step.dropped(x), suffix="_steps")
    if "MaskZeroLayer" in order:
        require(order[-1] == "MaskZeroLayer", "MaskZeroLayer must be its innermost wrapper")
        value = float(vertex.wrappers["MaskZeroLayer"]["maskingValue"])
        blank = step.op(
            "_blank", "ReduceMin", step.cast(step.op("_equal", "Equal", x, value)), [2], keepdims=0
        )
        step.mask = step.op("_mask", "Less", blank, 1)
    frozen = vertex.frozen or [f"bias_hh{end}" for end in vertex.suffixes]
    # DL4J's LSTM passes a feature mask on, and heeds it only if a wrapper hands it over.
    heeded = step.mask if vertex.kind != "LSTM" or set(order) - {"Bidirectional"} else None
    y, *states = step.builder.add_all(
        step.name, layer, x, heeded, weights=vertex.weights, frozen=frozen
    )
    is_last, is_both = "LastTimeStep" in order, layer.direction == "both"
    if is_last and (not is_both or order.index("Bidirectional") < order.index("LastTimeStep")):
        parts = states[:: layer.states]
        if step.mask:
            ways = _directions(step, y) if is_both else [y]
            parts = [_end(step, each, step.mask, at == 0) for at, each in enumerate(ways)]
        y = _merged(step, parts)
    else:
        if is_both and vertex.wrappers["Bidirectional"]["mode"] != "CONCAT":
            y = _merged(step, _directions(step, y))
        y = _end(step, y, step.mask) if is_last else step.time_swapped(y, suffix="_features")
    if is_last or "MaskZeroLayer" in order:
        step.mask = None
    return y


def _layer(step: Step) -> layers.Recurrent:
    options, is_lstm = step.options, step.vertex.kind == "LSTM"
    require(not options.get("hasLayerNorm"), "hasLayerNorm=true is not supported")
    functions = [step.function(key) for key in ("activationFn", "gateActivationFn")[: 1 + is_lstm]]
    for function in functions:
        usual = layers.ACTIVATIONS.get(function.name)
        require(
            usual and function.alpha in (None, usual.alpha),
            f"{function.name} with these options is not supported in a recurrent layer",
        )
    both = "Bidirectional" in step.vertex.wrappers
    return (layers.LSTM if is_lstm else layers.RNN)(
        options["nin"],
        options["nout"],
        direction="both" if both else "forward",
        masking="reset",
        **dict(
            zip(("activation", "recurrent_activation"), (f.name for f in functions), strict=False)
        ),  # type: ignore[arg-type]
    )


def _directions(step: Step, y: Value) -> list[Value]:
    return [*step.builder.op_all(f"{step.name}_ways", "Split", 2, y, axis=2, num_outputs=2)]


def _merged(step: Step, parts: list[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    mode = step.vertex.wrappers["Bidirectional"]["mode"]
    if mode == "CONCAT":
        return step.op("_merged", "Concat", *parts, axis=-1)
    return step.op("_merged", _MERGES[mode], *parts)


def _end(step: Step, x: Value, mask: Value | None, is_last: bool = True) -> Value:
    """Of [N,T,F], the last or the first step that counts."""
    if not mask:
        return step.op("_last", "Gather", x, -1, axis=1)
    counts = step.cast(mask)
    seen = step.op("_seen", "CumSum", counts, 1, reverse=int(is_last))
    chosen = step.op("_chosen", "Mul", counts, step.cast(step.op("_ends", "Equal", seen, 1)))
    picked = step.op("_picked", "MatMul", step.op("_row", "Unsqueeze", chosen, [1]), x)
    return step.op("_last", "Squeeze", picked, [1])


def _last_step(step: Step, x: Value) -> Value:
    step.mask, mask = None, step.input_masks.get(step.options["maskArrayInputName"])
    return _end(step, step.time_swapped(x, suffix="_steps"), mask)


def _reversed(step: Step, x: Value) -> Value:
    """With a mask, the steps that count change places among themselves."""
    if not (mask := step.input_masks.get(step.options.get("maskArrayInputName", ""))):
        return step.op("", "Slice", x, [-1], [-(2**63)], [2], [-1])
    counts = step.cast(mask)

    def places(axis: int, reverse: int) -> Value:
        seen = step.op("_seen", "CumSum", counts, 1, reverse=reverse)
        return step.op("_places", "Unsqueeze", step.op("_own", "Where", mask, seen, -axis), [axis])

    return step.op(
        "", "MatMul", x, step.cast(step.op("_moves", "Equal", places(2, 0), places(1, 1)))
    )


READERS: dict[str, Reader] = {
    **dict.fromkeys(RECURRENT, _recurrent),
    "LastTimeStepVertex": _last_step,
    "ReverseTimeSeriesVertex": _reversed,
}
