"""Small files that ask for much. Each is refused by the name of a limit, or read, under caps."""

import gzip
import io
import json
import struct
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import (
    arrays,
    assert_holds,
    chunk_text,
    go_arrays,
    read_table,
    records,
    replace_bytes,
    saved,
    write_table,
)

from interop import (
    InteropError,
    Loader,
    Sequences,
    limits,
    read_records,
    read_sequences,
    read_tensors,
    write_sequences,
    write_tensors,
)
from interop.errors import UnreachableError
from interop.formats.common.ipc import blocks
from interop.formats.common.numpy.header import header_of
from interop.formats.common.varints import varint
from interop.formats.minigo import wire
from interop.formats.parquet.pages import Span, row_groups, rows_at_once
from interop.formats.sgf import collection
from interop.sequences.digest import describe
from interop.storage import inflation, streams
from interop.storage.staging import SIDE_COLUMNS
from tests.fuzzing.caps import capped
from tests.fuzzing.records import framed, tar_of, with_crc, zip_of

DATA = go_arrays(2, 9)
CHUNK = chunk_text(DATA)
GAME = b"(;SZ[5];B[aa];W[bb])"
MIB = 1 << 20


@pytest.fixture(scope="module", autouse=True)
def kernels():
    """Loading or compiling them must not count against the caps."""
    import interop.formats.leela.kernel
    import interop.formats.minigo.kernel
    import interop.formats.sgf.kernel
    import interop.kernels.bits
    import interop.kernels.crc32c  # noqa: F401


@pytest.fixture
def file(tmp_path):
    def write(content, name="a"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def repeated(piece, megabytes):
    """A gzip of that much of `piece`."""
    return gzip.compress(piece * (MIB // len(piece))) * megabytes


def read_all(path, format=None, **options):
    with capped():
        dataset = read_records(path, format, **options)
        return sum(map(len, dataset.batches())), dataset.skipped


def refused(message, read, *arguments, **options):
    with capped(), pytest.raises(InteropError, match=message):
        read(*arguments, **options)


def all_sequences(path, format=None, **options):
    return describe(read_sequences(path, format, **options))


# Containers


def test_layers_that_multiply_their_inflation(file):
    inner = gzip.compress(tar_header(tarfile.REGTYPE, 1 << 32, ".hidden")) + repeated(b"\0", 4096)
    path = file(gzip.compress(tar_of({"a.txt": CHUNK, "inner.tgz": inner})))
    with capped():
        dataset = read_records(path, skip_bad=True)
        assert (len(dataset), dataset.skipped) == (2, 1)
    assert "inflates past the limit of 256 MiB and 4,096 times" in dataset.parts[0].first_skip


def test_one_layer_is_never_over_the_limit(file, monkeypatch):
    monkeypatch.setattr(limits, "STREAM", limits.STREAM._replace(free_bytes=0))
    assert read_all(file(gzip.compress(CHUNK) + repeated(b"\n", 10))) == (2, 0)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zips_of_other_methods(file, monkeypatch, method):
    assert read_all(file(zip_of({"a.sgf": GAME * 99}, method))) == (198, 0)
    monkeypatch.setattr(limits, "STREAM", limits.Inflation(100, MIB))
    refused(
        "inflates past the limit", read_all, file(zip_of({"a.sgf": bytes(2 * MIB)}, method)), "sgf"
    )


def test_zip_members_that_share_their_bytes(file):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", CHUNK)
        archive.filelist *= 50
    refused("members are larger than it is", read_all, file(packed.getvalue()), "leela")


def test_a_small_zip_member_that_fails_its_crc(file):
    sound = zip_of({"b.txt": CHUNK, "c.txt": CHUNK}, zipfile.ZIP_STORED)
    before, _, after = sound.rpartition(CHUNK)
    path = file(before + CHUNK[::-1] + after)
    refused("Bad CRC", read_all, path)
    assert read_all(path, skip_bad=True) == (2, 1)


def test_a_zip_whose_directory_hides_a_member(file):
    path = file(zip_of({"a.txt": CHUNK, "b.txt": CHUNK}))
    patch(path, path.read_bytes().index(b"PK\1\2") + 32, "<H", 51)  # The length of a comment.
    refused("list of members is not whole", read_all, path, "leela")


def test_nested_archives(file):
    content = CHUNK
    for _ in range(streams.MAX_NESTING):
        content = tar_of({"a": content})
    assert read_all(file(content)) == (2, 0)
    refused("nested past the limit of 4", read_all, file(tar_of({"a": content}), "a.tar"))


def tar_header(kind, size, name="a"):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        (tar_header(tarfile.XHDTYPE, 1 << 30), "limit of 64 KiB"),
        (tar_header(tarfile.GNUTYPE_LONGNAME, 1 << 30), "limit of 64 KiB"),
        (tar_header(tarfile.XGLTYPE, 0) * 2000, "limit of 64 KiB"),
        (tar_header(tarfile.REGTYPE, 1 << 60, ".a"), "unexpected end"),
        (tar_header(tarfile.REGTYPE, -512), "damaged"),
        (
            tar_header(tarfile.XHDTYPE, 21) + b"21 GNU.sparse.map=xy\n".ljust(512, b"\0"),
            "malformed",
        ),
    ],
    ids=["pax", "long name", "chain", "skipped", "negative", "sparse map"],
)
def test_tar_headers(file, headers, message):
    refused(message, read_all, file(headers + tar_of({"b": CHUNK}), "a.tar"))


def test_a_sparse_member_counts_as_inflated(file):
    entry = tarfile.TarInfo("a.sgf")
    entry.pax_headers = {"GNU.sparse.map": "0,0", "GNU.sparse.realsize": str(1 << 50)}
    refused("inflates past the limit", read_all, file(entry.tobuf() + bytes(1024)), "sgf")


def test_a_gzip_of_tiny_members(file):
    assert_holds(read_records(file(b"".join(gzip.compress(bytes([b])) for b in CHUNK))), DATA)


@pytest.mark.parametrize("format", ["sgf", "minigo", "leela", "lc0"])
def test_a_failing_store_is_never_skipped(file, monkeypatch, format):
    """The first read after the head fails, as when a connection drops while a layout is sought."""
    start = {"minigo": framed(bytes(MIB)), "lc0": b"\3\0\0\0"}.get(format, b"")
    path, inflate, calls = file(gzip.compress(start + b" " * MIB)), inflation.Inflated._inflate, []

    def failing(self, limit):
        calls.append(limit)
        if len(calls) == 2:
            raise UnreachableError("no answer")
        return inflate(self, limit)

    monkeypatch.setattr(inflation.Inflated, "_inflate", failing)
    with pytest.raises(UnreachableError):
        len(read_records(path, format, skip_bad=True))


# Streams of records


@pytest.mark.parametrize("format", ["leela", "lc0", "minigo"])
def test_gigabytes_of_zeros(file, format):
    with capped(seconds=1), pytest.raises(InteropError, match=r"512 KiB|version 0|fails its CRC"):
        read_all(file(repeated(b"\0", 4096)), format)


def test_an_endless_line(file):
    path = file(repeated(b"7", 4) + gzip.compress(b"\n" + CHUNK))
    refused("line 1: the record is over the limit of 512 KiB", read_all, path, "leela")
    path = file(gzip.compress(CHUNK) + path.read_bytes())
    assert read_all(path, skip_bad=True)[0] == 4


def test_blank_lines_of_any_length_between_records(file):
    gaps = [b"\n" * length for length in range(500_000, 900_000, 20_011)]
    assert read_all(file(CHUNK.join([b"", *gaps]))) == (40, 0)


@pytest.mark.parametrize(
    ("format", "sound", "bad"),
    [
        ("leela", b"", b"x\nx\n" + b"0" * 91 + b"\n"),
        ("minigo", b"", None),
        ("sgf", GAME, b"(;EV[x]"),
        ("sgf", GAME, b"(;GM["),
    ],
    ids=["leela", "minigo", "unclosed games", "unclosed values"],
)
def test_a_stream_of_bad_records_is_given_up(file, monkeypatch, format, sound, bad):
    monkeypatch.setattr("interop.formats.common.chunks.MAX_BAD", 500)
    monkeypatch.setattr(collection, "MAX_TOKENS", 10_000)
    path = file(gzip.compress(sound) + repeated(bad or framed(b"a")[:-1] + b"?", 1000))
    with capped():
        dataset = read_records(path, format, skip_bad=True)
        assert len(dataset) == 0 and 500 <= dataset.skipped < 510


def example(**features):
    usual = {"x": (1, bytes(17 * 9)), "pi": (1, bytes(40)), "outcome": (2, bytes(4))}
    entries = (wire.entry(key, wire.feature(*each)) for key, each in (usual | features).items())
    return framed(wire.field(1, b"".join(entries)))


def test_tfrecords(file):
    start = with_crc(struct.pack("<Q", 65 * MIB))
    refused("over the limit of 67,108,864 bytes", read_all, file(start))
    refused("limit of 65,536 items", read_all, file(example(n=(3, bytes(70_000)))))
    refused("limit of 65,536 items", read_all, file(framed(b"\x08\0" * 70_000)))
    wide = example(**{f"k{number}": (2, bytes(4)) for number in range(4100)})
    refused("over the limit of 4,096", read_all, file(wide))


def test_short_tfrecords_after_a_huge_one(file):
    path = file(example(q=(2, bytes(MIB))) + framed(b"") * 4000)
    assert read_all(path, skip_bad=True, layout="nhwc") == (1, 4000)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (b"(;C[" + b"x" * 3 * MIB + b"])", "limit of 2 MiB"),
        (b"(;C[" + b"\\x" * 1_000_001 + b"])", "limit of 1,000,000 tokens"),
        (b"(;SZ[52]AB" + b"[aa:ZZ]" * 4000 + b")", "limit of 100,000 points"),
        (b"(;SZ[5]" + b";B[]" * 10_001 + b")", "limit of 10,000"),
    ],
    ids=["bytes", "tokens", "points", "moves"],
)
def test_sgf_games(file, monkeypatch, game, message):
    monkeypatch.setattr(collection, "MAX_GAME_BYTES", 2 * MIB)
    refused(message, read_all, file(GAME + game + GAME))


def test_deep_variations(file, monkeypatch):
    path = file(b"(;SZ[5]" + b"(;" * 5000 + b"B[aa]" + b")" * 5001 + GAME)
    assert read_all(path) == (3, 0)
    monkeypatch.setattr(collection, "MAX_TOKENS", 15_000)
    assert read_all(path, skip_bad=True) == (2, 1)


# Arrays and tables


def npz_of(**members):
    """A member is an array, or its header's type and shape with its bytes."""
    contents = {}
    for name, member in (arrays(2) | members).items():
        if isinstance(member, np.ndarray):
            member = member.dtype.str, member.shape, member.tobytes()
        contents[f"{name}.npy"] = header_of(*member[:2]) + member[2]
    return zip_of(contents)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"x": ("<f4", (2, 2**50), b"")}, r"limit of 2\^40"),
        ({"x": ("<f4", (2, 2**30), b"")}, "only 0 bytes"),
        ({"x": ("|u1", (2, *[1] * 40), b"ab")}, "41 axes, over the limit of 32"),
        ({"x": ("<U1", (2,), b"\0\xd8\0\0" * 2)}, "no Unicode character"),
        ({"x": ("|b1", (2,), b"\1\2")}, "booleans to be 0 or 1"),
    ],
)
def test_npz_members(file, members, message):
    refused(message, read_all, file(npz_of(**members)))


def test_npz_of_too_many_arrays(file):
    names = ["planes", "policy", "outcome", *range(8190)]
    content = zip_of({f"{name}.npy": b"" for name in names}, zipfile.ZIP_STORED)
    refused("8,193 arrays, over the limit of 8,192", read_all, file(content))


def table_of(count=2, **columns):
    return pa.table({name: each.tolist() for name, each in arrays(count).items()} | columns)


def test_text_that_every_row_repeats(tmp_path):
    text, rows = pa.array(["x" * MIB]), pa.array([0] * 2000, pa.int32())
    for column in (
        pa.DictionaryArray.from_arrays(rows, text),
        pa.Array.from_buffers(
            pa.string_view(),
            2000,
            [None, pa.py_buffer(struct.pack("<i4s8x", MIB, b"xxxx") * 2000), text.buffers()[2]],
        ),
    ):
        path = write_table(table_of(2000, name=column), tmp_path / "a.arrow")
        refused("'name' would take 2,097,152,000 bytes .* limit of 1 GiB", read_all, path)


def test_lists_nested_too_deep(tmp_path):
    column = pa.array([1, 2])
    for _ in range(40):
        column = pa.ListArray.from_arrays([0, 1, 2], column)
    path = write_table(table_of(x=column), tmp_path / "a.arrow")
    for read in (read_all, read_tensors):
        refused("40 axes, over the limit of 32", read, path)


def blocks_of(path):
    with pa.OSFile(str(path)) as source:
        return blocks.describe(source)[1]


def patch(path, at, layout, *numbers):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, at, *numbers)
    path.write_bytes(content)


@pytest.mark.parametrize("compression", [None, "zstd", "lz4"])
@pytest.mark.parametrize("legacy", [False, True])
def test_blocks_tell_the_rows_that_pyarrow_wrote(tmp_path, compression, legacy):
    table = table_of(7, game=pa.array(list("abababa")).dictionary_encode())
    options = pa.ipc.IpcWriteOptions(compression=compression, use_legacy_format=legacy)
    with pa.ipc.new_file(path := str(tmp_path / "a.arrow"), table.schema, options=options) as out:
        out.write_table(table, 3)
    with pa.OSFile(path) as source:
        assert [blocks.rows_of(source, block) for block in blocks_of(path)] == [3, 3, 1]
    assert read_records(path).to_numpy()["game"].tolist() == list("abababa")


SEQUENCES = Sequences.from_ragged([np.ones((n, 3), "f4") for n in (2, 1)], ids="ab")


@pytest.fixture(params=["records", "sequences", "tensors", "side of records", "side of sequences"])
def arrow_file(request, tmp_path):
    """A compressed Arrow file of ours, and how it comes to be read."""
    path, side = tmp_path / "a.arrow", tmp_path / f"a{SIDE_COLUMNS}"
    match request.param:
        case "records" | "tensors":
            saved(records(), path)
            return path, lambda: (read_all if request.param == "records" else read_tensors)(path)
        case "sequences":
            write_sequences(SEQUENCES, path)
            return path, lambda: all_sequences(path)
        case "side of records":
            saved(records(2, game=["a", "b"]), tmp_path / "a", "gotch")
            return side, lambda: read_all(tmp_path / "a")
    write_sequences(SEQUENCES, tmp_path / "a", "dl4j")
    return side, lambda: all_sequences(tmp_path / "a")


def test_a_buffer_that_declares_too_much(arrow_file):
    path, read = arrow_file
    [block] = blocks_of(path)
    patch(path, block.position + block.metadata, "<q", 1 << 31)
    refused("a buffer of .* declares 2,147,483,648", read)


def test_a_batch_that_inflates_too_far(arrow_file, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_INFLATED_BYTES", 9)
    refused("a batch would inflate to .* over the limit", arrow_file[1])


def test_a_footer_that_lies(tmp_path):
    path = saved(records(5000), tmp_path / "a.arrow")
    sound, (first, second) = path.read_bytes(), blocks_of(path)
    at = sound.index(blocks.BLOCK.pack(*first))
    for offset, layout, numbers, message in [
        (24, "<qi4xq", first, "overlap"),
        (24, "<qi4xq", second._replace(body=1 << 40), "outside it"),
        (-4, "<I", [1], "footer and its body disagree"),
    ]:
        path.write_bytes(sound)
        patch(path, at + offset, layout, *numbers)
        refused(message, read_all, path)
    patch(path, at - 4, "<I", 0)
    patch(path, 12, "<i", 1)  # With no batch listed, and no way through the body either.
    refused("footer and its body disagree", read_all, path)
    key = sound.rindex(b"interop.version")
    path.write_bytes(sound[:key] + b"X" + sound[key + 1 :])
    refused("footer and its body disagree", read_all, path)


def test_a_body_that_starts_with_a_message_of_no_type(tmp_path):
    path = saved(records(), tmp_path / "a.arrow")
    message = blocks.Table.root(path.read_bytes()[16:])
    patch(path, message.at + 16 - struct.unpack_from("<i", message.data, message.at)[0], "<H", 6)
    assert pa.ipc.read_message(path.read_bytes()[8:]).type == "unknown"
    refused("footer and its body disagree", read_all, path)
    patch(path, 8, "8s", b"")  # As where a writer pads the start of the body.
    assert read_all(path) == (20, 0)


def test_tensors_that_lost_the_metadata_of_their_schema(tmp_path):
    write_tensors({"a": np.complex64([1j, 2])}, path := tmp_path / "a.arrow")
    write_table(read_table(path).replace_schema_metadata(), path)
    assert read_tensors(path)["a"].tolist() == [1j, 2]


def test_damage_to_both_schemas_does_not_pass_for_a_foreign_file(tmp_path):
    write_tensors({"bias": np.float32([1, 2])}, path := tmp_path / "a.arrow")
    renamed = path.read_bytes().replace(b"bias", b"Pias")
    path.write_bytes(renamed.replace(b"interop.version", b"in4erop.version"))
    patch(path, 16, "<I", 1 << 30)  # The body's schema can no longer be read.
    refused("footer and its body disagree", read_tensors, path)


def test_a_batch_that_declares_more_rows_than_it_can_hold(tmp_path):
    path = saved(records(777), tmp_path / "a.arrow", compression="none")
    patch(path, path.read_bytes().index(struct.pack("<q", 777)), "<q", 16_000)
    refused("declares 16,000 rows", lambda: len(read_records(path)))


def thrift(number):
    """Five bytes, however small it is."""
    return bytes(2 * number >> shift & 127 | 128 * (shift < 28) for shift in range(0, 35, 7))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (b"\x15\0\x15%b\x15\x20\0" % thrift(2**31 - 1), "limit of 64 MiB or 32,768 times"),
        (b"\x15\0\x15\2\x15\2\x2c\x15%b\0\0" % thrift(2**30), "declares 1,073,741,824 values"),
        (b"\x15\4\x15\2\x15\2\x4c\x15%b\0\0" % thrift(2**30), "declares 1,073,741,824 values"),
        (b"\x1c" * 50, "malformed"),
    ],
    ids=["bytes", "values", "dictionary", "nesting"],
)
def test_parquet_pages(tmp_path, header, message):
    path = saved(records(), tmp_path / "a.parquet")
    patch(path, 4, f"{len(header)}s", header)
    refused(message, read_all, path)


def test_a_parquet_row_group_that_declares_too_much(tmp_path, file):
    content = saved(records(333), tmp_path / "a.parquet").read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = content[start:-8].replace(b"\x16" + varint(2 * 333 * 30), b"\x16" + varint(2**41))
    path = file(content[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1")
    refused("values per record, over the limit of 16,777,216", read_all, path)


def test_parquet_rows_that_repeat_a_long_string(tmp_path):
    names = pa.DictionaryArray.from_arrays([0] * 600, ["x" * 8 * MIB])
    pq.write_table(table_of(600, name=names), tmp_path / "a.parquet", compression="zstd")
    with pa.OSFile(str(tmp_path / "a.parquet")) as source:
        [chunks] = row_groups(source)
        assert rows_at_once(Span(source, chunks), chunks, 600) == 63


def test_a_parquet_footer_on_which_pyarrow_would_abort(tmp_path):
    """A column turns from optional to required, and so has statistics of the wrong length."""
    path = saved(records(game=["a"] * 20), tmp_path / "a.parquet")
    replace_bytes(path, b"\x25\2\x18\4game", b"\x25\0\x18\4game")
    refused("damaged", read_all, path)


def test_parquet_checksums_cannot_be_turned_off_by_damage(tmp_path):
    path = saved(records(), tmp_path / "a.parquet")
    path.write_bytes(path.read_bytes().replace(b"crc32c", b"crc32b", 1))
    refused("crc32c has lost its name", read_all, path)


# Manifests


def planes_of(shape):
    return lambda manifest: manifest["columns"][0].update(shape=shape)


def more_columns(count, shape):
    column = {"dtype": "int64", "shape": shape, "side": True, "sha256": ""}
    return lambda manifest: manifest["columns"].extend(
        column | {"name": f"c{number}"} for number in range(count)
    )


def records_in(count):
    return lambda manifest: [
        each.update(records=count) for each in (manifest, *manifest["batches"])
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (planes_of([2**20] * 3), "16,777,216 values per record, which is the limit"),
        (planes_of([2**60] * 100_000), "100,000 axes, over the limit of 32"),
        (planes_of([256] * 3), "too small for the 20 records"),
        (planes_of(json.loads("[" * 300 + "]" * 300)), "nested over the limit of 200"),
        (more_columns(4093, []), "4,097 columns, over the limit of 4,096"),
        (more_columns(9, [2**24]), "over the limit of 1 GiB"),
        (lambda manifest: manifest["columns"][3].update(dtype="string"), "expected string values"),
        (records_in(10**30), "over the limit of 2 GiB"),
        (lambda manifest: manifest["batches"][0]["files"].append("batch-000000.npz"), "twice"),
        (lambda manifest: manifest["encoding"].update(variant=[]), "in strings"),
    ],
)
def test_manifests(tmp_path, change, message):
    saved(records(ply=range(20)), tmp_path / "a", "gotch")
    change(manifest := json.loads((tmp_path / "a.manifest.json").read_bytes()))
    (tmp_path / "a.manifest.json").write_text(json.dumps(manifest))
    refused(message, lambda: list(Loader(read_records(tmp_path / "a"), 4)))


def test_a_huge_manifest(tmp_path):
    saved(records(), tmp_path / "a", "gotch")
    with (tmp_path / "a.manifest.json").open("r+b") as manifest:
        manifest.truncate(1 << 31)
    refused("over the limit of 1 GiB", read_all, tmp_path / "a")


# Sequences


@pytest.mark.parametrize("shape", [(10**9, 1, 0), (0, 1, 10**11)])
def test_empty_tensors_with_a_huge_axis(file, shape):
    path = file(zip_of({"features_0.npy": header_of("<f4", shape)}))
    refused("limit for an axis of an empty tensor is 1,048,576", all_sequences, path)


def test_ids_that_are_not_text(file):
    def with_id(kind, content):
        features = header_of("<f4", (1, 1, 1)) + bytes(4)
        return file(zip_of({"features_0.npy": features, "id.npy": header_of(kind, (1,)) + content}))

    assert read_sequences(with_id("|S2", "é".encode())).ids == ["é"]
    refused("can't decode", all_sequences, with_id("|S2", b"\xff\xff"))
    refused("no Unicode character", all_sequences, with_id("<U1", b"\xff" * 4))


def stating(time, size, path, count=2):
    table = pa.table(Sequences.from_ragged([np.ones((1, size), "f4")] * count))
    field = table.schema.field(0).with_metadata({"interop.time": time})
    return write_table(table.set_column(0, field, table[0]), path)


def test_a_stated_time(tmp_path):
    path = tmp_path / "a.arrow"
    refused("the limit is 16,777,216", all_sequences, stating(str(2**24 + 1), 1, path))
    refused("expected features_0", all_sequences, stating("9" * 5000, 1, path))
    for size, count in ((4, 2), (1, 200)):
        with capped():
            assert all_sequences(stating(str(2**24), size, path, count))[0]["sha256"] is None
    refused("limit of 16 GiB; take smaller", read_sequences(path).to_tensors)


@pytest.mark.parametrize("length", [2**31 - 1, -5])
def test_lengths_beside_an_export(tmp_path, length):
    write_sequences(SEQUENCES, tmp_path / "a", "dl4j")
    table = pa.ipc.open_file((side := tmp_path / f"a{SIDE_COLUMNS}").read_bytes()).read_all()
    write_table(table.set_column(1, "features_0", pa.array([length, 1], pa.int32())), side)
    refused("lengths do not fit|no length", all_sequences, tmp_path / "a")


ROWS = b"".join(b"%d,1,0\n" % number for number in range(3000))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"1," * 70_000, {}, "limit of 65,536 columns"),
        (b"1\n" + b"2" * 16 * MIB, {}, "line 2 is over the limit of 16 MiB"),
        (b"1\n" * 300 + b"2" * 16 * MIB, {}, "line 301 is over the limit of 16 MiB"),
        (b"1,2\n" + "\u0301".encode() * 3000 + b",3\n", {"id_column": 1}, "limit of 4,096 bytes"),
        (b"1,0\n", {"num_labels": 1, "classes": 2**30}, "limit of 16,777,216"),
        (ROWS, {"num_labels": 1, "classes": 2**20}, r"limit of 2\^31"),
        (ROWS, {"id_column": 1, "time_column": 2, "window": (1, 2**20)}, r"limit of 2\^31"),
        (b"sep=\xc3\xa9\n1\xc3\xa92\n", {}, "found no numbers"),
    ],
    ids=["columns", "line", "late line", "id", "classes", "one-hot", "window", "separator"],
)
def test_csv(file, content, options, message):
    refused(message, all_sequences, file(content, "a.csv"), **options)


def test_a_row_longer_than_the_longest_cell(file):
    [features] = all_sequences(file(b",".join([b"0." + b"1" * 200] * 700), "a.csv"))
    assert features["shape"] == [1, 700, 1]


def test_a_csv_that_inflates_too_far(file):
    path = file(pa.compress(b"\n" * 16 * MIB, "zstd", True) * 200, "a.csv.zst")
    refused("limit of 128 MiB and 256 times", all_sequences, path, "csv")


def test_blank_lines_and_spaces_cost_a_csv_nothing(file):
    row = b"7," * 499 + b"7\n"
    with capped():
        assert all_sequences(file(row + b"\n" * MIB + row, "a.csv"))[0]["shape"] == [1, 500, 2]
        assert all_sequences(file(b"1" + b" " * 100_000 + b"2\n", "a.csv"))[0]["shape"] == [1, 2, 1]
    refused("line 5: expected 2 values", all_sequences, file(b"1,2\n\n3,4\n\n5\n", "a.csv"))
