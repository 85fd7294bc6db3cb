"""How PyTorch spells libtorch's calls."""

from interop.formats.common.generated.source import ARITHMETIC
from interop.formats.common.lowering.terms import COMBINATIONS, METHODS, PAIRINGS
from interop.models.protos import CODES

_RANKS = (1, 2, 3)
_ACTIVATIONS = {
    "Identity": ("$0", "nn.Identity()"),
    "ReLU": ("$0.relu()", "nn.ReLU()"),
    "ReLU6": ("F.relu6($0)", "nn.ReLU6()"),
    "LeakyReLU": ("F.leaky_relu($0, $1)", "nn.LeakyReLU($0)"),
    "ThresholdedReLU": ("F.threshold($0, $1, 0.0)", "nn.Threshold($0, 0.0)"),
    "ELU": ("F.elu($0, $1)", "nn.ELU($0)"),
    "CELU": ("F.celu($0, $1)", "nn.CELU($0)"),
    "SELU": ("F.selu($0)", "nn.SELU()"),
    "GELU": ("F.gelu($0)", "nn.GELU()"),
    "TanhGELU": ('F.gelu($0, approximate="tanh")', 'nn.GELU("tanh")'),
    "SiLU": ("F.silu($0)", "nn.SiLU()"),
    "Mish": ("F.mish($0)", "nn.Mish()"),
    "Sigmoid": ("$0.sigmoid()", "nn.Sigmoid()"),
    "LogSigmoid": ("F.logsigmoid($0)", "nn.LogSigmoid()"),
    "Hardsigmoid": ("F.hardsigmoid($0)", "nn.Hardsigmoid()"),
    "SteepHardsigmoid": ("($0 * 0.2 + 0.5).clamp(0.0, 1.0)", None),
    "Hardswish": ("F.hardswish($0)", "nn.Hardswish()"),
    "Tanh": ("$0.tanh()", "nn.Tanh()"),
    "Hardtanh": ("F.hardtanh($0)", "nn.Hardtanh()"),
    "Tanhshrink": ("F.tanhshrink($0)", "nn.Tanhshrink()"),
    "Softshrink": ("F.softshrink($0, $1)", "nn.Softshrink($0)"),
    "Hardshrink": ("F.hardshrink($0, $1)", "nn.Hardshrink($0)"),
    "Softplus": ("F.softplus($0)", "nn.Softplus()"),
    "Softsign": ("F.softsign($0)", "nn.Softsign()"),
}
"""The function, and the module if there is one."""
_SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "gt": ">",
    "ge": ">=",
    "lt": "<",
    "le": "<=",
}
_STACK = "$0, $1, num_layers=$2, bias=$3, dropout=$4, bidirectional=$5, batch_first=True"
_WINDOW = "stride=$3, padding=$4, dilation=$5, groups=$6"

CALLS = {
    **ARITHMETIC,
    "quotient": "$0 // $1",
    **{word: word for word in ("None", "True", "False")},
    **{"inf": "torch.inf", "-inf": "-torch.inf", "nan": "torch.nan"},
    **{dtype: f"torch.{dtype}" for dtype in CODES},
    **{"real": "$0", "whole": "$0", "wholes": "($*0)", "tensors": "[$*0]", "pair": "($0, $1)"},
    **{"loop": "for $0 in range($1):", "end": "", "list": "[]", "append": "$0.append($1)"},
    "at": "$0[$1]",
    "training": "self.training",
    "device": "$0.device",
    "size": "$0.size($1)",
    "item": "int($0)",
    "apply": "$0($*1)",
    "attend": "$0($*1, need_weights=False)[0]",
    # New tensors.
    "zeros": "torch.zeros($0)",
    "ones": "torch.ones($0)",
    "uniform": "torch.empty($0).uniform_(-$1, $1)",
    "listed_float32": "torch.tensor([$*0], dtype=torch.float32).reshape($1)",
    "listed_int64": "torch.tensor([$*0]).reshape($1)",
    "encoded": "decoded($0, $1, $2)",
    "scalar": "torch.full([], $0, dtype=$1, device=$2)",
    "full": "torch.full($0, $1, dtype=$2, device=$3)",
    "arange": "torch.arange($0, dtype=$1, device=$2)",
    "sizes": "torch.tensor($0, dtype=torch.int64, device=$1)",
    # Each value alone.
    **{name: function for name, (function, _) in _ACTIVATIONS.items()},
    **{name: f"$0.{name}()" for name in METHODS},
    **{name: f"$0.{name}($1)" for name in (*PAIRINGS, "clamp_min", "clamp_max")},
    **{f"bitwise_{name}": f"$0.bitwise_{name}($1)" for name in ("and", "or", "xor")},
    **{
        name + form: f"$0 {_SIGNS[name]} $1" if name in _SIGNS else f"$0.{name}($1)"
        for name in COMBINATIONS
        for form in ("", "_scalar")
    },
    "matmul": "$0 @ $1",
    "div_trunc": '$0.div($1, rounding_mode="trunc")',
    "cast": "$0.to($1)",
    "clamp": "$0.clamp($1, $2)",
    "masked_fill": "$0.masked_fill($1, $2)",
    "where": "torch.where($0, $1, $2)",
    "dropout": "F.dropout($0, $1, $2)",
    # Along axes.
    **{
        name: f"$0.{name}($1, keepdim=$2)"
        for name in ("sum", "mean", "prod", "amax", "amin", "argmax", "argmin", "logsumexp")
    },
    "Softmax": "$0.softmax($1)",
    "LogSoftmax": "$0.log_softmax($1)",
    "cumsum": "$0.cumsum($1, dtype=$2)",
    "argsort": "$0.argsort(dim=$1, descending=$2, stable=True)",
    "einsum": "torch.einsum($0, $*1)",
    # Moving values.
    **{name: f"$0.{name}($*1)" for name in ("reshape", "permute", "expand", "repeat", "flip")},
    **{name: f"$0.{name}($1)" for name in ("squeeze", "unsqueeze", "tril", "triu", "unbind")},
    **{
        name: f"$0.{name}($1, $2)"
        for name in ("flatten", "unflatten", "select", "index_select", "gather")
    },
    **{name: f"$0.{name}($1, $2, $3)" for name in ("narrow", "unfold", "scatter", "scatter_add")},
    **{
        f"scatter_{name}": f'$0.scatter_reduce($1, $2, $3, "{name}")'
        for name in ("prod", "amax", "amin")
    },
    "slice": "$0[$1]",
    "repeat_interleave": "$0.repeat_interleave($1, $2)",
    "cat": "torch.cat($0, $1)",
    "stack": "torch.stack($0, $1)",
    "pad": "F.pad($0, $1, value=$2)",
    "bilinear": 'F.interpolate($0, $1, mode="bilinear", align_corners=$2)',
    # Layers whose weights lie elsewhere, or whose padding is computed.
    "linear": "F.linear($0, $1, $2)",
    **{f"conv{n}d": f"F.conv{n}d($0, $1, $2, {_WINDOW})" for n in _RANKS},
    **{
        f"conv_transpose{n}d": f"F.conv_transpose{n}d($0, $1, $2, {_WINDOW}, output_padding=$7)"
        for n in _RANKS
    },
    **{f"AvgPool{n}d": f"F.avg_pool{n}d($0, $1, $2, padding=$3, ceil_mode=$4)" for n in _RANKS},
}
MODULES = {
    **{name: module for name, (_, module) in _ACTIVATIONS.items() if module},
    "Linear": "nn.Linear($0, $1, bias=$2)",
    "Embedding": "nn.Embedding($0, $1, padding_idx=$2)",
    **{f"Conv{n}d": f"nn.Conv{n}d($0, $1, $2, {_WINDOW}, bias=$7)" for n in _RANKS},
    **{
        f"ConvTranspose{n}d": f"nn.ConvTranspose{n}d($0, $1, $2, {_WINDOW}, "
        "output_padding=$7, bias=$8)"
        for n in _RANKS
    },
    **{f"BatchNorm{n}d": f"nn.BatchNorm{n}d($0, eps=$1, momentum=$2)" for n in _RANKS},
    "BatchNorm": "BatchNorm($0, eps=$1, momentum=$2)",
    "FrozenBatchNorm": "FrozenBatchNorm($0, eps=$1, momentum=$2)",
    "LayerNorm": "nn.LayerNorm($0, eps=$1, elementwise_affine=$2, bias=$3)",
    "GroupNorm": "nn.GroupNorm($0, $1, eps=$2, affine=$3)",
    **{kind: f"nn.{kind}({_STACK})" for kind in ("LSTM", "GRU", "RNN")},
    "ReLURNN": f'nn.RNN({_STACK}, nonlinearity="relu")',
    "MultiheadAttention": "nn.MultiheadAttention($0, $1, dropout=$2, bias=$3, kdim=$4, vdim=$5, "
    "batch_first=True)",
    **{
        f"MaxPool{n}d": f"nn.MaxPool{n}d($0, $1, padding=$2, ceil_mode=$3, dilation=$4)"
        for n in _RANKS
    },
    **{
        f"AvgPool{n}d": f"nn.AvgPool{n}d($0, $1, padding=$2, ceil_mode=$3, count_include_pad=$4)"
        for n in _RANKS
    },
    **{
        f"Adaptive{kind}Pool{n}d": f"nn.Adaptive{kind}Pool{n}d(1)"
        for kind in ("Max", "Avg")
        for n in _RANKS
    },
    **{f"ConstantPad{n}d": f"nn.ConstantPad{n}d($0, $1)" for n in _RANKS},
    "Dropout": "nn.Dropout($0)",
    "Flatten": "nn.Flatten()",
    "Softmax": "nn.Softmax($0)",
    "LogSoftmax": "nn.LogSoftmax($0)",
}
LINKS = {
    "Log": "Log()",
    "Long": "Long()",
    "Permute": "Permute($*0)",
    "Reshape": "Reshape($*0)",
    "UnevenAvgPool2d": "UnevenAvgPool2d($0, $1, $2)",
}
"""Modules for what is otherwise a plain call, since an `nn.Sequential` holds nothing else."""
