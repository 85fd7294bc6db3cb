"""Python's files become Java projects whose loss falls in real DL4J."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ready
from support import ROOT, VECTORS

from interop import Sequences, write_sequences
from interop.projects.creation import create
from interop.runtimes.process import run
from interop.runtimes.toolchains import JDK, MAVEN

IS_LONG = bool(os.environ.get("INTEROP_TEST_LONG"))
long = pytest.mark.skipif(not IS_LONG, reason="needs INTEROP_TEST_LONG=1")
CLASSES = np.arange(65) % 3  # The last batch has one row.


def images(folder):
    pixels = np.random.default_rng(0).integers(0, 100, (len(CLASSES), 8, 9), np.uint8)
    pixels[np.arange(len(CLASSES)), 2 * CLASSES] += 150
    np.savez(folder / "images.npz", image=pixels, label=CLASSES)
    return folder / "images.npz"


def table(folder):
    noise = np.random.default_rng(0).normal(size=len(CLASSES))
    rows = (f"{100 * k + x},{x},{'abc'[k]}\n" for k, x in zip(CLASSES, noise, strict=True))
    (folder / "table.csv").write_text('length,"wide */ \\u0022",species\n' + "".join(rows))
    return folder / "table.csv"


def sequences(folder):
    random = np.random.default_rng(0)
    steps = [random.normal(k, 0.1, (random.integers(3, 9), 2)).astype("f4") for k in CLASSES]
    data = Sequences.from_ragged(steps, np.eye(3, dtype="f4")[CLASSES])
    write_sequences(data, folder / "ragged.arrow")
    return folder / "ragged.arrow"


def losses_in(printed):
    return [float(loss) for loss in re.findall(r"epoch \d+: loss (\S+)", printed)]


def train(*projects):
    """Each one's loss by epoch."""
    jvm = ready("jvm")
    command = [
        jvm.tools[JDK].home / "bin/java",
        *("--add-opens=java.base/java.nio=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"),
        *("-XX:+UseSerialGC", "-cp", os.pathsep.join(map(str, jvm.classpath(jvm.built)))),
        Path(__file__).with_name("TrainEach.java"),
        *projects,
    ]
    printed = run(command, {"OMP_NUM_THREADS": "1"}, projects[0])
    return list(map(losses_in, re.split(r"(?m)^project .*", printed)[1:]))


def test_a_cnn_an_mlp_and_an_lstm_learn(tmp_path):
    wanted = {
        "ConvolutionLayer": (images(tmp_path), {"targets": "label", "classes": 3}),
        "DenseLayer": (table(tmp_path), {"targets": "species"}),
        "LSTM": (sequences(tmp_path), {}),
    }
    for layer, (data, roles) in wanted.items():
        create("java", tmp_path / layer, str(data), None, **roles)
        assert layer in (tmp_path / layer / "src/main/java/Network.java").read_text()
    found = train(*(tmp_path / layer for layer in wanted))
    assert [losses[5] < 0.8 * losses[0] for losses in found] == [True] * 3, found


@long
def test_records_every_shape_and_a_model_train(tmp_path):
    import torch

    from interop import Model, write_model

    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
    write_model(Model.from_torch(net, torch.zeros(1, 2)), tmp_path / "net.onnx")
    create("java", tmp_path / "a", str(ROOT / "interop/demo"), None)
    create("java", tmp_path / "b", str(VECTORS / "examples/ragged.arrow"), None)
    data = str(table(tmp_path))
    create("java", tmp_path / "c", data, str(tmp_path / "net.onnx"), targets="species")
    create(
        "java", tmp_path / "d", str(VECTORS / "examples/several.arrow"), None, inputs="bool,int8"
    )
    found = train(*(tmp_path / name for name in "abcd"))
    assert [losses[5] < losses[0] for losses in found[:3]] == [True] * 3, found
    assert len(found[3]) == 6


@long
def test_maven_builds_and_trains_it(tmp_path):
    command = create("java", tmp_path / "a", str(table(tmp_path)), None, targets="species")
    jvm = ready("jvm")
    arguments = [jvm.tools[MAVEN].program, *command.split()[1:]]
    losses = losses_in(run(arguments, jvm.environment() | {"OMP_NUM_THREADS": "1"}, tmp_path / "a"))
    assert losses[4] < losses[0] and (tmp_path / "a/trained.zip").exists()


def test_a_folder_appears_whole_or_not_at_all(tmp_path, cli):
    data, project = table(tmp_path), tmp_path / "project"
    refused = cli("new", "java", project, "--data", data, "--targets", "none")
    assert "no target" in refused.err and list(tmp_path.iterdir()) == [data]
    assert "mvn" in cli("new", "java", project, "--data", data, "--targets", "species").out
    assert "already exists" in cli("new", "java", project, "--data", data).err
