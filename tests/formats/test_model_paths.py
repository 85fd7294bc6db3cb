"""Telling which format a path holds."""

import zipfile

import onnx
import pytest
from model_support import assert_close, chain
from support import model_format

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.models import layers
from interop.models.examples import seeded_inputs

MLP = (
    ("a", layers.Linear(4, 5)),
    layers.Activation("Tanh"),
    ("b", layers.Linear(5, 5)),
    ("c", layers.Linear(5, 2)),
)


def test_a_layer_can_be_chosen_as_the_output(tmp_path):
    write_model(model := chain((4,), *MLP), tmp_path / "m.pt")
    (x,), part = seeded_inputs(model), read_model(tmp_path / "m.pt", outputs=["b"])
    assert len(part.nodes) == 3
    assert_close(part.run(x), [dict(model.trace(x))["b"]], 0, 0)


def test_a_format_is_told_by_content(tmp_path):
    def format_of(content):
        (tmp_path / "file").write_bytes(content)
        return model_format(tmp_path / "file")

    def format_of_zip(*names):
        with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
            for name in names:
                archive.writestr(name, "")
        return model_format(tmp_path / "zip")

    write_model(chain((4,), *MLP), tmp_path / "m.onnx")
    assert format_of((tmp_path / "m.onnx").read_bytes()) == "onnx"
    tensor = onnx.helper.make_tensor("t", onnx.TensorProto.INT64, [2], [10, 18])
    assert format_of(tensor.SerializeToString()) is None
    assert format_of(b'\xef\xbb\xbf {"class_name": "Sequential", "config": []}') == "keras"
    assert format_of(b'{"name": "net", "layers": []}') is None
    assert format_of(b'{"objectType": "FloatTensor", "functionCall": "create"}') is None
    assert format_of(b"\x89HDF\r\n\x1a\n") is None
    assert format_of_zip("config.json", "metadata.json") == "keras"
    assert format_of_zip("configuration.json", "coefficients.bin") == "dl4j"
    assert format_of_zip("a/data.pkl") is None
    assert [format_of(each) for each in (b"", b"PK\3\4", b"\x08")] == [None] * 3
    assert model_format(tmp_path) is model_format(tmp_path / "absent") is None


def test_paths_and_options_that_make_no_sense_are_explained(tmp_path):
    write_model(model := chain((4,), *MLP), path := tmp_path / "m.onnx")
    (tmp_path / "text").write_text("hello")
    for attempt, cause in [
        (lambda: write_model(model, path), "already exists"),
        (lambda: write_model(model, tmp_path / "m.bin"), "--to"),
        (lambda: read_model(path, colour=1), "--colour .* is no option for reading onnx"),
        (lambda: read_model(path, outputs="b"), "expected a list"),
        (lambda: read_model(tmp_path / "absent.onnx"), "No such file"),
        (lambda: read_model(tmp_path / "text"), "--from"),
    ]:
        with pytest.raises(InteropError, match=cause):
            attempt()
