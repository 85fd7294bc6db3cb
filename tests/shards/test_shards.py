"""Converting into a folder of shards: the manifest, appending, and resuming after an error."""

import gzip
import hashlib
import json
import os
import shutil

import numpy as np
import pytest
from filelock import FileLock
from shard_support import add_chunks, contents, digest, stamps
from support import VECTORS, go_arrays, read_table, records, saved

from interop import InteropError, Records, convert_to_shards, read_records
from interop.shards import executors


@pytest.fixture
def source(tmp_path):
    return add_chunks(tmp_path / "chunks", range(6))  # 49 records


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(params=["in order", "spread"])
def convert(request, monkeypatch):
    """Spread, it makes the jobs that Ray would get, and runs them backwards as strangers."""
    if request.param == "spread":
        run = executors._Local.run
        monkeypatch.setattr(executors._Local, "spreads", True)
        monkeypatch.setattr(
            executors._Local, "run", lambda self, jobs, _: run(self, jobs[::-1], {})
        )
    return convert_to_shards


def manifest_of(folder):
    return json.loads(folder.with_name(f"{folder.name}.manifest.json").read_bytes())


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_manifest_has_sources_counts_and_checksums(cli, source, out):
    assert cli("convert", source, "-o", out, "--shard-size", 20).out == (
        f"Wrote 49 records to {out} (arrow).\n"
    )
    manifest = manifest_of(out)
    assert [(each["path"], each["records"], each["sha256"]) for each in manifest["sources"]] == [
        (str(file), len(read_records(file)), sha256(file)) for file in sorted(source.iterdir())
    ]
    assert [(each["file"], each["records"], each["sha256"]) for each in manifest["shards"]] == [
        (file.name, len(read_table(file)), sha256(file)) for file in sorted(out.iterdir())
    ]
    assert sorted(path.name for path in out.parent.iterdir()) == [
        "chunks",
        "out",
        "out.manifest.json",
    ]


@pytest.mark.parametrize("size", [1, 7, 15, 49, 50])
@pytest.mark.parametrize("workers", [1, 3])
def test_the_shards_are_those_of_a_plain_write(convert, source, out, size, workers):
    convert(source, out, shard_size=size, workers=workers)
    plain = saved(read_records(source), out.with_name("plain"), shard_size=size)
    assert contents(out) == contents(plain)


def test_new_sources_are_appended_and_old_shards_left_alone(cli, convert, source, out):
    convert(source, out, shard_size=20)
    before = stamps(out)
    assert "is up to date, with 49 records in 3 shards" in cli("convert", source, "-o", out).out
    add_chunks(source, [6, 7, 8])
    done = convert(source, out, shard_size=20)
    assert (done.added, done.written) == (26, 2)
    later = add_chunks(source.with_name("later"), [9])
    assert "Added 8 records" in cli("convert", later, "-o", out).out
    assert stamps(out).items() >= before.items()
    assert digest(out) == digest([source, later])
    assert cli("check", out).status == 0


def test_a_source_is_known_by_its_bytes(cli, source, out):
    convert_to_shards(source, out)
    os.utime(source / "train.0.gz", (1, 1))
    assert convert_to_shards(source, out).added == 0
    moved = source.rename(source.with_name("moved"))
    assert "holds 6 sources already, under another name" in cli("convert", moved, "-o", out).err
    shutil.copy(moved / "train.0.gz", moved / "train.6.gz")
    assert convert_to_shards(moved, out).added == 7
    assert digest(out) == digest(moved)


def test_a_lost_shard_is_refused_and_then_rebuilt(cli, convert, source, out):
    convert(source, out, shard_size=10)
    convert(add_chunks(source, [6]), out, shard_size=4)
    whole, before = contents(out), stamps(out)
    (out / "shard-000004.arrow").unlink()
    (out / "shard-000001.arrow").write_bytes(b"ARROW1")
    assert "shard-000001.arrow has changed; delete it" in cli("convert", source, "-o", out).err
    (out / "shard-000001.arrow").unlink()
    assert "shard-000001.arrow is missing; convert again" in cli("info", out).err
    with pytest.raises(InteropError, match=r"is lost; to rebuild it, give .*train\.1\.gz"):
        convert(source / "train.0.gz", out)
    assert convert(source, out).written == 2
    assert contents(out) == whole
    assert len(stamps(out).items() - before.items()) == 2


def corrupt(path):
    """A wrong outcome that still parses. Only gzip's checksum, at the very end, reveals it."""
    sound = path.read_bytes()
    text = gzip.decompress(sound).replace(b"\n-1\n", b"\n1\n", 1)
    path.write_bytes(gzip.compress(text)[:-8] + sound[-8:])


@pytest.mark.parametrize("remedy", ["skip", "delete", "restore"])
def test_work_before_a_bad_source_is_kept(cli, source, out, remedy):
    """The bad chunk is long, so that wrong records are in finished shards before its end."""
    add_chunks(source, [0, 4], times=4000)
    corrupt(source / "train.4.gz")
    command = ["convert", source, "-o", out, "--shard-size", 8000]
    assert "train.4.gz: the file is damaged" in cli(*command).err
    assert "its conversion has not finished" in cli("info", out).err
    if remedy == "delete":
        (source / "train.4.gz").unlink()
    if remedy == "restore":
        add_chunks(source, [4])
    result = cli(*command, *["--skip-bad"] * (remedy == "skip"))
    assert "of an interrupted run" in result.err
    assert digest(out) == digest(source, skip_bad=True)
    assert bool(manifest_of(out)["sources"][4]["skipped"]) == (remedy == "skip")


def test_skipped_records_are_not_forgotten_by_a_strict_rerun(convert, source, out):
    corrupt(source / "train.1.gz")

    def interrupt(records, share):
        if list(out.parent.glob(".out.partial/shard-000003.*")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert(source, out, shard_size=5, skip_bad=True, progress=interrupt)
    with pytest.raises(InteropError, match=r"train\.1\.gz"):
        convert(source, out, shard_size=5)
    assert convert(source, out, shard_size=5, skip_bad=True).resumed
    assert digest(out) == digest(source, skip_bad=True)


def test_a_failed_append_leaves_the_folder_as_it_was(convert, source, out):
    convert(source, out, shard_size=5)
    before = stamps(out), manifest_of(out)
    corrupt(add_chunks(source, [6, 7, 8]) / "train.8.gz")
    with pytest.raises(InteropError, match=r"train\.8\.gz"):
        convert(source, out, shard_size=5)
    assert (stamps(out), manifest_of(out)) == before
    assert len(read_records(out)) == 49


def test_games_are_numbered_across_files_and_runs(convert, tmp_path, out):
    (games := tmp_path / "games").mkdir()
    for name in "abc":
        (games / f"{name}.sgf").write_text("(;SZ[5]RE[B+1];B[aa];W[bb];B[cc])(;SZ[5];B[dd])")
        if name != "a":
            convert(games, out, shard_size=3)
    assert read_records(out).to_numpy()["game"].tolist() == [0, 0, 0, 1, 2, 2, 2, 3, 4, 4, 4, 5]
    assert digest(out) == digest(games)


def test_planes_that_prove_wider_start_the_work_again(convert, tmp_path, out):
    (source := tmp_path / "minigo").mkdir()
    for number in range(3):
        data = go_arrays(side=5, seed=number)
        data["planes"][-1, 0, 0, 0] = 1 + 6 * (number == 2)
        saved(Records.from_arrays(**data), source / f"{number}.tfrecord")
        if number == 1:
            convert(source, narrow := tmp_path / "narrow", shard_size=4, layout="nhwc")
    convert(source, out, shard_size=4, layout="nhwc")
    assert digest(out) == digest(source, layout="nhwc")
    with pytest.raises(InteropError, match="need uint8, but the shards have bool; use --overwrite"):
        convert(source, narrow, layout="nhwc")


def test_no_records_still_make_a_shard(convert, tmp_path, out):
    convert(empty := saved(records(0), tmp_path / "a.arrow"), out)
    assert digest(out) == records(0).digest()
    convert(saved(records(), tmp_path / "b.arrow"), out)
    (out / "shard-000000.arrow").unlink()
    convert(empty, out)
    assert digest(out) == records().digest()


def test_selections_have_a_manifest_but_cannot_grow(cli, source, out):
    flags = ["--sample", 0.8, "--split", "0.5,0.5", "--group", "none", "--shuffle", "--seed", 3]
    for _ in range(2):
        assert cli("convert", source, "-o", out, "--shard-size", 5, *flags).status == 0
    assert cli("convert", source, "-o", f"{out}.arrow", *flags).status == 0
    assert [digest(f"{out}-{n}") for n in (0, 1)] == [digest(f"{out}-{n}.arrow") for n in (0, 1)]
    add_chunks(source, [6])
    assert "the set of sources has changed" in cli("convert", source, "-o", out, *flags).err


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda at: add_chunks(at / "chunks", [2], 3), [], "train.2.gz has changed since"),
        (lambda at: None, ["--encoding", "minigo-agz"], "with no options, not encoding=minigo-agz"),
        (lambda at: saved(records(), at / "out/mine.arrow"), [], "not in the folder's manifest"),
        (lambda at: (at / "out.manifest.json").unlink(), [], "already exists; use --overwrite"),
        (lambda at: (at / "out.manifest.json").write_text('{"format": "arrow"}'), [], "damaged"),
        (lambda at: None, ["--address", "127.0.0.1:1"], "add --executor ray"),
        (lambda at: None, ["--executor", "spark"], "choose from local, ray"),
        (lambda at: None, ["--batch-size", 3], "is no option for writing arrow"),
        (lambda at: None, ["--board-size", 9], "is no option for reading leela"),
    ],
)
def test_refusals_change_nothing(cli, source, out, change, flags, message):
    convert_to_shards(source, out)
    change(out.parent)
    before = stamps(out)
    result = cli("convert", source, "-o", out, *flags)
    assert (result.status, stamps(out)) == (2, before)
    assert message in result.err


def test_other_records_are_not_appended(cli, source, out):
    convert_to_shards(source, out)
    other = saved(records(), out.with_name("other.arrow"))
    assert "its encoding is raw, unlike the leela" in cli("convert", other, "-o", out).err
    assert "among its own sources" in cli("convert", out, "-o", out).err
    assert "folder of Arrow shards" in cli("convert", out, "-o", "a.npz", "--executor", "ray").err


def test_overwriting_replaces_an_export_or_the_source_itself(cli, source, out):
    saved(read_records(source), out, "gotch")
    convert_to_shards(source, out, shard_size=5, overwrite=True)
    convert_to_shards(out, out, shard_size=30, compression="none", overwrite=True)
    assert sorted(path.name for path in out.parent.rglob("*") if "train" not in path.name) == [
        *("chunks", "out", "out.manifest.json", "shard-000000.arrow", "shard-000001.arrow")
    ]
    assert digest(out) == digest(source)


def test_a_deleted_folder_is_free_although_its_manifest_stays(cli, source, out):
    other = saved(records(), out.with_name("other.arrow"))
    for flags in ([], ["--to", "gotch"]):
        convert_to_shards(source, out, overwrite=True)
        shutil.rmtree(out)
        assert cli("convert", other, "-o", out, *flags).status == 0
        assert digest(out) == records().digest()


def test_a_manifest_beside_its_folder_is_not_a_second_source(cli, source, tmp_path):
    for name in "ab":
        convert_to_shards(source, tmp_path / "runs" / name)
    for pattern in ("runs", "runs/*", "runs/*.json"):
        result = cli("info", tmp_path / pattern, "--json")
        assert (result.json["records"], result.err) == (98, "")


def test_two_conversions_do_not_share_a_folder(cli, source, out):
    (work := out.with_name(".out.partial")).mkdir()
    with FileLock(work / "lock"):
        assert "another conversion holds" in cli("convert", source, "-o", out).err
        assert work.exists()


def test_the_frozen_folder_opens_and_can_be_extended(cli, tmp_path):
    shutil.copytree(VECTORS / "shards", tmp_path, dirs_exist_ok=True)
    folder, example = tmp_path / "example", read_records(VECTORS / "example.arrow")
    assert cli("check", folder).status == 0
    assert digest(folder) == example.digest()
    assert convert_to_shards(VECTORS / "example.arrow", folder).renamed == 1
    convert_to_shards(saved(example[np.array([1])], tmp_path / "more.arrow"), folder)
    assert digest(folder) == example[[0, 1, 1]].digest()
