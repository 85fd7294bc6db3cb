"""The losses that a model was compiled with."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from interop.errors import InteropError
from interop.formats.keras.config import MALFORMED, Config, flattened, is_foreign
from interop.formats.keras.step import shown
from interop.models.losses import Loss
from interop.models.refusals import require
from interop.models.values import Value
from interop.storage.text import parse_json

CLASSES = {
    "cross_entropy": "CategoricalCrossentropy",
    "binary_cross_entropy": "BinaryCrossentropy",
    "kl_divergence": "KLDivergence",
    "poisson": "Poisson",
    "mse": "MeanSquaredError",
    "mae": "MeanAbsoluteError",
    "mape": "MeanAbsolutePercentageError",
    "msle": "MeanSquaredLogarithmicError",
    "huber": "Huber",
    "hinge": "Hinge",
    "squared_hinge": "SquaredHinge",
    "cosine": "CosineSimilarity",
}
_NAMES = {
    **{kind.lower(): name for name, kind in CLASSES.items()},
    **{name: name for name in ("mse", "mae", "mape", "msle")},
    **dict.fromkeys(("kld", "kullbackleiblerdivergence"), "kl_divergence"),
    "bce": "binary_cross_entropy",
    "huberloss": "huber",
}
"""By Keras's names for classes and functions, in lower case and without `_`."""
_USUAL: dict[str, tuple[Any, ...]] = {
    "reduction": ("auto", "sum_over_batch_size", "mean"),
    "label_smoothing": (0,),
    "ignore_class": (None,),
    "delta": (1,),
}


def stated_losses(
    config: Config, training: str, outputs: Mapping[str, Value]
) -> tuple[dict[str, Loss], list[str]]:
    """Those that a model can hold, and a note for each other. `training` is JSON from an `.h5`."""
    losses, notes, stated, shares = {}, [], {}, {}
    with suppress(*MALFORMED):
        compiled = config.header.get("compile_config") or parse_json(training)
        stated, shares = (_by_output(compiled.get(key), config) for key in ("loss", "loss_weights"))
    for name, value in outputs.items():
        if stated.get(name) is not None:
            try:
                losses[name] = _loss(stated[name], shares.get(name, 1.0)).settled(value)
            except (InteropError, *MALFORMED) as error:
                notes.append(f"the loss of {name!r} is not kept: {error}; choose one with --loss")
    return losses, notes


def _by_output(stated: Any, config: Config) -> dict[str, Any]:
    """From one for all outputs, a list, or a dict by the names of outputs or of their layers."""
    outputs = config.model.outputs
    if isinstance(stated, dict) and stated.get("class_name") == "__tuple__":
        stated = stated["items"]
    if isinstance(stated, dict) and "class_name" not in stated:
        return {name: stated.get(name, stated.get(link.layer)) for name, link in outputs.items()}
    if isinstance(stated, list):
        return dict(zip(outputs, flattened(stated), strict=True))
    return dict.fromkeys(outputs, stated)


def _loss(stated: Any, share: float | None) -> Loss:
    kind, options = stated, {}
    if isinstance(stated, dict):
        is_function = stated["class_name"] == "function"
        kind, options = (
            (stated["config"], {}) if is_function else (stated["class_name"], stated["config"])
        )
        require(not is_foreign(stated), f"{shown(kind)} is custom code")
    word = re.sub("_", "", kind.lower())
    require(word.removeprefix("sparse") in _NAMES, f"{shown(kind)} is not supported")
    for option, usual in _USUAL.items():
        value = options.get(option, usual[0])
        require(value in usual, f"{option}={shown(value)} is not supported")
    return Loss(
        _NAMES[word.removeprefix("sparse")],
        options.get("from_logits", False),
        options.get("axis", -1),
        word.startswith("sparse"),
        1.0 if share is None else share,
    )
