"""Tiny data sets, and training the projects of `interop new java` in this process's JVM."""

import re

import numpy as np
from in_jvm import java

from interop import Sequences, write_sequences
from interop.projects.creation import create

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
    return [float(loss.replace(",", ".")) for loss in re.findall(r"epoch \d+: loss (\S+)", printed)]


def train(folder, data, epochs, model=None, **roles):
    """The new project's network as source, and its loss in each epoch."""
    create("java", project := folder / "project", str(data), model and str(model), **roles)
    network, main = (project / f"src/main/java/{name}.java" for name in ("Network", "Train"))
    compiler = java("javax.tools.ToolProvider").getSystemJavaCompiler()
    options = map(str, ("-proc:none", "-d", folder, network, main))
    assert compiler.run(None, None, None, *options) == 0
    loader = java("java.net.URLClassLoader")([java("java.io.File")(str(folder)).toURI().toURL()])
    system, printed = java("java.lang.System"), java("java.io.ByteArrayOutputStream")()
    console = system.out
    system.setOut(java("java.io.PrintStream")(printed))
    try:
        java("Train", loader).main([str(project), str(epochs)])
    finally:
        system.setOut(console)
    return network.read_text(), losses_in(str(printed))
