"""Tensors whose bits would show any mix-up."""

import numpy as np

from interop.tensors.dtypes import DTYPES


def random_bits(dtype, shape=(2, 3, 5), seed=0):
    """Every bit pattern is as likely as any other, so small floats come with NaN payloads."""
    random, dtype = np.random.default_rng(seed), DTYPES[dtype]
    top = 2 if dtype.kind == "b" else 256
    count = int(np.prod(shape)) * dtype.itemsize
    return random.integers(0, top, count, np.uint8).view(dtype).reshape(shape)


def assert_same(found, expected):
    """Names in order, types, shapes and bits, judged without the product's own comparer."""
    assert list(found) == list(expected)
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape), name
        assert found[name].tobytes() == array.tobytes(), name
