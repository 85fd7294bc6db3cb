"""Models that were stored with version 1 of `architecture.json` keep opening."""

import json
import zipfile

from model_support import assert_close, assert_same_model, stored_io
from support import FIXTURES

import interop
from interop.models.description import FILE_NAME, describe, restore


def contents(path):
    if path.is_dir():
        return (path / FILE_NAME).read_bytes(), interop.read_tensors(next(path.glob("weights.*")))
    with zipfile.ZipFile(path) as archive:
        [name] = [name for name in archive.namelist() if name.endswith(FILE_NAME)]
        return archive.read(name), interop.read_tensors(path, format="torch")


def test_version_1_gives_the_same_outputs_and_keys():
    kinds = set()
    for path in (FIXTURES / "models-version-1").glob("*-*"):
        text, tensors = contents(path)
        model = restore(description := json.loads(text), tensors)
        inputs, outputs = stored_io(path.with_name(f"{path.name[0]}.npz"))
        assert_close(model.run(*inputs), outputs)
        assert set(model.state_dict()) == {key for key in tensors if "num_batches" not in key}
        assert [node.name for node in model.nodes] == [x["name"] for x in description["layers"]]
        assert_same_model(restore(json.loads(json.dumps(describe(model, ""))), tensors), model)
        kinds |= {each["kind"] for each in description["layers"]}
    assert len(kinds) == 20
