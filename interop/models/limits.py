"""How large a model may be."""

from collections.abc import Sized

from interop.models.refusals import require

MAX_WEIGHTS = 500_000_000
"""In a whole model. It then fits one ONNX file."""
MAX_VALUES = 1 << 26
"""In one example, at any layer."""
MAX_LAYERS = 100_000
"""In a file. One of its layers can become several here."""
MAX_INPUTS = 1024
MAX_AXES = 32
MAX_PADDING = 1 << 12
MAX_STEP = 1 << 26
MAX_SIZES = 2 * MAX_AXES
"""In a constant that holds a shape, axes or padding."""
_MAX_NAME_LENGTH, _MAX_NAME_DOTS = 4096, 256


def require_layers(count: int) -> None:
    require(count <= MAX_LAYERS, f"its {count:,} layers are over the limit of {MAX_LAYERS:,}")


def require_weights(name: str, total: int) -> None:
    """`total` counts those of `name` and all before it."""
    require(
        total <= MAX_WEIGHTS, f"{name!r} takes the model over the limit of {MAX_WEIGHTS:,} weights"
    )


def require_inputs(count: int) -> None:
    require(count <= MAX_INPUTS, f"its {count:,} inputs are over the limit of {MAX_INPUTS:,}")


def require_rank(shape: Sized) -> None:
    """Ask before multiplying sizes from a file: that takes time by their number squared."""
    require(len(shape) <= MAX_AXES, f"{len(shape):,} axes are over the limit of {MAX_AXES}")


def require_name(name: str) -> None:
    is_text = isinstance(name, str) and name.encode(errors="replace").decode() == name
    require(is_text, f"expected text for a name, found {name!a}")
    require(
        len(name) <= _MAX_NAME_LENGTH and name.count(".") <= _MAX_NAME_DOTS,
        f"its name is over the limit of {_MAX_NAME_LENGTH:,} characters or {_MAX_NAME_DOTS} dots",
    )
