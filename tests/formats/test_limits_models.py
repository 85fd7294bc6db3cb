"""Each limit of the readers of models, and the faults that fuzzing them found."""

import ctypes
import json
import os
import zipfile

import h5py
import numpy as np
import pytest
from limit_support import nested, refuses, written, zipped
from model_support import assert_same_model, chain
from onnx import ModelProto, TensorProto, helper, numpy_helper
from support import FIXTURES

from interop import InteropError, read_model, write_model
from interop.formats.keras import isolation, survey
from interop.models import layers, limits
from tests.fuzzing.caps import capped

DENSE = chain((3,), layers.Linear(3, 2))
node = helper.make_node


def keras(tmp_path, *entries, shape=(4,)):
    entries = [("InputLayer", {"batch_shape": [None, *shape]}), *entries]
    listed = [{"class_name": kind, "config": options} for kind, options in entries]
    return written(tmp_path / "m.json", json.dumps({"layers": listed}).encode())


def onnx(tmp_path, nodes, shape=(4,), inputs=1, **constants):
    """From `x` to `y`."""
    names = ["x", *map(str, range(1, inputs))]
    given = [helper.make_tensor_value_info(name, 1, [None, *shape]) for name in names]
    stored = [
        each if isinstance(each, TensorProto) else numpy_helper.from_array(np.array(each), name)
        for name, each in constants.items()
    ]
    graph = helper.make_graph(nodes, "g", given, [helper.make_empty_tensor_value_info("y")], stored)
    return written(tmp_path / "m.onnx", helper.make_model(graph).SerializeToString())


def described(tmp_path, change):
    write_model(DENSE, folder := tmp_path / "net", "torchsharp")
    description = json.loads((folder / "architecture.json").read_bytes())
    change(description)
    (folder / "architecture.json").write_text(json.dumps(description))
    return folder


def dl4j(tmp_path, configuration):
    members = {"configuration.json": configuration, "coefficients.bin": "", "noParams.marker": ""}
    return zipped(tmp_path / "m.zip", members, zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize(
    ("entry", "shape", "message"),
    [
        (("Dense", {"units": 2**20}), [2**20], "limit of 500,000,000 weights"),
        (("ReLU", {}), [2**13, 2**13, 2], "limit of 67,108,864 values"),
        (("ReLU", {}), [1] * 32, "33 axes are over the limit of 32"),
        (("Reshape", {"target_shape": [2**62] * 200_000}), [4], "over the limit of 32"),
        (("ReLU", {"name": "x" * 4097}), [4], "limit of 4,096 characters"),
        (("ReLU", {"name": "." * 257}), [4], "256 dots"),
        (("ReLU", {"name": "\ud800"}), [4], "surrogates"),
        (("ReLU", dict.fromkeys(map(str, range(2000)), 1)), [4], "limit of 1,000 refusals"),
        (("MaxPooling2D", {"strides": 2**70}), [4, 4, 1], "limit of 67,108,864 cells"),
        (
            ("MaxPooling2D", {"pool_size": 9000, "padding": "same"}),
            [4, 4, 1],
            "padding is over the limit of 4,096",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_graph(tmp_path, entry, shape, message):
    refuses(message, read_model, keras(tmp_path, entry, shape=shape))


def test_seeded_weights_are_held_once(tmp_path):
    with capped(megabytes=100):
        model = read_model(keras(tmp_path, ("Dense", {"units": 4096}), shape=[4096]))
    assert model.parameters == 4097 * 4096


def test_the_numbers_of_layers_and_inputs(tmp_path):
    message = "100,001 layers are over the limit of 100,000"
    refuses(message, read_model, described(tmp_path, lambda d: d.update(layers=[0] * 100_001)))
    refuses(message, read_model, dl4j(tmp_path, json.dumps({"confs": [0] * 100_001})))
    path = onnx(tmp_path, [], inputs=1025)
    refuses("1,025 inputs are over the limit of 1,024", read_model, path)
    more = b"\x3a\xc2\x9a\x0c" + b"\x0a\0" * 100_001  # The graph again, which protobuf merges.
    refuses(message, read_model, written(path, path.read_bytes() + more))


def test_json(tmp_path):
    deep = b'{"graph": ' + nested(200) + b"}"
    write_model(DENSE, folder := tmp_path / "net", "gotch")
    written(folder / "architecture.json", deep)
    files = [written(tmp_path / "m.json", deep)] * 2 + [folder, folder, dl4j(tmp_path, deep)]
    for path, format in zip(files, ["keras", "syft", "gotch", "torch", "dl4j"], strict=True):
        refuses("over the limit of 200 levels", read_model, path, format=format)
    spaces = b" " * (1 << 24) + b"{}"
    refuses("over the limit of 16 MiB", read_model, dl4j(tmp_path, spaces))
    path = zipped(tmp_path / "m.keras", {"config.json": spaces}, zipfile.ZIP_DEFLATED)
    refuses("over the limit of 16 MiB", read_model, path)


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ({"\ud800": 1}, "surrogates"),
        ({"floatData": [True]}, "found a boolean"),
        ({"floatData": [10**400]}, "too large"),
    ],
)
def test_values_that_protobuf_mishandles(tmp_path, weight, message):
    text = json.dumps({"graph": {"initializer": [weight]}})
    refuses(message, read_model, written(tmp_path / "m.json", text.encode()))


def test_a_flag_is_true_or_false(tmp_path):
    folder = described(tmp_path, lambda d: d["layers"][0]["options"].update(bias="false"))
    refuses("true or false for bias", read_model, folder)
    refuses("true or false", chain, (1, 2, 2), layers.Conv(1, 1, (1, 1), bias=[]))
    refuses("true or false", chain, (1, 2, 2), layers.AvgPool((1, 1), (1, 1), count_include_pad={}))


def test_a_layer_that_is_called_again_and_again(tmp_path):
    calls = [[["x", 0, 0]], *([["r", call, 0]] for call in range(1000))]
    start = {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [None, 4]}}
    relu = {"class_name": "ReLU", "config": {"name": "r", "seed": "x" * 100_000}}
    config = {"layers": [start | {"inbound_nodes": []}, relu | {"inbound_nodes": calls}]}
    config |= {"input_layers": ["x", 0, 0], "output_layers": ["r", 1000, 0]}
    path = written(tmp_path / "m.json", json.dumps(config).encode())
    refuses("over the limit of 67,108,864 characters", read_model, path)


def test_factors_for_a_huge_image_are_not_worked_out(tmp_path):
    pool = [("ZeroPadding2D", {}), ("AveragePooling2D", {"pool_size": 3, "strides": 1})]
    path = keras(tmp_path, *pool, ("Rescaling", {"scale": [1]}), shape=[8000, 8000, 1])
    with capped(megabytes=100):
        assert read_model(path).nodes[-1].output.shape == ("N", 8000, 8000, 1)


def test_onnx_constants(tmp_path):
    matmul = node("MatMul", ["x", "w"], ["y"])
    filled = node("ConstantOfShape", ["s"], ["w"])
    for shape in ([4, 2**26], [0, 2**40]):
        refuses("limit of 67,108,864 values", read_model, onnx(tmp_path, [filled, matmul], s=shape))
    hollow = "empty constant .* over the limit of 4096"
    for dims, message in (([0, 2**40], hollow), ([2**62] * 200_000, "over the limit of 32")):
        weight = TensorProto(name="w", data_type=1, dims=dims)
        refuses(message, read_model, onnx(tmp_path, [matmul], w=weight))
    path = onnx(tmp_path, [node("Reshape", ["x", "s"], ["y"])], s=[2**62] * 200_000)
    refuses("over the limit of 32", read_model, path)


def test_onnx_nodes_that_each_go_through_one_large_constant_are_left_to_run(tmp_path):
    big, names = np.ones((500, 500), np.float32), [f"n{i}" for i in range(20)]
    products = [node("ReduceProd", ["w"], [name]) for name in names]
    model = read_model(onnx(tmp_path, [*products, node("Sum", ["x", *names], ["y"])], w=big))
    assert len(model.nodes) > 10 and model.run(np.zeros((1, 4)))[0].tolist() == [[20] * 4]


def test_onnx_functions_that_each_call_the_next_twice(tmp_path, monkeypatch):
    def calls(level, x, y):
        kind = {"op_type": f"F{level}", "domain": "own"} if level < 30 else {"op_type": "Identity"}
        return [node(inputs=[a], outputs=[b], **kind) for a, b in ((x, "half"), ("half", y))]

    message = ModelProto.FromString((path := onnx(tmp_path, calls(0, "x", "y"))).read_bytes())
    for at in range(30):
        message.functions.append(
            helper.make_function("own", f"F{at}", "a", "b", calls(at + 1, "a", "b"), [])
        )
    monkeypatch.setattr(limits, "MAX_LAYERS", 500)
    refuses("over the limit of 500", read_model, written(path, message.SerializeToString()))


def test_onnx_files(tmp_path):
    names = [f"w{i}" for i in range(9)]
    where = {"data_location": 1, "external_data": [{"key": "location", "value": "data"}]}
    weights = {name: TensorProto(name=name, data_type=1, dims=[4, 1], **where) for name in names}
    written(tmp_path / "data", bytes(16))
    nodes = [node("Concat", names, ["w"], axis=1), node("MatMul", ["x", "w"], ["y"])]
    refuses(
        "over the limit of 8 times its size", read_model, path := onnx(tmp_path, nodes, **weights)
    )
    os.truncate(path, 2**31)
    refuses("limit of 2 GiB", read_model, path)


def test_an_overflow_is_for_check_to_find_and_no_warning(tmp_path):
    gemm = node("Gemm", ["x", "w"], ["y"], alpha=3e38)
    model = read_model(onnx(tmp_path, [gemm], w=np.full((4, 1), 9, np.float32)))
    refuses("NaN or infinity", model.check)


def test_damage_cannot_drop_a_dl4j_normaliser(tmp_path):
    sound = (FIXTURES / "dl4j_models/standardized.zip").read_bytes()
    start, _, end = sound.rpartition(b"normalizer.bin")
    refuses(
        "is not where", read_model, written(tmp_path / "m.zip", start + b"Normalizer.bin" + end)
    )


def test_hdf5_that_makes_the_library_loop(tmp_path, monkeypatch):
    write_model(DENSE, path := tmp_path / "m.h5")
    sound = path.read_bytes()
    first_object = sound.index(b"GCOL") + 16
    written(path, sound[:first_object] + bytes(16) + sound[first_object + 16 :])
    monkeypatch.setattr(isolation, "STEP_SECONDS", 0.2)
    refuses("over the limit of 0.2 s", read_model, path)


@pytest.mark.parametrize("fault", [lambda _: ctypes.string_at(0), lambda _: bytes(1 << 28)])
def test_a_crash_or_greed_ends_only_the_child(fault):
    with pytest.raises(InteropError, match=r"crashed .* 1 s for a step or 128 MiB"):
        isolation.isolated(fault, 0)


def test_hdf5_groups(tmp_path, monkeypatch):
    write_model(DENSE, path := tmp_path / "m.h5")
    sound = read_model(path)
    with h5py.File(path, "r+") as root:
        root["model_weights/itself"] = root
    assert_same_model(read_model(path), sound)
    with monkeypatch.context() as patch:
        patch.delattr(os, "fork")
        assert_same_model(read_model(path), sound)
    with h5py.File(path, "r+") as root:
        root.create_group("/".join("g" * 101))
    refuses("over the limit of 100 levels", read_model, path)
    monkeypatch.setattr(survey, "MAX_OBJECTS", 50)
    refuses("over the limit of 50 HDF5 objects", read_model, path)
