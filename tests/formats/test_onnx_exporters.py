"""Files that others wrote: real exporters, Syft, and the onnx package's own cases."""

import importlib
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from model_support import assert_close, stored_io
from support import ROOT

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.formats.common.onnx.reader import from_proto
from interop.models.tolerance import gap
from interop.runtimes.model_onnx import run_onnxruntime
from interop.runtimes.verify_model import run_torch

FIXTURES = sorted((ROOT / "tests/fixtures/onnx").glob("*.onnx"))
CASE_MODULES = """
add averagepool batch_normalization concat conv dropout flatten gather gemm globalaveragepool
globalmaxpool identity log logsoftmax matmul maxpool reducemax reducemean relu reshape sigmoid
softmax squeeze sum tanh transpose unsqueeze
"""
OUTSIDE_THE_GRAPH = re.compile(
    "batch|between examples|mixes examples|inputs are float32|not a tensor|further output"
    "|training_mode|transA|not 2-D|expected a weight of|axis=1 is not|dilations=\\(2, 2\\) is not"
)
"""Why a case may be refused: it mixes a batch, trains, or has another type, rank or option."""


def assert_gives_everywhere(model, inputs, outputs, folder):
    assert_close(model.run(*inputs), outputs)
    assert_close(run_onnxruntime(model, inputs)[1], outputs)
    assert_close(run_torch(model, inputs)[1], outputs)
    for name in ("again.onnx", "again.pt"):
        write_model(model, folder / name, overwrite=True)
        assert_close(read_model(folder / name).run(*inputs), outputs)
    one = [each[:1] for each in inputs]
    assert_close(run_onnxruntime(model, one)[1], [each[:1] for each in outputs])


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_an_exported_model_gives_its_frameworks_outputs(path, tmp_path):
    inputs, outputs = stored_io(path.with_suffix(".npz"))
    assert_gives_everywhere(read_model(path), inputs, outputs, tmp_path)


def test_a_batch_norm_without_its_statistics_is_noted():
    model = read_model(ROOT / "tests/fixtures/onnx/keras-late-batch-norm.onnx")
    assert len(model.notes) == 2 and "exact for inference" in model.notes[0]


def test_every_onnx_sample_gives_its_stored_outputs(samples, tmp_path):
    folders = sorted(samples.glob("models/onnx_*"))
    assert len(folders) >= 13
    for folder in folders:
        (inputs, outputs), options = stored_io(folder / "io.npz"), {}
        if "classifier" in folder.name:
            with pytest.raises(InteropError, match=r"(?s)ArgMax.*--outputs output_probability"):
                read_model(folder / "model.onnx")
            outputs, options = outputs[1:], {"outputs": ["output_probability"]}
        model = read_model(folder / "model.onnx", **options)
        assert_gives_everywhere(model, inputs, outputs, tmp_path)


@pytest.mark.parametrize("name", ["torchscript_op9_mlp", "dynamo_newest_conv_pool"])
def test_layers_keep_the_names_of_their_torch_modules(samples, name):
    folder = samples / f"models/onnx_{name}"
    inputs, outputs = stored_io(folder / "io.npz")
    model = read_model(folder / "model.onnx", weights=folder / "state_dict.pt")
    assert_close(model.run(*inputs), outputs)


def node_cases():
    from onnx.backend.test.case import node

    with warnings.catch_warnings(action="ignore"):  # Importing a module computes its cases.
        for name in CASE_MODULES.split():
            importlib.import_module(f"{node.__name__}.{name}")
    return [case for case in node._NodeTestCases if len(case.model.graph.node) == 1]


def test_the_backend_node_cases_pass_or_are_refused_for_a_known_reason():
    passed = set()
    for case in node_cases():
        graph, (given, wanted) = case.model.graph, case.data_sets[0]
        operator = graph.node[0].op_type
        varying = {"Gather": [1]}.get(operator, [0])
        varying = range(len(given)) if operator in ("Add", "Sum", "Concat") else varying
        for index, (info, values) in enumerate(zip(graph.input, given, strict=True)):
            if index not in varying:
                graph.initializer.append(
                    onnx.numpy_helper.from_array(np.asarray(values), info.name)
                )
        try:
            model = from_proto(case.model, Path())
        except InteropError as error:
            reasons = [
                line.split(": ", 1)[1] for line in str(error).splitlines()[1:] if ": " in line
            ]
            assert any(map(OUTSIDE_THE_GRAPH.search, reasons)), (case.name, reasons)
            continue
        for found, right in zip(model.run(*(given[i] for i in varying)), wanted, strict=True):
            assert gap(found, right, 1e-6, case.rtol).close, case.name
        passed.add(case.name)
    assert len(passed) >= 115
    assert {"test_maxpool_2d_ceil", "test_averagepool_2d_same_lower", "test_gemm_beta"} <= passed
