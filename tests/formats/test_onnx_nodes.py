"""ONNX's own node cases, through `run`, the written file and the lowering to PyTorch."""

import os
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from onnx_support import OPERATOR_MODULES, cases_of
from packaging.version import Version

from interop.errors import InteropError
from interop.formats.common.onnx.reader import from_proto
from interop.models.tolerance import gap
from interop.runtimes.model_onnx import run_onnxruntime
from interop.runtimes.verify_model import run_torch

BEYOND_PYTORCH = {
    "test_reduce_max_empty_set": "it raises on the maximum of nothing",
    "test_reduce_min_empty_set": "it raises on the minimum of nothing",
}
# The expected values come with the installed onnx, and these two changed.
OUTDATED = (
    {f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}
    if Version(version("onnx")) < Version("1.24")
    else set()
)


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
            further = {} if name in BEYOND_PYTORCH else {"torch": run_torch}
            for route, run in (routes | further).items():
                if is_right(run(model, inputs)[1], wanted):
                    right[route] += 1
                elif name not in OUTDATED:
                    wrong.append((name, route))
        except InteropError as error:
            assert "malformed" not in str(error), name
    assert not wrong
    return right


def test_the_everyday_operators():
    right = outcomes(cases := list(cases_of(OPERATOR_MODULES))[::2])
    assert len(cases) > 190
    assert right["run"] == right["file"] >= 14 / 15 * len(cases), right
    assert right["torch"] >= 0.91 * len(cases), right


@pytest.mark.skipif(not os.environ.get("INTEROP_TEST_LONG"), reason="needs INTEROP_TEST_LONG=1")
def test_every_operator():
    right = outcomes(cases_of())
    assert right["run"] == right["file"] >= 900 and right["torch"] >= 900, right
