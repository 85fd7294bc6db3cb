"""Model zips in real DL4J, all in one JVM: ours run and train there, and its own are read."""

import json
import os
import zipfile

import numpy as np
import pytest
from conftest import ready
from dl4j_networks import STOCK, WITH_JAR
from in_jvm import java, run_cases
from model_support import assert_close

import interop
from interop.bridges import jvm
from interop.models import layers as nn
from interop.models.examples import seeded_inputs

MODELS = STOCK | WITH_JAR
RATE = 0.125


def test_real_dl4j():
    run_cases(__file__, ready("jvm"))


@pytest.fixture(scope="module", autouse=False)
def nd4j():
    jvm.start("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
    return java("org.nd4j.linalg.factory.Nd4j")


def dl4j(name):
    return java(f"org.deeplearning4j.{name}")


def arrays(values):
    made = [x if x is None else jvm.to_indarray(np.float32(x), copy=True) for x in values]
    return java("org.nd4j.linalg.api.ndarray.INDArray")[:](made)


def is_graph(net):
    return isinstance(net, dl4j("nn.graph.ComputationGraph"))


def loaded(model, folder, plain_descent=False):
    interop.write_model(model, path := folder / "model.zip", overwrite=True)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if plain_descent:
        members["configuration.json"] = members["configuration.json"].replace(b".Adam", b".Sgd")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    serializer = dl4j("util.ModelSerializer")
    if "vertices" in json.loads(members["configuration.json"]):
        return serializer.restoreComputationGraph(str(path))
    return serializer.restoreMultiLayerNetwork(str(path))


def saved(net, folder, **options):
    dl4j("util.ModelSerializer").writeModel(net, str(path := folder / "saved.zip"), True)
    return interop.read_model(path, **options)


def predicted(net, inputs, masks=None):
    if is_graph(net):
        outputs = net.output(False, arrays(inputs), masks and arrays(masks))
    else:
        outputs = [net.output(arrays(inputs)[0], False, masks and arrays(masks)[0], None)]
    return [np.array(jvm.to_numpy(y.dup("c"))) for y in outputs]


def fit(net, inputs, labels):
    data = arrays(inputs), arrays(labels)
    net.fit(*(data if is_graph(net) else (each[0] for each in data)))


def labels_for(model, outputs):
    random, labels = np.random.default_rng(1), []
    for name, y in zip(model.outputs, outputs, strict=True):
        loss, label = model.loss_of(name), random.random(y.shape, np.float32)
        if loss.name == "cross_entropy":
            label /= label.sum(loss.axis, keepdims=True)
        labels.append(label.argmax(loss.axis, keepdims=True) if loss.sparse else label)
    return labels


def torch_loss(loss, y, label):
    """As DL4J scales it: a sum over all positions, for each example."""
    import torch
    from torch.nn import functional as f

    if loss.name == "cross_entropy":
        logs = y.log_softmax(loss.axis) if loss.logits else y.log()
        each = -logs.gather(loss.axis, label) if loss.sparse else -label * logs
    elif loss.name == "binary_cross_entropy":
        each = f.binary_cross_entropy(torch.sigmoid(y) if loss.logits else y, label, reduction="none")
    else:
        function = {"mse": f.mse_loss, "mae": f.l1_loss, "huber": f.huber_loss}[loss.name]
        each = function(y, label, reduction="none") / (y.shape[loss.axis] if loss.axis else 1)
    return loss.weight * each.sum() / len(y)


def after_torch_step(model, inputs, labels):
    import torch

    module = model.to_torch().train()
    outputs = module(*map(torch.from_numpy, inputs))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    losses = map(model.loss_of, model.outputs)
    sum(map(torch_loss, losses, outputs, map(torch.from_numpy, labels))).backward()
    torch.optim.SGD(module.parameters(), RATE).step()
    return model.with_weights(module.state_dict())


def trained_values(model):
    """All in one row, since a layer that DL4J holds in two parts has other keys."""
    values = [w.values.ravel() for w in model.keys if w.role == "trained"]
    return np.sort(np.concatenate(values))


def frozen_values(model):
    fixed = [node for node in model.nodes if node.layer.options.get("frozen_statistics")]
    weights = [w for node in fixed for w in node.held if w.role == "statistic"]
    weights += [w for w in model.keys if w.role == "frozen" and np.ptp(w.values)]
    return sorted(w.values.tobytes() for w in weights)


@pytest.mark.usefixtures("nd4j")
class Cases:
    @pytest.mark.parametrize("name", MODELS)
    def test_it_runs_takes_pytorchs_step_and_comes_back(self, name, tmp_path):
        model = MODELS[name]()
        net = loaded(model, tmp_path, plain_descent=True)
        for count, length in ((1, 5), (3, 4)):
            inputs = seeded_inputs(model, count=count, length=length)
            assert_close(outputs := predicted(net, inputs), model.run(*inputs))
        labels = labels_for(model, outputs)
        net.setLearningRate(RATE)
        fit(net, inputs, labels)
        back = saved(net, tmp_path)
        assert_close(back.run(*map(np.float32, inputs)), predicted(net, inputs))
        assert [*map(back.loss_of, back.outputs)] == [*map(model.loss_of, model.outputs)]
        assert frozen_values(back) == frozen_values(model)
        assert abs(trained_values(back) - trained_values(model)).max() > 1e-3
        if not any(isinstance(node.layer, nn.Dropout) for node in model.nodes) and not os.environ.get("NOTORCH"):
            stepped = after_torch_step(model, inputs, labels)
            assert_close([trained_values(back)], [trained_values(stepped)])
