"""Our zips in `zipfile`, and its zips in our reader."""

import io
import struct
import zipfile

import numpy as np
import pytest

from interop.errors import InteropError
from interop.storage import zips

MEMBERS = {"a": b"", "größe/b": b"xyz" * 999, "c": np.random.default_rng(0).bytes(200_000)}


def write(path, level=0, members=MEMBERS):
    with zips.created(path, level, b"a comment") as archive:
        for name, content in members.items():
            zips.add_member(archive, name, content[:5], content[5:])
    return path.read_bytes()


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("zip64_from", [1 << 31, 100])
def test_zipfile_reads_what_is_written(tmp_path, monkeypatch, level, zip64_from):
    monkeypatch.setattr(zips, "_NEEDS_ZIP64", zip64_from)
    content = write(tmp_path / "a", level)
    assert content == write(tmp_path / "b", level)
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == MEMBERS
        assert archive.comment == b"a comment"
        for entry in archive.infolist():
            lengths = struct.unpack_from("<26xHH", content, entry.header_offset)
            assert level or (entry.header_offset + 30 + sum(lengths)) % 64 == 0
    with zips.opened(tmp_path / "a") as archive:
        assert {name: zips.read_description(archive, name) for name in MEMBERS} == MEMBERS


def test_what_a_zip_cannot_hold(tmp_path):
    for name in ("a\0b", "a" * 70_000):
        with pytest.raises(InteropError, match="cannot hold the name"):
            write(tmp_path / "a", members={name: b""})
    with pytest.raises(InteropError, match="64 KiB"), zips.created(tmp_path / "a", 0, bytes(65536)):
        pass


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_members_of_other_methods_read_in_turn_and_are_checked(method):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as packed:
        for name, content in MEMBERS.items():
            packed.writestr(name, content)
    with zips.within(file) as archive:
        streams = [archive.stream(entry) for entry in archive.infolist()]
        starts = [stream.read(7) for stream in streams]
        assert [a + b.read() for a, b in zip(starts, streams, strict=True)] == [*MEMBERS.values()]
        archive.getinfo("c").CRC ^= 1
        with pytest.raises(zipfile.BadZipFile, match="checksum"):
            archive.stream(archive.getinfo("c")).read()
