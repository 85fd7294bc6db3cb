"""Formats that are read as streams: what happens at a bad record, or in a damaged file."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, UnreachableError, attributed_to
from interop.formats.common.declaration import Format
from interop.formats.common.probe import Probe
from interop.records.dense import Array
from interop.records.parts import Part, Skipped
from interop.storage.inflation import DAMAGE
from interop.storage.places import Place
from interop.storage.streams import HEAD_BYTES, Stream, UnknownPacking, read_up_to, streams

T = TypeVar("T")

MAX_BAD = 10_000
"""By how many the bad records or games of one stream may outnumber its sound records."""

_HELD_BYTES = 1 << 26
_WAY_OUT = "--skip-bad (skip_bad=True) drops what is bad and counts it"


class Fault(NamedTuple):
    """What a decoder has stepped over. `record` counts from the stream's start, bad ones too."""

    record: int
    cause: str
    records: int = 1

    def skip_or_raise(self, source: object, skip_bad: bool) -> Skipped:
        if not skip_bad:
            raise BadRecordError(str(source), self.record, f"{self.cause}. {_WAY_OUT}")
        return Skipped(self.records, str(BadRecordError(str(source), self.record, self.cause)))


class OtherDataset(InteropError):
    """Sound records that cannot join the ones before them, which `skip_bad` must not hide."""


class _GivenUp(InteropError):
    """A stream is so bad that nothing tells how many records it has."""


class RecordSize(NamedTuple):
    """One of the two is the same for every record."""

    bytes: int = 0
    lines: int = 0


Decoded = Iterator[pa.RecordBatch | Fault | Skipped]


def first_found(
    paths: Iterable[Place], wanted: Callable[[Stream], bool], probe: Callable[[Stream], T | None]
) -> T | None:
    """The first answer of `probe`. A damaged stream has none, and is reported when it is read."""
    for path in paths:
        with attributed_to(path), closing(streams(path, wanted)) as members, suppress(*DAMAGE):
            for member in members:
                with suppress(*DAMAGE):
                    if (found := probe(member)) is not None:
                        return found
    return None


@dataclass(frozen=True)
class ChunkReader:
    what: str
    wanted: Callable[[Stream], bool]
    """Picks among the members of an archive."""
    decode: Callable[[Stream], Decoded]
    skip_bad: bool
    has_checksums: bool = False
    """Whether the decoder would notice a changed byte by itself."""
    size_of_record: Callable[[bytes], RecordSize | None] = lambda head: None
    """In a stream that starts so. It tells how many records a damaged one had."""

    def parts(self, paths: list[Place]) -> list[Part]:
        parts = [Part(path, partial(self.read, path)) for path in paths]
        for part in parts:
            part.has_checksums = self.has_checksums
        return parts

    def read(self, path: Place) -> Iterator[pa.RecordBatch | Skipped]:
        with closing(streams(path, self.wanted)) as members:
            for number in count():
                try:
                    with attributed_to(path, *DAMAGE):
                        chunk = next(members, None)
                        if chunk is None and number == 0:
                            raise InteropError(f"found no {self.what} in this archive")
                except InteropError as error:
                    yield skipped_or_raised(error, 1, self.skip_bad)
                    return
                if chunk is None:
                    return
                yield from self._read_chunk(chunk)

    def _read_chunk(self, chunk: Stream) -> Iterator[pa.RecordBatch | Skipped]:
        # gzip reveals changed bytes only at its end. When the run is to go on after that, the
        # records are held back until then, since any of them may be wrong.
        held: list[pa.RecordBatch] = []
        holding, held_bytes, seen = self.skip_bad and not self.has_checksums, 0, 0
        measured = _Measured(chunk)
        chunk = chunk._replace(file=io.BufferedReader(measured, HEAD_BYTES)) if holding else chunk
        try:
            with attributed_to(chunk.name, *DAMAGE):
                for item in _unless_hopeless(self.decode(chunk)):
                    seen += len(item) if isinstance(item, pa.RecordBatch) else item.records
                    if isinstance(item, Fault):
                        yield item.skip_or_raise(chunk.name, self.skip_bad)
                    elif holding and held_bytes <= _HELD_BYTES and not isinstance(item, Skipped):
                        held.append(item)
                        held_bytes += item.nbytes
                    else:
                        yield from held
                        yield item
                        held = []
        except (BadRecordError, OtherDataset, UnreachableError):
            raise
        except InteropError as error:
            unseen = 0
            if isinstance(error.__cause__, EOFError):
                yield from held
                held = []
            elif held_bytes > _HELD_BYTES:
                raise InteropError(f"{error}. It is too long to take back: leave it out") from error
            elif (
                holding
                and not isinstance(error, _GivenUp)
                and (size := self.size_of_record(measured.head))
            ):
                unseen = max(measured.records(size) - seen, 0)
            yield skipped_or_raised(error, max(1, sum(map(len, held)) + unseen), self.skip_bad)
        else:
            yield from held


class _Measured(io.RawIOBase):
    """Passes a stream on, and counts its bytes and lines."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._bytes, self._lines, self.head = stream, 0, 0, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._stream.file.read1(len(buffer)) if self._bytes else self._first(len(buffer))
        buffer[: len(piece)] = piece
        self._bytes, self._lines = self._bytes + len(piece), self._lines + piece.count(b"\n")
        return len(piece)

    def _first(self, size: int) -> bytes:
        self.head = self._stream.head
        return self._stream.file.read(min(size, len(self.head)))

    def records(self, size: RecordSize) -> int:
        """Of the whole stream. For lines past the damage, it goes by those before."""
        with suppress(*DAMAGE):
            while self.read(1 << 20):
                pass
        whole = max(self._bytes, self._stream.declared_size())
        if size.bytes:
            return round(whole / size.bytes)
        return round(self._lines / size.lines * whole / max(self._bytes, 1))


def skipped_or_raised(error: InteropError, records: int, skip_bad: bool) -> Skipped:
    if isinstance(error, UnreachableError | UnknownPacking):
        raise error
    if not skip_bad:
        raise InteropError(f"{error}. {_WAY_OUT}") from error
    return Skipped(records, str(error))


def _unless_hopeless(items: Decoded) -> Decoded:
    """Explaining a fault is slow, and a small gzip can hold millions."""
    excess = 0
    for item in items:
        if isinstance(item, pa.RecordBatch):
            excess -= item.num_rows
        elif isinstance(item, Fault) and (excess := excess + 1) > MAX_BAD:
            raise _GivenUp(
                f"its bad records outnumber the sound ones by over the limit of {MAX_BAD:,}, "
                "so it is given up"
            )
        yield item


Checks = list[tuple[Any, Callable[[int], str]]]
"""For each rule, which rows break it, and the message for one of them."""


def faults(checks: Checks, first: int) -> tuple[list[Fault], Array]:
    """A fault for each row that breaks a rule, and the mask of the sound rows."""
    bad = np.logical_or.reduce([broken for broken, _ in checks])
    found = [
        Fault(first + row, next(explain(row) for broken, explain in checks if broken[row]))
        for row in np.flatnonzero(bad).tolist()
    ]
    return found, ~bad


def decode_fixed(
    file: io.BufferedReader,
    dtype: np.dtype[Any],
    version: int,
    check: Callable[[Array], Checks],
    convert: Callable[[Array], pa.RecordBatch],
) -> Decoded:
    """Decode records of one size, each of which starts with the field "version"."""
    rows = max(2, (1 << 23) // dtype.itemsize)
    for first in count(0, rows):
        data, cut = read_up_to(file, rows * dtype.itemsize)
        records = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
        found, sound = faults([_version_check(records, version, first), *check(records)], first)
        yield from found
        if sound.any():
            yield convert(records[sound] if found else records)
        if cut:
            raise cut
        if spare := len(data) % dtype.itemsize:
            cause = f"the chunk ends after {spare} of its {dtype.itemsize} bytes"
            yield Fault(first + len(records), cause)
        if len(records) < rows:
            return


def _version_check(records: Array, version: int, first: int) -> tuple[Array, Callable[[int], str]]:
    found = records["version"]
    other = found != version
    if (twice := other[:-1] & other[1:]).any():
        raise InteropError(
            f"from record {first + twice.argmax()} on, records do not start every "
            f"{records.itemsize} bytes with the number {version}; bytes were lost or added"
        )
    return other, lambda row: f"expected it to start with the number {version}, found {found[row]}"


def recognises(format: Format, member: Stream, kind: str = "records") -> bool:
    """Whether an archive's member holds this kind in this format, by its own recogniser."""
    recognise = format.forms[kind].recognise
    return bool(recognise and recognise(Probe(member.name, member.head)))


def is_named_as_chunk(format: Format, member: Stream) -> bool:
    """Any gzip file may be a damaged chunk, unless it is the engine's network."""
    return member.name.lower().endswith(".gz") and not recognises(format, member, "model")
