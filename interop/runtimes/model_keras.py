"""Running models in Keras: our conversion, and the file that a model was read from."""

import os
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from interop.api.models import write_model
from interop.models.graph import Model
from interop.models.values import Array
from interop.runtimes.model_onnx import CannotJudgeError


def run_keras(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    with tempfile.TemporaryDirectory(prefix="interop-keras-") as folder:
        write_model(model, path := Path(folder, "model.keras"))
        return _run(_keras().saving.load_model(path, compile=False), inputs)


def run_keras_file(
    path: Path, is_whole: bool, model: Model, inputs: list[Array]
) -> tuple[str, list[Array]]:
    """Keras can run code from a file, so it gets one only if we know every layer in it."""
    if not is_whole:
        raise CannotJudgeError("with --outputs, the file's other layers have not been checked")
    try:
        loaded = _keras().saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras 3 opens few older files, and no JSON.
        cause = str(error).strip().partition("\n")[0]
        raise CannotJudgeError(f"it cannot open the file: {cause:.200}") from error
    return _run(loaded, inputs)


def _keras() -> Any:
    installed = [name for name in ("tensorflow", "torch", "jax") if find_spec(name)]
    if not installed:
        raise CannotJudgeError("Keras has no backend (pip install torch)")
    os.environ.setdefault("KERAS_BACKEND", installed[0])
    return import_module("keras")


def _run(loaded: Any, inputs: list[Array]) -> tuple[str, list[Array]]:
    keras = _keras()
    form = getattr(loaded, "input", None) if inputs[1:] else None
    given = inputs[0] if form is None else keras.tree.pack_sequence_as(form, inputs)
    found = keras.tree.flatten(loaded.predict_on_batch(given))
    return f"Keras {keras.__version__} on {keras.backend.backend()}", list(map(np.asarray, found))
