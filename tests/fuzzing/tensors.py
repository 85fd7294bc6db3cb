"""Every format of tensors but Arrow, which is beside the other Arrow files."""

import pickletools
import shutil
from functools import partial

from interop import read_tensors, write_tensors
from interop.tensors.digest import describe, digest_of
from tests.fuzzing.mutations import BOUNDARIES, rearranged
from tests.fuzzing.protobuf import in_onnx
from tests.fuzzing.subject import Seed, Subject, detected
from tests.support import FIXTURES
from tests.tensor_support import random_bits

_OPCODES = [bytes([ord(each.code)]) for each in pickletools.opcodes if not each.arg]
_OPCODES += [b"h\0", b"h\1", b"h\5", b"K\0", b"X\1\0\0\0x", b"G\x7f\xf0\0\0\0\0\0\0", b"C\1x"]
_OPCODES += [b"X\3\0\0\0\xed\xa0\x80"]  # Half a surrogate pair.
_OPCODES += [b"\x8a\x09" + number.to_bytes(9, "little", signed=True) for number in BOUNDARIES]


def read(format, path, **options):
    """The format is given only if detection fails, or the file has no sign of it."""
    is_plain = detected(path, "tensors") and format != "thfile"
    described = describe(read_tensors(path, None if is_plain else format, **options))
    return digest_of(described), [each["name"].encode() for each in described]


def in_safetensors(data, change, random):
    if data[4:9] != b"\0\0\0\0{":
        return None
    end = 8 + int.from_bytes(data[:8], "little")
    header = change(data[8:end])
    return len(header).to_bytes(8, "little") + header + data[end:]


def in_pickle(data, change, random):
    """Whole opcodes change, so that the result gets past the check of its syntax."""
    if not (data.startswith(b"\x80\2") and data.endswith(b".")):
        return None
    starts = [start for _, _, start in pickletools.genops(data)]
    steps = list(map(data.__getitem__, map(slice, starts, starts[1:])))
    if random.random() < 0.3:
        return b"".join(rearranged(steps, random)) + b"."
    values = [at for at, step in enumerate(steps) if step[0] in b"JKX\x89"]
    at = random.choice(random.choice([range(len(steps)), values or [0]]))
    steps[at : at + random.choice([0, 1, 1])] = [random.choice(_OPCODES)]
    return b"".join(steps) + b"."


def _written(format, suffix, dtypes, folder, lone=False, checksummed=False, **options):
    shapes = [(2, 3, 5), (7,), (), (2, 0, 3)]
    tensors = {name: random_bits(name, shapes[at % 4]) for at, name in enumerate(dtypes.split())}
    for at, content in enumerate(tensors.values() if lone else [tensors]):
        path = folder / f"{format}-{len(options)}-{int(lone)}-{at}{suffix}"
        write_tensors(content, path, format, **options)
        yield Seed(path, checksummed=checksummed)


def _npz(folder):
    write = partial(_written, "npz", ".npz", "float32 bool int64 uint8", folder, checksummed=True)
    return [*write(), *write(compression="deflate")]


def _torch(folder):
    dtypes = "float32 bool uint16 int64 complex64"
    yield from _written("torch", ".pt", dtypes, folder, checksummed=True)
    yield from _written("torch", ".pt", "int8", folder, lone=True, checksummed=True)
    yield Seed(shutil.copyfile(FIXTURES / "checkpoint.pt", folder / "real.pt"), checksummed=True)
    for name, key in (("pybridge-save-py.pt", None), ("checkpoint-other-objects.pt", "state_dict")):
        copy = shutil.copyfile(FIXTURES / "checkpoints" / name, folder / name)
        yield Seed(copy, {"key": key}, checksummed=True)


def _gotch(folder):
    yield from _written("gotch", ".gt", "float32 bool int64", folder, checksummed=True)
    yield Seed(shutil.copyfile(FIXTURES / "views.gt", folder / "real.gt"), checksummed=True)


def _onnx(folder):
    from onnx import helper

    yield from _written("onnx", ".pb", "float32 bool int64 float16", folder, lone=True)
    for code in (1, 7, 9, 10, 14, 16, 17):  # Their values are in typed fields.
        tensor = helper.make_tensor("t", code, [2, 3], [0, 1, 1, 0, 1, 1])
        (path := folder / f"typed-{code}.pb").write_bytes(tensor.SerializeToString())
        yield Seed(path)


def _torchsharp(folder):
    write = partial(_written, "torchsharp", ".dat", "float32 bool int64 bfloat16", folder)
    return [*write(), *write(lone=True)]


def _thfile(folder):
    for dtype in ("uint8", "int16", "float32"):
        for ascii in (False, True):
            values = random_bits("uint8").astype(dtype)
            write_tensors(values, path := folder / f"{dtype}-{ascii}", "thfile", ascii=ascii)
            yield Seed(path, {"dtype": dtype, "shape": (2, 3, 5) if ascii else (-1, 5)})


def _syft(folder):
    for name, dtype in {"a.tensor": "float32", "b.json": "float32", "c.json": "int32"}.items():
        write_tensors(random_bits("uint8").astype(dtype), folder / name, "syft")
        yield Seed(folder / name)


def _subject(format, seeds, *repackers):
    return Subject(f"tensors-{format}", seeds, partial(read, format), repackers)


SUBJECTS = [
    _subject("npy", partial(_written, "npy", ".npy", "float32 bool complex64 int8", lone=True)),
    _subject("npz", _npz),
    _subject(
        "safetensors",
        partial(_written, "safetensors", ".safetensors", "float32 bool bfloat16 int64"),
        in_safetensors,
    ),
    _subject("torch", _torch, in_pickle),
    _subject("gotch", _gotch, in_pickle),
    _subject("onnx", _onnx, partial(in_onnx, "TensorProto")),
    _subject("dl4j", partial(_written, "dl4j", ".bin", "float32 bool int64 float16", lone=True)),
    _subject("torchsharp", _torchsharp),
    _subject("thfile", _thfile),
    _subject("syft", _syft),
]
