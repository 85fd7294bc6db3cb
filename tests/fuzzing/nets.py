"""The engines' networks."""

import shutil
import struct
from functools import partial

from interop import read_model
from interop.formats.common.onnx.writer import expanded
from interop.formats.common.protobuf import DELIMITED, VARINT, fields
from interop.formats.common.varints import varint
from tests import net_support as nets
from tests.fuzzing.models import read
from tests.fuzzing.mutations import BOUNDARIES, rearranged
from tests.fuzzing.subject import Seed, Subject
from tests.support import FIXTURES


def _seeds(folder, contents, **options):
    for number, content in enumerate(contents):
        yield Seed(nets.zipped(folder / f"{number}", content), options)
    yield Seed(nets.zipped(folder / "net.gz", content), options, checksummed=True)


def _leela(folder):
    return _seeds(folder, (nets.leela(version, 3, 1, 2) for version in (1, 2)))


def _katago(folder):
    return _seeds(folder, [nets.katago(8), nets.katago(11, False), nets.katago(16)], board_size=3)


def _lc0(folder):
    inner = read_model(nets.zipped(folder / "inner", nets.lc0()))
    return _seeds(folder, [nets.lc0_with_onnx(b"".join(expanded(inner).pieces())), nets.lc0()])


def _minigo(folder):
    for name in ("minigo-excited.pb", "minigo-nchw.minigo"):
        yield Seed(shutil.copyfile(FIXTURES / "nets" / name, folder / name))


def _in_message(data, change, random):
    """A field at some depth changes, and the lengths around it are repaired."""
    try:
        found = list(fields(data))
    except ValueError:
        return None
    if not found:
        return None
    number, kind, value = found[at := random.randrange(len(found))]
    if random.random() < 0.1:
        found = rearranged(found, random)
    elif kind == DELIMITED:
        found[at] = number, kind, _in_message(value, change, random) or change(value)
    elif kind == VARINT:
        found[at] = number, kind, varint(random.choice([*BOUNDARIES, *range(-1, 9)]))
    else:
        found[at] = number, kind, random.randbytes(len(value))
    return b"".join(
        varint(number << 3 | kind) + varint(len(value)) * (kind == DELIMITED) + value
        for number, kind, value in found
    )


def _after_header(data, change, random):
    if not data.startswith(b"<minigo>") or len(data) < 32:
        return None
    end = 32 + int.from_bytes(data[24:32], "little")
    rest = data[24:end] + (_in_message(data[end:], change, random) or b"")
    return data[:16] + struct.pack("<Q", 24 + len(rest)) + rest


SUBJECTS = [
    Subject("net-leela", _leela, partial(read, "leela")),
    Subject("net-katago", _katago, partial(read, "katago")),
    Subject("net-lc0", _lc0, partial(read, "lc0"), [_in_message]),
    Subject("net-minigo", _minigo, partial(read, "minigo"), [_in_message, _after_header]),
]
