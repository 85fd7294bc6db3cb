"""Model zips in real DL4J, all in one JVM: ours run and train there, and its own are read."""

import json
import os
import zipfile
from importlib.util import find_spec

import keras_zoo
import numpy as np
import pytest
from conftest import ready
from dl4j_networks import STOCK, WITH_JAR
from in_jvm import java, run_cases
from model_support import assert_close, chain, op, random_model

import interop
from interop.bridges import jvm
from interop.models import layers as nn
from interop.models.examples import seeded_inputs

MODELS = STOCK | WITH_JAR
pytestmark = pytest.mark.filterwarnings("ignore:::keras")
RATE = 0.125
IS_LONG = os.environ.get("INTEROP_TEST_LONG") == "1"


def test_real_dl4j():
    if lacking := [name for name in ("torch", "keras") if not find_spec(name)]:
        pytest.skip(f"no {' or '.join(lacking)}")
    run_cases(__file__, ready("jvm"))


@pytest.fixture(scope="module")
def nd4j():
    jvm.start("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
    return java("org.nd4j.linalg.factory.Nd4j")


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    os.environ.update(KERAS_BACKEND="torch", KERAS_TORCH_DEVICE="cpu")
    os.environ["KERAS_HOME"] = str(tmp_path_factory.mktemp("keras_home"))
    import keras

    return keras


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
    dl4j("util.ModelSerializer").writeModel(net, str(path := folder / "saved.zip"), False)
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
        each = f.binary_cross_entropy(
            torch.sigmoid(y) if loss.logits else y, label, reduction="none"
        )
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
    for weight in module.parameters():
        if weight.grad is not None:
            weight.data -= RATE * weight.grad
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


def patients():
    """Sequences of unequal lengths, whose class is their first step's largest value."""
    random = np.random.default_rng(0)
    features = [random.normal(size=(n, 3)).astype(np.float32) for n in (5, 2, 4, 3, 1, 5)]
    labels = [np.eye(3, dtype=np.float32)[steps[0].argmax()] for steps in features]
    mask = np.array([np.arange(5) < len(steps) for steps in features])
    padded = np.zeros((*mask.shape, 3), np.float32)
    padded[mask] = np.concatenate(features)
    return padded, mask, np.array(labels)


def own_network(input_type, *layers):
    """Built by DL4J, with its own pre-processors. No weight is zero."""
    conf = dl4j("nn.conf.NeuralNetConfiguration").Builder().activation(function("TANH")).list()
    for each in layers:
        conf.layer(each.build() if hasattr(each, "build") else each)
    net = dl4j("nn.multilayer.MultiLayerNetwork")(conf.setInputType(input_type).build())
    net.init()
    values = np.random.default_rng(0).normal(0, 0.5, int(net.numParams()))
    net.setParams(arrays([values])[0])
    return net


def function(name):
    return getattr(java("org.nd4j.linalg.activations.Activation"), name)


def layer(name, *arguments):
    return dl4j(f"nn.conf.layers.{name}").Builder(*arguments)


def wrapper(name, *arguments):
    return dl4j(f"nn.conf.layers.{name}")(
        *(a.build() if hasattr(a, "build") else a for a in arguments)
    )


def own_recurrent_layers():
    mode = dl4j("nn.conf.layers.recurrent.Bidirectional").Mode
    pooling = dl4j("nn.conf.layers.PoolingType")

    def cell(kind="LSTM"):
        return (
            layer(kind)
            .nIn(3)
            .nOut(3)
            .activation(function("TANH"))
            .weightInit(dl4j("nn.weights.WeightInit").ZERO)
        )

    def both(way, inner):
        return wrapper("recurrent.Bidirectional", way, inner)

    def last(inner):
        return wrapper("recurrent.LastTimeStep", inner)

    softmax = layer("RnnOutputLayer").nOut(2).activation(function("SOFTMAX"))
    return [
        [cell(), cell("recurrent.SimpleRnn"), softmax],
        [both(mode.MUL, cell()), last(both(mode.CONCAT, cell()))],
        [both(mode.AVERAGE, cell("recurrent.SimpleRnn")), both(mode.ADD, last(cell()))],
        [last(wrapper("util.MaskZeroLayer", cell(), 0.0))],
        *([cell(), layer("GlobalPoolingLayer", kind)] for kind in (pooling.MAX, pooling.AVG)),
    ]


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
        if not any(isinstance(node.layer, nn.Dropout) for node in model.nodes):
            stepped = after_torch_step(model, inputs, labels)
            assert_close([trained_values(back)], [trained_values(stepped)])

    def test_a_sequence_may_have_one_step(self, tmp_path):
        inputs = seeded_inputs(model := MODELS["transformer"](), count=1, length=1)
        assert_close(
            outputs := predicted(net := loaded(model, tmp_path), inputs), model.run(*inputs)
        )
        fit(net, inputs, labels_for(model, outputs))
        assert np.isfinite(jvm.to_numpy(net.params())).all()

    def test_a_softmax_may_go_across_the_batch(self, tmp_path):
        inputs = seeded_inputs(model := chain((2, 3), op("Softmax", axis=0)))
        assert_close(predicted(loaded(model, tmp_path), inputs), model.run(*inputs))

    @pytest.mark.parametrize("shape", [(4,), (4, 3, 2)])
    def test_a_graph_may_end_in_batch_normalisation(self, shape, tmp_path):
        model = chain(shape, nn.Activation("Sigmoid"), op("Log"), nn.BatchNorm(4))
        net = loaded(model, tmp_path)
        assert is_graph(net)
        assert_close(predicted(net, inputs := seeded_inputs(model)), model.run(*inputs))

    def test_random_models_run(self, tmp_path):
        for seed in range(100 if IS_LONG else 15):
            inputs = seeded_inputs(model := random_model(seed), count=3)
            outputs = predicted(net := loaded(model, tmp_path), inputs)
            assert_close(outputs, model.run(*inputs))
            assert_close(saved(net, tmp_path).run(*map(np.float32, inputs)), outputs)

    @pytest.mark.parametrize("shape", [(3,), (4, 3)])
    def test_without_a_loss_it_predicts_and_will_not_fit(self, shape, tmp_path):
        model = chain(shape, nn.Linear(3, 2))
        net, inputs = loaded(model, tmp_path), seeded_inputs(model)
        assert_close(outputs := predicted(net, inputs), model.run(*inputs))
        with pytest.raises(java("java.lang.RuntimeException"), match=r"(?i)output ?layer"):
            fit(net, inputs, outputs)

    def test_dropout_in_our_jar_acts_only_in_training(self, tmp_path):
        net = loaded(chain((6, 50), nn.Dropout(0.75, (1,))), tmp_path)
        ones = np.ones((2, 6, 50), np.float32)
        assert (predicted(net, [ones])[0] == 1).all()
        dropped = jvm.to_numpy(net.output(True, arrays([ones]))[0], copy=True)
        assert set(dropped.flat) == {0, 4}
        assert (dropped == dropped[:, :1]).all()

    def test_its_own_recurrent_networks_are_read_with_masks(self, tmp_path):
        padded, mask, _ = patients()
        mask[0, 2] = padded[0, 2] = 0
        x = padded.transpose(0, 2, 1)
        for layers in own_recurrent_layers():
            net = own_network(dl4j("nn.conf.inputs.InputType").recurrent(3), *layers)
            assert_close(saved(net, tmp_path).run(x), predicted(net, [x]))
            masked = saved(net, tmp_path, feature_masks=True)
            assert_close(masked.run(x, mask), predicted(net, [x], [mask]))

    def test_its_own_convolutions_are_read(self, tmp_path):
        kind, mode = dl4j("nn.conf.inputs.InputType"), dl4j("nn.conf.ConvolutionMode")
        formats, random = dl4j("nn.conf.CNN2DFormat"), np.random.default_rng(0)
        for layout, shape in ((formats.NCHW, (2, 2, 5, 4)), (formats.NHWC, (2, 5, 4, 2))):
            net = own_network(
                kind.convolutional(5, 4, 2, layout),
                layer("SeparableConvolution2D", 2, 3).depthMultiplier(3).nOut(4).dataFormat(layout),
                layer("Upsampling2D", 2).dataFormat(layout),
                layer("convolutional.Cropping2D", 1, 2, 0, 1).dataFormat(layout),
                layer("Deconvolution2D", 3, 2)
                .stride(2, 2)
                .nOut(3)
                .convolutionMode(mode.Same)
                .dataFormat(layout),
                layer("ZeroPaddingLayer", 1, 0, 2, 1).dataFormat(layout),
            )
            x = random.normal(size=shape).astype(np.float32)
            assert_close(saved(net, tmp_path).run(x), predicted(net, [x]))
        for layout, shape in (("NCW", (2, 2, 6)), ("NWC", (2, 6, 2))):
            order = getattr(dl4j("nn.conf.RNNFormat"), layout)
            causal = (
                layer("Convolution1DLayer", 3).rnnDataFormat(order).convolutionMode(mode.Causal)
            )
            net = own_network(kind.recurrent(2, 6, order), causal.nOut(4))
            x = random.normal(size=shape).astype(np.float32)
            assert_close(saved(net, tmp_path).run(x), predicted(net, [x]))

    @pytest.mark.parametrize("name", ["lstm", "bidirectional", "stacked_gru"])
    def test_feature_masks_hide_the_padding(self, name, tmp_path):
        padded, mask, _ = patients()
        model, steps = MODELS[name](), 3 if name == "stacked_gru" else 5
        padded, mask = np.where(mask[..., None], padded, 9)[:, :steps], mask[:, :steps]
        outputs = predicted(net := loaded(model, tmp_path), [padded], [mask])
        assert_close(saved(net, tmp_path, feature_masks=True).run(padded, mask), outputs)
        if name != "stacked_gru":
            assert_close([outputs[0][1:2]], model.run(padded[1:2, :2]))
        assert_close(predicted(net, [padded]), model.run(padded))

    @pytest.mark.parametrize("masks_itself", [False, True])
    def test_a_keras_lstm_trains_and_reaches_onnx(self, masks_itself, keras, tmp_path):
        import onnxruntime

        keras.utils.set_random_seed(0)
        parts = [keras.layers.LSTM(8), keras.layers.Dense(3, activation="softmax")]
        first = [keras.Input((None, 3)), *[keras.layers.Masking()] * masks_itself]
        keras.Sequential([*first, *parts]).save(tmp_path / "net.keras")
        net = loaded(interop.read_model(tmp_path / "net.keras"), tmp_path)
        assert is_graph(net) == masks_itself
        padded, mask, labels = patients()
        ragged = [steps[counts] for steps, counts in zip(padded, mask, strict=True)]
        sequences = interop.Sequences.from_ragged(ragged, list(labels))
        interop.write_sequences(sequences, path := tmp_path / "patients.arrow")
        net.setLearningRate(0.1)
        with java("tensorinterop.ArrowSequences").open(path) as opened:
            batches = java("tensorinterop.SequenceIterator")(opened, 6).timeFirst()
            net.fit(batches if is_graph(net) else batches.asDataSetIterator(), 12)
        [found] = predicted(net, [padded], [mask])
        assert (found * labels).sum(1).min() > 0.8
        back = saved(net, tmp_path, feature_masks=not masks_itself)
        interop.write_model(back, tmp_path / "back.onnx")
        feeds = dict(zip((x.name for x in back.inputs), (padded, mask), strict=False))
        session = onnxruntime.InferenceSession(tmp_path / "back.onnx")
        assert_close(session.run(None, feeds), [found], atol=1e-6)

    def test_everyday_keras_models_give_keras_outputs(self, keras, tmp_path):
        names = sorted(set(keras_zoo.ZOO) - {"siamese"}) if IS_LONG else ["unet", "transformer"]
        for name in names:
            source = keras_zoo.unsettled(keras_zoo.ZOO[name](keras))
            source.save(tmp_path / "net.keras")
            net = loaded(interop.read_model(tmp_path / "net.keras"), tmp_path)
            for count, length in ((3, 7), (2, 5)):
                inputs = keras_zoo.examples(source, count, length)
                assert_close(predicted(net, inputs), keras_zoo.outputs(keras, source, inputs))
