"""Layers that prepare inputs, and those that only training applies."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from interop.formats.keras.layers.norms import EPSILON
from interop.formats.keras.layers.shaping import resize
from interop.formats.keras.layers.windows import spatial_axes
from interop.formats.keras.step import Slot, Step, listed, shown
from interop.models.refusals import require
from interop.models.values import Array, Value

_AUGMENTATIONS = """
AugMix CutMix MixUp RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter
RandomContrast RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale
RandomHeight RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation
RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth RandomZoom Solarization
"""
_NOISES = ("GaussianNoise", "GaussianDropout", "AlphaDropout", "StochasticDepth")


def rescaling(step: Step, x: Value, *, scale: Any, offset: Any = 0) -> Value:
    if np.ndim(scale) == 1 and x.rank == 4 and x.shape[1] == len(scale) != x.shape[-1]:
        scale = np.reshape(scale, (-1, 1, 1))  # Channels first is a setting that no file records.
    y = step.end("Mul", step.cast(x), np.array(scale, np.float32))
    return step.op("Add", y, np.array(offset, np.float32)) if np.any(offset) else y


def normalization(
    step: Step,
    x: Value,
    *,
    axis: Any = -1,
    mean: Any = None,
    variance: Any = None,
    invert: bool = False,
) -> Value:
    axes = sorted(x.axis(each) for each in listed(axis) if each is not None)
    stored = tuple(map(x.size, axes))
    shape = [x.size(at) if at in axes else 1 for at in range(min(axes, default=x.rank), x.rank)]

    def spread(values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.maximum(np.sqrt(values), EPSILON, dtype=np.float32)

    centre: Any
    if mean is None:
        centre = step.weight(Slot("mean", stored, is_trained=False), 0.0, shape)
        width: Any = step.weight(
            Slot("variance", stored, is_trained=False), 1.0, shape, spread, "std"
        )
        step.passes_over(Slot("count", (), is_trained=False))
    else:
        centre, width = (np.array(each, np.float32) for each in (mean, variance))
        centre, width = (a.reshape(shape if a.size > 1 else ()) for a in (centre, spread(width)))
    if invert:
        return step.end("Add", step.op("Mul", step.cast(x), width), centre)
    return step.end("Div", step.op("Sub", step.cast(x), centre), width)


def resizing(
    step: Step,
    x: Value,
    *,
    height: int,
    width: int,
    interpolation: str = "bilinear",
    data_format: str | None = None,
    fill_mode: Any = None,
    fill_value: Any = None,
) -> Value:
    return resize(step, x, [height, width], interpolation, data_format=data_format)


def center_crop(
    step: Step, x: Value, *, height: int, width: int, data_format: str | None = None
) -> Value:
    axes, size = spatial_axes(x, 2, data_format), np.array([height, width])
    spare = np.array([x.size(axis) for axis in axes]) - size
    require(spare.min() >= 0, "a crop that is larger than its image is not supported")
    return step.end("Slice", step.cast(x), spare // 2, spare // 2 + size, axes)


def category_encoding(
    step: Step, x: Value, *, num_tokens: int, output_mode: str = "multi_hot"
) -> Value:
    modes = {"one_hot": None, "multi_hot": "ReduceMax", "count": "ReduceSum"}
    require(output_mode in modes, f"output_mode={shown(output_mode)} is not supported")
    indices, reduction = step.cast(x, "int64"), modes[output_mode]
    if not reduction and x.rank > 1 and x.shape[-1] == 1:
        indices = step.op("Squeeze", indices, [-1])
    hot = one_hot(step, indices, num_tokens)
    return step.end(reduction, hot, [-2], keepdims=0) if reduction else hot


def one_hot(step: Step, x: Value, num_classes: int, axis: int = -1, dtype: Any = None) -> Value:
    """An index out of range, a negative one too, gives zeros."""
    axis = -1 if axis is None else axis
    indices = step.op("Unsqueeze", step.cast(x, "int64"), [axis])
    classes = step.op("Range", *(step.builder.constant(each) for each in (0, num_classes, 1)))
    classes = step.op("Reshape", classes, [-1] + [1] * (x.rank - indices.axis(axis)))
    return step.end("Cast", step.op("Equal", indices, classes), to=dtype or "float32")


def training_only(
    what: str, step: Step, x: Value, *, training: Any = None, **options: Any
) -> Value:
    """Early Keras 3 records an augmentation's default, `training=True`, and then overrides it."""
    if training and not (step.reading.is_keras_3 and step.spec.kind not in _NOISES):
        step.refuse("training=true is not supported; only false is")
    if options.get("dtype") not in (None, "float32"):
        step.refuse(f'dtype={shown(options["dtype"])} is not supported; only "float32" is')
    step.drops(what)
    return step.cast(x)


RULES: dict[str, Callable[..., Value]] = {
    "Rescaling": rescaling,
    "Normalization": normalization,
    "Resizing": resizing,
    "CenterCrop": center_crop,
    "CategoryEncoding": category_encoding,
    **dict.fromkeys(_AUGMENTATIONS.split(), partial(training_only, "the random augmentation")),
    **dict.fromkeys(_NOISES, partial(training_only, "the noise")),
    "ActivityRegularization": partial(training_only, "the regularizers"),
}
