"""Models that were stored with version 1 of `architecture.json` keep opening."""

from model_support import assert_close, stored_io
from support import FIXTURES

import interop
from interop.models.layers import LAYERS


def test_version_1():
    kinds = set()
    for path in (FIXTURES / "models-version-1").glob("*-*"):
        model = interop.read_model(path)
        inputs, outputs = stored_io(path.with_name(f"{path.name[0]}.npz"))
        assert_close(model.run(*inputs), outputs)
        kinds |= {node.layer.kind for node in model.nodes}
    assert len(kinds & set(LAYERS)) == 20
