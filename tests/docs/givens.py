"""The files that the pages take for granted, made from the demo's games and the fixtures."""

import gzip
import shutil
import zipfile

import net_support
import numpy as np
import onnx
from support import FIXTURES, ROOT

import interop
from interop.models import layers
from interop.models.builder import Builder

DEMO = ROOT / "interop/demo"
SERVERS = {"s3": r"s3://", "ray": r"--executor[ =]ray|executor=.ray"}
"""A page with such code is followed only once the fixture of that name has started."""


def games():
    return interop.read_records(DEMO / "*.gz")


def changed_games(path):
    arrays = games().to_numpy()
    arrays["policy"][13, 4] = 0.25
    interop.write_records(interop.Records.from_arrays(**arrays, encoding="leela"), path)


def chunks(path):
    shutil.copytree(DEMO, path, ignore=shutil.ignore_patterns("*.md"))


def bad_chunk(path):
    lines = gzip.decompress((DEMO / "generated.0.gz").read_bytes()).split(b"\n")
    lines[55] = b"-nan " + lines[55].partition(b" ")[2]
    path.write_bytes(gzip.compress(b"\n".join(lines)))


def sgf_games(path):
    path.mkdir()
    for number in range(40):
        shutil.copy(FIXTURES / "corners.sgf", path / f"{number}.sgf")


def selfplay(path):
    """Chunks that Leela Zero wrote, on its own board of 19x19."""
    path.mkdir()
    for chunk in FIXTURES.glob("leelaz-*.gz"):
        shutil.copy(chunk, path)


def net():
    """A policy-value network for the demo's games."""
    builder = Builder("net")
    x = builder.add("conv", layers.Conv(18, 2, (1, 1)), builder.input("planes", ("N", 18, 9, 9)))
    x = builder.op("flat", "Flatten", builder.op("relu", "Relu", x))
    moves = builder.add("fc", layers.Linear(162, 82), x)
    value = builder.add("score", layers.Linear(162, 1), x)
    return builder.finish(
        {
            "policy": builder.op("policy", "Softmax", moves),
            "value": builder.op("value", "Tanh", value),
        }
    )


def mlp():
    builder = Builder("mlp")
    x = builder.add("fc", layers.Linear(2, 3), builder.input("x", ("N", 2)))
    return builder.finish({"y": builder.op("relu", "Relu", x)})


def unsupported_onnx(path):
    text = """<ir_version: 9, opset_import: ["": 19]>
    net (float[N,1,5,5] x) => (float[N,1,3,3] y) {
        [first] a = Det(x)
        [second] b = Det(x)
        [train] t = Constant<value = bool {1}>()
        [drop] c = Dropout(x, , t)
        [sum] y = Sum(a, b, c)
    }"""
    onnx.save(onnx.parser.parse_model(text), path)


def by_keras(member):
    def extract(path):
        with zipfile.ZipFile(FIXTURES / "keras/keras-3.16.0-tensorflow.zip") as archive:
            path.write_bytes(archive.read(member))

    return extract


def series():
    """Two features, and one of three classes, at each step."""
    random = np.random.default_rng(0)
    return [np.c_[random.random((n, 2)), random.integers(0, 3, n)] for n in (5, 3, 4, 2)]


def csv_files(path):
    path.mkdir()
    for number, steps in enumerate(series()):
        np.savetxt(path / f"{number}.csv", steps, "%g", ",")


def csv_table(path):
    rows = (
        f"{number},2016-05-{day + 1:02},{a:g},{b:g},{y:g}\n"
        for number, steps in enumerate(series())
        for day, (a, b, y) in enumerate(steps)
    )
    path.write_text("id,date,a,b,y\n" + "".join(rows))


def flowers(path):
    """Made-up measurements, in the layout of the well-known table."""
    sizes = np.random.default_rng(0).random((150, 4)) + np.arange(150)[:, None] // 50
    names = np.repeat(["setosa", "versicolor", "virginica"], 50)
    rows = (
        ",".join([*map("{:.1f}".format, row), name]) for row, name in zip(sizes, names, strict=True)
    )
    path.write_text("\n".join(["sepal_length,sepal_width,petal_length,petal_width,species", *rows]))


def digits(path):
    """Noise, under the names in Keras's file of MNIST."""
    x, y = (
        np.random.default_rng(0).integers(0, 256, (120, 28, 28), "u1"),
        np.arange(120, dtype="u1") % 10,
    )
    np.savez(path, x_train=x[:100], y_train=y[:100], x_test=x[100:], y_test=y[100:])


def sequences(path):
    features = [np.float32(steps[:, :2]) for steps in series()]
    labels = [np.eye(3, dtype=np.float32)[steps[:, 2].astype(int)] for steps in series()]
    interop.write_sequences(interop.Sequences.from_ragged(features, labels), path)


def weights(path):
    interop.write_tensors(net().state_dict(), path)


def logits(path):
    interop.write_tensors({"logits": np.float32([[1, 3], [2, 4]])}, path)


FILES = {
    "chunks": chunks,
    "train.7.gz": bad_chunk,
    "sgf": sgf_games,
    "leelaz-chunks": selfplay,
    "best-network.gz": lambda path: net_support.zipped(path, net_support.leela()),
    "kata.bin.gz": lambda path: net_support.zipped(path, net_support.katago()),
    "games.arrow": lambda path: interop.write_records(games(), path),
    "copy.arrow": changed_games,
    "series": csv_files,
    "visits.csv": csv_table,
    "iris.csv": flowers,
    "mnist.npz": digits,
    "visits.arrow": sequences,
    **dict.fromkeys(["weights.pt", "weights.dat", "state.pt", "trained.dat"], weights),
    **dict.fromkeys(["a.npy", "b.npy"], lambda path: np.save(path, np.arange(6).reshape(2, 3))),
    "logits.safetensors": logits,
    **dict.fromkeys(["net.keras", "net.onnx"], lambda path: interop.write_model(net(), path)),
    "net.zip": lambda path: interop.write_model(net().with_losses({"value": "mse"}), path),
    "mlp.onnx": lambda path: interop.write_model(mlp(), path),
    "other.onnx": unsupported_onnx,
    "model.keras": by_keras("mlp/model.keras"),
    "model.json": by_keras("mlp/model.json"),
    "model.weights.h5": by_keras("mlp/model.weights.h5"),
    "other.json": by_keras("refused/model.json"),
}
