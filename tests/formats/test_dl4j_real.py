"""Python's DL4J files and CSV import against real DL4J, and DL4J training on what we give it."""

from concurrent.futures import ThreadPoolExecutor

import java_projects
import numpy as np
import pytest
from conftest import ready
from in_jvm import java, run_cases
from onnx import helper, numpy_helper
from support import ROOT, VECTORS, records

import interop
from interop.bridges import jvm
from interop.runtimes.process import run
from interop.runtimes.toolchains import MAVEN
from interop.testing import assert_equal

ADAPTER = ROOT / "adapters/jvm"
TENSORS = interop.read_tensors(VECTORS / "tensors/all.safetensors")
REAL = [name for name, tensor in TENSORS.items() if tensor.dtype.kind != "c"]
LENGTHS = (5, 3, 4, 2, 5, 3)


def test_real_dl4j():
    run_cases(__file__, ready("jvm"))


@pytest.fixture(scope="module")
def nd4j(tmp_path_factory):
    import jpype

    runtime, listed = ready("jvm"), tmp_path_factory.mktemp("maven") / "classpath"
    goal = ["-Pdatavec", "dependency:build-classpath", f"-Dmdep.outputFile={listed}"]
    run([runtime.tools[MAVEN].program, "--batch-mode", "--quiet", *goal], {}, ADAPTER)
    jpype.addClassPath(listed.read_text())
    jvm.start("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
    return java("org.nd4j.linalg.factory.Nd4j")


def file(path):
    return java("java.io.File")(str(path))


def dl4j(name):
    return java(f"org.deeplearning4j.{name}")


def load(path):
    """In a thread that never saved a null mask, where DL4J does not know its marker for one."""
    kind = "DataSet" if path.read_bytes()[0] else "MultiDataSet"
    dataset = java(f"org.nd4j.linalg.dataset.{kind}")()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(dataset.load, file(path)).result()
    return dataset


def named(groups):
    return {
        f"{group}_{number}": array
        for group, arrays in groups.items()
        for number, array in enumerate(arrays)
        if array is not None
    }


def write_csv(folder, rows):
    folder.mkdir()
    for number, steps in enumerate(rows):
        np.savetxt(folder / f"{number}.csv", steps, "%g", ",")
    return folder


def csv_reader(folder):
    reader = java("org.datavec.api.records.reader.impl.csv.CSVSequenceRecordReader")()
    last = len(list(folder.iterdir())) - 1
    reader.initialize(
        java("org.datavec.api.split.NumberedFileInputSplit")(f"{folder}/%d.csv", 0, last)
    )
    return reader


def task(dtype=np.float32):
    """Ragged features, and a class that their sign tells."""
    random = np.random.default_rng(0)
    features = [random.random((n, 2)) * 3 + (1 if row % 2 else -4) for row, n in enumerate(LENGTHS)]
    labels = [np.eye(2, dtype=np.float32)[[row % 2]] for row in range(len(LENGTHS))]
    return [each.astype(dtype) for each in features], labels


def lstm_layers():
    activation = java("org.nd4j.linalg.activations.Activation")
    loss = java("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction").MCXENT
    settings = dl4j("nn.conf.NeuralNetConfiguration").Builder().seed(0)
    settings.updater(java("org.nd4j.linalg.learning.config.Adam")(0.1))
    return (
        settings,
        lambda: (
            dl4j("nn.conf.layers.LSTM").Builder().nIn(2).nOut(4).activation(activation.TANH).build()
        ),
        lambda: dl4j("nn.conf.layers.RnnOutputLayer").Builder(loss).nIn(4).nOut(2).build(),
    )


def lstm():
    settings, recurrent, output = lstm_layers()
    layers = settings.list().layer(recurrent()).layer(output())
    return dl4j("nn.multilayer.MultiLayerNetwork")(layers.build())


def lstm_of_two_inputs():
    settings, recurrent, output = lstm_layers()
    graph = settings.graphBuilder().addInputs("a", "b")
    graph.setInputTypes(*[dl4j("nn.conf.inputs.InputType").recurrent(2)] * 2)
    graph.addLayer("x", recurrent(), "a").addLayer("y", recurrent(), "b")
    vertex = dl4j("nn.conf.graph.ElementWiseVertex")
    graph.addVertex("sum", vertex(vertex.Op.Add), "x", "y")
    graph.addLayer("out", output(), "sum").setOutputs("out")
    return dl4j("nn.graph.ComputationGraph")(graph.build())


def two_heads(shape, moves):
    activation = java("org.nd4j.linalg.activations.Activation")
    loss = java("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction")
    settings = dl4j("nn.conf.NeuralNetConfiguration").Builder().seed(0)
    graph = settings.updater(java("org.nd4j.linalg.learning.config.Sgd")(0.5)).graphBuilder()
    graph.addInputs("planes").setInputTypes(
        dl4j("nn.conf.inputs.InputType").convolutional(*shape[1:], shape[0])
    )
    for name, size, kind, function in [
        ("policy", moves, loss.MCXENT, activation.SOFTMAX),
        ("outcome", 1, loss.MSE, activation.TANH),
    ]:
        head = dl4j("nn.conf.layers.OutputLayer").Builder(kind).nOut(size).activation(function)
        graph.addLayer(name, head.build(), "planes")
    net = dl4j("nn.graph.ComputationGraph")(graph.setOutputs("policy", "outcome").build())
    net.init()
    return net


def assert_loss_falls(net, data, first):
    net.init()
    before = net.score(first)
    for _ in range(8):
        net.fit(data)
    assert net.score(first) < before / 2


def two_inputs():
    """The second fills the whole time, and so has no mask."""
    features, labels = task()
    steady = [np.full((5, 2), 0.5, np.float32)] * len(LENGTHS)
    return interop.Sequences.from_ragged((features, steady), labels)


def saved_by_dl4j():
    random = np.random.default_rng(1)
    features, labels = random.random((3, 2, 5), np.float32), random.random((3, 4, 5), np.float32)
    gaps = np.float32([[1, 0, 1, 1, 0], [0, 0, 1, 1, 1], [1, 1, 0, 0, 0]])
    per_output = np.float32(random.random((3, 4, 5)) < 0.5)
    rows = random.random((3, 4), np.float32)
    return {
        "no masks": (np.asfortranarray(features), labels),
        "gaps": (features * gaps[:, None], labels * gaps[:, None], gaps, gaps),
        "values under the masks": (features, labels, gaps, gaps[::-1]),
        "a mask per output": (features, labels, gaps, per_output),
        "a label per sequence": (features.astype(np.float64), rows, gaps, None),
        "several": ([features, rows], [labels, rows], None, [gaps, np.float32([[1], [0], [1]])]),
        "a null mask": ([features, labels], [rows], [gaps, None], None),
    }


@pytest.mark.usefixtures("nd4j")
class Cases:
    @pytest.mark.parametrize("name", REAL)
    def test_nd4j_and_python_load_each_others_arrays(self, nd4j, name, tmp_path):
        tensor, ours, theirs = TENSORS[name], tmp_path / "ours", tmp_path / "theirs"
        interop.write_tensors({"": tensor}, ours, "dl4j")
        assert_equal(nd4j.readBinary(file(ours)), tensor)
        for array in (tensor, tensor.T):
            nd4j.saveBinary(jvm.to_indarray(array), file(theirs))
            assert_equal(interop.read_tensors(theirs), array)

    @pytest.mark.parametrize(
        ("alignment", "feature_lengths", "label_lengths"),
        [
            ("ALIGN_END", (5, 3, 4), (1, 1, 1)),
            ("ALIGN_END", (5, 2, 4), (2, 3, 4)),
            ("ALIGN_END", (4, 4, 4), (1, 1, 1)),
            ("ALIGN_START", (5, 3, 4), (1, 1, 1)),
            ("ALIGN_START", (2, 3, 1), (4, 3, 2)),
            ("EQUAL_LENGTH", (4, 4, 4), (4, 4, 4)),
            ("EQUAL_LENGTH", (4, 4, 4), (1, 1, 1)),
        ],
    )
    def test_csv_is_padded_as_dl4j_pads_it(
        self, alignment, feature_lengths, label_lengths, tmp_path
    ):
        random = np.random.default_rng(0)
        features = write_csv(tmp_path / "x", [random.normal(size=(n, 2)) for n in feature_lengths])
        labels = write_csv(tmp_path / "y", [random.integers(0, 3, n) for n in label_lengths])
        ours = interop.read_sequences(features, "csv", label_files=labels, classes=3)
        ours = ours.with_alignment(alignment).to_tensors()

        single = dl4j("datasets.datavec.SequenceRecordReaderDataSetIterator")
        mode = single.AlignmentMode.valueOf(alignment)
        multi = dl4j("datasets.datavec.RecordReaderMultiDataSetIterator")
        builder = multi.Builder(3).sequenceAlignmentMode(multi.AlignmentMode.valueOf(alignment))
        builder.addSequenceReader("x", csv_reader(features)).addInput("x")
        builder.addSequenceReader("y", csv_reader(labels)).addOutputOneHot("y", 0, 3)
        for iterator in (
            single(csv_reader(features), csv_reader(labels), 3, 3, False, mode),
            builder.build(),
        ):
            assert_equal(ours, named(jvm.from_dataset(iterator.next())))

    @pytest.mark.parametrize("name", ["lc0", "weighted", "nan"])
    def test_two_heads_fit_on_an_export_of_training_values(self, name, tmp_path):
        data = interop.read_records(VECTORS / f"training/{name}.arrow")
        interop.write_records(data, tmp_path / "out", "dl4j", batch_size=3, dtype="float32")
        net = two_heads(data.layout.planes.shape, data.layout.columns[1].size)
        net.fit(dl4j("datasets.iterator.file.FileMultiDataSetIterator")(file(tmp_path / "out")), 2)
        assert np.isfinite(jvm.to_numpy(net.params())).all()

    def test_a_masked_policy_gives_no_gradient(self, tmp_path):
        interop.write_records(records(3, policy_weight=[0, 0, 0]), tmp_path / "out", "dl4j")
        net = two_heads((2, 3, 5), 7)
        before = {name: net.getLayer(name).params().dup() for name in ("policy", "outcome")}
        net.fit(load(tmp_path / "out/batch-000000.bin"))
        kept = [name for name in before if net.getLayer(name).params().equals(before[name])]
        assert kept == ["policy"]

    def test_an_lstm_fits_on_an_export(self, tmp_path):
        interop.write_sequences(
            interop.Sequences.from_ragged(*task()), tmp_path / "out", "dl4j", batch_size=3
        )
        batches = dl4j("datasets.iterator.file.FileDataSetIterator")(file(tmp_path / "out"))
        assert_loss_falls(lstm(), batches, load(tmp_path / "out/batch-000000.bin"))

    def test_an_lstm_fits_on_an_export_with_an_unmasked_input(self, tmp_path):
        assert two_inputs().to_numpy()["features_masks"][1] is None
        interop.write_sequences(two_inputs(), tmp_path / "out", "dl4j", batch_size=6)
        batch = load(tmp_path / "out/batch-000000.bin")
        assert_loss_falls(lstm_of_two_inputs(), batch, batch)

    @pytest.mark.parametrize("inputs", [1, 2])
    def test_an_lstm_fits_on_canonical_sequences(self, inputs, tmp_path):
        sequences = two_inputs() if inputs == 2 else interop.Sequences.from_ragged(*task(np.int8))
        interop.write_sequences(sequences, tmp_path / "s.arrow")
        with java("tensorinterop.ArrowSequences").open(
            file(tmp_path / "s.arrow").toPath()
        ) as opened:
            batches = java("tensorinterop.SequenceIterator")(opened, 4)
            if inputs == 2:
                assert_loss_falls(lstm_of_two_inputs(), batches, batches.next())
            else:
                net, batches = lstm(), batches.asDataSetIterator()
                assert_loss_falls(net, batches, batches.next())
                assert net.evaluate(batches).accuracy() == 1

    def test_a_changed_sequence_is_named(self, tmp_path):
        (features, labels), path = task(), tmp_path / "s.arrow"
        sequences = interop.Sequences.from_ragged(features, labels)
        interop.write_sequences(sequences, path, compression="none")
        value = features[4][1, 0]
        path.write_bytes(path.read_bytes().replace(value.tobytes(), (-value).tobytes()))
        with (
            java("tensorinterop.ArrowSequences").open(file(path).toPath()) as opened,
            pytest.raises(java("java.io.IOException"), match=r"s\.arrow: sequence 4 .*checksum"),
        ):
            opened.read(6)

    @pytest.mark.parametrize("name", saved_by_dl4j())
    def test_what_dl4j_saved_comes_back(self, name, tmp_path):
        arrays = saved_by_dl4j()[name]
        make = jvm.to_multidataset if isinstance(arrays[0], list) else jvm.to_dataset
        dataset = make(*arrays)
        dataset.setExampleMetaData(java("java.util.ArrayList")(["a", "b", "c"]))
        dataset.save(file(tmp_path / "theirs.bin"))
        sequences = interop.read_sequences(tmp_path / "theirs.bin", "dl4j")
        assert_equal(sequences.to_tensors(), named(jvm.from_dataset(dataset)))

        interop.write_sequences(sequences, tmp_path / "s.arrow")
        interop.write_sequences(
            interop.read_sequences(tmp_path / "s.arrow"), tmp_path / "ours.bin", "dl4j"
        )
        if name == "a null mask":
            dataset.setFeaturesMaskArray(1, jvm.to_indarray(np.ones((3, 5), np.float32)))
        assert load(tmp_path / "ours.bin").equals(dataset)

    @pytest.mark.parametrize(
        ("make", "roles", "layer"),
        [
            (java_projects.images, {"targets": "label", "classes": 3}, "ConvolutionLayer"),
            (java_projects.table, {"targets": "species"}, "DenseLayer"),
            (java_projects.sequences, {}, "LSTM"),
        ],
        ids=["images", "table", "sequences"],
    )
    def test_a_new_project_learns(self, make, roles, layer, tmp_path):
        network, losses = java_projects.train(tmp_path, make(tmp_path), 6, **roles)
        assert layer in network and losses[5] < 0.8 * losses[0]

    def test_a_new_project_learns_from_records(self, tmp_path):
        games = interop.read_records(ROOT / "interop/demo/generated.0.gz")[:256]
        interop.write_records(games, tmp_path / "games.arrow")
        _, losses = java_projects.train(tmp_path, tmp_path / "games.arrow", 3)
        assert losses[2] < losses[0] - 0.1

    @pytest.mark.parametrize(
        ("name", "roles"),
        [("ragged", {}), ("several", {"inputs": "bool,uint8"})],
        ids=["steps", "masks"],
    )
    def test_a_new_project_takes_several_targets(self, name, roles, tmp_path):
        _, losses = java_projects.train(tmp_path, VECTORS / f"examples/{name}.arrow", 1, **roles)
        assert losses[0] > 0

    def test_a_new_project_trains_a_model_that_gives_logits(self, tmp_path):
        weights = numpy_helper.from_array(np.eye(2, 3, dtype="f4") / 100, "w")
        x, y = (helper.make_tensor_value_info(n, 1, ["N", k]) for n, k in (("x", 2), ("y", 3)))
        nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
        graph = helper.make_graph(nodes, "net", [x], [y], [weights])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        (path := tmp_path / "net.onnx").write_bytes(model.SerializeToString())
        data = java_projects.table(tmp_path)
        _, losses = java_projects.train(tmp_path, data, 4, path, targets="species")
        assert losses[3] < losses[0]
