"""Small networks of our own values, in the engines' formats.

`fixtures/nets` has what the real engines gave for these very bytes, so they must not change.
`RandomState` is used because NumPy never changes its numbers.
"""

import gzip
import math
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest

from interop.formats.common.varints import varint


class Draws:
    def __init__(self, seed):
        self._random = np.random.RandomState(seed)

    def weights(self, fan_in, *shape):
        return np.float32(self._random.uniform(-2, 2, shape) / math.sqrt(fan_in))

    def small(self, count):
        return self.weights(40, count)

    def positive(self, count):
        return np.float32(self._random.uniform(0.5, 2, count))


def zipped(path, content):
    path.write_bytes(gzip.compress(content, 1, mtime=0) if path.suffix == ".gz" else content)
    return path


def leela(version=1, side=19, blocks=2, channels=8):
    draws, points = Draws(1), side**2

    def unit(inputs, outputs, cells):
        kernel = draws.weights(inputs * cells, outputs * inputs * cells)
        return [kernel, draws.small(outputs) + 0.3, draws.small(outputs), draws.positive(outputs)]

    def dense(inputs, outputs):
        return [draws.weights(inputs, inputs * outputs), draws.small(outputs)]

    lines = unit(18, channels, 9)
    for _ in range(2 * blocks):
        lines += unit(channels, channels, 9)
    lines += unit(channels, 2, 1) + dense(2 * points, points + 1)
    lines += unit(channels, 1, 1) + dense(points, 256) + dense(256, 1)
    texts = ((" %.3g" * each.size % tuple(each.tolist()))[1:] for each in lines)
    return "\n".join([str(version), *texts]).encode()


def leelaz_program():
    found = shutil.which("leelaz") or shutil.which("leelaz", path="/usr/games")
    return found or pytest.skip("no leelaz (apt-get install leela-zero)")


def leelaz(net, moves):
    """The real engine's win rate, its policy in thousandths, and its move after `moves`."""
    program = leelaz_program()
    commands = [f"play {'bw'[at % 2]} {move}" for at, move in enumerate(moves)]
    commands += ["heatmap", f"genmove {'bw'[len(moves) % 2]}", "quit\n"]
    options = ["--cpu-only", "--gtp", "-t", "1", "-p", "1", "--noponder", "-r", "0", "-w", net]
    ran = subprocess.run(
        [program, *options], input="\n".join(commands), capture_output=True, text=True, check=True
    )
    rows = re.findall(r"^((?: *\d+ ){19})$", ran.stderr, re.MULTILINE)[:19]
    passing, win = re.search(r"pass: (\d+)\nwinrate: (\S+)", ran.stderr).groups()
    policy = np.array([*" ".join(reversed(rows)).split(), passing], int)
    return float(win), policy, re.search(r"= (\w+)", ran.stdout)[1]


def leela_planes(moves):
    """After these moves, none of which captures."""
    planes = np.zeros((1, 18, 19, 19), np.float32)
    for at, move in enumerate(moves):
        row, column = int(move[1:]) - 1, "ABCDEFGHJKLMNOPQRST".index(move[0])
        first = 8 * ((len(moves) - at) % 2)
        planes[0, first : first + min(len(moves) - at, 8), row, column] = 1
    planes[0, 16 + len(moves) % 2] = 1
    return planes


def assert_leelaz_agrees(net, model, moves=("Q16", "D3", "C10")):
    """To the digits that it prints. It rounds the policy down, and shows 0 on stones."""
    win, thousandths, move = leelaz(net, moves)
    planes = leela_planes(moves)
    [policy], [[value]] = model.run(planes)
    is_free = np.append(planes[0, 0] + planes[0, 8] == 0, True)
    assert thousandths.max() >= 5, "a flat policy would prove little"
    assert abs(win - (1 + value) / 2) < 2e-6
    assert np.abs(1000 * policy - 0.5 - thousandths)[is_free].max() < 0.502
    assert re.fullmatch(r"[A-T]\d+|pass", move)


class _KataGo:
    def __init__(self, version, binary):
        self.version, self.binary, self.draws, self.parts = version, binary, Draws(version), []

    def words(self, *words):
        self.parts += [f"{word}\n".encode() for word in words]

    def array(self, values):
        text = " ".join(f"{each:.9g}" for each in values.tolist()).encode()
        self.parts += [b"@BIN@" + values.astype("<f4").tobytes() if self.binary else text, b"\n"]

    def conv(self, inputs, outputs, size=3):
        self.words("conv", size, size, inputs, outputs, 1, 1)
        self.array(self.draws.weights(2 * size**2 * inputs, size**2 * inputs * outputs))

    def matrix(self, inputs, outputs, biased=False):
        self.words("matmul", inputs, outputs)
        self.array(self.draws.weights(inputs, inputs * outputs))
        if biased:
            self.words("bias", outputs)
            self.array(self.draws.small(outputs))

    def activation(self, kind="MISH"):
        self.words("activation", *[f"ACTIVATION_{kind}"] * (self.version >= 11))

    def norm(self, channels, has_scale=True, activation="MISH"):
        self.words("norm", channels, 0.01, int(has_scale), 1)
        for draw in [self.draws.small, *[self.draws.positive] * (1 + has_scale), self.draws.small]:
            self.array(draw(channels))
        self.activation(activation)

    def block(self, kind, channels):
        self.words(kind, "block", *[2] * kind.startswith("nested"))
        self.norm(channels, has_scale=False, activation="RELU")
        self.conv(channels, 4, 1 if kind.startswith("nested") else 3)
        if kind == "gpool_block":
            self.side(channels, 4, 3)
        if kind.startswith("nested"):
            self.block("gpool_block", 4)
            self.block("ordinary_block", 4)
        self.norm(4, activation="IDENTITY" if kind.startswith("nested") else "MISH")
        self.conv(4, channels, 1 if kind.startswith("nested") else 3)

    def side(self, inputs, outputs, size):
        self.conv(inputs, 3, size)
        self.norm(3)
        self.matrix(9, outputs)


def katago(version=16, binary=True):
    net, policies = _KataGo(version, binary), 1 if version < 12 else 2 if version < 16 else 4
    net.words("generated", version, 22, 19, *[20, 21, 22, 23, 40, 0.25, 30] * (version >= 13))
    kinds = ["ordinary_block", "gpool_block", *["nested_bottleneck_block"] * (version >= 11)]
    net.words(*[0] * 8 * (version >= 15), "trunk", len(kinds), 6, 4, 4, 3, 3)
    net.words(*[0] * 6 * (version >= 15))
    net.conv(22, 6, 5)
    net.matrix(19, 6)
    for kind in kinds:
        net.block(kind, 6)
    net.norm(6)

    net.words("policy_head")
    net.conv(6, 5, 1)
    net.side(6, 5, 1)
    net.norm(5)
    net.conv(5, policies, 1)
    if version >= 15:
        net.matrix(9, 5, biased=True)
        net.activation()
    net.matrix(5 if version >= 15 else 9, policies)

    net.words("value_head")
    net.conv(6, 4, 1)
    net.norm(4)
    net.matrix(12, 7, biased=True)
    net.activation()
    net.matrix(7, 3, biased=True)
    net.matrix(7, 4 if version == 8 else 6, biased=True)
    net.conv(4, 1, 1)
    return b"".join(net.parts)


def message(*fields):
    """Protobuf, from pairs of a field's number and an int, a float or bytes. None is left out."""
    parts = []
    for number, value in fields:
        match value:
            case int():
                parts += [varint(number << 3), varint(value)]
            case float():
                parts += [varint(number << 3 | 5), struct.pack("<f", value)]
            case bytes():
                parts += [varint(number << 3 | 2), varint(len(value)), value]
    return b"".join(parts)


def linear16(values):
    low, high = float(values.min()) - 0.01, float(values.max())
    steps = np.round((np.float64(values) - low) / (high - low) * 65535)
    return message((1, low), (2, high), (3, steps.astype("<u2").tobytes()))


def lc0_file(format, weights=None, onnx=None):
    """`format` is the network's, by field number."""
    formats = message((1, 1), (2, format and message(*format.items())))
    return b"\x0d\xc0\x01\0\0" + message((4, formats), (10, weights), (11, onnx))


def lc0(input_format=1, modern=True, stored=linear16, **changes):
    """Modern: excitation, Mish, a convolutional policy, WDL, moves left. Otherwise the oldest."""
    draws, channels = Draws(2), 8

    def unit(inputs, outputs, cells, normed=True):
        kernel = draws.weights(2 * inputs * cells, outputs, inputs, cells)
        if inputs == 112 and input_format <= 3:
            kernel[:, 109] /= 8
        tensors = {1: kernel, 2: draws.small(outputs) + 0.2}
        if normed:
            tensors |= {3: draws.small(outputs), 4: draws.positive(outputs)}
        if normed and modern:
            tensors |= {2: None, 5: draws.positive(outputs), 6: draws.small(outputs)}
        return message(*((at, stored(x)) for at, x in tensors.items() if x is not None))

    def dense(field, inputs, outputs, shift=0):
        matrix, bias = draws.weights(inputs, outputs, inputs), draws.small(outputs) + shift
        return [(field, stored(matrix)), (field + 1, stored(bias))]

    weights = [(1, unit(112, channels, 9))]
    for _ in range(2):
        excitation = message(*dense(1, channels, 4), *dense(3, 4, 2 * channels)) if modern else None
        units = ((at, unit(channels, channels, 9)) for at in (1, 2))
        weights += [(2, message(*units, (3, excitation)))]
    weights += [(6, unit(channels, 2, 1)), *dense(7, 128, 16), *dense(9, 16, 3 if modern else 1)]
    if modern:
        weights += [(11, unit(channels, channels, 9)), (3, unit(channels, 80, 9, normed=False))]
        weights += [(12, unit(channels, 2, 1)), *dense(13, 128, 8), *dense(15, 8, 1, shift=3)]
    else:
        weights += [(3, unit(channels, 1, 1)), *dense(4, 64, 1858)]
    fields = {"input": 1, "output": 2, "body": 3, "policy": 4, "value": 5, "left": 6, "mish": 7}
    format = dict(zip(fields, (input_format, 2, 4, 2, 2, 1, 1), strict=True)) | changes
    return lc0_file(
        {fields[k]: v for k, v in format.items()} if modern else None, message(*weights)
    )


def lc0_with_onnx(content, policy="policy", wdl="value"):
    names = (3, b"planes"), (5, wdl.encode()), (6, policy.encode())
    return lc0_file({1: 1, 2: 2, 3: 5, 4: 1, 5: 2}, onnx=message((1, content), (2, 1), *names))
