"""Writing ONNX, and reading graphs made here with the onnx package."""

import contextlib
import itertools
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from model_support import assert_close, assert_same_model, chain, random_model
from onnx import helper, numpy_helper
from support import ROOT

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.models import layers
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs
from interop.runtimes.model_onnx import run_onnxruntime

node = helper.make_node


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.fixture
def saved(tmp_path):
    """A graph from `x` to `y`, as a file."""

    def save(shape, *nodes, opset=17, dtype=1, outputs=("y",), **constants):
        graph = helper.make_graph(
            nodes,
            "graph",
            [helper.make_tensor_value_info("x", dtype, shape)],
            [helper.make_tensor_value_info(name, 1, None) for name in outputs],
            [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()],
        )
        opsets = [helper.make_opsetid("", opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return save


def assert_read_as_onnxruntime_does(path):
    model = read_model(path)
    inputs = seeded_inputs(model, count=3)
    wanted = onnxruntime.InferenceSession(path).run(None, {"x": inputs[0]})
    assert_close(model.run(*inputs), wanted)
    return model


def test_random_graphs_pass_the_checker_run_and_come_back_the_same(tmp_path):
    kinds = set()
    for seed in range(80):
        model = random_model(seed)
        kinds.update(each.layer.kind for each in model.nodes)
        write_model(model, tmp_path / "m.onnx", overwrite=True)
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        assert_same_model(read_model(tmp_path / "m.onnx"), model)
        inputs = seeded_inputs(model, seed=seed, count=1 + seed % 3)
        assert_close(run_onnxruntime(model, inputs)[1], model.run(*inputs))
    assert kinds == set(layers.LAYERS)


def test_names_that_clash_and_outputs_that_repeat_make_a_valid_file(tmp_path):
    builder = Builder()
    x = builder.input("x", (2, 3))
    first = builder.add("fc", layers.Linear(3, 3), x)
    second = builder.add("fc.weight", layers.ReLU(), first)
    last = builder.add("fc/MatMul", layers.Dropout(0), second)
    model = builder.finish({"fc": last, "again": last, "größe 1": first, "same": x})
    write_model(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    again = read_model(tmp_path / "m.onnx")
    assert_same_model(again, model)
    assert again.seed == 0
    inputs = seeded_inputs(model)
    assert_close(run_onnxruntime(model, inputs)[1], model.run(*inputs))


def test_a_rate_that_another_tool_changed_wins_over_our_note(tmp_path):
    write_model(chain((3,), layers.Dropout(1 / 3)), tmp_path / "m.onnx")
    edited = onnx.load(tmp_path / "m.onnx")
    edited.graph.initializer[0].raw_data = np.float32(0.2).tobytes()
    onnx.save(edited, tmp_path / "m.onnx")
    assert read_model(tmp_path / "m.onnx").nodes[0].layer == layers.Dropout(0.2)


def test_pools_agree_with_onnxruntime_for_every_way_to_pad(saved):
    paddings = [{"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    for pads, ceil in itertools.product([(0, 0, 0, 0), (1, 1, 1, 1), (2, 0, 0, 1)], (0, 1)):
        paddings.append({"pads": pads, "ceil_mode": ceil})
    pools = [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
    for (kind, counting), padding in itertools.product(pools, paddings):
        pool = node(kind, ["x"], ["y"], kernel_shape=(3, 2), strides=(2, 2), **counting, **padding)
        path = saved(["n", 2, 8, 7], pool)
        if counting and padding.get("ceil_mode") and any(padding["pads"]):
            with pytest.raises(InteropError, match="counts some of its padding and not the rest"):
                read_model(path)
        else:
            assert_read_as_onnxruntime_does(path)


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("axis", [{}, {"axis": 2}, {"axis": -1}])
def test_softmax_follows_its_opset(saved, opset, axis):
    softmax = node("LogSoftmax", ["x"], ["y"], **axis)
    assert_read_as_onnxruntime_does(saved(["n", 2, 3, 4], softmax, opset=opset))


def test_a_bias_is_fused_only_where_nothing_else_sees_the_product(saved):
    nodes = [
        node("Transpose", ["w"], ["t"]),
        node("MatMul", ["x", "t"], ["p"]),
        node("Constant", [], ["b"], value=numpy_helper.from_array(floats(1, 4))),
        node("Add", ["b", "p"], ["q"]),
        node("Sub", ["q", "c"], ["y"]),
    ]
    constants = {"w": floats(4, 3), "c": floats(4)}
    model = assert_read_as_onnxruntime_does(saved(["n", 3], *nodes, **constants))
    assert [each.layer for each in model.nodes] == [layers.Linear(3, 4)]
    with pytest.raises(InteropError, match="only as the bias"):
        read_model(saved(["n", 3], *nodes, outputs=("y", "p"), **constants))


def test_every_refusal_is_named_in_one_message_and_nothing_else_is(saved):
    path = saved(
        ["n", 2, 5, 5],
        node("Elu", ["x"], ["a"], "first"),
        node("AveragePool", ["a"], ["b"], "pool", kernel_shape=(2, 2), dilations=(2, 2), novel=1),
        node("Shape", ["b"], ["s"], "innocent"),
        node("Slice", ["s", "zero", "one"], ["t"], "innocent"),
        node("Reshape", ["b", "t"], ["c"], "innocent"),
        node("Gemm", ["c", "w"], ["d"], "fc", transA=1),
        node("Mul", ["d", "d"], ["y"], "square"),
        node("Sin", ["x"], ["unused"], "innocent"),
        node("Relu", ["x"], ["z"]),
        outputs=("y", "z"),
        **{"w": floats(3, 3), "zero": [0], "one": [1]},
    )
    with pytest.raises(InteropError) as caught:
        read_model(path)
    assert str(caught.value).splitlines()[1:] == [
        "  layer 'first' (Elu): this operator is not supported",
        "  layer 'pool' (AveragePool): the attribute novel is not supported",
        "  layer 'pool' (AveragePool): dilations=(2, 2) is not supported",
        "  layer 'fc' (Gemm): transA=1 is not supported",
        "  layer 'square' (Mul): it is supported only in a batch norm, Linear or convolution",
        "Use --outputs z (outputs=) for the part that can be read.",
    ]
    assert len(read_model(path, outputs=["z"]).nodes) == 1
    with pytest.raises(InteropError, match="no output or layer 'q'; its outputs are y, z"):
        read_model(path, outputs=["q"])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Reshape", ["x", "row"], ["y"])], "mixes examples"),
        ([node("Cast", ["x"], ["y"], to=7)], "only an Embedding can follow"),
        ([node("Cast", ["x"], ["y"], to=10)], "casts float32 to float16"),
        ([node("Sub", ["six", "x"], ["y"])], "not supported"),
        ([node("Add", ["x", "six"], ["y"])], "only as the bias"),
        ([node("Relu", ["x"], ["y"], domain="com.example")], "com.example.Relu"),
        ([node("Relu", ["lost"], ["y"])], "nothing before it gives its input 'lost'"),
        ([node("MatMul", ["x", "wide"], ["y"])], "float64, not float32"),
        (
            [
                node("Cast", ["x"], ["i"], to=7),
                node("Add", ["i", "one"], ["j"]),
                node("Gather", ["table", "j"], ["y"]),
            ],
            "changes its indices",
        ),
        (
            [
                node("ConstantOfShape", ["huge"], ["c"]),
                node("Add", ["c", "c"], ["w"]),
                node("MatMul", ["x", "w"], ["y"]),
            ],
            "far more than the file holds",
        ),
    ],
)
def test_what_has_no_exact_equivalent_is_refused(saved, nodes, cause):
    constants = {"row": [1, -1], "one": 1, "huge": [1 << 20] * 2, "wide": np.ones((6, 2))}
    with pytest.raises(InteropError, match=cause):
        read_model(saved(["n", 6], *nodes, six=floats(6), table=floats(5, 2), **constants))


def test_free_sizes_are_fixed_by_an_option(saved):
    path = saved(["n", 2, "h", "w"], node("Conv", ["x", "k"], ["y"]), k=floats(3, 2, 2, 2))
    with pytest.raises(InteropError, match=r"input 'x'.*--input-shape"):
        read_model(path)
    assert read_model(path, input_shape=(2, 5, 4)).outputs["y"].shape == (3, 4, 3)
    with pytest.raises(InteropError, match="contradicts"):
        read_model(path, input_shape=[(3, 5, 4)])


def test_external_data_is_read_from_the_models_folder_only(saved, tmp_path):
    whole = saved(["n", 4], node("Gemm", ["x", "w", "b"], ["y"]), w=floats(4, 3), b=floats(3))
    (tmp_path / "in").mkdir()
    path, data = tmp_path / "in/m.onnx", tmp_path / "in/m.data"
    onnx.save(
        onnx.load(whole), path, save_as_external_data=True, location="m.data", size_threshold=0
    )
    assert_same_model(read_model(path), read_model(whole))

    (tmp_path / "m.data").write_bytes(data.read_bytes())
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(InteropError, match="cut short"):
        read_model(path)
    data.unlink()
    with pytest.raises(InteropError, match="keep it beside the model"):
        read_model(path)
    message = onnx.load(path, load_external_data=False)
    for location in ("../m.data", str(tmp_path / "m.data")):
        message.graph.initializer[0].external_data[0].value = location
        path.write_bytes(message.SerializeToString())
        with pytest.raises(InteropError, match="outside the model's folder"):
            read_model(path)


def test_a_damaged_file_gives_an_error_of_ours_or_a_model(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "m.onnx"
    write_model(random_model(3), path)
    fixtures = [ROOT / f"tests/fixtures/onnx/{n}.onnx" for n in ("keras-pools", "dynamo-sequence")]
    for whole in [each.read_bytes() for each in (path, *fixtures)]:
        for at in random.integers(len(whole), size=100):
            path.write_bytes(whole[:at] + bytes([random.integers(256)]) + whole[at + 1 :])
            with contextlib.suppress(InteropError):
                read_model(path)
        for end in (0, 1, len(whole) // 2):
            path.write_bytes(whole[:end])
            with pytest.raises(InteropError, match=r"m\.onnx: "):
                read_model(path)


def test_converting_imports_nothing_slow_and_leaves_the_onnx_package_usable(saved, tmp_path):
    path = saved(["n", 3], node("Relu", ["x"], ["y"]))
    script = """
import sys
from interop.cli import models
models.convert(sys.argv[1], sys.argv[2], None, None, False, False)
print(*{"onnx", "ml_dtypes", "pyarrow", "numba", "torch", "onnxruntime"} & sys.modules.keys())
import onnx
from interop.api.models import read_model
onnx.checker.check_model(onnx.load(sys.argv[2]))
assert isinstance(onnx.load(sys.argv[2]).graph, onnx.GraphProto) and read_model(sys.argv[2]).nodes
"""
    command = [sys.executable, "-c", script, path, tmp_path / "out.onnx"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[1:] == [""]
