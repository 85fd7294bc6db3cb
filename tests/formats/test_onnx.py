"""Writing ONNX, and reading graphs made here with the onnx package."""

import contextlib
import itertools
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from model_support import KINDS, assert_close, assert_same_model, chain, random_model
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


def kinds_of(model):
    return [each.layer.kind for each in model.nodes]


def assert_read_as_onnxruntime_does(path):
    model = read_model(path)
    inputs = seeded_inputs(model, count=3)
    wanted = onnxruntime.InferenceSession(path).run(None, {"x": inputs[0]})
    assert_close(model.run(*inputs), wanted)
    return model


def test_random_graphs_pass_the_checker_run_and_come_back_the_same(tmp_path):
    kinds = set()
    for seed in range(40):
        model = random_model(seed)
        kinds.update(each.layer.kind for each in model.nodes)
        write_model(model, tmp_path / "m.onnx", overwrite=True)
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        assert_same_model(read_model(tmp_path / "m.onnx"), model)
        inputs = seeded_inputs(model, seed=seed, count=1 + seed % 3)
        assert_close(run_onnxruntime(model, inputs)[1], model.run(*inputs))
    assert kinds == set(KINDS)


def test_names_that_clash_and_outputs_that_repeat_make_a_valid_file(tmp_path):
    builder = Builder()
    x = builder.input("x", ("N", 2, 3))
    first = builder.add("fc", layers.Linear(3, 3), x)
    second = builder.add("fc.weight", layers.Activation("ReLU"), first)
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
    edited.graph.node[0].attribute[0].t.raw_data = np.float32(0.2).tobytes()
    onnx.save(edited, tmp_path / "m.onnx")
    assert read_model(tmp_path / "m.onnx").nodes[0].layer == layers.Dropout(0.2)


def test_pools_agree_with_onnxruntime_for_every_way_to_pad(saved):
    paddings = [{"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    for pads, ceil in itertools.product([(0, 0, 0, 0), (1, 1, 1, 1), (2, 0, 0, 1)], (0, 1)):
        paddings.append({"pads": pads, "ceil_mode": ceil})
    pools = [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
    for (kind, counting), padding in itertools.product(pools, paddings):
        pool = node(kind, ["x"], ["y"], kernel_shape=(3, 2), strides=(2, 2), **counting, **padding)
        model = assert_read_as_onnxruntime_does(saved(["n", 2, 8, 7], pool, opset=19))
        assert isinstance(model.nodes[0].layer, layers.Window)


@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    "window",
    [
        {"auto_pad": "SAME_UPPER", "kernel_shape": (1, 2), "strides": (3, 2)},
        {"auto_pad": "SAME_LOWER", "kernel_shape": (2, 2), "dilations": (2, 1)},
        {"auto_pad": "VALID", "kernel_shape": (2, 2), "ceil_mode": 1},
    ],
)
def test_a_padding_on_which_runtimes_disagree_is_refused(saved, kind, window):
    with pytest.raises(InteropError, match="runtimes disagree"):
        read_model(saved(["n", 2, 6, 7], node(kind, ["x"], ["y"], **window), opset=19))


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
        node("Add", ["b", "p"], ["y"]),
    ]
    constants = {"w": floats(4, 3)}
    model = assert_read_as_onnxruntime_does(saved(["n", 3], *nodes, **constants))
    assert [each.layer for each in model.nodes] == [layers.Linear(3, 4)]
    model = assert_read_as_onnxruntime_does(saved(["n", 3], *nodes, outputs="yp", **constants))
    assert kinds_of(model) == ["Linear", "Add"]


def test_every_refusal_is_named_in_one_message_and_nothing_else_is(saved):
    path = saved(
        ["n", 2, 5, 5],
        node("NonZero", ["x"], ["a"], "first"),
        node("AveragePool", ["a"], ["b"], "pool", kernel_shape=(2, 2), novel=1),
        node("Shape", ["b"], ["s"], "innocent"),
        node("Reshape", ["b", "s"], ["c"], "innocent"),
        node("NonZero", ["c"], ["d"], "second"),
        node("Relu", ["d"], ["e"], "theirs", domain="com.example"),
        node("Mul", ["e", "e"], ["y"], "innocent"),
        node("Det", ["x"], ["unused"], "innocent"),
        node("Relu", ["x"], ["z"]),
        outputs=("y", "z"),
        opset=11,
    )
    with pytest.raises(InteropError) as caught:
        read_model(path)
    assert str(caught.value).splitlines()[1:] == [
        "  layers 'first', 'second' (NonZero), 'theirs' (com.example.Relu): "
        "this operator is not supported",
        "  layer 'pool' (AveragePool): the attribute novel is not supported",
        "Use --outputs z (outputs=) for the part that can be read.",
    ]
    assert len(read_model(path, outputs=["z"]).nodes) == 1
    with pytest.raises(InteropError, match="no output or layer 'q'; its outputs are y, z"):
        read_model(path, outputs=["q"])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Cast", ["x"], ["y"], to=16)], "a cast to bfloat16"),
        ([node("Relu", ["lost"], ["y"])], "nothing before it gives 'lost'"),
        ([node("Add", ["x", ""], ["y"])], "its input 1 is missing"),
        ([node("MatMul", ["x", "wide"], ["y"])], r"cannot take float32\[N,6\], float64"),
        ([node("Softmax", ["x"], ["y"], axis=1.0)], "expected INT for axis"),
        ([node("Dropout", ["x", "", "yes"], ["y"])], "training mode"),
        ([node("Loop", ["", "yes", "x"], ["y"], body=onnx.GraphProto())], "a loop is supported"),
    ],
)
def test_what_has_no_exact_equivalent_is_refused(saved, nodes, cause):
    with pytest.raises(InteropError, match=cause):
        read_model(saved(["n", 6], *nodes, wide=np.ones((6, 2)), yes=True))


@pytest.mark.parametrize(
    ("nodes", "is_freed"),
    [
        ([node("Reshape", ["x", "thirds"], ["a"]), node("Softmax", ["a"], ["y"])], True),
        ([node("Add", ["x", "alike"], ["y"])], True),
        ([node("Concat", ["alike", "x"], ["y"], axis=1)], True),
        ([node("Add", ["x", "unlike"], ["y"])], False),
        ([node("Softmax", ["x"], ["y"], axis=0)], False),
        ([node("Reshape", ["x", "across"], ["y"])], False),
        ([node("ReduceMean", ["x"], ["a"], axes=[0]), node("Sub", ["x", "a"], ["y"])], False),
        ([node("Transpose", ["x"], ["a"]), node("MatMul", ["x", "a"], ["y"])], False),
        ([node("Gather", ["x", "swap"], ["y"])], False),
    ],
)
def test_a_fixed_batch_is_freed_only_if_no_node_mixes_examples(saved, nodes, is_freed):
    constants = {"thirds": [2, 3, 2], "across": [3, 4], "swap": [1, 0], "unlike": floats(2, 6)}
    alike = node(
        "Constant", [], ["alike"], value=numpy_helper.from_array(floats(6) * np.ones((2, 1), "f"))
    )
    path = saved([2, 6], alike, *nodes, **constants)
    model, session = read_model(path), onnxruntime.InferenceSession(path)
    assert model.inputs[0].shape == ("N" if is_freed else 2, 6)
    assert ["stays fixed at 2" in note for note in model.notes] == [True] * (not is_freed)
    x = floats(2 + 2 * is_freed, 6)
    wanted = [session.run(None, {"x": part})[0] for part in np.split(x, 1 + is_freed)]
    assert_close(model.run(x), [np.concatenate(wanted)])


def test_a_weight_in_two_layouts_stays_one_weight(saved):
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("Gemm", ["a", "w"], ["y"], transB=1)]
    model = assert_read_as_onnxruntime_does(saved(["n", 3], *nodes, w=floats(3, 2)))
    assert model.parameters == 6
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("MatMul", ["a", "w"], ["y"])]
    model = assert_read_as_onnxruntime_does(saved(["n", 3], *nodes, w=floats(3, 3)))
    assert (model.parameters, kinds_of(model)) == (9, ["Linear", "Linear"])


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("further", [["lengths"], ["", "first"]])
def test_recurrent_operators_become_layers(saved, kind, gates, direction, further):
    ways, rows = 1 + (direction == "bidirectional"), 2 * gates
    weights = {"w": floats(ways, rows, 3), "r": floats(ways, rows, 2), "b": floats(ways, 2 * rows)}
    cell = node(kind, ["x", *weights, *further], ["y", "h"], direction=direction, hidden_size=2)
    others = {"lengths": np.int32([5, 2, 1, 3]), "first": floats(ways, 4, 2)}
    path = saved([5, 4, 3], cell, outputs="yh", **weights, **others)
    assert kind in [
        type(each.layer).__name__ for each in assert_read_as_onnxruntime_does(path).nodes
    ]


def test_local_functions_and_settled_branches_are_read_in_place(saved):
    def branch(kind):
        made = helper.make_tensor_value_info(kind, 1, None)
        return helper.make_graph([node(kind, ["a"], [kind])], kind, [], [made])

    choice = node("If", ["no"], ["y"], then_branch=branch("Neg"), else_branch=branch("Tanh"))
    path = saved(["n", 3], node("Leaky", ["x"], ["a"], domain="own", slope=0.3), choice, no=False)
    message, leaky = onnx.load(path), node("LeakyRelu", ["p"], ["q"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=1)
    function = helper.make_function("own", "Leaky", "p", "q", [leaky], message.opset_import)
    function.attribute.append("slope")
    message.functions.append(function)
    message.opset_import.add(domain="own", version=1)
    onnx.save(message, path)
    found = [each.layer for each in assert_read_as_onnxruntime_does(path).nodes]
    assert found == [layers.Activation("LeakyReLU", 0.3), layers.Activation("Tanh")]
    message.functions[0].node[0].CopyFrom(node("Leaky", ["p"], ["q"], domain="own"))
    onnx.save(message, path)
    with pytest.raises(InteropError, match="over the limit of 32 levels"):
        read_model(path)


def test_free_sizes_are_fixed_by_an_option(saved):
    path = saved(["n", 2, "h", "w"], node("Conv", ["x", "k"], ["y"]), k=floats(3, 2, 2, 2))
    assert read_model(path).inputs[0].shape == ("N", 2, "h", "w")
    assert read_model(path, input_shape=(2, 5, 4)).outputs["y"].shape == ("N", 3, 4, 3)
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
        for at in random.integers(len(whole), size=40):
            path.write_bytes(whole[:at] + bytes([random.integers(256)]) + whole[at + 1 :])
            with contextlib.suppress(InteropError):
                read_model(path)
        for end in (0, 1, len(whole) // 2):
            path.write_bytes(whole[:end])
            with pytest.raises(InteropError, match=r"m\.onnx: "):
                read_model(path)


def test_converting_imports_nothing_slow_and_leaves_the_onnx_package_usable(saved, tmp_path):
    path = saved([1, 3], node("MatMul", ["x", "w"], ["y"]), w=floats(3, 2))
    script = """
import sys
import interop
interop.convert(sys.argv[1], sys.argv[2])
print(*{"onnx", "ml_dtypes", "pyarrow", "numba", "torch", "onnxruntime"} & sys.modules.keys())
import onnx
from interop.api.models import read_model
onnx.checker.check_model(onnx.load(sys.argv[2]))
assert isinstance(onnx.load(sys.argv[2]).graph, onnx.GraphProto) and read_model(sys.argv[2]).nodes
"""
    command = [sys.executable, "-c", script, path, tmp_path / "out.onnx"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [""]
