"""A project never trains a model on planes that mean something else to it."""

import numpy as np
import pytest

import interop
from interop.projects.creation import create
from interop.records.encoding import Encoding


def net(path, encoding):
    from onnx import parser, save

    graph = parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]>'
        "net (float[N, 2, 3, 3] x) => (float[N, 10] p, float[N, 1] v)"
        f"<float[18, 10] a = {{{', '.join(['0.5'] * 180)}}},"
        f" float[18, 1] b = {{{', '.join(['0.5'] * 18)}}}>"
        "{ z = Flatten(x) p = MatMul(z, a) v = MatMul(z, b) }"
    )
    save(graph, path)
    interop.write_model(interop.read_model(path).with_encoding(encoding), path, overwrite=True)
    return str(path)


@pytest.mark.parametrize("language", ["java", "csharp", "go"])
def test_the_model_and_the_records_must_agree(language, tmp_path):
    ours, other = Encoding("ours"), Encoding("other")
    records = interop.Records.from_arrays(
        planes=np.ones((4, 2, 3, 3), "f4"),
        policy=np.full((4, 10), 0.1, "f4"),
        outcome=np.ones(4, "f4"),
        encoding=ours,
    )
    interop.write_records(records, data := str(tmp_path / "a.arrow"))
    create(language, tmp_path / "alike", data, net(tmp_path / "ours.onnx", ours))
    with pytest.raises(interop.InteropError, match=r"other encoding, but the data ours"):
        create(language, tmp_path / "unlike", data, net(tmp_path / "other.onnx", other))
    assert (tmp_path / "alike").exists() and not (tmp_path / "unlike").exists()
