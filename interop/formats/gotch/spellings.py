"""How gotch spells libtorch's calls. `s` is the scope that frees what a pass makes."""

from interop.formats.common.generated.source import ARITHMETIC
from interop.formats.common.lowering.terms import COMBINATIONS, METHODS, PAIRINGS

_RANKS = (1, 2, 3)
_ACTIVATIONS = {
    "ReLU": "$0.MustRelu(false)",
    "ReLU6": "$0.MustRelu6(false)",
    "LeakyReLU": "s.leakyRelu($0, $1)",
    "ThresholdedReLU": "$0.MustThreshold(s.real($1), s.real(0), false)",
    "ELU": "s.elu($0, $1, 1)",
    "CELU": "s.elu($0, $1, $1)",
    "SELU": "$0.MustSelu(false)",
    "GELU": '$0.MustGelu("none", false)',
    "TanhGELU": '$0.MustGelu("tanh", false)',
    "SiLU": "$0.MustSilu(false)",
    "Mish": "$0.MustMish(false)",
    "Sigmoid": "$0.MustSigmoid(false)",
    "LogSigmoid": "$0.MustLogSigmoid(false)",
    "Hardsigmoid": "$0.MustHardsigmoid(false)",
    "SteepHardsigmoid": "$0.MustMulScalar(s.real(0.2), false).MustAddScalar(s.real(0.5), true)"
    ".MustClamp(s.real(0), s.real(1), true)",
    "Hardswish": "$0.MustHardswish(false)",
    "Tanh": "$0.MustTanh(false)",
    "Hardtanh": "$0.MustHardtanh(false)",
    "Tanhshrink": "$0.MustSub(s.hold($0.MustTanh(false)), false)",
    "Softshrink": "$0.MustSub(s.hold($0.MustClamp(s.real(-$1), s.real($1), false)), false)",
    "Hardshrink": "$0.MustMaskedFill(s.hold($0.MustAbs(false).MustLe(s.real($1), true)), "
    "s.real(0), false)",
    "Softplus": "$0.MustSoftplus(false)",
    "Softsign": "$0.MustDiv(s.hold($0.MustAbs(false).MustAddScalar(s.real(1), true)), false)",
}
_DTYPES = {
    **{"float16": "Half", "float32": "Float", "float64": "Double", "bool": "Bool"},
    **{"uint8": "Uint8", "int8": "Int8", "int16": "Int16", "int32": "Int", "int64": "Int64"},
}
_STACK = "$0, $1, $2, $4, $3, $5, $7, $6, true"


def _method(name: str, count: int = 0) -> str:
    """One that takes `count` arguments after the tensor."""
    arguments = "".join(f"${at + 1}, " for at in range(count))
    return f"$0.Must{name.title().replace('_', '')}({arguments}false)"


CALLS = {
    **ARITHMETIC,
    **{"None": "ts.None", "True": "true", "False": "false"},
    **{"inf": "math.Inf(1)", "-inf": "math.Inf(-1)", "nan": "math.NaN()"},
    **{dtype: f"gotch.{name}" for dtype, name in _DTYPES.items()},
    **{"real": "s.real($0)", "whole": "s.whole($0)"},
    **{"wholes": "[]int64{$*0}", "tensors": "[]*ts.Tensor{$*0}"},
    **{"loop": "for $0 := int64(0); $0 < $1; $0++ {", "end": "}"},
    **{"list": "[]*ts.Tensor{}", "append": "$0 = append($0, $1)", "at": "$0[$1]"},
    "training": "train",
    "device": "$0.MustDevice()",
    "size": "$0.MustSize()[$1]",
    "item": "$0.Int64Values()[0]",
    # New tensors.
    "zeros": "$0, 0, 0",
    "ones": "$0, 1, 1",
    "uniform": "$0, -$1, $1",
    "listed_float32": "constant(p, ts.MustOfSlice([]float32{$*0}), $1)",
    "listed_int64": "constant(p, ts.MustOfSlice([]int64{$*0}), $1)",
    "encoded": "constant(p, decoded($0, $2), $1)",
    "scalar": "ts.MustScalarTensor($0, $1, $2)",
    "full": "ts.MustFull($0, $1, $2, $3)",
    "arange": "ts.MustArange($0, $1, $2)",
    "sizes": "ts.MustOfSlice($0).MustTo($1, true)",
    # Each value alone.
    **_ACTIVATIONS,
    **{name: _method(name) for name in METHODS},
    **{name: _method(name, 1) for name in (*PAIRINGS, "clamp_min", "clamp_max")},
    **{f"bitwise_{name}": _method(f"bitwise_{name}_tensor", 1) for name in ("and", "or", "xor")},
    **{name: _method(f"{name}_tensor", 1) for name in COMBINATIONS},
    **{f"{name}_scalar": _method(name, 1) for name in COMBINATIONS},
    **{
        name: _method(name, 1)
        for own in ("add", "sub", "mul", "div")
        for name in (own, f"{own}_scalar")
    },
    "pow": _method("pow", 1),
    "pow_scalar": _method("pow_tensor_scalar", 1),
    "clone": "$0.MustShallowClone()",
    "div_trunc": '$0.MustDivTensorMode($1, "trunc", false)',
    "cast": _method("totype", 1),
    "where": "$1.MustWhereSelf($0, $2, false)",
    "dropout": "ts.MustDropout($0, $1, $2)",
    # Along axes.
    **{name: _method(name, 2) for name in ("amax", "amin", "cumsum", "Softmax")},
    "LogSoftmax": _method("log_softmax", 2),
    "sum": _method("sum_dim_intlist", 3),
    "mean": _method("mean_dim", 3),
    "prod": _method("prod_dim_int", 3),
    **{
        name: f"$0.Must{name.title()}([]int64{{$1}}, $2, false)"
        for name in ("argmax", "argmin", "logsumexp")
    },
    "argsort": "$0.MustArgsortStable(true, $1, $2, false)",
    "einsum": "ts.MustEinsum($0, $1, $2)",
    # Moving values.
    **{
        name: _method(name, 1)
        for name in ("reshape", "permute", "repeat", "flip", "unsqueeze", "tril", "triu")
    },
    **{
        name: _method(name, 2)
        for name in ("flatten", "unflatten", "select", "index_select", "clamp", "masked_fill")
    },
    **{name: _method(name, 3) for name in ("narrow", "unfold", "scatter", "scatter_add")},
    "squeeze": _method("squeeze_dim", 1),
    "expand": "$0.MustExpand($1, false, false)",
    "gather": "$0.MustGather($1, $2, false, false)",
    "slice": "$0.MustSlice($1, []int64{$2}, []int64{$3}, $4, false)",
    "repeat_interleave": "$0.MustRepeatInterleaveSelfInt($1, []int64{$2}, nil, false)",
    "unbind": "s.holdAll($0.MustUnbind($1, false))",
    "cat": "ts.MustCat($0, $1)",
    "stack": "ts.MustStack($0, $1)",
    "pad": _method("constant_pad_nd_with_val", 2),
    "bilinear": "$0.MustUpsampleBilinear2d($1, $2, nil, nil, false)",
    # Layers.
    "linear": "ts.MustLinear($0, $1, $2)",
    "embedding": "ts.MustEmbedding($1, $0, $2, false, false)",
    "batch_norm": "ts.MustBatchNorm($0, $3, $4, $1, $2, $5, $7, $6, true)",
    "layer_norm": "ts.MustLayerNorm($0, $1, $2, $3, $4, true)",
    "group_norm": "ts.MustGroupNorm($0, $1, $2, $3, $4, true)",
    **{f"conv{n}d": f"ts.MustConv{n}d($0, $1, $2, $3, $4, $5, $6)" for n in _RANKS},
    **{
        f"conv_transpose{n}d": f"ts.MustConvTranspose{n}d($0, $1, $2, $3, $4, $7, $6, $5)"
        for n in _RANKS
    },
    **{f"MaxPool{n}d": f"$0.MustMaxPool{n}d($1, $2, $3, $5, $4, false)" for n in _RANKS},
    "AvgPool1d": "$0.MustAvgPool1d($1, $2, $3, $4, $5, false)",
    **{f"AvgPool{n}d": f"$0.MustAvgPool{n}d($1, $2, $3, $4, $5, nil, false)" for n in (2, 3)},
    "LSTM": f"s.holdThree(ts.MustLstm({_STACK}))",
    "GRU": f"s.holdTwo(ts.MustGru({_STACK}))",
    "RNN": f"s.holdTwo(ts.MustRnnTanh({_STACK}))",
    "ReLURNN": f"s.holdTwo(ts.MustRnnRelu({_STACK}))",
}
