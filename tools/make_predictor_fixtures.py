"""Writes tests/fixtures/predictors, on which the Java, Go and C# predictors are tested."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import interop
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.values import Array

FOLDER = Path(__file__).parents[1] / "tests/fixtures/predictors"
ENCODING = interop.Encoding("toy", ("mover", "opponent"), "top", variant="first")


def tagger() -> Model:
    """Inputs and outputs of every kind: floats, integers, booleans and scalars."""
    b = Builder("tagger", seed=1)
    ids, mask = b.input("ids", ("N", "T"), "int64"), b.input("mask", ("N", "T"), "bool")
    offset, scale = b.input("offset", ("N", 3)), b.input("scale", ())
    words = b.add("words", layers.Embedding(9, 2), ids)
    steps, last, _ = b.add_all("lstm", layers.LSTM(2, 3, masking="repeat"), words, mask)
    scores = b.op("scores", "Mul", b.op("moved", "Add", last, offset), scale)
    return b.finish(
        {
            "steps": steps,
            "best": b.op("best", "ArgMax", scores, axis=1, keepdims=0),
            "positive": b.op("positive", "Greater", scores, 0),
            "total": b.op("total", "ReduceSum", scores, keepdims=0),
        }
    )


def net() -> Model:
    """It states its encoding, and takes an extra column beside the planes."""
    b = Builder("net", seed=2)
    planes, komi = b.input("board", ("N", 2, 3, 5)), b.input("komi", ("N", 2))
    x = b.op("joined", "Concat", b.op("flat", "Flatten", planes), komi, axis=1)
    heads = {"policy": layers.Linear(32, 4), "value": layers.Linear(32, 1)}
    outputs = {name: b.add(name, layer, x) for name, layer in heads.items()}
    return replace(b.finish(outputs), encoding=ENCODING)


def write(model: Model, *inputs: Array) -> None:
    interop.write_model(model, FOLDER / f"{model.name}.onnx", overwrite=True)
    sides = {
        "inputs": dict(zip((value.name for value in model.inputs), inputs, strict=True)),
        "outputs": dict(zip(model.outputs, model.run(*inputs), strict=True)),
    }
    for side, tensors in sides.items():
        interop.write_tensors(tensors, FOLDER / f"{model.name}.{side}.safetensors", overwrite=True)


def main() -> None:
    random = np.random.default_rng(0)
    ids = np.array([[3, 1, 8, 0], [5, 2, 0, 0]], np.int64)
    offset = random.standard_normal((2, 3), np.float32)
    write(tagger(), ids, ids > 0, offset, np.array(1.5, np.float32))

    planes, komi = random.random((7, 2, 3, 5)) < 0.5, random.random((7, 2), np.float32)
    write(net(), planes.astype(np.float32), komi)
    policy, outcome = np.full((7, 4), 0.25, np.float32), np.ones(7, np.float32)
    games = interop.Records.from_arrays(planes, policy, outcome, encoding=ENCODING, komi=komi)
    interop.write_records(games, FOLDER / "games.arrow", overwrite=True)
    interop.write_records(games, FOLDER / "games", "torchsharp", overwrite=True)


if __name__ == "__main__":
    main()
