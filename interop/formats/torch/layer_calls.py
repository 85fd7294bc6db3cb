"""The PyTorch functions that become layers. Readers are as in `calls`."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from torch.nn import functional

from interop.formats.torch.calls import Reader
from interop.formats.torch.sites import Site, require_default
from interop.models import layers
from interop.models.refusals import require
from interop.models.values import Value, Weight, constant_of

_LOWEST = float(np.finfo(np.float32).min)
_PLAIN = "ReLU ReLU6 SELU SiLU Mish Sigmoid Hardsigmoid Hardswish Tanh Tanhshrink Softsign"


def _each(rank: int, sizes: Any) -> Any:
    return tuple(np.broadcast_to(sizes, rank).tolist())


def _even(rank: int, padding: Any) -> Any:
    return tuple((size, size) for size in _each(rank, padding))


def _activation(name: str, site: Site, input: Value, *args: Any, **named: Any) -> Any:
    """Its parameter, if it has one, comes first under any name."""
    alpha = [*args, *(value for key, value in named.items() if key != "inplace"), None][0]
    has_one = layers.ACTIVATIONS[name].alpha is not None
    return site.add(layers.Activation(name, alpha if has_one else None), site.cast(input))


def _hardtanh(
    site: Site, input: Value, min_val: float = -1, max_val: float = 1, inplace: Any = None
) -> Any:
    name = {(0.0, 6.0): "ReLU6", (-1.0, 1.0): "Hardtanh"}.get((min_val, max_val))
    return _activation(name, site, input) if name else site.op("Clip", input, min_val, max_val)


def _softplus(site: Site, input: Value, beta: float = 1, threshold: float = 20) -> Any:
    require(threshold >= 15, f"threshold={threshold} is not supported")
    if beta == 1:
        return site.op("Softplus", input)
    return site.op("Div", site.op("Softplus", site.op("Mul", input, beta)), beta)


def _prelu(site: Site, input: Value, weight: Value) -> Value:
    return site.op("PRelu", input, site.op("Reshape", weight, [-1, *[1] * (input.rank - 2)]))


def _linear(site: Site, input: Value, weight: Value, bias: Any = None) -> Any:
    if isinstance(weight, Weight) and weight.rank == 2 and isinstance(bias, Weight | None):
        layer = layers.Linear(weight.size(1), weight.size(0), bias is not None)
        return site.add(layer, input, weights={"weight": weight, "bias": bias})
    product = site.op("MatMul", input, site.permuted(weight, *range(weight.rank)[::-1]))
    return product if bias is None else site.op("Add", product, bias)


def _embedding(
    site: Site,
    input: Value,
    weight: Value,
    padding_idx: Any = None,
    max_norm: Any = None,
    *_: Any,
    **__: Any,
) -> Any:
    require_default("max_norm", max_norm, None)
    node, rows = site.builder.node_of(input), weight.size(0)
    if (
        node
        and node.layer.kind == "Cast"
        and (node.input.dtype, input.dtype) == ("float32", "int64")
    ):
        input = node.input
    layer = layers.Embedding(rows, weight.size(1), padding_idx and padding_idx % rows)
    return site.add(layer, input, weights={"weight": weight})


def _batch_norm(
    site: Site,
    input: Value,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    require(not training, "it has no running statistics (track_running_stats=False)")
    return _normalised(site, input, weight, bias, running_mean, running_var, momentum, eps, False)


def _normalised(
    site: Site,
    input: Value,
    weight: Any,
    bias: Any,
    mean: Value,
    variance: Value,
    momentum: float,
    eps: float,
    frozen: bool,
) -> Any:
    size = mean.size(0)
    weights: dict[str, Any] = {"running_mean": mean, "running_var": variance}
    weights |= {"weight": weight or np.ones(size, "f"), "bias": bias or np.zeros(size, "f")}
    is_frozen = frozen or site.call.module in site.trace.still
    return site.add(layers.BatchNorm(size, eps, momentum, is_frozen), input, weights=weights)


def _any_batch_norm(site: Site, *args: Any, **named: Any) -> Any:
    """`torch.batch_norm` has its arguments in another order than the functional one."""
    if len(args) < 9:
        return _batch_norm(site, *args, **named)
    require(not args[5], "it has no running statistics (track_running_stats=False)")
    return _normalised(site, args[0], args[1], args[2], args[3], args[4], args[6], args[7], True)


def _layer_norm(
    site: Site,
    input: Value,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Any:
    shape = tuple(np.ravel(normalized_shape).tolist())
    weight = weight or (bias and np.ones(shape, np.float32))
    layer = layers.LayerNorm(shape, eps, weight is not None, weight is None or bias is not None)
    return site.add(layer, input, weights={"weight": weight, "bias": bias})


def _rms_norm(
    site: Site, input: Value, normalized_shape: Any, weight: Any = None, eps: Any = None
) -> Value:
    axes = list(range(-np.size(normalized_shape), 0))
    mean = site.op("ReduceMean", site.op("Mul", input, input), axes)
    root = site.op("Sqrt", site.op("Add", mean, np.finfo(np.float32).eps if eps is None else eps))
    return site.op("Mul", site.op("Div", input, root), weight or 1.0)


def _group_norm(
    site: Site,
    input: Value,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Any:
    size, affine = input.size(1), bool(weight or bias)
    weights = {"weight": weight or np.ones(size, "f"), "bias": bias or np.zeros(size, "f")}
    layer = layers.GroupNorm(num_groups, size, eps, affine)
    return site.add(layer, input, weights=weights if affine else None)


def _instance_norm(site: Site, input: Value, **named: Any) -> Any:
    require_default("use_input_stats", named["use_input_stats"], True)
    return _group_norm(site, input, input.size(1), named["weight"], named["bias"], named["eps"])


def _convolution(
    site: Site,
    input: Value,
    weight: Value,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    (rows, columns, *kernel), n = map(weight.size, range(weight.rank)), weight.rank - 2
    sides: Any = "same" if padding == "same" else _even(n, 0 if padding == "valid" else padding)
    window = tuple(kernel), _each(n, stride), sides, _each(n, dilation)
    layer = layers.Conv(columns * groups, rows, *window, groups, bias is not None)
    return site.add(layer, input, weights={"weight": weight, "bias": bias})


def _transposed(
    site: Site,
    input: Value,
    weight: Value,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Any:
    (rows, columns, *kernel), n = map(weight.size, range(weight.rank)), weight.rank - 2
    window = tuple(kernel), _each(n, stride), _even(n, padding), _each(n, dilation)
    rest = groups, bias is not None, _each(n, output_padding)
    layer = layers.ConvTranspose(rows, columns * groups, *window, *rest)
    return site.add(layer, input, weights={"weight": weight, "bias": bias})


def _pooled(site: Site, layer: layers.Window, x: Value) -> Any:
    """PyTorch's pools also take an input without channels."""
    if x.rank == layer.rank + 2:
        return site.add(layer, x)
    return site.op("Squeeze", *site.add(layer, site.op("Unsqueeze", x, [1])), [1])


def _max_pool(
    n: int,
    site: Site,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    require_default("return_indices", return_indices, False)
    window = _each(n, kernel_size), _each(n, stride or kernel_size), _even(n, padding)
    return _pooled(site, layers.MaxPool(*window, _each(n, dilation), ceil_mode), input)


def _average_pool(
    n: int,
    site: Site,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Any = None,
) -> Any:
    require_default("divisor_override", divisor_override, None)
    window = _each(n, kernel_size), _each(n, stride or kernel_size), _even(n, padding)
    return _pooled(site, layers.AvgPool(*window, (), ceil_mode, count_include_pad), input)


def _adaptive_pool(
    kind: str, n: int, site: Site, input: Value, output_size: Any, return_indices: bool = False
) -> Any:
    require_default("return_indices", return_indices, False)
    require(input.rank == n + 2, "its input has no batch or no channels")
    wanted = [sizes[0] for sizes in site.sizes[2:]]
    if set(wanted) == {1}:
        return site.add(layers.LAYERS[f"Global{kind}Pool"](), input)
    window, rest = np.divmod([input.size(axis) for axis in range(2, input.rank)], wanted)
    require(not rest.any(), f"output_size={output_size} does not divide the image")
    return site.add(getattr(layers, f"{kind}Pool")(window, window), input)


def _dropout(
    site: Site, input: Value, p: float = 0.5, training: bool = True, inplace: Any = None
) -> Any:
    require(not training, "it stays on in eval mode (training=True)")
    shared = range(2, input.rank) if site.call.kind != "dropout" else ()
    return site.add(layers.Dropout(p, tuple(shared)), input)


def _recurrent(
    kind: Any, activation: str, site: Site, input: Value, first: Any, weights: Any, *options: Any
) -> list[Value]:
    require(isinstance(weights, tuple), "packed sequences are not supported")
    bias, depth, dropout, _, both, batch_first = options
    sizes = weights[0].size(1), weights[1].size(1), depth
    layer = kind(*sizes, bias, "both" if both else "forward", dropout, activation=activation)
    require(len(weights) == len(layer.weight_shapes()), "proj_size is not supported")
    firsts, cells = first if isinstance(first, tuple) else [first], range(len(layer.suffixes))
    states = (
        []
        if all(_is_zero(site, each) for each in firsts)
        else [site.op("Gather", each, cell) for cell in cells for each in firsts]
    )
    x = input if batch_first else site.permuted(input, 1, 0, 2)
    stored = dict(zip(layer.weight_shapes(), weights, strict=True))
    y, *lasts = site.add(layer, x, None, *states, weights=stored)
    rows = [site.op("Unsqueeze", last, [0]) for last in lasts]
    stacks = [site.op("Concat", *rows[at :: layer.states], axis=0) for at in range(layer.states)]
    return [y if batch_first else site.permuted(y, 1, 0, 2), *stacks]


def _is_zero(site: Site, x: Value) -> bool:
    node = site.builder.node_of(x)
    values = constant_of(node.input if node and node.layer.kind == "Expand" else x)
    return values is not None and not values.any()


def _multi_head(site: Site, *args: Any, **named: Any) -> list[Value]:
    bound = inspect.signature(functional.multi_head_attention_forward).bind(*args, **named)
    bound.apply_defaults()
    given = bound.arguments
    for option in ("bias_k", "static_k", "static_v", "add_zero_attn"):
        require(not given[option], f"{option} is not supported")
    three = [site.permuted(given[name], 1, 0, 2) for name in ("query", "key", "value")]
    heads, padding, mask = given["num_heads"], given["key_padding_mask"], given["attn_mask"]
    if mask and mask.rank == 3:
        split = site.op("Concat", [-1, heads], site.op("Shape", mask, start=1), axis=0)
        mask = site.op("Reshape", mask, split)
    elif mask:
        mask = site.op("Unsqueeze", mask, [0, 1])
    masks = [
        _added(site, each)
        for each in (mask, padding and site.op("Unsqueeze", padding, [1, 2]))
        if each
    ]
    sizes = {"kdim": three[1].size(2), "vdim": three[2].size(2)}
    options = three[0].size(2), heads, given["in_proj_bias"] is not None, given["dropout_p"]
    layer = layers.MultiheadAttention(*options, False, sizes["kdim"], sizes["vdim"])
    weights = {name: given[name.replace(".", "_")] for name in layer.weight_shapes()}
    total = site.op("Add", *masks) if masks[1:] else next(iter(masks), None)
    y, shares = site.add(layer, *three, total, weights=weights)
    if given["average_attn_weights"]:
        shares = site.op("ReduceMean", shares, [1], keepdims=0)
    return [site.permuted(y, 1, 0, 2), shares]


def _added(site: Site, barred: Value) -> Value:
    """A mask as what is added to the scores."""
    return site.op("Where", barred, -np.inf, 0.0) if barred.dtype == "bool" else barred


def _attention(
    site: Site,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Value:
    require_default("enable_gqa", enable_gqa, False)
    require(not dropout_p, "its dropout stays on in eval mode")
    scaled = site.op("Mul", query, query.size(-1) ** -0.5 if scale is None else scale)
    turned = site.permuted(key, *range(key.rank - 2), key.rank - 1, key.rank - 2)
    scores = site.op("MatMul", scaled, turned)
    if is_causal:
        ones = site.op("Expand", 1.0, site.op("Shape", scores, start=-2))
        attn_mask = site.cast(site.op("Trilu", ones, upper=0), "bool")
    if attn_mask and attn_mask.dtype == "bool":
        shares = site.op("Softmax", site.op("Where", attn_mask, scores, _LOWEST), axis=-1)
        shares = shares if is_causal else site.op("Where", attn_mask, shares, 0.0)
    else:
        shares = site.op("Softmax", site.op("Add", scores, attn_mask) if attn_mask else scores)
    return site.op("MatMul", shares, value)


READERS: dict[str, Reader] = {
    **{name.lower(): partial(_activation, name) for name in _PLAIN.split()},
    **{
        name.lower(): partial(_activation, name)
        for name in ("ELU", "CELU", "Softshrink", "Hardshrink")
    },
    "leaky_relu": partial(_activation, "LeakyReLU"),
    "log_sigmoid": partial(_activation, "LogSigmoid"),
    "gelu": lambda site, input, approximate="none": site.op("Gelu", input, approximate=approximate),
    "hardtanh": _hardtanh,
    "softplus": _softplus,
    "prelu": _prelu,
    "linear": _linear,
    "embedding": _embedding,
    "batch_norm": _any_batch_norm,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "group_norm": _group_norm,
    "instance_norm": _instance_norm,
    **dict.fromkeys(("dropout", "dropout1d", "dropout2d", "dropout3d"), _dropout),
    **{
        f"{name}{n}d": reader
        for n in (1, 2, 3)
        for name, reader in dict[str, Reader](
            conv=_convolution,
            conv_transpose=_transposed,
            max_pool=partial(_max_pool, n),
            avg_pool=partial(_average_pool, n),
            adaptive_max_pool=partial(_adaptive_pool, "Max", n),
            adaptive_avg_pool=partial(_adaptive_pool, "Avg", n),
        ).items()
    },
    "lstm": partial(_recurrent, layers.LSTM, "Tanh"),
    "gru": partial(_recurrent, layers.GRU, "Tanh"),
    "rnn_tanh": partial(_recurrent, layers.RNN, "Tanh"),
    "rnn_relu": partial(_recurrent, layers.RNN, "ReLU"),
    "multi_head_attention_forward": _multi_head,
    "scaled_dot_product_attention": _attention,
}
