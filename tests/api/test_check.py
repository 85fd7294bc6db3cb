"""`interop check`: changed bytes, and values that are well formed but doubtful."""

import numpy as np
import pyarrow as pa
import pytest
from support import arrays, records, saved

from interop import Encoding, InteropError, Records, convert_to_shards, read_records
from interop.api.checking import check_all
from interop.api.sources import find
from interop.formats.common.ipc.blocks import describe
from interop.records.layout import Layout


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(Layout, "batch_rows", 2)


@pytest.mark.parametrize("compression", ["none", "zstd", "lz4"])
def test_every_changed_byte_of_a_shards_batch_is_located(tmp_path, small_batches, compression):
    source = saved(records(8, game=list("abcdefgh")), tmp_path / "a.arrow")
    convert_to_shards(source, tmp_path / "out", shard_size=4, compression=compression)
    shard = tmp_path / "out/shard-000001.arrow"
    sound, found = shard.read_bytes(), find(tmp_path / "out")
    block = describe(pa.BufferReader(sound))[1][1]
    expected = records(8, game=list("abcdefgh")).digest()
    located = 0
    for at in range(block.position + block.metadata, sum(block)):
        shard.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        with pytest.raises(InteropError, match=r"shard-000001\.arrow") as caught:
            check_all(found, {}, None)
        if "batch 1" in str(caught.value):
            located += 1
        else:  # Padding, or a frame that inflates to the same.
            assert "SHA-256 in the manifest" in str(caught.value)
            assert read_records(shard.parent).digest() == expected
    assert located > 80


def test_the_place_is_in_the_json(cli, tmp_path, small_batches):
    path = saved(records(6), tmp_path / "a.arrow", compression="none")
    content, value = path.read_bytes(), arrays(6)["policy"][5].tobytes()
    path.write_bytes(content.replace(value, value[::-1]))
    result = cli("check", path, "--json")
    assert result.status == 2
    assert result.json.items() >= {"file": str(path), "record": 5, "batch": 2}.items()


def test_swapped_and_stray_shards_are_faults(cli, tmp_path):
    convert_to_shards(
        saved(records(), tmp_path / "a.arrow"), out := tmp_path / "out", shard_size=10
    )
    first, second = sorted(out.iterdir())
    stray = first.rename(out / "mine.arrow")
    second.rename(first)
    second.write_bytes(stray.read_bytes())
    assert "mine.arrow: it is not in the folder's manifest" in cli("check", out).err
    stray.unlink()
    assert "shard-000000.arrow: its bytes no longer have" in cli("check", out).err


def sound(count=12):
    return arrays(count, "float32") | {"policy": np.full((count, 7), 1 / 7, np.float32)}


def test_doubtful_values_are_counted_and_placed(cli, tmp_path, small_batches):
    data = sound()
    assert (
        cli("check", saved(Records.from_arrays(**data), tmp_path / "a.arrow"), "--strict").status
        == 0
    )
    data["planes"][[3, 9], 1, 2, 4] = np.nan
    data["planes"][4, 0, 0, 0] = -np.inf
    data["policy"][[7, 8, 10]] *= 2
    data["policy"][1, :2] = -1, 1 + 2 / 7
    data["policy"][2, 0] = np.nan
    data["outcome"][11] = -1.5
    out = saved(Records.from_arrays(**data), tmp_path / "out", shard_size=4)
    result = cli("check", out, "--json")
    assert {
        (w["column"], w["problem"]): (w["records"], w["record"], w["file"][-7], w["batch"])
        for w in result.json["warnings"]
    } == {
        ("planes", "NaN"): (2, 3, "0", 1),
        ("planes", "infinity"): (1, 4, "1", 0),
        ("policy", "a sum other than 1"): (3, 7, "1", 1),
        ("policy", "a negative share"): (1, 1, "0", 0),
        ("policy", "NaN"): (1, 2, "0", 1),
        ("outcome", "a value outside -1 to 1"): (1, 11, "2", 1),
    }
    strict = cli("check", out, "--strict")
    assert (result.status, strict.status) == (0, 1)
    assert (
        "warning: policy has a sum other than 1 in 3 records; "
        f"first in record 7 ({out}/shard-000001.arrow, batch 1), with 2\n"
    ) in strict.out


def test_lc0s_marks_for_illegal_moves_are_no_doubt(cli, tmp_path):
    data = sound(2) | {"policy": np.float32([[1, -1, 0], [np.nan, 0.5, 0.5]])}
    path = saved(
        Records.from_arrays(**data, encoding=Encoding("lc0", variant="small")), tmp_path / "a.arrow"
    )
    assert cli("check", path, "--json").json["warnings"] == []
