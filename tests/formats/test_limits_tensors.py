"""Each limit of the readers of tensors, and the faults that fuzzing them found."""

import json
import pickle
import struct
import zipfile

import numpy as np
import pytest
from limit_support import nested, refuses, written, zipped
from support import FIXTURES
from tensor_support import assert_same

from interop import read_tensors, write_tensors
from interop.formats.common.libtorch import pickling
from interop.formats.common.varints import varint
from interop.tensors.dtypes import dtype_named
from tests.fuzzing.caps import capped

RAMP = np.arange(6, dtype="<f4").reshape(2, 3)
HEADER = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"
DOUBLED = b")" + b"q\0h\0\x86" * 200  # A tuple with 2^200 leaves.
DEEP = b")" + b"\x85" * 200_000  # Hashing it overflows the stack.


def npy(header=HEADER):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode() + RAMP.tobytes()


def safetensors(header):
    return struct.pack("<Q", len(header)) + header


def nd4j(*information):
    start = b"\0\x10MIXED_DATA_TYPES" + struct.pack(">q", len(information)) + b"\0\4LONG"
    return start + np.array(information, ">i8").tobytes()


def shaped(shape):
    """A file of each format that declares float32 values of this shape, and has next to none."""
    entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, 0]}
    message = {"objectType": "FloatTensor", "functionCall": "create", "data": [], "shape": shape}
    return {
        "npy": npy(HEADER.replace("(2, 3)", str(tuple(shape)))),
        "safetensors": safetensors(json.dumps({"x": entry}).encode()),
        "onnx": b"".join(b"\x08" + varint(size) for size in shape) + b"\x10\1\x4a\0",
        "torchsharp": b"".join(map(varint, (6, len(shape), *shape))),
        "syft": json.dumps(message).encode(),
    }


def archive(tmp_path, pickled, storage=b"\0" * 4, **options):
    members = {"a/data.pkl": pickling.document(pickled), "a/data/0": storage}
    return zipped(tmp_path / "t.pt", members, **options)


def view(shape, strides):
    place = b"".join(pickle.dumps(each, 1)[:-1] for each in (0, shape, strides))
    storage = b"(Nctorch\nFloatStorage\nX\1\0\0\0000NNtQ"
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + place + b"NNtR"


@pytest.mark.parametrize("format", shaped([]))
@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([1] * 33, "33 axes, over the limit of 32"),
        ([2**20, 2**20, 0], r"over the limit of 2\^40 values"),
        ([2**19, 2**19], "524288|1099511627776"),
    ],
)
def test_declared_shapes(tmp_path, format, shape, message):
    refuses(message, read_tensors, written(tmp_path / "t", shaped(shape)[format]), format)


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("npy", b"\x93NUMPY\2\0\xff\xff\xff\xff", "over the limit of 10,000"),
        ("npy", npy(HEADER.replace("2", "-" * 9000 + "2")), "expected the header"),
        ("npy", npy(HEADER.replace("<f4", r"\o")), "expected the header"),
        ("npy", npy(HEADER.replace("<f4", "a4")), "expected the header"),
        ("npy", npy(HEADER.replace("2, 3", "2 3")), "expected the header"),
        ("npy", npy(HEADER.replace("'fortran_order': False", "'shape': (6,)")), "the header"),
        ("safetensors", shaped([2**62] * 100_000)["safetensors"], "over the limit of 32"),
        ("safetensors", safetensors(nested(201)), "over the limit of 200 levels"),
        ("safetensors", safetensors(rb'{"\ud800": 1}'), "surrogates"),
        ("syft", nested(100_000), "over the limit of 200 levels"),
        ("syft", struct.pack("<10i", 2**19, 2**19, *[0] * 8), "only 0 bytes follow"),
        ("dl4j", nd4j(33, *[1] * 69), "33 axes, over the limit of 32"),
        ("dl4j", nd4j().replace(bytes(8), struct.pack(">q", 2**39)), "only 0 bytes follow"),
        ("torchsharp", varint(2**62) + varint(2**62), "cut short"),
        ("onnx", b"\x10\1\x42\1\xff\x4a\4\0\0\0\0", "is not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headers(tmp_path, format, content, message):
    refuses(message, read_tensors, written(tmp_path / "t", content), format)


def test_the_longest_header_of_safetensors(tmp_path):
    with (path := tmp_path / "t.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", 1 << 29))
        file.truncate(1 << 30)
    refuses("over the limit of 100,000,000", read_tensors, path)


@pytest.mark.parametrize(
    "header",
    [HEADER.replace("2, 3", "2L, 3L"), '{"shape":(2,3,),"descr":"f4","fortran_order":False}'],
)
def test_headers_that_python_2_and_other_languages_write(tmp_path, header):
    assert_same(read_tensors(written(tmp_path / "t.npy", npy(header))), {"": RAMP})


@pytest.mark.parametrize("name", [",,", "(-1,)f4", "a4", "f4,f4"])
def test_the_name_of_a_type_is_never_compiled(name):
    refuses("unknown dtype", dtype_named, name)


def test_inflation(tmp_path):
    path = zipped(tmp_path / "t.npz", {"x.npy": npy()}, zipfile.ZIP_DEFLATED)
    start, _, end = path.read_bytes().rpartition(struct.pack("<I", len(npy())))
    written(path, start + struct.pack("<I", 1 << 31) + end)
    refuses("over the limit of 1,100 to 1", read_tensors, path)
    path = archive(tmp_path, b"N" * (1 << 24), compression=zipfile.ZIP_DEFLATED)
    refuses("over the limit of 16 MiB", read_tensors, path)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zips_of_other_methods(tmp_path, method):
    np.save(tmp_path / "x.npy", RAMP)
    sound = (tmp_path / "x.npy").read_bytes()
    path = zipped(tmp_path / "t.npz", {"x.npy": sound}, method)
    assert read_tensors(path)["x"].tolist() == RAMP.tolist()
    zipped(path, {"x.npy": sound + bytes(1 << 22)}, method)
    refuses("over the limit of 1,100 to 1", read_tensors, path)
    true, stated = (struct.pack("<I", len(sound) + extra) for extra in (1 << 22, 0))
    written(path, path.read_bytes().replace(true, stated))
    refuses("more than it declares", read_tensors, path)


def test_damage_cannot_hide_a_member(tmp_path):
    write_tensors({"a": RAMP, "b": RAMP}, path := tmp_path / "t.npz")
    sound = path.read_bytes()
    first, end = sound.index(b"PK\1\2"), sound.index(b"PK\5\6")
    for at, new in ((first + 32, b"\x80"), (end + 12, bytes(4)), (end + 8, bytes(8))):
        written(path, sound[:at] + new + sound[at + len(new) :])
        refuses("list of members is not whole", read_tensors, path)


def test_damage_cannot_rename_a_member_that_may_be_absent(tmp_path):
    write_tensors(RAMP, path := tmp_path / "t.pt")
    start, _, end = path.read_bytes().rpartition(b"byteorder")
    refuses("is not where", read_tensors, written(path, start + b"byteordes" + end))


@pytest.mark.parametrize(
    ("pickled", "message"),
    [
        (DOUBLED, "over the limit of 64 levels"),
        (b")" + b"q\0h\0\x86" * 60, "one for each byte of its pickle"),
        (b"}X\0\0\1\0" + b"x" * 65536 + b"(" + b"N" * 50_000 + b"ts", "one for each byte"),
        (b"(" + DOUBLED + b"\x91", "it is a set"),
        (DOUBLED + b"h\0\x93", "malformed"),
        (b"(NN" + DOUBLED + b"NNtQ", "malformed"),
        (b"ccollections\nOrderedDict\n" + DOUBLED + b"R", "malformed"),
        (b"c\\V\nx\n", "never run"),
        (b"}X\3\0\0\0\xed\xa0\x80K\1s", "surrogates"),
        (view(("x", 2**33), (0, 0)), "whole numbers"),
        (view((1,) * 33, (0,) * 33), "33 axes, over the limit of 32"),
        (view((2**27,), (0,)), "over the limit of 256 MiB"),
        (b"(" + view((2**24,), (0,)) * 5 + b"t", "over the limit of 256 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pickles(tmp_path, pickled, message):
    refuses(message, read_tensors, archive(tmp_path, pickled))


def test_keys_are_never_hashed(tmp_path):
    colliding = (pickle.dumps(n * (2**61 - 1), 2)[2:-1] for n in range(40_000))
    others = b"".join(key + b"N" for key in (DOUBLED, DEEP, *colliding))
    with capped():
        found = read_tensors(archive(tmp_path, b"}(" + others + b"K\5K\7u"))
    assert_same(found, {"5": np.array(7)})


@pytest.mark.parametrize("protocol", range(1, 6))
def test_every_binary_protocol_of_pickle(tmp_path, protocol):
    shared = [2**40, -1.5]
    saved = {"a": shared, 3: (shared, True, None), (1, "b"): 300}
    path = zipped(tmp_path / "t.pt", {"a/data.pkl": pickle.dumps(saved, protocol)})
    found = {name: array.item() for name, array in read_tensors(path).items()}
    values = {"a.0": 2**40, "a.1": -1.5, "3.0.0": 2**40, "3.0.1": -1.5, "3.1": True}
    assert found == values | {"(1, 'b')": 300}


def test_a_storage_of_numbers_is_not_taken_for_booleans_unchecked(tmp_path):
    numbers = view((1,), (1,))
    path = archive(tmp_path, numbers + numbers.replace(b"Float", b"Bool") + b"\x86", b"\2\0\0\0")
    refuses("booleans to be 0 or 1", read_tensors, path)


def test_the_checkpoint_that_is_fuzzed():
    found, base = (
        read_tensors(FIXTURES / "checkpoint.pt"),
        np.arange(24, dtype="f4").reshape(2, 3, 4),
    )
    expected = {
        "epoch": np.array(3),
        "model.w": base,
        "model.t": base.transpose(2, 0, 1)[1:],
        "model.e": np.array([[1, 2]] * 3),
        "model.c": np.array([1 - 2j], "c8"),
        "rest.0.0": np.array(0.5),
        "rest.1.0": np.array(2),
    }
    assert_same(found, expected)
