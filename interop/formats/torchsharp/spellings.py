"""How TorchSharp spells libtorch's calls."""

from interop.formats.common.generated.source import ARITHMETIC
from interop.formats.common.lowering.terms import COMBINATIONS, METHODS, PAIRINGS

_ACTIVATIONS = {
    "ReLU": "$0.relu()",
    "ReLU6": "$0.relu6()",
    "LeakyReLU": "$0.leaky_relu($1)",
    "ThresholdedReLU": "functional.threshold($0, $1, 0.0)",
    "ELU": "$0.elu($1)",
    "CELU": "$0.celu($1)",
    "SELU": "$0.selu()",
    "GELU": "$0.gelu()",
    "TanhGELU": "$0.gelu(TorchSharp.Modules.GELU.Approximate.tanh)",
    "SiLU": "$0.silu()",
    "Mish": "functional.mish($0)",
    "Sigmoid": "$0.sigmoid()",
    "LogSigmoid": "$0.log_sigmoid()",
    "Hardsigmoid": "$0.hardsigmoid()",
    "SteepHardsigmoid": "($0 * 0.2 + 0.5).clamp_min(0.0).clamp_max(1.0)",
    "Hardswish": "$0.hardswish()",
    "Tanh": "$0.tanh()",
    "Hardtanh": "$0.clamp_min(-1.0).clamp_max(1.0)",  # Its `hardtanh` changes nothing.
    "Tanhshrink": "functional.tanhshrink($0)",
    "Softshrink": "functional.softshrink($0, $1)",
    "Hardshrink": "functional.hardshrink($0, $1)",
    "Softplus": "$0.softplus()",
    "Softsign": "functional.softsign($0)",
}
_DTYPES = ("bool", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_STACK = "$0, $1, numLayers: $2, bias: $3, batchFirst: true, dropout: $4, bidirectional: $5"
_AS_ARGUMENT = {1: "$*", 2: "$", 3: "$"}
"""For each rank: functions of one axis take numbers, and the others arrays."""


def _per_axis(rank: int, template: str) -> str:
    """A module's options are numbers or tuples. `#3` stands for that of argument 3."""
    for at in range(2, 8):
        template = template.replace(f"#{at}", f"$*{at}" if rank == 1 else f"($*{at})")
    return template


_WINDOW = "$0, $1, #2, stride: #3, padding: #4, dilation: #5, groups: $6"
CALLS = {
    **ARITHMETIC,
    **{"larger": "Math.Max($0, $1)", "smaller": "Math.Min($0, $1)"},
    **{"None": "null", "True": "true", "False": "false", "nan": "double.NaN"},
    **{"inf": "double.PositiveInfinity", "-inf": "double.NegativeInfinity"},
    **{dtype: f"ScalarType.{dtype.title()}" for dtype in _DTYPES},
    "uint8": "ScalarType.Byte",
    **{"real": "$0", "whole": "$0", "wholes": "[$*0]", "tensors": "new[] { $*0 }"},
    **{"loop": "for (var $0 = 0; $0 < $1; $0++)\n{", "end": "}", "pair": "($0, $1)"},
    **{"list": "new List<Tensor>()", "append": "$0.Add($1);", "at": "$0[$1]"},
    "training": "training",
    "device": "$0.device",
    "size": "$0.shape[$1]",
    "item": "$0.ToInt64()",
    "apply": "$0.call($*1)",
    # New tensors.
    "zeros": "zeros(new long[] { $*0 })",
    "ones": "ones(new long[] { $*0 })",
    "uniform": "empty(new long[] { $*0 }).uniform_(-$1, $1)",
    "listed_float32": "tensor(new double[] { $*0 }, $1, ScalarType.Float32)"
    ".DetachFromDisposeScope()",
    "listed_int64": "tensor(new long[] { $*0 }, $1).DetachFromDisposeScope()",
    "encoded": "Decoded($0u8, $1, $2)",
    "scalar": "full(Array.Empty<long>(), $0, $1, $2)",
    "full": "full(new long[] { $*0 }, $1, $2, $3)",
    "arange": "arange($0, dtype: $1, device: $2)",
    "sizes": "tensor(new long[] { $*0 }, device: $1)",
    # Each value alone.
    **_ACTIVATIONS,
    **{name: f"$0.{name}()" for name in METHODS},
    **{name: f"$0.{name}($1)" for name in (*PAIRINGS, "clamp_min", "clamp_max")},
    **{f"bitwise_{name}": f"$0.bitwise_{name}($1)" for name in ("and", "or", "xor")},
    **{
        name: f"$0 {_SIGNS[name]} $1" if name in _SIGNS else f"$0.{name}($1)"
        for name in COMBINATIONS
    },
    **{
        f"{name}_scalar": f"$0 {_SIGNS[name]} $1" if name in _SIGNS else f"$0.{name}((Scalar)($1))"
        for name in COMBINATIONS
    },
    "div_trunc": "$0.div($1, RoundingMode.trunc)",
    "cast": "$0.to_type($1)",
    "clamp": "$0.clamp_min($1).clamp_max($2)",
    "where": "torch.where($0, $1, $2)",
    "dropout": "functional.dropout($0, $1, $2)",
    # Along axes.
    **{name: f"$0.{name}(new long[] {{ $*1 }}, $2)" for name in ("sum", "mean", "amax", "amin")},
    **{name: f"$0.{name}($1, keepdim: $2)" for name in ("prod", "argmax", "argmin", "logsumexp")},
    "Softmax": "$0.softmax($1)",
    "LogSoftmax": "$0.log_softmax($1)",
    "argsort": "$0.sort($1, $2, stable: true).Indices",
    "einsum": "einsum($0, $*1)",
    # Moving values.
    **{name: f"$0.{name}($*1)" for name in ("reshape", "permute", "repeat", "flip")},
    **{name: f"$0.{name}($1)" for name in ("squeeze", "unsqueeze", "tril", "triu", "unbind")},
    **{
        name: f"$0.{name}($1, $2)"
        for name in ("flatten", "select", "index_select", "gather", "cumsum", "masked_fill")
    },
    **{name: f"$0.{name}($1, $2, $3)" for name in ("narrow", "unfold", "scatter", "scatter_add")},
    "expand": "$0.expand(new long[] { $*1 })",
    "unflatten": "$0.unflatten($1, new long[] { $*2 })",
    "slice": "$0.slice($1, $2, $3, $4)",
    "repeat_interleave": "$0.repeat_interleave($1, dim: $2)",
    "cat": "cat($0, $1)",
    "stack": "stack($0, $1)",
    "pad": "functional.pad($0, new long[] { $*1 }, value: $2)",
    "bilinear": "functional.interpolate($0, $1, mode: InterpolationMode.Bilinear, "
    "align_corners: $2)",
    # Pools, and layers whose weights lie elsewhere.
    "linear": "functional.linear($0, $1, $2)",
    "batch_norm": "functional.batch_norm($0, $1, $2, $3, $4, $5, eps: $6, momentum: $7)",
    "layer_norm": "functional.layer_norm($0, $1, $2, $3, $4)",
    "group_norm": "functional.group_norm($0, $1, $2, $3, $4)",
    **{
        name: template
        for n, a in _AS_ARGUMENT.items()
        for name, template in {
            f"conv{n}d": f"functional.conv{n}d($0, $1, $2, {a}3, {a}4, {a}5, $6)",
            f"conv_transpose{n}d": f"functional.conv_transpose{n}d($0, $1, $2, {a}3, {a}4, {a}7, "
            f"{a}5, $6)",
            f"MaxPool{n}d": f"functional.max_pool{n}d($0, {a}1, {a}2, {a}3, {a}5, ceil_mode: $4)",
            f"AvgPool{n}d": f"functional.avg_pool{n}d($0, {a}1, {a}2, {a}3, $4, $5)",
        }.items()
    },
}
MODULES = {
    "Linear": "Linear($0, $1, hasBias: $2)",
    "Embedding": "Embedding($0, $1, padding_idx: $2)",
    **{f"Conv{n}d": _per_axis(n, f"Conv{n}d({_WINDOW}, bias: $7)") for n in _AS_ARGUMENT},
    **{
        f"ConvTranspose{n}d": _per_axis(
            n, f"ConvTranspose{n}d({_WINDOW}, output_padding: #7, bias: $8)"
        )
        for n in _AS_ARGUMENT
    },
    **{f"BatchNorm{n}d": f"BatchNorm{n}d($0, eps: $1, momentum: $2)" for n in _AS_ARGUMENT},
    "LayerNorm": "LayerNorm($0, eps: $1, elementwise_affine: $2, bias: $3)",
    "GroupNorm": "GroupNorm($0, $1, eps: $2, affine: $3)",
    **{kind: f"{kind}({_STACK})" for kind in ("LSTM", "GRU", "RNN")},
    "ReLURNN": f"RNN({_STACK}, nonLinearity: NonLinearities.ReLU)",
}
