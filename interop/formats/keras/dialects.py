"""The words of Keras 1, tf.keras and Syft in those of Keras 3, and which options need no rule."""

from typing import Any

from interop.formats.keras.config import Spec

_KINDS = {
    "Linear": "Dense",
    "Convolution2D": "Conv2D",
    "AtrousConvolution2D": "Conv2D",
    "Relu": "ReLU",
}
_FUNCTIONS = {
    "math.log": "Log",
    "math.sigmoid": "Sigmoid",
    "math.tanh": "Tanh",
    "nn.relu": "ReLU",
    "nn.softmax": "Softmax",
    "nn.log_softmax": "LogSoftmax",
    "math.add": "Add",
    "__operators__.add": "Add",
    "concat": "Concatenate",
    "reshape": "Reshape",
    "compat.v1.transpose": "Transpose",
}
"""Those that tf.keras wraps in a `TFOpLambda`."""
_MERGES = {"sum": "Add", "concat": "Concatenate"}
_RENAMED = {
    "Dense": {"output_dim": "units", "bias": "use_bias"},
    "Conv2D": {
        "nb_filter": "filters",
        "subsample": "strides",
        "atrous_rate": "dilation_rate",
        "border_mode": "padding",
        "bias": "use_bias",
    },
    "MaxPooling2D": {"border_mode": "padding"},
    "AveragePooling2D": {"border_mode": "padding"},
    "Dropout": {"p": "rate"},
    "Softmax": {"dim": "axis"},
    "LogSoftmax": {"dim": "axis"},
    "Concatenate": {"concat_axis": "axis"},
    "Reshape": {"shape": "newshape"},
    "Transpose": {"perm": "axes"},
}
_ORDERINGS = {"tf": "channels_last", "th": "channels_first"}

_TRAINING_SUFFIXES = ("_initializer", "_regularizer", "_constraint")
_IDLE = frozenset(
    (
        *("name", "trainable", "init", "seed", "optional"),
        *("batch_input_shape", "input_dim", "input_dtype", "input_length"),
        *("fused", "synchronized", "renorm_clipping", "renorm_momentum"),
        *("concat_axis", "dot_axes", "mode_type", "output_mask_type", "output_shape_type"),
    )
)
NEUTRAL: dict[str, tuple[Any, ...]] = {
    "dtype": ("float32", None),
    "training": (False, None),
    "groups": (1,),
    **dict.fromkeys(("negative_slope", "threshold", "mode", "dropout"), (0,)),
    **dict.fromkeys(("mask_zero", "renorm", "sparse", "ragged", "conjugate"), (False, None)),
    **dict.fromkeys(("max_value", "noise_shape", "mask", "quantization_config"), (None,)),
    **dict.fromkeys(("virtual_batch_size", "adjustment", "output_mask", "output_shape"), (None,)),
    "arguments": ({},),
}
"""Options that are supported only at the values that switch them off."""


def is_idle(option: str, value: Any) -> bool:
    """Whether a layer computes the same without this option."""
    if option == "mask" and isinstance(value, list):
        return all(each is None for each in value)
    return (
        option in _IDLE or option.endswith(_TRAINING_SUFFIXES) or value in NEUTRAL.get(option, ())
    )


def translated(spec: Spec, call_options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A layer's class and options. What has no translation keeps its name, to be refused by it."""
    options = spec.options | call_options
    kind = _KINDS.get(spec.kind, spec.kind)
    if spec.kind == "Linear" and "output" in options:
        kind = "SyftLinear"
    elif kind == "TFOpLambda":
        function = options.pop("function")
        kind = _FUNCTIONS.get(function, f"the function {function}")
    elif kind == "Merge":
        mode = options.pop("mode")
        mode = "lambda" if options.get("mode_type") == "lambda" else mode
        kind = _MERGES.get(mode, f"mode={mode!r}")
    for old, new in _RENAMED.get(kind, {}).items():
        if old in options and new not in options:
            options[new] = options.pop(old)
    if "nb_row" in options and "kernel_size" not in options:
        options["kernel_size"] = [options.pop("nb_row"), options.pop("nb_col")]
    if options.get("dim_ordering") in _ORDERINGS and "data_format" not in options:
        options["data_format"] = _ORDERINGS[options.pop("dim_ordering")]
    if "batch_input_shape" in options and options.get("dtype") in ("int32", "int64"):
        del options["dtype"]  # It is the type of the model's input.
    return kind, options
