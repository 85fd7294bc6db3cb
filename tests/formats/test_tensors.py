import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from support import VECTORS, replace_bytes
from tensor_support import assert_same, random_bits

import interop
from interop import InteropError, read_tensors, write_tensors
from interop.formats import form_of, forms
from interop.tensors.dtypes import DTYPES

FORMATS = [form.format for form in forms("tensors")]
NAMED = ["npz", "safetensors", "torch", "arrow", "torchsharp", "gotch"]
RAMP = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def trip(array, path, format, **options):
    write_tensors(array, path, format, overwrite=True, **options)
    known = {"dtype": array.dtype, "shape": array.shape} if format == "thfile" else {}
    [found] = read_tensors(path, format, **known).values()
    return found


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_and_shape_keeps_its_bits(tmp_path, format):
    dtypes = ["float32"] if format == "syft" else form_of(format, "tensors").read.module.DTYPES
    shapes = [(2, 3, 5), (1,), (300, 2)] + [(), (0,), (2, 0, 3)] * (format != "syft")
    for dtype in dtypes:
        for shape in shapes:
            array = random_bits(dtype, shape)
            found = trip(array, tmp_path / "t", format)
            assert_same({dtype: found}, {dtype: array})
            assert found.flags.writeable


@pytest.mark.parametrize("format", FORMATS)
def test_layout_in_memory_does_not_matter(tmp_path, format):
    swapped = RAMP.astype(">f4")
    repeated = np.broadcast_to(RAMP[:1], (3, 3, 4))
    for array in (np.asfortranarray(RAMP), RAMP[::-1, 1:, ::2], RAMP.T, swapped, repeated):
        found = trip(array, tmp_path / "t", format)
        assert_same({"": found}, {"": np.array(array.tolist(), np.float32)})


@pytest.mark.parametrize("format", NAMED)
def test_names_and_order_survive(tmp_path, format):
    names = ["z", "a.b", "0", "größe", 'q"\\\n]', "x/y", "a.npy"]
    tensors = {name: random_bits("int16", (n + 1,), n) for n, name in enumerate(names)}
    for given in (tensors, {}):
        write_tensors(given, tmp_path / "t", format, overwrite=True)
        assert_same(read_tensors(tmp_path / "t", format), given)


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"thfile"}))
def test_a_lone_tensor_is_bare_and_recognised(tmp_path, format):
    unsigned = {"onnx": "t.pb", "torchsharp": "t.dat", "syft": "t.tensor"}
    path = tmp_path / unsigned.get(format, "t.pb")
    write_tensors(RAMP, path, format)
    assert_same(read_tensors(path), {"0" if format == "gotch" else "": RAMP})


@pytest.mark.parametrize("format", ["npz", "arrow"])
def test_compression(tmp_path, format):
    zeros = {"z": np.zeros(100_000), "r": RAMP}
    write_tensors(
        zeros, tmp_path / "t", format, compression="deflate" if format == "npz" else "zstd"
    )
    assert (tmp_path / "t").stat().st_size < 5000
    assert_same(read_tensors(tmp_path / "t"), zeros)


def test_frozen_vectors():
    folder = VECTORS / "tensors"
    tensors = read_tensors(folder / "all.safetensors")
    assert_same(read_tensors(folder / "all.arrow"), tensors)
    assert tensors["int64"].min() == -(2**63)
    described = json.loads((folder / "all.json").read_bytes())
    assert [(d["name"], d["dtype"], tuple(d["shape"])) for d in described] == [
        (name, array.dtype.name, array.shape) for name, array in tensors.items()
    ]


@pytest.mark.parametrize(
    ("name", "tensors", "message"),
    [
        (
            "t.dat",
            {"n": np.uint32([1]), "w": RAMP},
            "'n' is uint32, which torchsharp.*uint32=int64",
        ),
        ("t.npy", RAMP.astype(DTYPES["bfloat16"]), "bfloat16=float32"),
        ("t.npy", {"a": RAMP, "b": RAMP}, "holds one tensor, and there are 2: a, b"),
        ("t.json", np.int32([2**24 + 1]), r"16777217.*past 2\^24"),
        ("t.json", np.int32([-(2**31)]), r"past 2\^24"),
        ("t.json", np.float32([np.nan]), "JSON lacks"),
        ("t.json", np.float32(1), "rank 0"),
        ("t.tensor", np.int32([1]), "only float32"),
        ("t.tensor", np.zeros((2, 0), np.float32), "none of length 0"),
        ("t.tensor", np.zeros([1] * 10, np.float32), "1 to 9 axes"),
        ("t.gt", {"a|b": RAMP}, "rename it"),
        ("t.npz", {"a\0b": RAMP}, "rename it"),
        ("t.npz", {"\udc80": RAMP}, "not Unicode"),
        ("t.npz", {"a": np.array(["x"])}, "tensor 'a': expected numbers"),
        ("t.npz", {"a": np.ma.masked_equal([1, 2], 1)}, "nulls"),
        ("t.npz", {1: RAMP}, "strings"),
        ("t.npz", [[1], [2, 3]], "rectangular"),
        ("t.safetensors", {"__metadata__": RAMP}, "reserves"),
        ("t.what", RAMP, "--to"),
    ],
)
def test_refusals_leave_nothing(tmp_path, name, tensors, message):
    with pytest.raises(InteropError, match=message):
        write_tensors(tensors, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_cast(tmp_path):
    tensors = {"n": np.uint32([2**32 - 1]), "w": np.float32([0.1])}
    for cast in ("uint32=int64", {"uint32": "int64"}):
        write_tensors(tensors, tmp_path / "t.dat", cast=cast, overwrite=True)
        assert_same(read_tensors(tmp_path / "t.dat"), tensors | {"n": np.int64([2**32 - 1])})
    found = trip(np.int32([2**24 + 1]), tmp_path / "t.json", "syft", cast="float32")
    assert_same({"": found}, {"": np.float32([2**24])})


@pytest.mark.parametrize(
    ("array", "cast"),
    [
        (np.uint64([2**63]), "int64"),
        (np.int8([-1]), "uint64"),
        (np.float64([2.0**63]), "int64"),
        (np.float32([0.5]), "int32"),
        (np.float32([np.nan]), "int32"),
        (np.float32([1e6]), "float16"),
        (np.int32([2]), "bool"),
        (np.complex64([1j]), "float32"),
    ],
)
def test_a_cast_never_wraps_truncates_or_overflows(tmp_path, array, cast):
    with pytest.raises(InteropError, match=rf"at \[0\] is .*{cast} cannot hold"):
        write_tensors(array, tmp_path / "t.npy", cast=cast)


@pytest.mark.parametrize("format", ["npz", "safetensors", "torch", "torchsharp", "gotch"])
def test_only_one_tensor_is_held_twice(tmp_path, format):
    tensors = {str(n): np.ones((512, 1024), np.float32).T for n in range(10)}
    assert form_of(format, "tensors").read.module
    tracemalloc.start()
    write_tensors(tensors, tmp_path / "t", format)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * tensors["0"].nbytes


def test_an_existing_file_is_kept(tmp_path):
    write_tensors(RAMP, tmp_path / "t.npy")
    with pytest.raises(InteropError, match="already exists"):
        write_tensors(RAMP + 1, tmp_path / "t.npy")
    assert_same(read_tensors(tmp_path / "t.npy"), {"": RAMP})


@pytest.mark.parametrize("format", FORMATS)
def test_damage_is_an_error_and_never_a_crash(tmp_path, format):
    path, random = tmp_path / "t", np.random.default_rng(0)
    tensors = {"ramp": RAMP} | ({"flags": RAMP > 3} if format in NAMED else {})
    known = {"dtype": "float32", "shape": RAMP.shape} if format == "thfile" else {}
    write_tensors(tensors, path, format)
    whole = path.read_bytes()
    for size in range(0, len(whole), len(whole) // 40):
        path.write_bytes(whole[:size])
        with pytest.raises(InteropError, match=str(path)):
            read_tensors(path, format, **known)
    for at in random.integers(0, len(whole), 200):
        path.write_bytes(
            whole[:at] + bytes([whole[at] ^ random.integers(1, 256)]) + whole[at + 1 :]
        )
        try:
            found = read_tensors(path, format, **known)
        except InteropError:
            continue
        if format in ("npz", "torch", "gotch"):
            assert_same(found, tensors)


def test_arrow_notices_a_changed_value(tmp_path):
    write_tensors({"w": RAMP}, tmp_path / "t.arrow")
    replace_bytes(tmp_path / "t.arrow", np.float32(23).tobytes(), np.float32(32).tobytes())
    with pytest.raises(InteropError, match="'w': its values do not match its checksum"):
        read_tensors(tmp_path / "t.arrow")


def test_a_torchsharp_file_that_reads_both_ways(tmp_path):
    tensors = {"a": np.zeros(94, np.uint8)}  # As int8 of rank 1, its length is ord("a").
    write_tensors(tensors, tmp_path / "t.dat")
    with pytest.raises(InteropError, match="--content"):
        read_tensors(tmp_path / "t.dat")
    assert_same(read_tensors(tmp_path / "t.dat", content="state-dict"), tensors)


@pytest.mark.parametrize(
    ("array", "options", "content"),
    [
        (np.int16([[1, -2], [300, 4]]), {"ascii": True}, b"1 -2 300 4\n"),
        (
            np.int64([-(2**63), 2**53 + 1]),
            {"ascii": True},
            b"-9223372036854775808 9007199254740993\n",
        ),
        (np.float32([0.1, -0.0, -np.inf, -np.nan]), {"ascii": True}, b"0.100000001 -0 -inf -nan\n"),
        (
            np.float64([0.1, 5e-324]),
            {"ascii": True},
            b"0.10000000000000001 4.9406564584124654e-324\n",
        ),
        (np.uint8([10, 65]), {"ascii": True}, b"\nA\n"),
        (np.int16([1, 258]), {}, b"\1\0\2\1"),
        (np.int16([1, 258]), {"byte_order": "big"}, b"\0\1\1\2"),
    ],
)
def test_th_files(tmp_path, array, options, content):
    path = tmp_path / "t"
    write_tensors(array, path, "thfile", **options)
    assert path.read_bytes() == content
    known = {"dtype": array.dtype, "shape": array.shape, **options, "ascii": None}
    assert_same(read_tensors(path, "thfile", **known), {"": array})


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"\xef\xbb\xbf 1\t2\r\n\r\n3 +4", {}, [[1, 2], [3, 4]]),
        (b"1 2 3 4 5 6\n", {"shape": [-1, 2]}, [[1, 2], [3, 4], [5, 6]]),
        (b"1 2 3 4\n", {"ascii": True}, [[1, 2], [3, 4]]),
        (b"1 2 3 4\n", {}, "--ascii or --no-ascii"),
        (b"1 2 3 4 5\n", {}, r"holds 5 values of int16, which do not make the shape \[2, 2\]"),
        (b"1,2,3,4,\n", {}, "white space between them"),
        (b"1 2 3 4.5\n", {}, "4.5"),
        (b"1 2 3 40000\n", {}, "int16 cannot hold"),
        (b"\0\0\0", {}, "no whole number"),
        (b"", {"dtype": None}, "--dtype"),
    ],
)
def test_th_files_as_they_come(tmp_path, content, options, expected):
    (tmp_path / "t").write_bytes(content)
    options = {"dtype": "int16", "shape": [2, 2]} | options
    if isinstance(expected, str):
        with pytest.raises(InteropError, match=expected):
            read_tensors(tmp_path / "t", "thfile", **options)
    else:
        assert read_tensors(tmp_path / "t", "thfile", **options)[""].tolist() == expected


def test_ascii_refuses_to_lose_a_nan_payload(tmp_path):
    with pytest.raises(InteropError, match="payload"):
        write_tensors(np.uint32([0x7FC00001]).view("f4"), tmp_path / "t", "thfile", ascii=True)


def test_syft_messages(tmp_path):
    path = tmp_path / "t.json"
    floats = random_bits("float32", (50, 2))
    floats[~np.isfinite(floats)] = -0.0
    for array in (floats, np.int32([[2**24, -(2**24)]]), np.zeros((2, 0), np.int32)):
        assert_same({"": trip(array, path, "syft")}, {"": array})
    message = {"objectType": "IntTensor", "functionCall": "create", "data": [], "shape": [2, 0]}
    assert json.loads(path.read_bytes()) == message
    for change, error in (
        ({"data": [1]}, "has 0 values, its data 1"),
        ({"data": [-2.9], "shape": [1]}, "int32 cannot hold"),
        ({"data": [[1]], "shape": [1]}, "flat list"),
        ({"shape": [-1, 0]}, "shape"),
        ({"functionCall": "delete"}, "expected the message that creates"),
    ):
        path.write_text(json.dumps(message | change))
        with pytest.raises(InteropError, match=error):
            read_tensors(path)


def test_scalars():
    scalars = interop.Scalars(np.float32([3, 0]), "int64")
    assert [scalars.next(), scalars.Next(), scalars.next()] == [(3, True), (0, True), (None, False)]
    assert [repr(item) for item in interop.Scalars(np.int8([1, -2]))] == ["1.0", "-2.0"]
    for tensor, kind, message in (
        (RAMP, "float64", "expected a 1-D tensor"),
        (np.float32(1), "float64", "expected a 1-D tensor"),
        (RAMP[0, 0], "float32", "int64, float64"),
        (np.float32([1.75]), "int64", "cannot hold"),
        (np.int64([2**53 + 1]), "float64", "cannot hold"),
    ):
        with pytest.raises(InteropError, match=message):
            interop.Scalars(tensor, kind)


def test_any_iterable_imports(tmp_path):
    for items, dtype, expected in (
        ((n * n for n in range(3)), None, np.int64([0, 1, 4])),
        (iter([1, 0.5]), None, np.float64([1, 0.5])),
        ([1, 2**64 - 1], None, np.uint64([1, 2**64 - 1])),
        (interop.Scalars(RAMP[0, 0]), "float32", RAMP[0, 0]),
        ([RAMP, RAMP[:1]], None, RAMP[[0, 1, 0]]),
        ([], "int8", np.int8([])),
    ):
        assert_same({"": interop.from_iterable(items, dtype)}, {"": expected})
    write_tensors({"x": iter(range(3))}, tmp_path / "t.npz")
    assert read_tensors(tmp_path / "t.npz")["x"].tolist() == [0, 1, 2]
    for items, message in (
        ([2**53 + 1, 0.5], "no type holds"),
        ([2**70], "no type holds"),
        ([1, "2"], "item 1"),
        ([RAMP, RAMP.T], "batch 1"),
    ):
        with pytest.raises(InteropError, match=message):
            interop.from_iterable(items)


@pytest.mark.parametrize("format", ["dl4j", "npz", "arrow", "syft"])
def test_large_tensors_take_other_paths(tmp_path, format):
    spacious = random_bits("float32", (4_502_000,))
    start = -spacious.ctypes.data % 4096 // 4  # On a page, so just before Syft's offset of 40.
    array = spacious[start : start + 4_500_003].reshape(3, -1)
    assert_same({"": trip(array, tmp_path / "t", format)}, {"": array})
    if format == "npz":
        assert zipfile.ZipFile(tmp_path / "t").testzip() is None
    if format == "dl4j":
        assert (tmp_path / "t").read_bytes().endswith(array.byteswap().tobytes())
