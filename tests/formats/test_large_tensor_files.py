"""Files of named tensors take the memory of a few tensors, whatever their size."""

import json
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest
from limit_support import refuses
from onnx import TensorProto, helper
from support import FIXTURES
from tensor_support import assert_same, random_bits

import interop
from interop import InteropError, read_tensors, write_tensors
from interop.api.tensors import open_tensors
from interop.models import limits
from interop.models.builder import Builder
from interop.models.layers import Linear

SUFFIXES = ["safetensors", "npz", "pt", "arrow", "dat", "gt"]
SIZE, COUNT = 1 << 18, 32


@contextmanager
def within(size):
    """Of Python's and NumPy's memory, and of Arrow's."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] + pool.max_memory() < size
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_tensor_at_a_time(tmp_path, cli, suffix):
    tensors = {f"w{n}": random_bits("int32", (SIZE // 4,), n) for n in range(COUNT)}
    source, path = tmp_path / "source.safetensors", tmp_path / f"t.{suffix}"
    commands = [
        ["convert", source, "-o", path, "--overwrite"],
        ["info", path],
        ["check", path],
        ["diff", source, path],
        ["convert", path, "-o", tmp_path / "one.npy", "--tensor", "w0", "--overwrite"],
    ]
    write_tensors({"w0": np.ones(1)}, source)
    assert not any(cli(*command).status for command in commands)  # Imports take memory too.
    write_tensors(tensors, source, overwrite=True)
    with within(COUNT * SIZE // 2):
        assert not any(cli(*command).status for command in commands)
    assert_same(read_tensors(path), tensors)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_that_changes_meanwhile(tmp_path, suffix):
    write_tensors({"weight": np.ones(3)}, path := tmp_path / f"t.{suffix}")
    whole, lazy = read_tensors(path), open_tensors(path)
    write_tensors({"weight": np.zeros(3)}, path, overwrite=True)
    assert_same(whole, {"weight": np.ones(3)})
    with pytest.raises(InteropError, match="changed while it was read"):
        lazy["weight"]


@pytest.mark.parametrize("compression", ["none", "zstd", "lz4"])
def test_pyarrow_reads_what_is_written_a_buffer_at_a_time(tmp_path, compression):
    kinds = {"bool": (3, 7), "int16": (), "float64": (2, 0), "uint8": (5,), "int64": (40, 3)}
    tensors = {name: random_bits(name, shape) for name, shape in kinds.items()}
    write_tensors(tensors, path := tmp_path / "t.arrow", compression=compression)
    (table := pa.ipc.open_file(path).read_all()).validate(full=True)
    for name, array in tensors.items():
        assert table[name].to_pylist() == [array.ravel().tolist() if array.ndim else array.item()]
    options = pa.ipc.IpcWriteOptions(compression=None if compression == "none" else compression)
    with pa.ipc.new_file(
        theirs := tmp_path / "theirs.arrow", table.schema, options=options
    ) as file:
        file.write_table(table)
    for each in (path, theirs):
        assert_same(read_tensors(each), tensors)


def sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(len(start) + size)
    return path


def test_only_the_weights_that_a_model_takes_are_read(tmp_path):
    shapes, header, end = {"net.0.weight": [1, 2], "net.0.bias": [1], "other": [1 << 29]}, {}, 0
    for name, shape in shapes.items():
        offsets = [end, end := end + 4 * shape[-1]]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    path = sparse(tmp_path / "w.safetensors", len(text).to_bytes(8, "little") + text, end)
    with within(1 << 28):
        model = interop.read_model(FIXTURES / "checkpoints/weights-with-key.onnx", path)
    assert model.state_dict()["0.weight"].tolist() == [[0, 0]]


def test_a_model_past_the_limit_is_refused_unread(tmp_path):
    side, weights, nodes = 10_000, [], []
    for n in range(6):
        weights.append(TensorProto(name=f"w{n}", dims=[side, side], data_type=1, data_location=1))
        weights[-1].external_data.add(key="location", value="net.data")
        weights[-1].external_data.add(key="offset", value=str(4 * n * side**2))
        nodes.append(helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"x{n + 1}"]))
    first, last = ([helper.make_tensor_value_info(name, 1, ["N", side])] for name in ("x0", "x6"))
    model = helper.make_model(helper.make_graph(nodes, "net", first, last, weights))
    (path := tmp_path / "net.onnx").write_bytes(model.SerializeToString())
    sparse(tmp_path / "net.data", b"", 24 * side**2)
    refuses("'w5' takes the model over the limit of 500,000,000", interop.read_model, path)


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("dl4j", "n.zip"),
        ("keras", "n.keras"),
        ("torch", "n.pt"),
        ("torchsharp", "n"),
        ("gotch", "n"),
    ],
)
def test_the_limit_comes_before_the_weights(tmp_path, monkeypatch, format, name):
    builder = Builder("net")
    model = builder.finish(
        {"y": builder.add("fc", Linear(1024, 1024), builder.input("x", ["N", 1024]))}
    )
    interop.write_model(model, tmp_path / name, format)
    interop.read_model(tmp_path / name)  # Imports take memory too.
    monkeypatch.setattr(limits, "MAX_WEIGHTS", 1 << 20)
    with within(3 << 20), pytest.raises(InteropError, match="over the limit of 1,048,576 weights"):
        interop.read_model(tmp_path / name)
