"""Finding sources, and replacing outputs."""

import errno
import threading
from pathlib import Path

import pytest
from support import arrays, assert_holds, chunk_text, go_arrays, records, saved

from interop import InteropError, Records, read_records, write_records

OUTPUTS = [("a.arrow", "arrow"), ("a", "arrow"), ("a", "dl4j")]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("name", "format"), OUTPUTS)
def test_an_output_is_replaced_only_on_request(tmp_path, name, format):
    path = saved(records(600), tmp_path / name, format)
    before = snapshot(tmp_path)
    with pytest.raises(InteropError, match="--overwrite"):
        saved(records(3), path, format)
    assert snapshot(tmp_path) == before
    saved(read_records(path)[:3], path, format, overwrite=True)
    assert read_records(path).digest() == records(600)[:3].digest()


@pytest.mark.parametrize(("name", "format"), OUTPUTS)
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "")])
def test_a_failure_loses_nothing_and_leaves_nothing(tmp_path, name, format, workers, error):
    def fail(*_):
        raise error

    path = saved(records(), tmp_path / name, format)
    before, threads = snapshot(tmp_path), threading.active_count()
    with pytest.raises(KeyboardInterrupt if not error.args else InteropError):
        saved(records(30_000), path, format, overwrite=True, workers=workers, progress=fail)
    assert (snapshot(tmp_path), threading.active_count()) == (before, threads)


def test_a_failed_swap_is_undone(tmp_path, monkeypatch):
    path, rename = saved(records(), tmp_path / "a", "gotch"), Path.rename
    before = snapshot(tmp_path)

    def failing(source, destination):
        if source.match("new/a.manifest.json"):
            raise OSError(errno.EIO, "")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InteropError, match="Input/output error"):
        saved(records(3), path, "gotch", overwrite=True)
    assert snapshot(tmp_path) == before


def test_replacing_an_export_removes_the_files_beside_it(tmp_path):
    path = saved(records(game=["a"] * 20), tmp_path / "a", "gotch")
    saved(records(), path, "arrow", overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InteropError, match=r"holds thesis\.tex"):
        saved(records(), tmp_path, overwrite=True)


def test_an_empty_folder_and_missing_parents_are_fine(tmp_path):
    assert_holds(read_records(saved(records(), tmp_path)), arrays())
    assert_holds(read_records(saved(records(), tmp_path / "x/y/a.arrow")), arrays())


def test_content_decides_before_the_name(tmp_path):
    path = saved(records(), tmp_path / "a.arrow").rename(tmp_path / "a[1].gz")
    assert_holds(read_records(path), arrays())


def test_formats_mix_in_a_list_but_not_in_a_folder(tmp_path):
    data = go_arrays()
    (tmp_path / "a").write_bytes(chunk_text(data))
    saved(Records.from_arrays(**data), tmp_path / "b.arrow")
    assert len(read_records(sorted(tmp_path.iterdir()), encoding="leela")) == 12
    with pytest.raises(InteropError, match=r"b\.arrow: its encoding is raw"):
        read_records(sorted(tmp_path.iterdir()))
    with pytest.raises(InteropError, match="both arrow and leela"):
        read_records(tmp_path)
    assert len(read_records(tmp_path, "leela")) == 6


def test_a_damaged_file_among_its_kind_is_not_passed_over(tmp_path):
    (tmp_path / "games.1.txt").write_bytes(chunk_text(go_arrays()))
    (tmp_path / "games.2.txt").write_bytes(b"?" * 9000)
    with pytest.raises(InteropError, match=r"games\.2\.txt: record 0"):
        len(read_records(tmp_path))


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = Records.from_arrays(**go_arrays())
    opened = [
        read_records(saved(dataset, *output)) for output in [*OUTPUTS[::2], ("a.gz", "leela")]
    ]
    monkeypatch.chdir("/")
    assert {each.digest() for each in opened} == {dataset.digest()}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda at: read_records(at / "*.gz"), "no such file"),
        (lambda at: read_records("/dev/null", "leela"), "a pipe or a device"),
        (lambda at: read_records([]), "at least one"),
        (lambda at: read_records(at), "found no records in it"),
        (lambda at: read_records(at / "notes"), "cannot tell its format.*--from"),
        (lambda at: read_records(at / "notes", "arrow"), "starts with ARROW1"),
        (lambda at: read_records(at / "notes", "sgml"), "unknown format 'sgml'; choose from arrow"),
        (
            lambda at: read_records(at / "notes", "leela", layout="nhwc"),
            "no option for reading leela",
        ),
        (lambda at: write_records(records(), at / "a.xyz"), "--to"),
        (
            lambda at: write_records(records(), at / "a.arrow", binary=True),
            "--binary .* writing arrow",
        ),
        (lambda at: write_records(records(), at / "a.arrow", compression="zip"), "zstd, lz4, none"),
        (lambda at: write_records(records(), at / "a.arrow", shard_size=5), "into a folder"),
        (lambda at: write_records(records(), at / "a.arrow", workers=0), "at least 1"),
        (lambda at: write_records(records(), at / "notes/a.arrow"), "notes"),
    ],
)
def test_mistakes_are_explained(tmp_path, call, message):
    (tmp_path / "notes").write_text("hello\n")
    with pytest.raises(InteropError, match=message):
        call(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "notes"]
