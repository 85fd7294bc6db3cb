import json

import numpy as np
import pyarrow as pa
import pytest
import support
import torch
from support import VECTORS

import interop
from interop import InteropError, Sequences, read_tensors, write_tensors
from interop.tensors.compare import compare
from interop.testing import assert_equal

RAMP = (np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5) + 1) / 7
FOLDER = VECTORS / "tensors"


def report(a, b, **tolerances):
    with pytest.raises(AssertionError) as raised:
        assert_equal(a, b, **tolerances)
    return str(raised.value).splitlines()[1:]


def test_every_difference_is_listed():
    a = {"same": RAMP, "mine": [1], "type": np.int32([1]), "shape": RAMP[0], "x": [4.0, 1.0, 3.0]}
    b = {"x": [4.0, 2.0, 2.0], "shape": RAMP[0, 0], "type": [1], "same": RAMP, "theirs": 1.5}
    assert report(a, b) == [
        "  tensor 'mine': only in A, as int64[1]",
        "  tensor 'type': dtype int32 against int64",
        "  tensor 'shape': shape [3,4,5] against [4,5]",
        "  tensor 'x': 2 of 3 values differ, first at [1]: 1.0 against 2.0; "
        "largest errors: absolute 1, relative 0.5, ULP 4,503,599,627,370,496",
        "  tensor 'theirs': only in B, as float64[]",
    ]


def test_the_frozen_reports():
    a, b = read_tensors(FOLDER / "a.safetensors"), read_tensors(FOLDER / "b.safetensors")
    for case in json.loads((FOLDER / "differences.json").read_bytes()):
        found = compare({"": a[case["name"]]}, {"": b[case["name"]]}, case["atol"], case["rtol"])
        assert (not found) == case["equal"], case
        for each in found:
            assert each.cause == case["cause"], case
            for key in ("count", "index", "absolute", "relative", "ulp"):
                expected = np.inf if case[key] == "inf" else case[key]
                assert getattr(each.values, key, None) == expected, case


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ulp_counts_the_values_between(dtype):
    for start in np.array([-1, 0, 1000, -np.finfo(dtype).smallest_subnormal], dtype):
        end = start
        for _ in range(5):
            end = np.nextafter(end, np.inf, dtype=dtype)
        assert compare({"": np.array(start)}, {"": np.array(end)})[0].values.ulp == 5


def test_a_difference_far_into_a_strided_tensor():
    a = np.zeros((700, 1000), np.int8).T
    b = a.copy()
    b[900, 3], b[999, 699] = 5, -128
    [found] = compare({"": a}, {"": b})
    assert (found.values.count, found.values.index, found.values.absolute) == (2, [900, 3], 128)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (RAMP.swapaxes(2, 3), "transposed"),
        (RAMP.transpose(0, 2, 3, 1), "NCHW against NHWC"),
        (RAMP.ravel("F").reshape(RAMP.shape), "C against F order"),
        (RAMP.byteswap(), "byte-swapped"),
        (RAMP.astype(np.float16), "rounded to float16"),
    ],
)
def test_a_cause_is_named_only_if_it_explains_everything(other, cause):
    for pair in ((RAMP, other), (other, RAMP)):
        assert report(*pair)[0].endswith(f"likely cause: {cause}")
    spoiled = other.copy()
    spoiled[1, 1, 1, 1] = 77
    assert "cause" not in report(RAMP, spoiled)[0]


def test_tolerances():
    assert "likely cause: transposed" in report(RAMP[0, 0], RAMP[0, 0].T + 1e-4, atol=1e-3)[0]
    assert_equal([1 + 1j], [1.01 + 1j], rtol=0.02)
    assert "1 of 1" in report([1 + 1j], [1 + 2j], atol=0.5)[0]
    assert "9007199254740993 against" in report([2**53 + 1], [2.0**53])[0]
    with pytest.raises(InteropError, match="0 or more"):
        assert_equal(1, 1, atol=-1)


def test_paths_and_live_objects(tmp_path):
    write_tensors({"w": RAMP}, tmp_path / "w.safetensors")
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(RAMP)
    for live in (
        RAMP.astype(">f4"),
        torch.tensor(RAMP, requires_grad=True),
        {"w": torch.tensor(RAMP.T.copy()).permute(3, 2, 1, 0)},
        tensor,
        pa.chunked_array([tensor[:1], tensor[1:]]),
        pa.table({"w": tensor}),
        pa.Tensor.from_numpy(RAMP),
    ):
        assert_equal(live, tmp_path / "w.safetensors")
        assert "120 of 120" in report(live, RAMP + 1)[0]
    assert "bfloat16" in report(torch.ones(2, dtype=torch.bfloat16), np.ones(2, np.float32))[0]
    with pytest.raises(InteropError, match="expected numbers"):
        assert_equal(object(), RAMP)


def test_records_and_sequences(tmp_path):
    assert_equal(support.saved(support.records(), tmp_path / "r.arrow"), support.records())
    assert_equal(tmp_path / "r.arrow", support.arrays())
    assert "records: 20 against 3" in report(tmp_path / "r.arrow", support.records(3))[0]
    plain = Sequences.from_ragged(list(RAMP[0]))
    assert_equal(plain, Sequences.from_ragged(list(RAMP[0]), None, [[1] * 4] * 3))
    gaps = Sequences.from_ragged(list(RAMP[0]), None, [[1, 0, 1, 1]] * 3)
    assert "'features_masks_0': only in B" in report(plain, gaps)[0]
    interop.write_sequences(gaps, tmp_path / "s.bin", "dl4j")
    assert_equal(tmp_path / "s.bin", gaps)
