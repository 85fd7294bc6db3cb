"""Finding a network within its file, which may be gzip or an archive."""

import io
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from interop.errors import attributed_to
from interop.formats.common.declaration import Format
from interop.formats.common.probe import Probe
from interop.limits import Inflation
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.inflation import DAMAGE
from interop.storage.streams import Stream, streams

File: TypeAlias = "io.BufferedReader[Any]"

PIECE_BYTES = 1 << 20
_WEIGHTS = Inflation(32, 1 << 27)  # Trained ones hardly compress.


def read_net(path: Path, format: Format, parse: Callable[[File], Model]) -> Model:
    """`parse` reads to the end, so that a checksum counts. Its `ValueError` means damage."""

    def is_net(member: Stream) -> bool:
        recognise = format.forms["model"].recognise
        return bool(recognise and recognise(Probe(member.name, member.head)))

    with attributed_to(path, ValueError, *DAMAGE), closing(streams(path, is_net)) as members:
        models: list[Model] = []
        for member in members:
            require(not models, "it holds several networks; unpack it, and choose one")
            models.append(parse(member.file))
        require(models, f"found no {format.name} network in it")
        models[0].check()
    return replace(models[0], name=path.name.partition(".")[0] or format.name)


def whole_message(file: File, path: Path) -> memoryview:
    """All of a protobuf message, which declares no size."""
    content, stored = bytearray(), path.stat().st_size
    while piece := file.read(PIECE_BYTES):
        content += piece
        _WEIGHTS.require(len(content), stored)
        require(len(content) < 2**31, "it is over protobuf's limit of 2 GiB")
    return memoryview(content).toreadonly()
