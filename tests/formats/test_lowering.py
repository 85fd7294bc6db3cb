"""The lowering to libtorch's calls, run by PyTorch and judged by onnxruntime."""

import copy
import pickle
import runpy

import numpy as np
import pytest
import torch
from lowering_cases import MAKERS, Many, models
from model_support import assert_close, assert_same_model

import interop
from interop.formats.common.lowering import LAYER_RULES, OPERATOR_RULES
from interop.formats.gotch.source import GoSource
from interop.formats.torch.source import PythonSource
from interop.formats.torchsharp.source import CSharpSource
from interop.models import layers
from interop.models.examples import seeded_inputs


def outputs_of(module, inputs):
    found = module(*map(torch.from_numpy, inputs))
    return [y.detach().numpy() for y in (found if isinstance(found, tuple) else [found])]


def test_every_layer_operator_and_activation_has_its_row():
    assert set(OPERATOR_RULES) == layers.OPERATORS
    assert set(LAYER_RULES) == set(layers.LAYERS.values())
    for source in (PythonSource, CSharpSource, GoSource):
        assert set(layers.ACTIVATIONS) - set(source.CALLS) <= {"Identity"}


@pytest.mark.parametrize("name", [make.__name__ for make in MAKERS])
def test_the_module_and_its_source_agree_with_onnxruntime(name, tmp_path):
    model = models()[name]
    interop.write_model(model, tmp_path / "net", "torch")
    written = runpy.run_path(tmp_path / "net/model.py")["Net"]().eval()
    written.load_state_dict(torch.load(tmp_path / "net/weights.pt", weights_only=True))
    live = pickle.loads(pickle.dumps(copy.deepcopy(model.to_torch())))
    for module, count, length in ((written, 2, 7), (live, 3, 4)):
        inputs = seeded_inputs(model, count=count, length=length)
        pairs = zip(model.outputs, outputs_of(module, inputs), model.run(*inputs), strict=True)
        for output, found, wanted in pairs:
            np.testing.assert_allclose(found, wanted, 1e-4, 1e-4, err_msg=output, strict=True)
        keys = {key for key in module.state_dict() if not key.endswith("num_batches_tracked")}
        assert keys == set(model.state_dict())
    assert_same_model(interop.read_model(tmp_path / "net"), model)


def test_training_keeps_tied_weights_tied_and_frozen_ones_frozen():
    model = models()["tied_and_frozen"]
    module, inputs = model.to_torch().train(), seeded_inputs(model)
    sum(y.square().mean() for y in module(*map(torch.from_numpy, inputs))).backward()
    for weight in module.parameters():  # An optimizer takes seconds to import.
        weight.data -= 0 if weight.grad is None else 0.1 * weight.grad
    trained = model.with_weights(module.state_dict())  # This refuses tied keys that differ.
    for key, weight in model.weights.items():
        stays = weight.role == "frozen" or key.startswith("still.")
        assert np.array_equal(trained.state_dict()[key], weight.values) == stays, key
    assert_close(outputs_of(module.eval(), inputs), trained.run(*inputs))


def test_dropout_acts_in_training_and_shares_its_axes():
    add = Many()
    add(layers.Dropout(0.5, (1,)), add.input("x", ("N", "T", 3)))
    [y] = outputs_of(add.finish().to_torch().train(), [np.ones((40, 4, 3), np.float32)])
    assert set(y.flat) == {0, 2} and (y == y[:, :1]).all()


def test_a_library_refuses_the_calls_that_it_lacks():
    add = Many()
    x = add.input("x", ("N", 3))
    add.op("ScatterElements", x, [[0]], [[2.0]], reduction="max"), add.op("Cast", x, to="uint16")
    with pytest.raises(interop.InteropError, match=r"no scatter_amax\n.*gotch has no uint16"):
        GoSource(add.finish())
