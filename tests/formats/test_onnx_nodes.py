"""ONNX's own node cases, through `run`, the written file and the lowering to PyTorch."""

import importlib
import os
import pkgutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case import node

from interop.errors import InteropError
from interop.formats.common.onnx.reader import from_proto
from interop.models.tolerance import gap
from interop.runtimes.model_onnx import run_onnxruntime
from interop.runtimes.verify_model import run_torch

QUICK = """
add argmax averagepool batch_normalization clip concat conv convtranspose cumsum div einsum expand
flatten gather gelu gemm globalaveragepool groupnormalization gru hardsigmoid instancenorm
layernormalization logsoftmax lstm matmul maxpool mod onehot pad pow prelu reducemax reducemean
reshape resize rmsnormalization rnn slice softmax split squeeze tile topk transpose unsqueeze where
"""


def cases_of(modules):
    """Each with its inputs after the first as constants, which is how a real model has them."""
    with warnings.catch_warnings(action="ignore"):  # Importing a module computes its cases.
        for name in modules:
            importlib.import_module(f"{node.__name__}.{name}")
    for case in node._NodeTestCases:
        given, wanted = (list(map(as_array, side)) for side in case.data_sets[0])
        if given and "expanded" not in case.name and all(x is not None for x in given + wanted):
            file = type(case.model).FromString(case.model.SerializeToString())
            for info, values in list(zip(file.graph.input, given, strict=True))[1:]:
                file.graph.initializer.append(numpy_helper.from_array(values, info.name))
            yield case.name, file, given[:1], wanted


def as_array(value):
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def is_right(found, wanted):
    return len(found) == len(wanted) and all(
        a.dtype == b.dtype
        and gap(a, b, 1e-5 * np.abs(b[np.isfinite(b)]).max(initial=1), tolerance_for(b)).close
        for a, b in zip(found, wanted, strict=True)
    )


def tolerance_for(values):
    return 1e-2 if values.dtype == np.float16 else 1e-3


def outcomes(cases):
    """How many are right by each route. None may be wrong."""
    routes = {"run": lambda model, x: ("", model.run(*x)), "file": run_onnxruntime}
    right, wrong = Counter(), []
    for name, file, inputs, wanted in cases:
        try:
            model = from_proto(file, Path())
            for route, run in (routes | {"torch": run_torch}).items():
                if is_right(run(model, inputs)[1], wanted):
                    right[route] += 1
                else:
                    wrong.append((name, route))
        except InteropError as error:
            assert "malformed" not in str(error), name
    assert not wrong
    return right


def test_the_everyday_operators():
    right = outcomes(list(cases_of(QUICK.split()))[::2])
    assert right["run"] == right["file"] >= 250 and right["torch"] >= 200, right


@pytest.mark.skipif(not os.environ.get("INTEROP_TEST_LONG"), reason="needs INTEROP_TEST_LONG=1")
def test_every_operator():
    right = outcomes(cases_of(each.name for each in pkgutil.iter_modules(node.__path__)))
    assert right["run"] == right["file"] >= 900 and right["torch"] >= 700, right
