"""Folders and archives as other programs leave them, and sources that change."""

import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from shard_support import add_chunks, digest
from support import FIXTURES, chunk_text, go_arrays, records, saved

from interop import InteropError, Records, convert_to_shards, read_records


def tar_of(path, members, mode="w"):
    with tarfile.open(path, mode) as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return path


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_source_that_is_replaced_meanwhile_is_not_marked_done(tmp_path):
    chunks, longer = (
        add_chunks(tmp_path / "chunks", [0]),
        add_chunks(tmp_path / "new", [0], times=2),
    )

    def replace(*_):
        for file in longer.iterdir():
            file.replace(chunks / file.name)

    with pytest.raises(InteropError, match=r"train\.0\.gz changed while it was being converted"):
        convert_to_shards(chunks, tmp_path / "run", progress=replace)
    convert_to_shards(chunks, tmp_path / "run")
    assert digest(tmp_path / "run") == digest(chunks)


@pytest.mark.parametrize("earlier", [[], [0]])
@pytest.mark.parametrize("empty", [b"", gzip.compress(b"")], ids=["nothing", "gzip"])
def test_a_chunk_that_was_empty_is_taken_up_once_it_is_filled(tmp_path, earlier, empty):
    chunks, run = add_chunks(tmp_path / "chunks", earlier), tmp_path / "run"
    if earlier:
        convert_to_shards(chunks, run)
    (chunks / "train.1.gz").write_bytes(empty)
    assert convert_to_shards(chunks, run).added == 0
    assert convert_to_shards(add_chunks(chunks, [1]), run).added == 8
    assert digest(run) == digest(chunks)


def test_no_advice_drops_records_whose_sources_are_gone(cli, tmp_path):
    convert_to_shards(chunks := add_chunks(tmp_path / "chunks", [0, 1]), tmp_path / "run")
    (chunks / "train.0.gz").unlink()
    for flags in ([], ["--encoding", "raw"]):
        advice = cli("convert", add_chunks(chunks, [1], 3), "-o", tmp_path / "run", *flags).err
        assert "another folder, since 7 of this one's records" in advice
        assert "--overwrite" not in advice


@pytest.mark.parametrize(
    "name", ["t.1.gz.tmp", "t.1.tmp.gz", "t.1.gz.part", "t.1.gz~", "_temporary/0/t.1.gz"]
)
@pytest.mark.parametrize("way", ["folder", "glob", "expanded", "tar"])
def test_a_file_that_is_still_being_written_is_passed_over(cli, tmp_path, name, way):
    chunks = add_chunks(tmp_path / "chunks", [0])
    whole = (chunks / "train.0.gz").read_bytes()
    (chunks / name).parent.mkdir(parents=True, exist_ok=True)
    (chunks / name).write_bytes(whole)
    sources = {
        "folder": [chunks],
        "glob": [chunks / "*"],
        "expanded": sorted(chunks.iterdir()),
        "tar": [tar_of(tmp_path / "a.tar", {"train.0.gz": whole, name: whole})],
    }
    result = cli("convert", *sources[way], "-o", tmp_path / "run", "--json")
    assert result.json["records"] == 7
    assert ("still being written" in result.err) == (way != "tar")
    assert len(read_records(chunks / name)) == 7


def test_a_link_within_a_folder_doubles_nothing(tmp_path):
    chunks = add_chunks(tmp_path / "5", [0])
    (tmp_path / "latest").symlink_to(chunks)
    (chunks / "last.gz").symlink_to(chunks / "train.0.gz")
    (chunks / "up").symlink_to(tmp_path)
    assert len(read_records(tmp_path)) == len(read_records(chunks)) == 7


@pytest.mark.parametrize("name", ["a.tar", "a.tgz", "a.zip"])
@pytest.mark.parametrize("format", [None, "katago"])
def test_an_archive_of_katago_files_gives_them_all(tmp_path, name, format):
    file = FIXTURES / "katago-zero-policy-weight.npz"
    members = {"README": b"rows", "day/a.npz": file.read_bytes(), "day/b.npz": file.read_bytes()}
    if name == "a.zip":
        (tmp_path / name).write_bytes(zipped(members))
    else:
        tar_of(tmp_path / name, members, "w:gz" if name == "a.tgz" else "w")
    assert read_records(tmp_path / name, format).digest() == digest([file, file])


def test_a_damaged_katago_file_in_an_archive_costs_only_itself(tmp_path):
    sound = (file := FIXTURES / "katago-zero-policy-weight.npz").read_bytes()
    archive = tar_of(tmp_path / "a.tar", {"a.npz": sound[:900], "b.npz": sound})
    with pytest.raises(InteropError, match=r"a\.tar/a\.npz: the file is damaged"):
        len(read_records(archive))
    assert digest(archive, skip_bad=True) == digest(file)


def test_the_last_zip_in_a_file_does_not_pass_for_all_of_it(tmp_path):
    one = saved(records(), tmp_path / "a.npz").read_bytes()
    (tmp_path / "b.npz").write_bytes(one + one)
    for path in (tmp_path / "b.npz", tar_of(tmp_path / "c.tar", {"a.npz": one, "b.npz": one})):
        with pytest.raises(InteropError, match="comes before its members"):
            read_records(path, "npz")


def test_no_packed_member_is_passed_over_in_silence(tmp_path):
    text = chunk_text(go_arrays(side=5))
    nested = tar_of(tmp_path / "a.tar", {"a.txt": text, "more.zip": zipped({"b.txt": text})})
    assert len(read_records(nested)) == 12
    packed = tar_of(tmp_path / "b.tar", {"a.txt": text, "b.txt.xz": lzma.compress(text)})
    with pytest.raises(InteropError, match=r"b\.txt\.xz is packed in a way"):
        len(read_records(packed, skip_bad=True))


@pytest.mark.parametrize("has_checksums", [False, True])
def test_a_parquet_folder_as_spark_leaves_it(cli, tmp_path, has_checksums):
    dataset = records(12, generation=[3] * 6 + [10] * 6, worker=["a/b", "a/b", None] * 4)
    table = pq.read_table(saved(dataset, tmp_path / "a.parquet"))
    table, folder = table if has_checksums else table.drop_columns("crc32c"), tmp_path / "table"
    pq.write_to_dataset(table, folder, ["generation", "worker"])
    pq.write_metadata(table.schema, folder / "_metadata")
    (folder / "_SUCCESS").touch()
    for name in ("_temporary", "_old"):
        shutil.copytree(folder / "generation=3", folder / name / "0")
    order = [2, 5, 0, 1, 3, 4, 8, 11, 6, 7, 9, 10]
    assert digest(folder) == digest(folder / "generation=*") == dataset[order].digest()
    assert cli("check", folder).status == 0
    convert_to_shards(folder, tmp_path / "run")
    assert digest(tmp_path / "run") == digest(folder)
    (folder / "_delta_log").mkdir()
    (folder / "_delta_log/0.json").touch()
    assert "Delta table" in cli("info", folder).err


def test_partitions_around_whole_files_and_of_arrow(tmp_path):
    for name in ("a.parquet", "a.arrow"):
        saved(records(2), tmp_path / name[2:] / "rate=0.5/id=007" / name)
    found = read_records(tmp_path / "parquet")[0]
    assert (found["rate"], found["id"]) == (0.5, "007")
    assert digest(tmp_path / "arrow") == records(2).digest()
    table = pa.table(dataset := records(2, n=[1, 2]))
    hive = {"partitioning": ["n"], "partitioning_flavor": "hive"}
    ds.write_dataset(table, tmp_path / "ipc", format="ipc", **hive)
    assert digest(tmp_path / "ipc") == dataset.digest()


@pytest.mark.parametrize("flags", [[], ["--shuffle"]])
@pytest.mark.parametrize("name", ["out.arrow", "out"])
def test_skipping_every_record_is_an_error_and_replaces_nothing(cli, tmp_path, name, flags):
    (bad := tmp_path / "bad.gz").write_bytes(gzip.compress(b"nonsense\n" * 40))
    out = saved(records(), tmp_path / name)
    result = cli("convert", bad, "-o", out, "--from", "leela", "--skip-bad", "--overwrite", *flags)
    assert (result.status, digest(out)) == (2, records().digest())
    assert "no record is left after skipping" in result.err
    assert cli("info", bad, "--from", "leela", "--skip-bad").status == 2


def lc0_chunk(count):
    record = np.zeros(8356, np.uint8)
    record[[0, 4]] = 6, 1
    chunk = np.tile(record, (count, 1))
    chunk[:, 7440:8272] = np.random.default_rng(0).integers(0, 256, (count, 832))
    return chunk.tobytes()


@pytest.mark.parametrize("place", [-6, 400], ids=["checksum", "deflate"])
@pytest.mark.parametrize("format", ["lc0", "binary", "text"])
def test_a_dropped_chunk_counts_as_all_its_records(tmp_path, format, place):
    if format == "lc0":
        chunk = gzip.compress(lc0_chunk(130))
    else:
        dataset = Records.from_arrays(**go_arrays(130), encoding="leela")
        chunk = saved(dataset, tmp_path / "a.gz", binary=format == "binary").read_bytes()
    damaged = bytearray(chunk)
    damaged[place if place < 0 else len(chunk) * 3 // 4] ^= 0xFF
    (tmp_path / "a.gz").write_bytes(chunk)
    (tmp_path / "b.gz").write_bytes(damaged)
    opened = read_records(tmp_path, skip_bad=True)
    assert (len(opened), opened.skipped) == (130, pytest.approx(130, abs=2 * (format == "text")))
