"""A small Keras MLP to ONNX, as whole processes, beside TensorFlow with tf2onnx.

The peer runs only if INTEROP_TF_PYTHON names a Python that has both.
"""

import compileall
import os
import resource
import statistics
import subprocess
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime

import interop
from benchmarks.measure import Report, interop_command, peak_megabytes
from interop.models import layers
from interop.models.builder import Builder

SIZES, ROUNDS = (784, 128, 64, 10), 5
PEER_VARIABLE = "INTEROP_TF_PYTHON"
OURS, PEER = "interop convert", "TensorFlow with tf2onnx"

_PEER = f"""
import sys, tensorflow as tf, tf2onnx
model = tf.keras.models.load_model(sys.argv[1])
inputs = [tf.TensorSpec((None, {SIZES[0]}), name="x")]
tf2onnx.convert.from_function(tf.function(model), inputs, output_path=sys.argv[2])
"""


def mlp() -> interop.Model:
    builder = Builder("mlp")
    x = builder.input("x", ("N", SIZES[0]))
    for i, sizes in enumerate(pairwise(SIZES)):
        x = builder.add(f"relu_{i}", layers.Activation("ReLU"), x) if i else x
        x = builder.add(f"dense_{i}", layers.Linear(sizes[0], sizes[1]), x)
    return builder.finish({"odds": builder.op("odds", "Softmax", x)})


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def require_same(model: interop.Model, paths: Mapping[str, Path]) -> None:
    x = np.random.default_rng(0).standard_normal((4, SIZES[0]), np.float32)
    for name, path in paths.items():
        (found,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
        np.testing.assert_allclose(found, model.run(x)[0], atol=1e-5, err_msg=name)


def run(report: Report, samples: Path, scratch: Path) -> None:
    compileall.compile_dir(Path(interop.__file__).parent, quiet=1)  # As installing it would.
    model, source = mlp(), scratch / "mlp.keras"
    interop.write_model(model, source)
    results = {OURS: scratch / "ours.onnx"}
    commands = {OURS: interop_command("convert", source, "-o", results[OURS], "--overwrite")}
    if python := os.environ.get(PEER_VARIABLE):
        results[PEER] = scratch / "peer.onnx"
        commands[PEER] = [python, "-c", _PEER, str(source), str(results[PEER])]
    memory = {name: peak_megabytes(command) for name, command in commands.items()}  # Warms up too.
    rounds = [{name: cpu_seconds(c) for name, c in commands.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name] for each in rounds) for name in commands}
    require_same(model, results)

    report.section(f"A Keras MLP of {model.parameters:,} weights to ONNX, whole process")
    for name in commands:
        report.figure(f"{name}, CPU time", f"{seconds[name]:.2f} s")
        report.figure(f"{name}, peak memory", f"{memory[name]:.0f} MB")
    if python:
        report.at_most("CPU time against the peer", seconds[OURS] / seconds[PEER], 0.15)
        report.at_most("memory against the peer", memory[OURS] / memory[PEER], 0.25)
    else:
        report.figure(f"{PEER} ({PEER_VARIABLE} is not set)", "skipped")
