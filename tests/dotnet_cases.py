"""What `test_bridge_dotnet.py` runs in processes of their own: FIRST REPORT CASE...

FIRST is the runtime that starts first. The report has each case's traceback, or null.
"""

import json
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES, VECTORS

from interop import InteropError
from interop.bridges import dotnet, jvm
from interop.runtimes.languages import Dotnet
from interop.tensors.dtypes import DTYPES, INTEGERS

ELEMENTS = {"bool": "Boolean", "float16": "Half", "float32": "Single", "float64": "Double"}
ELEMENTS |= {"complex128": "Complex", "int8": "SByte", "uint8": "Byte"}
ELEMENTS |= {name: name.title().replace("Ui", "UI") for name in INTEGERS if name[-1] != "8"}


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def collect():
    from System import GC, GCCollectionMode
    from System.Runtime import GCLargeObjectHeapCompactionMode, GCSettings

    GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce
    GC.Collect(2, GCCollectionMode.Forced, True, True)


def every_dtype_and_layout_keeps_its_bits():
    for name, element in ELEMENTS.items():
        noise = np.random.default_rng(0).integers(0, 2 if name == "bool" else 256, 24 * 16, "u1")
        whole = noise.view(name)[:24].reshape(2, 3, 4)
        for array in (whole, whole.T, whole[::-1, ::2, 1:], whole[:, :0], whole[0, 0]):
            theirs = dotnet.to_array(array)
            assert (theirs.GetType().GetElementType().Name, theirs.Rank) == (element, array.ndim)
            assert_same(dotnet.to_numpy(theirs), array)
        assert_same(dotnet.to_numpy(dotnet.to_array(whole[1, 2, 3])), whole[1, 2, 3:])


def dotnet_sees_each_value_in_its_place():
    grid = np.arange(24, dtype="int64").reshape(2, 3, 4)
    for array in (grid, grid.T, grid[::-1, :, ::2], grid.astype(">i8")):
        theirs = dotnet.to_array(array)
        assert all(theirs[index] == array[index] for index in np.ndindex(array.shape))
    assert dotnet.to_array(np.float16([1.5]))[0].ToString() == "1.5"
    assert dotnet.to_array(np.array([1 - 2j]))[0].Imaginary == -2
    large = np.arange(1_100_001, dtype="float32")
    assert_same(dotnet.to_numpy(dotnet.to_array(large), copy=True), large)


def tensors_index_and_sum():
    from TensorInterop import FloatTensor

    ints = dotnet.to_tensor(np.arange(6).reshape(3, 2).T)
    ints[[1, 2]] = 50
    assert (str(ints), ints[0, 1], ints.Sum()) == ("int32[2,3]", 2, 60)
    assert_same(dotnet.to_numpy(ints), np.int32([[0, 2, 4], [1, 3, 50]]))
    assert_same(dotnet.to_numpy(FloatTensor.Ones(2, 0, 3)), np.ones((2, 0, 3), "float32"))
    assert_same(dotnet.to_numpy(dotnet.to_tensor(-0.0)), np.array(-0.0, "float32"))


def what_dotnet_cannot_hold_is_refused():
    from System import Array, String

    for convert, value, message in [
        (dotnet.to_array, np.zeros(1, "complex64"), "no complex64; convert it to complex128"),
        (dotnet.to_array, np.zeros(1, DTYPES["bfloat16"]), "no bfloat16; convert it to float32"),
        (dotnet.to_array, np.broadcast_to(1.0, (1 << 20, 1 << 20)), "under 2 GiB"),
        (dotnet.to_tensor, np.broadcast_to(1.0, (1 << 20, 1 << 20)), "under 2 GiB"),
        (dotnet.to_tensor, np.zeros((0, 1 << 31)), "under 2 GiB"),
        (dotnet.to_tensor, np.uint32([1 << 31]), "int32 cannot hold"),
        (dotnet.to_tensor, [0.1], "float32 cannot hold"),
        (dotnet.to_tensor, [1j], "float32 cannot hold"),
        (dotnet.to_numpy, Array[String](["a"]), "found System.String"),
        (dotnet.to_numpy, [1], "found list"),
    ]:
        with pytest.raises(InteropError, match=message):
            convert(value)


def a_view_pins_its_array_and_then_lets_it_go():
    from System import WeakReference

    for size in (100, 100_000):  # For the small and the large object heap.
        gaps = [dotnet.to_array(np.zeros(size)) for _ in range(20)]
        pinned, loose = (dotnet.to_array(np.arange(size, dtype="float64")) for _ in range(2))
        view, copy = dotnet.to_numpy(pinned)[1:], dotnet.to_numpy(loose, copy=True)
        address, alive = dotnet.to_numpy(loose).ctypes.data, WeakReference(pinned)
        del gaps, pinned
        collect()
        assert dotnet.to_numpy(loose).ctypes.data != address, "the collection moved nothing"
        view[0] = copy[1] = -1
        assert (alive.Target[1], loose[1], view[-1]) == (-1, 1, size - 1)
        del view
        collect()
        assert not alive.IsAlive


def torch_shares_the_memory():
    import torch
    from System import WeakReference
    from TensorInterop import Safetensors

    theirs = dotnet.to_array(torch.arange(6.0, requires_grad=True).reshape(2, 3).T)
    row, alive = dotnet.to_torch(theirs)[2], WeakReference(theirs)
    del theirs
    collect()
    row += 1
    assert (alive.Target[2, 0], alive.Target[2, 1]) == (3, 6)
    tensors = Safetensors.Read(str(VECTORS / "tensors/a.safetensors"))
    assert dotnet.to_torch(tensors["bfloat16"]).tolist() == list(tensors["bfloat16"].ToDoubles())


def assertions_take_dotnet_objects():
    from interop.testing import assert_equal

    grid = np.arange(6, dtype="float32").reshape(2, 3)
    assert_equal(dotnet.to_tensor(grid), grid)
    with pytest.raises(AssertionError, match="transposed"):
        assert_equal(dotnet.to_array(grid.T), grid)


def what_only_verify_uses_is_hidden():
    import TensorInterop

    assert hasattr(TensorInterop, "Loader") and not hasattr(TensorInterop, "Verifier")


def files_of_real_torchsharp_are_read_and_rewritten():
    from TensorInterop import TorchSharpFile

    def check(tensor, stated):
        assert list(tensor.Shape) == stated["shape"]
        found = dotnet.to_numpy(tensor).reshape(-1)
        found = found.view(found.real.dtype) if found.dtype.kind == "c" else found
        values = [float(each) if isinstance(each, str) else each for each in stated["values"]]
        np.testing.assert_equal(found.tolist(), values)

    folder, copy = SAMPLES / "torchsharp", Path("copy.dat")
    for name, stated in json.loads((folder / "tensors/expected.json").read_bytes()).items():
        path = (folder / "tensors" / name).with_suffix(".dat")
        check(tensor := TorchSharpFile.ReadTensor(str(path)), stated)
        TorchSharpFile.WriteTensor(str(copy), tensor)
        assert copy.read_bytes() == path.read_bytes()
    for path in (folder / f"models/{name}.dat" for name in ("mlp", "embedding", "convnet")):
        tensors = TorchSharpFile.ReadStateDict(str(path))
        for name, stated in json.loads(path.with_suffix(".json").read_bytes())["state"].items():
            check(tensors[name], stated)
        TorchSharpFile.WriteStateDict(str(copy), tensors)
        assert copy.read_bytes() == path.read_bytes()


def both_runtimes_share_the_process():
    """Both take over SIGSEGV, for their collectors and to catch null dereferences."""
    jvm.start()
    import jpype
    from System import NullReferenceException
    from TensorInterop import FloatTensor

    def work(number):
        grid = np.arange(6, dtype="float32").reshape(2, 3) + number
        there = dotnet.to_array(jpype.JArray.of(grid))
        assert_same(np.array(jpype.JArray.of(dotnet.to_numpy(there))), grid)
        with pytest.raises(NullReferenceException):
            FloatTensor.From(None)
        with pytest.raises(jpype.JClass("java.lang.NullPointerException")):
            jpype.JClass("java.util.Collections").sort(None)
        if number % 20 == 0:
            collect()
            jpype.JClass("java.lang.System").gc()

    work(0)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(1, 40)))


def arrays_pass_between_nd4j_and_dotnet():
    grid = np.arange(6, dtype="float32").reshape(2, 3)
    there_and_back = dotnet.to_tensor(jvm.to_indarray(dotnet.to_array(grid)))
    assert_same(jvm.to_numpy(jvm.to_indarray(there_and_back)), grid)


def main(first, report, *cases):
    if first == "jvm":
        jvm.start()
        # Here it is the user who loads the CLR.
        import pythonnet

        os.environ.update(Dotnet().environment())
        pythonnet.load("coreclr")
        import clr  # noqa: F401
    dotnet.start()
    results = dict.fromkeys(cases)
    for case in cases:
        try:
            globals()[case]()
        except (Exception, pytest.fail.Exception):
            results[case] = traceback.format_exc()
    Path(report).write_text(json.dumps(results), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
