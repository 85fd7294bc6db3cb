"""The words of Keras 1, Keras 2 and Syft in those of Keras 3, and which options need no rule."""

import re
from typing import Any

from interop.formats.keras.config import Spec

_KINDS = {
    "Linear": "Dense",
    "TimeDistributedDense": "Dense",
    "Deconvolution2D": "the Deconvolution2D of Keras 1",
}
_MERGES = {
    **{"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"},
    **{"concat": "Concatenate", "dot": "Dot"},
}
_RENAMED = {
    "Dense": {"output_dim": "units", "bias": "use_bias"},
    r"(Separable)?Conv\dD": {
        "nb_filter": "filters",
        "filter_length": "kernel_size",
        "subsample": "strides",
        "subsample_length": "strides",
        "atrous_rate": "dilation_rate",
        "border_mode": "padding",
        "bias": "use_bias",
    },
    r"(Max|Average)Pooling\dD": {
        "border_mode": "padding",
        "pool_length": "pool_size",
        "stride": "strides",
    },
    "LSTM|GRU|SimpleRNN": {
        "output_dim": "units",
        "inner_activation": "recurrent_activation",
        "dropout_W": "dropout",
        "dropout_U": "recurrent_dropout",
    },
    r".*Dropout(\dD)?": {"p": "rate"},
    "UpSampling1D": {"length": "size"},
    "LeakyReLU": {"alpha": "negative_slope"},
    "Softmax|LogSoftmax": {"dim": "axis"},
    "Concatenate": {"concat_axis": "axis"},
    "Dot": {"dot_axes": "axes"},
}
"""By a pattern of classes."""
_ORDERINGS = {"tf": "channels_last", "th": "channels_first"}

_TRAINING_SUFFIXES = ("_initializer", "_regularizer", "_constraint")
_IDLE = frozenset(
    (
        *("name", "trainable", "init", "seed", "optional", "autocast"),
        *("batch_input_shape", "input_dim", "input_dtype", "input_length"),
        *("fused", "synchronized", "renorm_clipping", "renorm_momentum"),
        *("concat_axis", "dot_axes", "mode_type", "output_mask_type", "output_shape_type"),
        *("unroll", "implementation", "use_cudnn", "unit_forget_bias"),
        *("inner_init", "forget_bias_init", "beta_init", "gamma_init"),
        *("query_shape", "key_shape", "value_shape", "flash_attention"),
    )
)
NEUTRAL: dict[str, tuple[Any, ...]] = {
    "dtype": ("float32", None),
    "training": (False, None),
    "groups": (1,),
    **dict.fromkeys(("mode", "dropout"), (0,)),
    **dict.fromkeys(("renorm", "sparse", "ragged", "conjugate", "stateful"), (False, None)),
    **dict.fromkeys(("time_major", "use_gate", "antialias", "rms_scaling"), (False, None)),
    **dict.fromkeys(("crop_to_aspect_ratio", "pad_to_aspect_ratio"), (False, None)),
    **dict.fromkeys(("preserve_aspect_ratio", "exclusive", "reverse"), (False, None)),
    **dict.fromkeys(("quantization_config", "sliding_window", "constants", "initial"), (None,)),
    **dict.fromkeys(("virtual_batch_size", "adjustment", "output_mask", "output_shape"), (None,)),
    **dict.fromkeys(("mask", "weights", "count_weights", "output_type"), (None,)),
    "arguments": ({},),
}
"""Options that are supported only at the values that switch them off."""


def is_idle(option: str, value: Any) -> bool:
    """Whether a layer computes the same without this option."""
    if option == "mask" and isinstance(value, list):
        return all(each is None for each in value)
    return (
        option in _IDLE
        or option.endswith(_TRAINING_SUFFIXES)
        or any(value is each or _is_same(value, each) for each in NEUTRAL.get(option, ()))
    )


def _is_same(value: Any, neutral: Any) -> bool:
    return isinstance(value, int | float | str | dict) and value == neutral


def translated(spec: Spec, call_options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A layer's class and options. What has no translation keeps its name, to be refused by it."""
    options = spec.options | call_options
    kind = re.sub("(?:Atrous)?Convolution", "Conv", _KINDS.get(spec.kind, spec.kind))
    if spec.kind == "Linear" and "output" in options:
        kind = "SyftLinear"
    elif kind == "Merge":
        mode = options.pop("mode")
        mode = "lambda" if options.get("mode_type") == "lambda" else mode
        kind = _MERGES.get(mode, f"mode={mode!r}")
    for pattern, names in _RENAMED.items():
        for old, new in names.items() if re.fullmatch(pattern, kind) else ():
            if old in options and new not in options:
                options[new] = options.pop(old)
    for sizes in ("nb_row", "nb_col"), ("kernel_dim1", "kernel_dim2", "kernel_dim3"):
        if sizes[0] in options and "kernel_size" not in options:
            options["kernel_size"] = [options.pop(size) for size in sizes]
    if options.get("dim_ordering") in _ORDERINGS and "data_format" not in options:
        options["data_format"] = _ORDERINGS[options.pop("dim_ordering")]
    if "batch_input_shape" in options and options.get("dtype") in ("int32", "int64"):
        del options["dtype"]  # It is the type of the model's input.
    return kind, options
