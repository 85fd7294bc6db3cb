"""Attention: with several heads, Luong's and Bahdanau's."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from interop.formats.keras.layers.activations import masked_softmax, softmax_over
from interop.formats.keras.layers.operands import alike
from interop.formats.keras.layers.shaping import sizes_of
from interop.formats.keras.step import Slot, Step, listed, shown
from interop.models.layers import Dropout, MultiheadAttention
from interop.models.refusals import require
from interop.models.values import Array, Value

PROJECTIONS = ("query_dense", "key_dense", "value_dense", "output_dense")


def slots_of(layer: MultiheadAttention) -> list[Slot]:
    heads, slots = layer.num_heads, []
    kernels = (
        (layer.embed_dim, heads, layer.head_dim),
        (layer.kdim, heads, layer.head_dim),
        (layer.vdim, heads, layer.value_head_dim),
        (heads, layer.value_head_dim, layer.out_features),
    )
    for part, shape in zip(PROJECTIONS, kernels, strict=True):
        bias = shape[2:] if part == "output_dense" else shape[1:]
        slots += [Slot("kernel", shape, part), Slot("bias", bias, part)][: 1 + layer.bias]
    return slots


def _arranged(layer: MultiheadAttention, *arrays: Array) -> dict[str, Array]:
    *inward, outward = arrays[:: 1 + layer.bias]
    matrices = [
        *(k.reshape(len(k), -1).T for k in inward),
        outward.reshape(-1, outward.shape[-1]).T,
    ]
    biases = [each.ravel() for each in arrays[1::2]] if layer.bias else [None] * 4
    return layer.weights_of(list(zip(matrices, biases, strict=True)))


def multi_head_attention(
    step: Step,
    query: Value,
    value: Value,
    key: Value | None = None,
    *,
    num_heads: int,
    key_dim: int,
    value_dim: int | None = None,
    dropout: float = 0.0,
    use_bias: bool = True,
    output_shape: Any = None,
    attention_axes: Any = None,
    query_mask: Value | None = None,
    value_mask: Value | None = None,
    key_mask: Value | None = None,
    attention_mask: Any = None,
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
    softmax_robust_masking: bool = False,
) -> list[Value]:
    """Keras 3's fast path and Keras 2 share attention equally where all is masked."""
    require(len(listed(output_shape)) == 1, f"output_shape={shown(output_shape)} is not supported")
    key, inner = key or value, list(range(1, query.rank - 1))
    require(
        attention_axes is None or [*map(query.axis, listed(attention_axes))] == inner,
        f"attention_axes={shown(attention_axes)} is not supported; only all the inner axes are",
    )
    is_slow = step.reading.is_keras_3 and (dropout > 0 or return_attention_scores or query.rank > 3)
    layer = MultiheadAttention(
        query.size(-1),
        num_heads,
        bool(use_bias),
        0.0 if step.is_inference else dropout,
        bool(use_causal_mask),
        kdim=key.size(-1),
        vdim=value.size(-1),
        head_dim=key_dim,
        value_head_dim=value_dim or key_dim,
        out_features=listed(output_shape)[0] or query.size(-1),
        unattended="zero" if is_slow else "uniform",
    )
    own = step.mask_of(query, query_mask)
    keyed = (step.mask_of(value, value_mask), step.mask_of(key, key_mask))
    if step.reading.is_before(2, 10):
        own, keyed = None, (None, None)
    mask = _allowed(step, own, keyed, attention_mask)
    if step.reading.masks_are_spent:
        own = step.mask_of(query)
        _spend_masks(step, query, key, value)
    three = {x: step.cast(x) for x in (query, key, value)}
    if query.rank > 3:
        require(
            not (mask or use_causal_mask or return_attention_scores),
            "masks and scores are not supported over several attention_axes",
        )
        three = {x: step.op("Reshape", y, [0, -1, x.size(-1)]) for x, y in three.items()}
    weights = step.weights(layer, slots_of(layer), partial(_arranged, layer))
    inputs = (three[query], three[key], three[value], mask)
    y, scores = step.builder.add_all(step.name, layer, *inputs, weights=weights)
    if query.rank > 3:
        y = step.op(
            "Reshape", y, sizes_of(step, [step.op("Shape", query, end=-1), layer.out_features])
        )
    return [step.masked(y, own), scores][: 1 + bool(return_attention_scores)]


def _allowed(
    step: Step, queries: Value | None, keys: Iterable[Value | None], stated: Any
) -> Value | None:
    """All these masks as one, for [N, heads, queries, keys]."""
    masks = [step.op("Unsqueeze", mask, [1, 2]) for mask in dict.fromkeys(keys) if mask]
    masks += [step.op("Unsqueeze", queries, [1, 3])] if queries else []
    if stated is not None:
        mask = step.cast(alike(step, stated)[0], "bool")
        masks.append(step.op("Unsqueeze", mask, [0, 1][mask.rank - 2 :]) if mask.rank < 4 else mask)
    return reduce(partial(step.op, "And"), masks) if masks else None


def _spend_masks(step: Step, *inputs: Value) -> None:
    """Layers that run later find no mask on these. To Keras, a Dropout's output is its input."""
    for x in inputs:
        step.reading.masks.pop(x, None)
        while (node := step.builder.node_of(x)) and isinstance(node.layer, Dropout):
            step.reading.masks.pop(x := node.input, None)


def attention(
    is_additive: bool,
    step: Step,
    inputs: list[Value],
    mask: Any = None,
    *,
    use_scale: bool = False,
    score_mode: str = "dot",
    dropout: float = 0.0,
    causal: bool = False,
    use_causal_mask: bool = False,
    return_attention_scores: bool = False,
) -> list[Value]:
    require(score_mode in ("dot", "concat"), f"score_mode={shown(score_mode)} is not supported")
    query, value, key = [*inputs, inputs[1]][:3]
    own, allowed = map(step.mask_of, (query, value), mask or (None, None))
    shape = (query.size(-1),) if is_additive else ()
    scale = step.weight(Slot("scale", shape), 1.0) if use_scale else None

    def scaled(x: Value) -> Value:
        return step.op("Mul", x, scale) if scale else x

    if is_additive or score_mode == "concat":
        sums = step.op("Add", step.op("Unsqueeze", query, [-2]), step.op("Unsqueeze", key, [-3]))
        terms = scaled(step.op("Tanh", sums)) if is_additive else step.op("Tanh", scaled(sums))
        scores = step.op("ReduceSum", terms, [-1], keepdims=0)
        if not is_additive:
            scores = step.op("Mul", scores, step.weight(Slot("concat_score_weight", ()), 1.0))
    else:
        order = [*range(key.rank - 2), key.rank - 1, key.rank - 2]
        scores = scaled(step.op("MatMul", query, step.op("Transpose", key, perm=order)))
    allowed = allowed and step.op("Unsqueeze", allowed, [-2])
    if causal or use_causal_mask:
        ones = step.op("Expand", 1.0, step.op("Shape", scores, start=-2))
        past = step.cast(step.op("Trilu", ones, upper=0), "bool")
        allowed = step.op("And", allowed, past) if allowed else past
    part = step.part("shares")
    shares = masked_softmax(part, scores, allowed) if allowed else softmax_over(part, scores)
    if dropout and not step.is_inference:
        shares = step.part("dropout").add(Dropout(dropout), shares)
    y = step.end("MatMul", shares, value)
    if own:
        y = step.masked(step.op("Where", step.op("Unsqueeze", own, [-1]), y, 0.0), own)
    return [y, shares][: 1 + bool(return_attention_scores)]


RULES: dict[str, Callable[..., list[Value]]] = {
    "MultiHeadAttention": multi_head_attention,
    "Attention": partial(attention, False),
    "AdditiveAttention": partial(attention, True),
}
