"""The bridge, in a JVM that the user started with nothing but ND4J."""

import gc
import os
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from conftest import ready
from in_jvm import java, longs, run_cases
from support import VECTORS

import interop
from interop.bridges import jvm
from interop.testing import assert_equal

TENSORS = interop.read_tensors(VECTORS / "tensors/all.safetensors")
REAL = [name for name, tensor in TENSORS.items() if tensor.dtype.kind != "c"]


def test_bridge():
    run_cases(__file__, ready("jvm"))


def block():
    return np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def values_in_java(indarray):
    """One at a time, by ND4J's own indexing."""
    shape = tuple(indarray.shape())
    return np.reshape([indarray.getDouble(longs(*index)) for index in np.ndindex(shape)], shape)


def collect(until=lambda: True):
    """Both collectors, and the threads that free what they found."""
    for _ in range(50):
        gc.collect()
        java("java.lang.System").gc()
        time.sleep(0.05)
        if until():
            return True
    return False


@pytest.fixture(scope="module")
def nd4j():
    import jpype

    jars = (ready("jvm").built / "target/classpath").read_text().split(os.pathsep)
    theirs = [jar for jar in jars if not Path(jar).name.startswith(("arrow", "deeplearning4j"))]
    jpype.startJVM("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", classpath=theirs)
    return java("org.nd4j.linalg.factory.Nd4j")


@pytest.fixture
def made(nd4j):
    """Makes `block()` in memory of ND4J's own."""
    return lambda: nd4j.arange(24.0).castTo(nd4j.dataType()).reshape(longs(2, 3, 4)).dup()


@pytest.mark.usefixtures("nd4j")
class Cases:
    @pytest.mark.parametrize("name", REAL)
    def test_every_dtype_keeps_its_bits(self, name):
        tensor = TENSORS[name]
        indarray = jvm.to_indarray(tensor.copy())
        assert tuple(indarray.shape()) == tensor.shape
        for back in (jvm.to_numpy(indarray), jvm.to_numpy(indarray.dup(), copy=True)):
            assert (back.dtype, back.shape) == (tensor.dtype, tensor.shape)
            assert back.tobytes() == tensor.tobytes()
        assert_equal(jvm.to_torch(indarray), tensor)
        assert_equal(jvm.to_indarray(jvm.to_torch(indarray)), tensor)

    @pytest.mark.parametrize("dtype", sorted({TENSORS[name].dtype.name for name in REAL}))
    def test_java_sees_the_same_numbers(self, dtype):
        array = np.array([[0, 1, 100], [127, -128, 5]]).astype(dtype)
        if dtype == "uint64":
            array[1, 1] = 2**53  # ND4J's own conversion to double takes these as signed.
        assert_equal(values_in_java(jvm.to_indarray(array)), array.astype(np.float64))

    @pytest.mark.parametrize(
        ("make", "shared"),
        [
            (block, True),
            (lambda: np.asfortranarray(block()), True),
            (lambda: block()[1], True),
            (lambda: block()[:, ::-1, ::2], False),
            (lambda: block().transpose(1, 0, 2), False),
            (lambda: block().astype(">f4"), False),
            (lambda: np.frombuffer(block().tobytes(), np.float32), False),
            (lambda: np.frombuffer(bytearray(b"\0" + block().tobytes()), "f4", offset=1), False),
            (lambda: np.broadcast_to(block()[0, 0], (3, 4)), False),
        ],
    )
    def test_a_view_where_nd4j_can_have_one(self, make, shared):
        array, expected = make(), make().astype(np.float64)
        jvm.to_indarray(array, copy=True).addi(7.0)
        indarray = jvm.to_indarray(array)
        assert_equal(values_in_java(indarray), expected)
        assert_equal(values_in_java(indarray.addi(1.0)), expected + 1)
        assert_equal(array.astype(np.float64), expected + shared)

    def test_views_that_nd4j_made(self, made):
        index = java("org.nd4j.linalg.indexing.NDArrayIndex")
        whole = made()
        inner = whole.get(
            index.point(1), index.interval(1, 3), index.interval(*longs(1, 2, 4), False)
        )
        for indarray, expected in [
            (whole.dup("f"), block()),
            (whole.permute(2, 0, 1), block().transpose(2, 0, 1)),
            (whole.slice(1), block()[1]),
            (whole.slice(1).getColumn(2), block()[1, :, 2]),
            (inner, block()[1, 1:, 1::2]),
            (inner.getRow(1), block()[1, 2, 1::2]),
        ]:
            assert_equal(indarray, expected)
        jvm.to_numpy(inner, copy=True)[:] = 7
        jvm.to_numpy(inner)[1, 0] = -1
        expected = block()
        expected[1, 2, 1] = -1
        assert_equal(values_in_java(whole), expected.astype(np.float64))

    def test_the_shapeless_array_is_empty(self, nd4j):
        assert jvm.to_numpy(nd4j.empty()).shape == (0,)

    def test_more_than_2_gib(self):
        array = np.zeros(2**31 + 8, np.uint8)
        array[-1] = 9
        indarray = jvm.to_indarray(array)
        assert indarray.getDouble(longs(array.size - 1)) == 9
        assert np.shares_memory(jvm.to_numpy(indarray)[-8:], array[-8:])

    def test_java_keeps_numpys_memory_and_then_lets_it_go(self):
        array = block().copy()
        alive = weakref.ref(array)
        holder = java("java.util.ArrayList")()
        holder.add(jvm.to_indarray(array).slice(1).getRow(2))
        del array
        collect()
        collect()
        assert alive() is not None
        assert_equal(holder.get(0), block()[1, 2])
        holder.clear()
        assert collect(until=lambda: alive() is None)

    @pytest.mark.parametrize("convert", [jvm.to_numpy, jvm.to_torch])
    def test_python_keeps_nd4js_memory_and_then_lets_it_go(self, made, convert):
        whole = made()
        alive = java("java.lang.ref.WeakReference")(whole.data())
        view = convert(whole.slice(1))[2]
        whole.close()
        del whole
        collect()
        assert not alive.refersTo(None) and not alive.get().wasClosed()
        assert_equal(view, block()[1, 2])
        del view
        assert collect(until=lambda: alive.refersTo(None))

    def test_a_workspaces_array_is_copied(self, nd4j, made):
        settings = java("org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration").builder()
        settings = settings.initialSize(1 << 16).build()
        with nd4j.getWorkspaceManager().getAndActivateWorkspace(settings, "test"):
            attached = made()
            assert attached.isAttached()
            whole, part = jvm.to_numpy(attached), jvm.to_numpy(attached.slice(1))
            attached.assign(0.0)
        assert_equal({"a": whole, "b": part}, {"a": block(), "b": block()[1]})
        with pytest.raises(interop.InteropError, match="workspace has been closed"):
            jvm.to_numpy(attached)

    def test_sequences_as_datasets(self):
        features = [np.float32(block()[0].T), np.float32(block()[1].T[:2])]
        labels = [np.float32([[0, 1]]), np.float32([[1, 0]])]
        sequences = interop.Sequences.from_ragged(features, labels)
        dataset = jvm.to_dataset(sequences)
        assert values_in_java(dataset.getFeaturesMaskArray()).tolist() == [[1] * 4, [1, 1, 0, 0]]
        assert values_in_java(dataset.getLabelsMaskArray()).tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]
        for each in (dataset, jvm.to_multidataset(sequences.to_numpy())):
            np.testing.assert_equal(jvm.from_dataset(each), sequences.to_numpy())

    def test_arrays_as_datasets(self):
        first, second, mask = block(), np.int32([[1], [2]]), np.ones((2, 4), np.float32)
        found = jvm.from_dataset(jvm.to_multidataset([first, second], second, [mask, None]))
        expected = {"features": [first, second], "labels": [second]}
        masks = {"features_masks": [mask, None], "labels_masks": [None]}
        np.testing.assert_equal(found, expected | masks)
        assert np.shares_memory(found["features"][0], first)
        alone = jvm.from_dataset(jvm.to_dataset(first, copy=True))
        assert (alone["labels"], alone["features_masks"]) == ([], [None])
        assert not np.shares_memory(alone["features"][0], first)

    def test_refusals(self, nd4j, made):
        closed = made()
        closed.close()
        for call, message in [
            (lambda: jvm.to_indarray(TENSORS["complex64"]), r"cannot hold complex64\[3\]"),
            (lambda: jvm.to_numpy(block()), "expected an INDArray, found ndarray"),
            (lambda: jvm.to_numpy(nd4j.scalar("text")), "found UTF8"),
            (lambda: jvm.to_numpy(closed), "has been closed"),
            (lambda: jvm.to_dataset([block(), block()]), "use to_multidataset"),
            (lambda: jvm.to_multidataset([block()] * 2, None, block()), "each of 2 features"),
            (lambda: jvm.from_dataset(made()), "expected a DataSet"),
        ]:
            with pytest.raises(interop.InteropError, match=message):
                call()
