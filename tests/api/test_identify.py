"""Telling what a source is, and saying so when it is nothing of ours."""

import gzip
import json
import pickle
import tarfile
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest
from support import FIXTURES, records, saved

import interop
from interop import UnknownFormatError
from interop.api.identify import identify
from interop.formats import FORMATS


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["temperatures"] = np.arange(5.0)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "hello")


STRANGERS = {
    "a.h5": (hdf5, "an HDF5 file"),
    "a.dat": (hdf5, "an HDF5 file"),
    "a.zip": (zipped, "text"),
    "a.json": (json.dumps({"graph": {"nodes": [1]}, "layers": 3}).encode(), "JSON of something"),
    "a.pt": (pickle.dumps({"a": 1}), "a pickle"),
    "a.onnx": (b"version https://git-lfs.github.com/spec/v1\n", "a pointer of Git LFS"),
    "a.csv": (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
    "b.dat": (b"1 2 3\n", "text"),
    "a": (bytes(range(200, 0, -1)), "binary data"),
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_sound_file_of_an_unknown_format_is_not_called_damaged(cli, tmp_path, name):
    content, looks = STRANGERS[name]
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    message = cli("info", tmp_path / name).err.removeprefix(f"error: {tmp_path}")
    assert looks in message.partition("looks like")[2]
    assert "damaged" not in message
    assert all(format in message for format in FORMATS)
    for read in (interop.read_records, interop.read_tensors, interop.read_model):
        with pytest.raises(UnknownFormatError):
            read(tmp_path / name)


def test_a_file_of_another_kind_or_format_is_named(tmp_path):
    interop.write_tensors(np.ones(3), tensors := tmp_path / "a.npy")
    for call, message in [
        (lambda: interop.read_records(tensors), r"holds tensors \(npy\), not records"),
        (lambda: interop.read_model(tensors), r"holds tensors \(npy\), not model"),
        (lambda: interop.read_records(tensors, "leela"), r"holds tensors \(npy\), not leela"),
        (lambda: interop.read_tensors(FIXTURES / "leelaz-corners.gz"), r"records \(leela\)"),
        (lambda: interop.read_tensors(FIXTURES / "onnx/keras-pools.onnx"), r"a model \(onnx\)"),
    ]:
        with pytest.raises(UnknownFormatError, match=message):
            call()


NETS = {
    "leela": gzip.compress(b"1\n" + b"0.25 -1e-05 " * 50),
    "katago": gzip.compress(b"b6c96\n8\n22\n19\ntrunk\n6\n"),
    "lc0": gzip.compress(b"\x0d\xc0\1\0\0\x1a\4"),
    "minigo": gzip.compress(b"<minigo>\1"),
}


@pytest.mark.parametrize("format", NETS)
@pytest.mark.parametrize("name", ["net", "net.gz", "net.csv"])
def test_a_network_is_known_by_its_content(tmp_path, format, name):
    for content in (NETS[format], gzip.decompress(NETS[format])):
        (tmp_path / name).write_bytes(content)
        assert str(identify(tmp_path / name)) == f"a model ({format})"
        for read in (interop.read_records, interop.read_tensors, interop.read_sequences):
            with pytest.raises(UnknownFormatError, match=rf"holds a model \({format}\), not"):
                read(tmp_path / name)


def test_a_network_among_chunks_is_not_read_as_one(tmp_path):
    chunk = FIXTURES / "leelaz-corners.gz"
    (tmp_path / "a.gz").write_bytes(chunk.read_bytes())
    (tmp_path / "net.gz").write_bytes(NETS["leela"])
    assert len(interop.read_records(tmp_path)) == len(interop.read_records(chunk))
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        for name in ("net.gz", "a.gz"):
            archive.add(tmp_path / name, name)
    assert str(identify(tmp_path / "run.tar")) == "records (leela)"
    assert len(interop.read_records(tmp_path / "run.tar")) == len(interop.read_records(chunk))


@pytest.mark.parametrize("first_axis", [1, 3, 6])
def test_a_tensor_whose_first_number_is_a_chunks_version(tmp_path, first_axis):
    interop.write_tensors(np.ones((first_axis, 900), "f4"), tmp_path / "a.tensor")
    assert str(identify(tmp_path / "a.tensor")) == "tensors (syft)"


def test_a_tie_names_both(tmp_path, monkeypatch):
    parquet = FORMATS["parquet"].forms
    monkeypatch.setitem(parquet, "records", replace(parquet["records"], recognise=lambda _: True))
    path = saved(records(), tmp_path / "a.arrow")
    assert identify(path).format == "arrow"
    with pytest.raises(UnknownFormatError, match=r"records \(arrow\) or records \(parquet\)"):
        identify(path.rename(tmp_path / "a"))
