import hashlib
import json
import struct
import zlib

import numpy as np
import pytest
from support import FIXTURES, assert_holds, go_arrays, rows, saved

from interop import BadRecordError, InteropError, Records, read_records
from interop.formats.minigo import wire
from tools.make_vectors import crc32c


def minigo_arrays(count=5, side=9, planes=17):
    data = go_arrays(count, side)
    order = [*range(16), 16] if planes == 17 else [*range(8), 16, *range(8, 12)]
    return data | {"planes": data["planes"][:, order]}


def framed(payload):
    def check(data):
        crc = crc32c(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    length = struct.pack("<Q", len(payload))
    return length + check(length) + payload + check(payload)


def test_a_file_that_tensorflow_wrote(tmp_path):
    x = np.uint8(np.arange(3 * 5 * 5 * 17).reshape(3, 5, 5, 17) % 7 == 0)
    x[..., 16] = np.array([1, 0, 1])[:, None, None]
    expected = Records.from_arrays(
        x.transpose(0, 3, 1, 2),
        np.arange(78).reshape(3, 26) / 128,
        [1, -1, 0.25],
        n=[300, -1, 2**40],
        q=np.ma.array([0, 0, 0.5], "f4", mask=[0, 1, 0]),
        wdl=np.float32([[i, 0.5, 0.25] for i in range(3)]),
        moves=[[i, 1000] for i in range(3)],
        name=[b"", b"g", b"gg"],
    )
    dataset = read_records(FIXTURES / "tensorflow-written.tfrecord.zz")
    assert dataset.encoding.name == "minigo-agz"
    assert dataset.digest() == expected.digest()
    assert (
        read_records(saved(dataset[[1, 0, 2]], tmp_path / "a.zz")).digest()
        == expected[[1, 0, 2]].digest()
    )


def test_public_samples(samples):
    expected = json.loads((samples / "minigo/expected.json").read_bytes())
    assert len(expected) >= 9
    for name, facts in expected.items():
        options = {"layout": "nhwc"} if name.startswith("random") else {}
        data = read_records(samples / "minigo" / name, **options).to_numpy()
        data |= {
            "x": data["planes"] if "nchw" in name else data["planes"].transpose(0, 2, 3, 1),
            "pi": data["policy"],
        }
        for column, array in facts["arrays"].items():
            assert hashlib.sha256(data[column].tobytes()).hexdigest() == array["sha256"], name


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
@pytest.mark.parametrize(("planes", "encoding"), [(17, "minigo-agz"), (13, "minigo-mlperf07")])
@pytest.mark.parametrize(
    ("name", "side", "count"), [("a.tfrecord", 3, 5000), ("a.tfrecord.zz", 19, 700)]
)
def test_round_trip_with_the_layout_inferred(tmp_path, layout, planes, encoding, name, side, count):
    data = rows(minigo_arrays(7, side, planes), np.arange(count) % 7)
    dataset = read_records(saved(Records.from_arrays(**data), tmp_path / name, layout=layout))
    assert (dataset.encoding.name, dataset.layout.planes.dtype) == (encoding, "bool")
    assert_holds(dataset, data)


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
@pytest.mark.parametrize(("planes", "top"), [(17, 256), (5, 2), (9, 2)])
def test_random_bytes_and_floats_survive(tmp_path, layout, planes, top):
    random = np.random.default_rng(0)
    data = {
        "planes": random.integers(0, top, (10, planes, 9, 9), np.uint8),
        "policy": random.integers(0, 2**32, (10, 82), np.uint32).view(np.float32),
        "outcome": random.standard_normal(10, np.float32),
    }
    path = saved(Records.from_arrays(**data), tmp_path / "a.tfrecord.zz", layout=layout)
    assert_holds(read_records(path, layout=layout), data)
    with pytest.raises(InteropError, match="--layout nhwc or --layout nchw"):
        len(read_records(path, skip_bad=True))


def test_a_layout_that_the_data_contradicts_is_refused(tmp_path):
    path = saved(Records.from_arrays(**minigo_arrays()), tmp_path / "a.zz")
    with pytest.raises(InteropError, match="planes are nhwc, not nchw"):
        len(read_records(path, layout="NCHW"))


def test_a_late_value_above_one_makes_the_conversion_start_again(tmp_path):
    first, second = minigo_arrays(), minigo_arrays()
    second["planes"][4, 0, 0, 0] = 2
    paths = [
        saved(Records.from_arrays(**data), tmp_path / f"{n}.zz")
        for n, data in enumerate([first, second])
    ]
    converted = read_records(saved(read_records(paths), tmp_path / "a.arrow"))
    assert_holds(converted, {name: np.concatenate([first[name], second[name]]) for name in first})
    assert converted.digest() == read_records(paths).digest()


def test_unusual_but_valid_protobuf(tmp_path):
    data = minigo_arrays(1, side=3)
    unpacked_float = wire.field(wire.FLOAT_LIST, b"\x0d" + data["outcome"].tobytes())
    entries = [
        wire.field(1, wire.field(2, unpacked_float) + wire.field(1, b"outcome")),
        wire.entry("pi", wire.feature(1, data["policy"].tobytes())),
        wire.entry("n", wire.field(wire.INT64_LIST, b"\x08\x07")),
        wire.entry("x", wire.feature(1, data["planes"].tobytes())),
    ]
    (tmp_path / "a").write_bytes(framed(wire.field(1, b"".join(entries)) + b"\x10\x01"))
    assert_holds(read_records(tmp_path / "a", layout="nchw"), data | {"n": np.int64([7])})


@pytest.fixture
def frames(tmp_path):
    content = saved(
        Records.from_arrays(**minigo_arrays()), tmp_path / "sound.tfrecord"
    ).read_bytes()
    size = len(content) // 5
    pieces = [content[at : at + size] for at in range(0, len(content), size)]
    assert pieces == [framed(piece[12:-4]) for piece in pieces]
    return pieces


@pytest.mark.parametrize(
    ("harm", "message", "kept"),
    [
        (lambda f: f[:99] + b"\7" + f[100:], "record 2 .* fails its CRC", [0, 1, 3, 4]),
        (lambda f: framed(f[12:-9]), "record 2 .* runs past the end", [0, 1, 3, 4]),
        (lambda f: framed(wire.field(1, b"")), "record 2 .* x is not one string", [0, 1, 3, 4]),
        (lambda f: b"\7" + f[1:], "length of record 2 fails its CRC", [0, 1]),
        (lambda f: f[:7] + b"\xff" + f[8:], "length of record 2 fails its CRC", [0, 1]),
    ],
)
def test_a_damaged_record(tmp_path, frames, harm, message, kept):
    frames[2] = harm(frames[2])
    (tmp_path / "a.zz").write_bytes(zlib.compress(b"".join(frames)))
    with pytest.raises(InteropError, match=f"a.zz: .*{message}"):
        len(read_records(tmp_path / "a.zz"))
    dataset = read_records(tmp_path / "a.zz", skip_bad=True)
    assert_holds(dataset, rows(minigo_arrays(), kept))
    assert dataset.skipped == 1


def test_a_cut_file(tmp_path, frames):
    (tmp_path / "a").write_bytes(b"".join(frames)[:-1])
    with pytest.raises(InteropError, match="ends within record 4"):
        len(read_records(tmp_path / "a"))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (minigo_arrays(side=5), "its x has 425 bytes"),
        (minigo_arrays() | {"n": range(5)}, "the key 'n'"),
    ],
)
def test_other_datasets_are_not_skipped_as_bad(tmp_path, other, message):
    for number, data in enumerate([minigo_arrays(), other]):
        saved(Records.from_arrays(**data), tmp_path / f"{number}.zz")
    with pytest.raises(InteropError, match=f"1.zz: .*{message}"):
        len(read_records(tmp_path, skip_bad=True))


def test_an_unknown_outcome_needs_a_stand_in(tmp_path):
    dataset = Records.from_arrays(**minigo_arrays(2) | {"outcome": [1, None]})
    with pytest.raises(BadRecordError, match=r"record 1 .*--unknown-outcome 0"):
        saved(dataset, tmp_path / "a.zz")
    assert read_records(saved(dataset, tmp_path / "a.zz", unknown_outcome=0))[1]["outcome"] == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (go_arrays() | {"encoding": "leela"}, "--encoding minigo-agz"),
        (minigo_arrays() | {"ply": np.int32(range(5))}, "--drop ply"),
        (minigo_arrays() | {"policy": np.zeros((5, 3))}, r"policy \[N\*N\+1\]"),
        (minigo_arrays() | {"planes": np.full((5, 17, 9, 9), 0.5)}, "uint8 cannot hold"),
    ],
)
def test_what_a_tfrecord_cannot_hold(tmp_path, data, message):
    with pytest.raises(InteropError, match=message):
        saved(Records.from_arrays(**data), tmp_path / "a.zz")


def test_leela_and_minigo_convert_into_each_other(tmp_path):
    game = (FIXTURES / "corners.sgf").read_text()
    (tmp_path / "a.sgf").write_text(
        "".join(game.replace("W+R", result) for result in ("W+R", "0", "?"))
    )
    leela, minigo = (
        read_records(tmp_path / "a.sgf", encoding=name) for name in ("leela", "minigo-agz")
    )
    assert leela.with_encoding("minigo-agz").digest() == minigo.digest()
    assert minigo.with_encoding("leela").digest() == leela.digest()


def test_conversions_that_cannot_be_exact_are_refused():
    with pytest.raises(
        InteropError, match="no exact way from the minigo-mlperf07 encoding to leela"
    ):
        Records.from_arrays(**minigo_arrays(planes=13), encoding="minigo-mlperf07").with_encoding(
            "leela"
        )
    data = go_arrays()
    data["planes"][3, 17, 2, 2] ^= 1
    with pytest.raises(InteropError, match="no side to move"):
        Records.from_arrays(**data, encoding="leela").with_encoding("minigo-agz").digest()
