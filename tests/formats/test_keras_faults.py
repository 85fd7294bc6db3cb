"""What cannot be read exactly is refused, by name."""

import copy
import json
import random
import zipfile

import h5py
import numpy as np
import pytest
from model_support import assert_close, assert_same_model, stored_io
from support import FIXTURES

from interop import InteropError, read_model
from interop.formats.keras import reader
from interop.formats.keras.model import from_json

KERAS_3, TF_KERAS = "keras-3.16.0-tensorflow", "tf_keras-2.22.0-tensorflow"
KERNEL = "layers/dense/vars/0"


@pytest.fixture
def unpack(tmp_path):
    def folder(writer, name):
        with zipfile.ZipFile(FIXTURES / f"keras/{writer}.zip") as archive:
            archive.extractall(tmp_path, [n for n in archive.namelist() if n.startswith(name)])
        return tmp_path / name

    return folder


def sequential(shape, *entries, **header):
    layers = [
        {"class_name": kind, "config": {"name": f"l{i}", **options}}
        for i, (kind, options) in enumerate([("InputLayer", {"batch_shape": shape}), *entries])
    ]
    return json.dumps({"class_name": "Sequential", "config": {"layers": layers}, **header})


def refusal(text):
    with pytest.raises(InteropError) as caught:
        from_json(text)
    return str(caught.value)


@pytest.mark.parametrize("writer", [KERAS_3, TF_KERAS])
def test_all_refusals_are_in_one_message(unpack, writer):
    message = refusal((unpack(writer, "refused") / "model.json").read_bytes())
    wanted = [
        "layer 'square' (Lambda): it holds Python code, which is never run",
        "layer 'own_class' (Dense): it is a custom class",
        "layer 'always' (Dropout): training=true",
        "layer 'half' (Dense): dtype=\"mixed_float16\"",
    ]
    if writer == KERAS_3:  # tf_keras stores only the function's name, which is one of its own.
        wanted.append("layer 'own_function' (Dense): activation=\"relu\" is custom code")
    assert [each for each in wanted if each not in message] == []
    assert len(message.splitlines()) == 1 + len(wanted)


IMAGE = [None, 6, 5, 2]
CONV = {"filters": 2, "kernel_size": 2}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("Dense", {"units": 2, "gain": None})], "'l1' (Dense): gain=null is not supported"),
        ([("Dense", {"units": 2, "output_dim": 3})], "output_dim=3 is not supported"),
        ([("Dense", {"units": 2, "lora_rank": 4})], "lora_rank=4"),
        ([("Dense", {})], "it lacks the option units"),
        ([("Dense", {"units": 10**9})], "over the limit"),
        ([("Flatten", {"activation": "relu"})], 'activation="relu" is not supported'),
        ([("Flatten", {"data_format": "NHWC"})], 'data_format="NHWC" is not supported'),
        ([("Conv2D", CONV | {"padding": "causal"})], 'padding="causal" is not supported'),
        ([("Conv2D", CONV | {"strides": [1, 2, 3]})], "expected 2 whole numbers"),
        ([("Conv2D", CONV | {"groups": 0})], "expected groups from 1"),
        ([("Softmax", {"axis": None})], "axis=null is not supported"),
        ([("BatchNormalization", {"renorm": True})], "renorm=true"),
        ([("BatchNormalization", {"mode": 2})], "mode=2"),
        ([("Merge", {"mode": "cos"})], "mode='cos' is not supported"),
        ([("TFOpLambda", {"function": "math.zeta"})], "the function math.zeta is not supported"),
        ([("LSTM", {"units": 2, "stateful": True})], "stateful=true is not supported"),
        ([("LSTM", {"units": 2, "activation": "softmax"})], 'activation="softmax" is not'),
        ([("UpSampling2D", {"interpolation": "lanczos3"})], 'interpolation="lanczos3" is not'),
        ([("Resizing", {"height": 2, "width": 2, "antialias": True})], "antialias=true is not"),
        ([("GaussianNoise", {"stddev": 1, "training": True})], "training=true is not"),
        ([("TextVectorization", {})], "convert the model that takes this layer's output"),
        ([("ConvLSTM2D", {})], "(ConvLSTM2D): this kind of layer is not supported"),
    ],
)
def test_an_option_is_honoured_or_refused(entries, message):
    assert message in refusal(sequential(IMAGE, *entries))


def test_theanos_own_same_padding_is_refused():
    text = sequential(IMAGE, ("Conv2D", CONV | {"padding": "same"}), backend="theano")
    assert "as theano pads otherwise" in refusal(text)


def test_a_free_size_stays_free_unless_a_weight_depends_on_it(unpack):
    path = unpack(KERAS_3, "text") / "model.keras"
    assert isinstance(read_model(path).inputs[0].shape[1], str)
    assert read_model(path, input_shape=(5,)).inputs[0].shape == ("N", 5)
    flattened = sequential([None, None, 2], ("Flatten", {}), ("Dense", {"units": 2}))
    assert "--input-shape" in refusal(flattened)
    assert "does not give its shape" in refusal(sequential(None, ("ReLU", {})))


def test_a_refused_layer_is_not_judged_if_no_chosen_output_needs_it(tmp_path):
    (tmp_path / "m.json").write_text(sequential(IMAGE, ("Flatten", {}), ("LSTM", {})))
    assert read_model(tmp_path / "m.json", outputs=["l1"]).outputs["l1"].shape == ("N", 60)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected the JSON of a Keras model"),
        ("[" * 100_000, "nested over the limit of 200 levels"),
        ('{"a": 1}', "with `class_name` or `layers`"),
        ('{"class_name": "Mine", "config": {}}', "'Mine' is neither Sequential nor Functional"),
        ('{"class_name": "Sequential", "config": []}', "has no layers"),
        ('{"class_name": "Functional", "config": 3}', "not laid out as Keras writes it"),
    ],
    ids=range(6),
)
def test_json_that_is_no_model(text, message):
    assert message in refusal(text)


def calling(inner, *sources):
    """A model that calls `inner` once for each source, which is (layer, call)."""
    x = {"class_name": "InputLayer", "config": {"batch_shape": [None, 2]}, "inbound_nodes": []}
    calls = {"inbound_nodes": [[[*source, 0]] for source in sources]}
    layers = [x | {"name": "x"}, inner | calls | {"name": "f"}]
    ends = {"input_layers": ["x", 0, 0], "output_layers": ["f", len(sources) - 1, 0]}
    return {"class_name": "Model", "config": {"layers": layers, **ends}}


def test_graphs_that_never_end(monkeypatch):
    model = {"class_name": "ReLU", "config": {}}
    assert "needs its own output" in refusal(json.dumps(calling(model, ("f", 0))))
    assert "call 4 of the layer 'x'" in refusal(json.dumps(calling(model, ("x", 4))))
    monkeypatch.setattr(reader, "MAX_CALLS", 500)
    for _ in range(30):
        model = calling(model, ("x", 0), ("f", 0))
    assert "over the limit of 500 layer calls" in refusal(json.dumps(model))
    for _ in range(30):
        model = calling(model, ("x", 0))
    assert "nested more than 32 deep" in refusal(json.dumps(model))


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list) and not str(key).endswith("_initializer"):
            yield from places(value)


@pytest.mark.parametrize(
    ("writer", "name"),
    [(KERAS_3, "images"), (TF_KERAS, "nested"), ("keras-1.2.2-theano", "graph")],
)
def test_any_changed_value_gives_a_model_or_a_message(unpack, writer, name):
    top, draw = json.loads((unpack(writer, name) / "model.json").read_bytes()), random.Random(0)
    strange = [None, True, 0, -1, 7, 2**70, 0.5, "", "x", [], [0], [[1, 2]], {}, {"a": 1}]
    spots, refused = list(places(top)), 0
    for node, key in draw.choices(spots, k=60):
        kept, node[key] = node[key], copy.deepcopy(draw.choice(strange))
        try:
            from_json(json.dumps(top))
        except InteropError:
            refused += 1
        node[key] = kept
    assert 10 < refused < 60


def changed_kernel(folder, change):
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        values = file.pop(KERNEL)[()]
        change(file, values)
    return read_model(folder / "model.json", folder / "model.weights.h5")


def virtual(file, values):
    layout = h5py.VirtualLayout(values.shape, "f4")
    layout[:] = h5py.VirtualSource("whole.h5", "kernel", values.shape)
    file.create_virtual_dataset(KERNEL, layout)


def half_written(file, values):
    file.create_dataset(KERNEL, values.shape, "f4", chunks=(3, 5), compression="gzip")[:3] = 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f, v: f.update({KERNEL: h5py.ExternalLink("whole.h5", "/")}), "is a link"),
        (lambda f, v: f.update({KERNEL: h5py.SoftLink("/vars")}), "is a link"),
        (virtual, "lies in another file"),
        (lambda f, v: f.create_dataset(KERNEL, v.shape, "f4", external="io.npz"), "another file"),
        (lambda f, v: f.create_dataset(KERNEL, (10**6, 10**6), "f4"), r"found \[1000000, 1000000"),
        (lambda f, v: f.create_dataset(KERNEL, v.shape, "f4"), "declares more than the file holds"),
        (half_written, "declares more than the file holds"),
        (lambda f, v: f.update({KERNEL: v.T}), r"'z_first' \(Dense\): .*\[6, 5\], found \[5, 6\]"),
        (lambda f, v: f.update({KERNEL: v.astype("i1")}), "float32, found int8"),
        (lambda f, v: f.update({KERNEL: v.astype("f8") + 0.1}), "float32 would round"),
        (lambda f, v: None, "expected kernel, bias, found 1 weights"),
        (lambda f, v: f.update({KERNEL: v, "layers/lstm/vars/0": v}), "that the model lacks"),
    ],
)
def test_weights_that_are_not_all_there(unpack, change, message):
    with pytest.raises(InteropError, match=message):
        changed_kernel(unpack(KERAS_3, "mlp"), change)


def test_compressed_and_big_endian_weights(unpack):
    folder = unpack(KERAS_3, "mlp")
    options = {"dtype": ">f8", "compression": "gzip", "shuffle": True}
    model = changed_kernel(folder, lambda f, v: f.create_dataset(KERNEL, data=v, **options))
    assert_same_model(model, read_model(folder / "model.keras"))


def test_older_spellings_of_the_weight_layouts(unpack):
    folder = unpack(TF_KERAS, "mlp")
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        file.move("layers", "_layer_checkpoint_dependencies")
    with h5py.File(folder / "weights.h5", "r+") as file:
        names = np.array(file.attrs.pop("layer_names"), "S")
        file.attrs.update(layer_names0=names[:2], layer_names1=names[2:])
    for weights in folder.glob("*weights.h5"):
        found = read_model(folder / "model.json", weights).state_dict()
        np.testing.assert_equal(found, read_model(folder / "whole.h5").state_dict())


@pytest.mark.parametrize(
    ("writer", "weights"), [(KERAS_3, "model.weights.h5"), (TF_KERAS, "weights.h5")]
)
def test_weights_of_other_names_are_matched_by_position(unpack, writer, weights):
    folder = unpack(writer, "nested")
    text = (folder / "model.json").read_text()
    (folder / "model.json").write_text(text.replace('"dense', '"fc').replace('"tail"', '"end"'))
    model, (inputs, outputs) = (
        read_model(folder / "model.json", folder / weights),
        stored_io(folder),
    )
    assert_close(model.run(*inputs), outputs)
    assert any("matched by position" in note for note in model.notes)


def test_names_outrank_the_order_of_edited_json(unpack):
    folder = unpack(KERAS_3, "images")
    top = json.loads((folder / "model.json").read_bytes())
    top["config"]["layers"].reverse()
    (folder / "model.json").write_text(json.dumps(top))
    for weights in ("model.weights.h5", "whole.h5"):
        model = read_model(folder / "model.json", folder / weights)
        assert_same_model(model, read_model(folder / "model.keras"))


def test_the_wrong_file_in_either_place(unpack):
    mlp, named = unpack(TF_KERAS, "mlp"), unpack(TF_KERAS, "named")
    with pytest.raises(InteropError, match=r"holds only weights.*--weights"):
        read_model(mlp / "weights.h5")
    with pytest.raises(InteropError, match="expected weights in HDF5"):
        read_model(mlp / "model.json", mlp / "model.json")
    with pytest.raises(InteropError, match=r"weights for 3 layers .* but the model has 5"):
        read_model(mlp / "model.json", named / "weights.h5")
    h5py.File(mlp / "weights.h5", "w").close()
    with pytest.raises(InteropError, match="HDF5 file with no sign of a model"):
        read_model(mlp / "model.json", mlp / "weights.h5")


def test_kernels_are_not_flipped_just_because_no_backend_is_named(unpack):
    folder = unpack(KERAS_3, "channels_first")
    with h5py.File(folder / "whole.h5", "r+") as file:
        del file["model_weights"].attrs["backend"]
    assert_same_model(read_model(folder / "whole.h5"), read_model(folder / "model.keras"))


def test_statistics_of_the_first_releases_are_refused(unpack):
    path = unpack("keras-1.2.2-tensorflow", "tf") / "whole.h5"
    with h5py.File(path, "r+") as file:
        file.attrs["keras_version"] = "1.0.5"
    with pytest.raises(InteropError, match="either the variance or its root"):
        read_model(path)


def test_a_damaged_type_of_attribute_does_not_reach_the_library(unpack):
    path = unpack(TF_KERAS, "mlp") / "whole.h5"
    text_of_any_length = b"weight_names\0\0\0\0\x19\x01"
    path.write_bytes(path.read_bytes().replace(text_of_any_length, text_of_any_length[:-1] + b"\5"))
    with pytest.raises(InteropError, match=r"damaged.*weight_names of .* is not text"):
        read_model(path)


@pytest.mark.parametrize("name", ["model.json", "model.keras", "whole.h5"])
def test_a_file_cut_short(unpack, name):
    path = unpack(KERAS_3, "mlp") / name
    whole = path.read_bytes()
    for size in (0, 3, 9, 200, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InteropError, match=name):
            read_model(path)
