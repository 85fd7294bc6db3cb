"""Every format of records, in each of its variants and containers."""

import gzip
import io
import json
import pickle
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from interop import InteropError, Loader, Records, read_records
from interop.api.checking import check_all
from interop.api.sources import find
from interop.formats.common import protobuf
from interop.formats.common.buffer.index import ENTRY, entry
from interop.formats.minigo import wire
from interop.shards.conversion import convert_to_shards
from tests.fuzzing.mutations import rearranged
from tests.fuzzing.subject import Seed, Subject, detected
from tests.fuzzing.tables import in_arrow
from tests.support import FIXTURES, VECTORS, arrays, go_arrays, records, saved, write_table

_GAMES = (
    b"(;GM[1]FF[4]SZ[5]RU[NZ]RE[B+R]C[a\\]b]AB[aa:ab]AW[dd];B[ba];W[cd](;B[ee];W[];AE[aa])(;B[ed]))\n"
    b"(;SZ[5]AB[ba][ab][bc]AW[ca][db][cc][bb];B[cb];W[ee];B[tt];W[bb])\n"
    b"(;CA[Shift_JIS]SZ[5]PB[\x94\\]RE[0];W[cc];B[dc])\n"
)
_EXTRAS = {
    "game": ["a", "é", None, "", "b", "c"],
    "ply": np.ma.array(range(6), mask=[1, 0, 0, 0, 0, 0]),
    "won": [True, False] * 3,
    "wdl": np.arange(18, dtype="f4").reshape(6, 3),
}


def read(format, path, **options):
    """The format is given only if detection fails, or the files have no sign of it."""
    is_plain = detected(path, "records") and not path.name.startswith("unlisted")
    dataset = read_records(path, None if is_plain else format, **options)
    if all(part.knows_its_length for part in dataset.parts):  # It would copy any other to Arrow.
        names = [column.name for column in dataset.layout.extras]
        loaded = sum(len(batch.planes) for batch in Loader(dataset, 4, columns=names))
        assert loaded == len(dataset)
    dataset.digest()
    if path.is_file() and not path.stat().st_size:
        raise InteropError("an empty chunk is sound, so nothing shows that this one was cut")
    # No checksum covers the names.
    columns = dataset.to_numpy().values()
    return sorted(repr(each.tolist() if each.ndim == 1 else each.tobytes()) for each in columns)


def read_arrow(format, path, **options):
    """The file has its schema twice, so damage must change neither names nor the encoding."""
    return read(format, path, **options), read_records(path, **options).layout


def in_tfrecord(data, change, random):
    if data[4:8] != bytes(4) or data[12:13] != b"\n":
        return None
    payloads = []
    while data:
        end = 12 + int.from_bytes(data[:8], "little")
        payloads.append(data[12:end])
        data = data[end + 4 :]
    at = random.randrange(len(payloads))
    payloads[at] = _in_protobuf(payloads[at], change, random, random.randrange(6))
    return b"".join(map(framed, payloads))


def _in_protobuf(message, change, random, depth):
    """One field changes, `depth` levels down, and the lengths around it follow."""
    try:
        fields = [(n, x) for n, kind, x in protobuf.fields(message) if kind == wire.DELIMITED and x]
    except ValueError:
        fields = []
    if not (depth and fields and all(0 < number < 16 for number, _ in fields)):
        return change(message)
    number, value = fields[at := random.randrange(len(fields))]
    if random.random() < 0.1:
        fields = rearranged(fields, random)
    else:
        fields[at] = number, _in_protobuf(value, change, random, depth - 1)
    return b"".join(wire.field(*each) for each in fields)


def with_crc(data):
    content, end = np.frombuffer(data, np.uint8), np.array([len(data)])
    return data + wire.checksums(content, 0 * end, end).tobytes()


def framed(payload):
    return with_crc(struct.pack("<Q", len(payload))) + with_crc(payload)


def tar_of(members, format=tarfile.GNU_FORMAT):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=format) as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
        return packed.getvalue() + bytes(1024)  # Without the padding to 10 KiB.


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def in_tar_header(data, change, random):
    """A header changes, and gets the right checksum again."""
    starts = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    if not starts or starts[0] or random.random() < 0.6:
        return None
    header = bytearray(data[(at := random.choice(starts)) : at + 512])
    if random.random() < 0.3:
        header[156] = random.choice(b"0125LKSxg")
    else:
        size = random.choice([0, 1, 511, 2**20, 2**33, 2**62, -1, -512])
        header[124:136] = tarfile.itn(size, 12, tarfile.GNU_FORMAT)
    header[148:156] = b"%06o\0 " % tarfile.calc_chksums(bytes(header))[0]
    return data[:at] + header + data[at + 512 :]


def gzipped(content):
    return gzip.compress(content, mtime=0)


def _both_ways(path, checksummed=False, **options):
    return [Seed(path, options, checksummed), Seed(path, options | {"skip_bad": True})]


def _streams(folder, suffix, content, checksummed=False, **options):
    """Plain, and in each kind of container."""
    name, long_name = f"a{suffix}", "é" * 60 + suffix
    files = {
        f"plain{suffix}": content,
        f"gzip{suffix}.gz": gzipped(content),
        f"zlib{suffix}.zz": zlib.compress(content),
        f"gnu{suffix}.tar": tar_of({long_name: content, f"{name}.gz": gzipped(content)}),
        f"pax{suffix}.tgz": gzipped(tar_of({long_name: content, "b": b"b"}, tarfile.PAX_FORMAT)),
        f"deflate{suffix}.zip": zip_of({name: content, "b.tar": tar_of({name: content})}),
        f"bzip2{suffix}.zip": zip_of({name: content}, zipfile.ZIP_BZIP2),
    }
    for name, packed in files.items():
        (folder / name).write_bytes(packed)
        yield from _both_ways(
            folder / name, name.startswith(("gzip", "zlib", "pax", "bzip2")), **options
        )


def _go(side=5, planes=18, **extras):
    data = go_arrays(4, side)
    return Records.from_arrays(**data | {"planes": data["planes"][:, :planes]}, **extras)


def _leela(binary, folder):
    for side in (3, 9, 19):
        path = saved(_go(side), folder / f"{side}.txt", "leela", binary=binary)
        yield from _streams(folder, f".{side}", path.read_bytes())


def _minigo(folder):
    extras = {"n": [3, -1, 2**40, 0], "q": np.ma.array([0, 1, 2, 3], "f4", mask=[0, 1, 0, 0])}
    extras |= {"moves": np.arange(8).reshape(4, 2), "name": [b"a", b"", b"bc", b"d"]}
    for at, layout in enumerate(wire.LAYOUTS):
        path = saved(_go(5, 17, **(extras if at else {})), folder / f"{at}.tfrecord", layout=layout)
        yield from _streams(folder, f".{at}.tfrecord", path.read_bytes())
    wide = _go(5, 3).to_numpy()
    wide = Records.from_arrays(**wide | {"planes": wide["planes"] * 7})
    yield from _both_ways(saved(wide, folder / "wide.tfrecord"), layout="nhwc")
    real = shutil.copy(FIXTURES / "tensorflow-written.tfrecord.zz", folder)
    yield from _both_ways(folder / real, True)


def _sgf(folder):
    yield from _streams(folder, ".sgf", _GAMES)
    for encoding in ("leela", "minigo-agz", "minigo-mlperf07"):
        for size in (None, 5):
            yield from _both_ways(folder / "plain.sgf", encoding=encoding, board_size=size)


def _lc0(folder):
    for version, input_format in ((3, 1), (4, 1), (5, 2), (6, 133), (7, 1)):
        record = struct.pack("<I", version) + struct.pack("<I", input_format) * (version >= 5)
        record += np.full(1858, -1, "<f4").tobytes() + bytes(range(104)) * 8
        record += bytes([1, 0, 0, 1, 1, 33, 0, 0]) + bytes(
            {3: 0, 4: 16, 5: 28, 6: 76, 7: 116}[version]
        )
        yield from _streams(folder, f".v{version}", record * 3)


def _npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _npz_of(path, named):
    path.write_bytes(zip_of({f"{name}.npy": _npy(array) for name, array in named.items()}))
    return path


def _katago(folder):
    named = {
        "binaryInputNCHWPacked": np.packbits(go_arrays(3, 5)["planes"].reshape(3, 18, 25), axis=2),
        "globalInputNC": np.arange(57, dtype="f4").reshape(3, 19),
        "policyTargetsNCMove": np.arange(156, dtype="i2").reshape(3, 2, 26),
        "globalTargetsNC": np.arange(192, dtype="f4").reshape(3, 64),
        "scoreDistrN": np.ones((3, 170), "i1"),
        "valueTargetsNCHW": np.ones((3, 5, 5, 5), "i1"),
        "qValueTargetsNCMove": np.ones((3, 3, 26), "i2"),
    }
    path = _npz_of(folder / "rows.npz", named)
    (folder / "day.tgz").write_bytes(gzipped(tar_of({"day/net/a.npz": path.read_bytes()})))
    return [*_both_ways(path, True), *_both_ways(folder / "day.tgz", True)]


def _azg(folder):
    board = np.arange(6).reshape(2, 3)
    examples = [(board, [0.5, 0.5], 1), (board[:, ::-1], list(np.ones(2) / 2), np.float32(-1))]
    for protocol in (3, 4, 5):
        history = [deque(examples, 9), deque([(board.T.copy().T, np.ones(2), 1e-4)])]
        (path := folder / f"{protocol}.examples").write_bytes(pickle.dumps(history, protocol))
        yield Seed(path)


def _buffer(folder):
    return _both_ways(shutil.copytree(VECTORS / "buffer", folder / "replay"))


def in_index(data, change, random):
    """An entry changes, and gets the right check again."""
    if not data or len(data) % ENTRY.itemsize or data.startswith(b"\xff" * 4):
        return None
    entries = [list(each)[:-1] for each in np.frombuffer(data, ENTRY).tolist()]
    fields, at = random.choice(entries), random.randrange(7)
    fields[at] = random.choice([0, 1, 2, 8, fields[at] + 1, fields[at] // 2, 2**31, 2**32 - 1])
    return b"".join(entry(*each) for each in entries)


def _turned(folder):
    for name in ("tables", "mirror-columns"):
        yield Seed(Path(shutil.copy(VECTORS / f"symmetries/{name}.arrow", folder)))


def _npz(folder):
    for compression in ("none", "deflate"):
        path = saved(records(6, **_EXTRAS), folder / f"{compression}.npz", compression=compression)
        yield Seed(path, checksummed=True)
    theirs = arrays(6, "float32") | {"game": np.array(list("abcdeé")), "name": np.array([b"a"] * 6)}
    theirs |= {"planes": np.asfortranarray(theirs["planes"]), "ply": np.arange(6, dtype=">i2")}
    yield Seed(
        _npz_of(folder / "theirs.npz", theirs | {"ply_mask": np.arange(6) > 0}), checksummed=True
    )


def _their_table():
    columns = {name: array.tolist() for name, array in arrays(6, "uint8").items()}
    games = pa.array(_EXTRAS["game"])
    return pa.table(columns | {"game": games.dictionary_encode(), "name": games})


def _arrow(folder):
    for compression, dtype in {"none": "bool", "zstd": "uint8", "lz4": "float32"}.items():
        path = folder / f"{compression}.arrow"
        yield from _both_ways(
            saved(records(6, dtype, **_EXTRAS), path, compression=compression), True
        )
    yield Seed(saved(_go(3), folder / "unchecked.arrow", compression="none"), {"checksums": False})
    table = _their_table()
    table = table.append_column("view", table["name"].cast(pa.string_view()))
    yield Seed(write_table(table, folder / "theirs.arrow", max_chunksize=4))


def _parquet(folder):
    for compression in ("none", "zstd", "snappy"):
        path = folder / f"{compression}.parquet"
        yield from _both_ways(saved(records(6, **_EXTRAS), path, compression=compression), True)
    for version in ("1.0", "2.0"):
        path = folder / f"theirs-{version}.parquet"
        pq.write_table(_their_table(), path, 4, compression="none", data_page_version=version)
        yield Seed(path)


def _shards(folder):
    source, path = saved(records(6), folder / "source.arrow"), folder / "shards"
    convert_to_shards(source, path, shard_size=4)
    manifest = json.loads((listing := folder / "shards.manifest.json").read_bytes())
    manifest["sources"][0].update(path="elsewhere.arrow", modified_ns=1)  # The same on every run.
    listing.write_text(json.dumps(manifest))
    return [Seed(path, checksummed=True)]


def read_shards(format, path):
    """Checks the folder, and converts into a copy of it again, which reads all of the manifest."""
    with suppress(InteropError):
        check_all(find(path), {}, None)
    with suppress(InteropError), tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(path.parent, Path(scratch, "copy"))
        convert_to_shards(copy / "source.arrow", copy / path.name, shard_size=4, workers=1)
    return read(format, path)


def _export(format, folder):
    yield Seed(
        saved(records(6, **_EXTRAS), folder / "ours", format, batch_size=4), checksummed=True
    )
    yield Seed(saved(records(6, "float32"), folder / "bare", format), {"checksums": False})
    yield Seed(shutil.copytree(folder / "ours", folder / "unlisted"))


def _subject(name, seeds, *repackers, read=read):
    return Subject(f"records-{name}", seeds, partial(read, name.partition("-")[0]), repackers)


SUBJECTS = [
    _subject("arrow", _arrow, in_arrow, read=read_arrow),
    _subject("arrow-shards", _shards, in_arrow, read=read_shards),
    _subject("arrow-buffer", _buffer, in_index),
    _subject("arrow-symmetries", _turned, in_arrow),
    _subject("parquet", _parquet),
    _subject("npz", _npz),
    _subject("leela-text", partial(_leela, False), in_tar_header),
    _subject("leela-binary", partial(_leela, True), in_tar_header),
    _subject("minigo", _minigo, in_tfrecord, in_tar_header),
    _subject("sgf", _sgf, in_tar_header),
    _subject("katago", _katago),
    _subject("lc0", _lc0),
    _subject("azg", _azg),
    *(
        _subject(format, partial(_export, format), in_arrow)
        for format in ("dl4j", "torchsharp", "gotch", "syft")
    ),
]
