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
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.inflation import DAMAGE, FREE_BYTES
from interop.storage.streams import Stream, streams

File: TypeAlias = "io.BufferedReader[Any]"

PIECE_BYTES = 1 << 20
_MAX_MESSAGE, _MAX_RATIO = 1 << 31, 32  # Trained weights hardly compress.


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
    limit = min(FREE_BYTES + _MAX_RATIO * path.stat().st_size, _MAX_MESSAGE)
    content = bytearray()
    while piece := file.read(PIECE_BYTES):
        content += piece
        require(
            len(content) <= limit,
            f"it is over the limit of 2 GiB, or inflates past {FREE_BYTES >> 20} MiB and "
            f"{_MAX_RATIO} times its size",
        )
    return memoryview(content).toreadonly()
