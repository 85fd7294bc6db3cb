"""Our tensor files against the libraries that own the formats, and files that others wrote."""

import json
import os
import pickle
import zipfile

import numpy as np
import onnx
import pyarrow as pa
import pytest
import safetensors.torch
import torch
from support import FIXTURES, read_table, write_table
from tensor_support import assert_same, random_bits

from interop import InteropError, read_tensors, write_tensors
from interop.formats import form_of
from interop.tensors.dtypes import DTYPES

RAMP = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def every_type(format):
    tensors = {
        dtype: random_bits(dtype, (3, 5)) for dtype in form_of(format, "tensors").read.module.DTYPES
    }
    return tensors | {"scalar": np.array(-0.0), "empty": np.zeros((2, 0, 3), np.int16)}


def to_torch(tensors):
    def one(array):
        raw = torch.tensor(list(array.tobytes()), dtype=torch.uint8)
        return raw.view(getattr(torch, array.dtype.name)).reshape(array.shape)

    return {name: one(array) for name, array in tensors.items()}


def from_torch(tensors):
    def one(tensor):
        raw = tensor.detach().contiguous().reshape(-1).view(torch.uint8).numpy()
        return raw.view(DTYPES[str(tensor.dtype).removeprefix("torch.")]).reshape(tensor.shape)

    return {name: one(tensor) for name, tensor in tensors.items()}


def by_name(tensors):
    return dict(sorted(tensors.items()))


def test_numpy(tmp_path):
    tensors = every_type("npz")
    for compression, save in (("none", np.savez), ("deflate", np.savez_compressed)):
        write_tensors(tensors, tmp_path / "ours.npz", compression=compression, overwrite=True)
        with np.load(tmp_path / "ours.npz") as loaded:
            assert_same(dict(loaded), tensors)
        save(tmp_path / "theirs.npz", **tensors, f=np.asfortranarray(RAMP.astype(">f4")))
        assert_same(read_tensors(tmp_path / "theirs.npz"), tensors | {"f": RAMP})
    for array in tensors.values():
        write_tensors(array, tmp_path / "ours.npy", overwrite=True)
        np.save(tmp_path / "theirs.npy", array)
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    np.save(tmp_path / "theirs.npy", np.asfortranarray(RAMP.astype(">c8")))
    assert_same(read_tensors(tmp_path / "theirs.npy"), {"": RAMP.astype(np.complex64)})


def test_safetensors(tmp_path):
    tensors = every_type("safetensors")
    write_tensors(tensors, tmp_path / "ours", "safetensors")
    loaded = from_torch(safetensors.torch.load_file(tmp_path / "ours"))
    assert_same(by_name(loaded), by_name(tensors))
    safetensors.torch.save_file(to_torch(tensors), tmp_path / "theirs", {"format": "pt"})
    assert_same(by_name(read_tensors(tmp_path / "theirs")), by_name(tensors))


def test_onnx(tmp_path):
    path = tmp_path / "t.pb"
    for name, array in every_type("onnx").items():
        write_tensors({name: array}, path, overwrite=True)
        onnx.checker.check_tensor(onnx.load_tensor(path))
        assert path.read_bytes() == onnx.numpy_helper.from_array(array, name).SerializeToString()
    for dtype in ("float32", "int64", "uint8", "bool", "float16", "bfloat16", "complex64"):
        array = RAMP.astype(DTYPES[dtype])
        code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        onnx.save_tensor(onnx.helper.make_tensor("typed", code, array.shape, array.ravel()), path)
        assert_same(read_tensors(path), {"typed": array})


def test_arrow(tmp_path):
    write_tensors({"w": RAMP}, tmp_path / "ours.arrow")
    column = read_table(tmp_path / "ours.arrow")["w"].chunk(0)
    assert_same({"w": column.to_numpy_ndarray()[0]}, {"w": RAMP})
    table = pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(RAMP), "y": [1, 2]})
    write_table(table, tmp_path / "theirs.arrow", max_chunksize=1)
    assert_same(read_tensors(tmp_path / "theirs.arrow"), {"x": RAMP, "y": np.int64([1, 2])})


def test_torch(tmp_path):
    tensors, path = every_type("torch"), tmp_path / "t.pt"
    write_tensors(tensors, path)
    for mmap in (False, True):
        assert_same(from_torch(torch.load(path, weights_only=True, mmap=mmap)), tensors)
    torch.save(to_torch(tensors), path)
    assert_same(read_tensors(path), tensors)
    write_tensors(to_torch(tensors), tmp_path / "live.pt")
    assert_same(read_tensors(tmp_path / "live.pt"), tensors)
    write_tensors(RAMP, path, overwrite=True)
    assert_same({"": torch.load(path, weights_only=True).numpy()}, {"": RAMP})


def test_torch_checkpoints(tmp_path):
    base, path = torch.tensor(RAMP), tmp_path / "t.pt"
    model = torch.nn.BatchNorm1d(3).state_dict()
    views = [base.permute(2, 0, 1), base[1, 1:], base[0, 0].expand(2, 4), (base * 1j).conj()]
    saved = {"model": model, "views": views, "p": torch.nn.Parameter(base), "epoch": 3, "no": None}
    torch.save(saved, path)
    expected = {f"model.{name}": tensor.numpy() for name, tensor in model.items()}
    expected |= {f"views.{n}": view.resolve_conj().numpy() for n, view in enumerate(views)}
    assert_same(read_tensors(path), expected | {"p": RAMP, "epoch": np.array(3)})
    torch.save(saved | {"note": "text"}, path)
    with pytest.raises(InteropError, match=r"note is 'text'.*--key"):
        read_tensors(path)
    assert_same(read_tensors(path, key="model"), from_torch(model))


@pytest.mark.parametrize("zipped", [True, False])
def test_no_code_is_run(tmp_path, zipped):
    class Runs:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"x": Runs()}, tmp_path / "t.pt", _use_new_zipfile_serialization=zipped)
    np.save(tmp_path / "t.npy", np.array([Runs()]))
    np.savez(tmp_path / "t.npz", np.array([Runs()]))
    for name in ("t.pt", "t.npy", "t.npz"):
        with pytest.raises(InteropError):
            read_tensors(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_small_pickle_cannot_ask_for_much(tmp_path):
    repeating = []
    for _ in range(50):
        repeating = [repeating, repeating]
    for pickled, message in (
        (pickle.dumps(repeating, 2), "repeat"),
        (b"\x80\2Nr\xff\xff\xff\x7fj\xfe\xff\xff\x7f.", "damaged"),
        (b"\x80\4\x8e" + (2**40).to_bytes(8, "little"), "damaged"),
    ):
        with zipfile.ZipFile(tmp_path / "t.pt", "w") as archive:
            archive.writestr("a/data.pkl", pickled)
        with pytest.raises(InteropError, match=message):
            read_tensors(tmp_path / "t.pt")
    torch.save(torch.zeros(1).expand(2**20, 2**19), tmp_path / "t.pt")
    with pytest.raises(InteropError, match="a view of 1 values"):
        read_tensors(tmp_path / "t.pt")


def test_an_archive_from_gotch():
    ramp = np.arange(6, dtype=np.float32).reshape(2, 3)
    views = {"0.weight": ramp, "transposed": ramp.T, "row": ramp[1]}
    assert_same(read_tensors(FIXTURES / "views.gt"), views | {"flags": np.array([True, False])})


def stated(described, dtype):
    values = [float(each) if isinstance(each, str) else each for each in described["values"]]
    parts = np.array(values, np.empty(0, dtype).real.dtype)
    return parts.view(dtype).reshape(described["shape"])


def assert_holds(found, described):
    expected = stated(described, found.dtype)
    same_nans = np.where(found != found, expected, found)
    assert_same({"": same_nans}, {"": expected})
    assert ((found != found) == (expected != expected)).all()


@pytest.mark.parametrize("format", ["dl4j", "torchsharp"])
def test_sample_tensors(samples, tmp_path, format):
    folder = samples / format / "tensors"
    for name, described in json.loads((folder / "expected.json").read_bytes()).items():
        tensors = read_tensors(folder / name)
        assert_holds(tensors[""], described)
        if (folder / name).stem in DTYPES:
            assert tensors[""].dtype.name == (folder / name).stem
        write_tensors(tensors, tmp_path / name, format)
        if name not in ("f_order.bin", "permuted.bin", "row.bin"):
            assert (tmp_path / name).read_bytes() == (folder / name).read_bytes(), name


@pytest.mark.parametrize("name", ["mlp", "embedding", "convnet"])
def test_sample_state_dicts(samples, tmp_path, name):
    path = samples / f"torchsharp/models/{name}.dat"
    expected, tensors = json.loads(path.with_suffix(".json").read_bytes()), read_tensors(path)
    assert list(tensors) == expected["keys"]
    for key, described in expected["state"].items():
        assert_holds(tensors[key], described)
    write_tensors(tensors, tmp_path / "t.dat")
    assert (tmp_path / "t.dat").read_bytes() == path.read_bytes()


def test_gotch_samples(samples):
    lone = np.float32([[0, 0.5, -1], [1.5, 2, -2.5]])
    assert_same(read_tensors(samples / "gotch/tensor.gt"), {"0": lone})
    f32 = np.arange(6, dtype=np.float32).reshape(2, 3)
    expected = {
        "u8": np.uint8([0, 1, 255]),
        "i8": np.int8([-128, 0, 127]),
        "i16": np.int16([-32768, 1, 32767]),
        "i32": np.int32([-(2**31), 1, 2**31 - 1]),
        "i64": np.int64([-(2**53) - 1, 1, 2**53 + 1]),
        "f16": np.float16([1, -2.5, 0.125]),
        "bf16": np.array([1, -2.5, 0.125], DTYPES["bfloat16"]),
        "f32": f32,
        "f64": np.float64([0.1, -1e300, 3]),
        "flags": np.array([True, False, True]),
        "scalar": np.array(7, np.float32),
        "empty": np.zeros((0, 3), np.float32),
        "view.transposed": f32.T,
        "view.row1": f32[1],
    }
    assert_same(by_name(read_tensors(samples / "gotch/multi.gt")), by_name(expected))
    weights = read_tensors(samples / "gotch/cnn.varstore.gt")
    assert weights["1.running_var"].tolist() == [1, 4, 0.25]
    assert weights["0.weight"].ravel().tolist() == [(i * 7 % 11 - 5) / 8 for i in range(54)]


def test_syft_samples(samples, tmp_path):
    tensors = read_tensors(samples / "syft/y.tensor")
    assert_same(tensors, {"": np.arange(13, 25, dtype=np.float32).reshape(3, 4)})
    write_tensors(tensors, tmp_path / "y.tensor")
    assert (tmp_path / "y.tensor").read_bytes() == (samples / "syft/y.tensor").read_bytes()
    lines = (samples / "syft/client_exchange.jsonl").read_text().splitlines()
    floats, integers = np.float32([[1, -2, 0.5], [0, 0.25, 3]]), np.int32([[1, 2], [3, -4]])
    for line, array in ((lines[0], floats), (lines[4], integers)):
        (tmp_path / "theirs.json").write_text(json.dumps(request := json.loads(line)["request"]))
        assert_same(read_tensors(tmp_path / "theirs.json"), {"": array})
        write_tensors(array, tmp_path / "ours.json", overwrite=True)
        assert json.loads((tmp_path / "ours.json").read_bytes()) == request
