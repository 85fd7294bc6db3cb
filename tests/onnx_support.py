"""The node cases that come with the onnx package."""

import importlib
import pkgutil
import warnings

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case import node

OPERATOR_MODULES = """
add argmax averagepool batchnormalization clip concat conv convtranspose cumsum div einsum expand
flatten gather gelu gemm globalaveragepool groupnormalization gru hardsigmoid instancenormalization
layernormalization logsoftmax lstm matmul maxpool mod onehot pad pow prelu reducemax reducemean
reshape resize rmsnormalization rnn slice softmax split squeeze tile topk transpose unsqueeze where
""".split()  # noqa: SIM905


def cases_of(modules=None):
    """Each with its inputs after the first as constants, which is how a real model has them."""
    with warnings.catch_warnings(action="ignore"):  # Importing a module computes its cases.
        for each in pkgutil.iter_modules(node.__path__):
            if modules is None or each.name.replace("_", "") in modules:
                importlib.import_module(f"{node.__name__}.{each.name}")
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
