"""Outputs that are, or lie among, their own sources; and the parts of a split."""

import os

import numpy as np
import pytest
from shard_support import add_chunks, digest
from support import records, saved

import interop
from interop import InteropError, Records, read_records

KINDS = [("", []), (".arrow", []), ("", ["--to", "gotch"])]


@pytest.fixture
def source(tmp_path):
    return saved(records(1000, game=np.arange(1000) // 5, n=range(1000)), tmp_path / "all.arrow")


def numbers(*paths):
    return sorted(read_records(paths).to_numpy()["n"].tolist())


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("suffix", "flags"), KINDS)
def test_the_parts_of_a_split_can_be_split_again_in_place(cli, source, tmp_path, suffix, flags):
    out, parts = tmp_path / f"z{suffix}", [tmp_path / f"z-{n}{suffix}" for n in range(3)]
    assert cli("convert", source, "-o", out, "--split", "0.4,0.3,0.3", *flags).status == 0
    again = cli("convert", *parts, "-o", out, "--split", "0.8,0.2", "--overwrite", *flags)
    assert (again.status, again.err) == (0, "")
    assert numbers(*parts[:2]) == list(range(1000))
    assert not list(tmp_path.glob("z-2*"))


@pytest.mark.parametrize(("suffix", "flags"), KINDS)
def test_a_split_leaves_no_part_of_the_last_one(cli, source, tmp_path, suffix, flags):
    command = ["convert", source, "-o", tmp_path / f"z{suffix}", *flags, "--split"]
    assert cli(*command, "0.4,0.2,0.2,0.2").status == 0
    assert cli(*command, "0.8,0.2").status == 2
    assert cli(*command, "0.8,0.2", "--overwrite").status == 0
    assert numbers(tmp_path / "z-*" if suffix else tmp_path / "z-?") == list(range(1000))
    assert not list(tmp_path.glob("z-[23]*"))


def test_a_file_that_only_looks_like_a_part_is_not_deleted(cli, source, tmp_path):
    for number in range(3):
        os.utime(saved(records(), tmp_path / f"z-{number}.arrow"), (number, number))
    before = snapshot(tmp_path)
    result = cli("convert", source, "-o", tmp_path / "z.arrow", "--split", "0.5,0.5", "--overwrite")
    assert "z-2.arrow would pass for a part of this split" in result.err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("suffix", "flags"), KINDS)
def test_the_parts_appear_together(cli, source, tmp_path, monkeypatch, suffix, flags):
    command = ["convert", source, "-o", tmp_path / f"z{suffix}", "--split", "0.5,0.5", *flags]
    cli(*command)
    parts, batches = [tmp_path / f"z-{n}{suffix}" for n in range(2)], Records.batches
    before, shares = list(map(digest, parts)), set()

    def fail_in_the_second(self, *arguments):
        shares.update(self.parts if self.parts[0].source == "a split" else ())
        if len(shares) == 2:
            raise InteropError("out of luck")
        return batches(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Records, "batches", fail_in_the_second)
        assert "out of luck" in cli(*command, "--seed", 1, "--overwrite").err
    assert list(map(digest, parts)) == before


@pytest.mark.parametrize("name", ["all.arrow", "all"])
@pytest.mark.parametrize("pattern", ["", "*", "expanded"])
def test_an_output_is_not_read_with_its_own_sources(cli, tmp_path, name, pattern):
    saved(records(), tmp_path / "a.arrow")

    def convert():
        sources = sorted(tmp_path.iterdir()) if pattern == "expanded" else [tmp_path / pattern]
        return cli("convert", *sources, "-o", tmp_path / name, "--overwrite")

    assert convert().status == 0
    before = snapshot(tmp_path)
    assert "among its own sources" in convert().err
    with pytest.raises(InteropError, match="among its own sources"):
        saved(read_records(tmp_path).shuffle(), tmp_path / name, overwrite=True)
    assert snapshot(tmp_path) == before


def test_the_same_for_sequences(cli, tmp_path):
    interop.write_sequences(interop.Sequences.from_ragged([np.ones((3, 2))]), tmp_path / "a.arrow")
    command = ["convert", tmp_path, "-o", tmp_path / "all.arrow", "--overwrite"]
    assert cli(*command).status == 0
    assert "among its own sources" in cli(*command).err


def test_shards_can_grow_inside_their_source_folder(cli, tmp_path):
    for numbers_so_far in ([0], [0, 1]):
        chunks = add_chunks(tmp_path / "chunks", numbers_so_far)
        assert cli("convert", chunks, "-o", chunks / "run").err == ""
        assert digest(chunks / "run") == digest(chunks / "*.gz")
    assert "may hold nothing else" in cli("convert", chunks / "run", "-o", chunks / "run/a.npz").err


def test_a_file_can_be_extended_on_purpose_but_not_replaced_by_one_share(source):
    saved(Records.concat([read_records(source), read_records(source)[:5]]), source, overwrite=True)
    assert len(read_records(source)) == 1005
    with pytest.raises(InteropError, match="other shares of this split"):
        saved(read_records(source).split([0.5, 0.5])[0], source, overwrite=True)
