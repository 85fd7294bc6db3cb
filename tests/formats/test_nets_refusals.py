"""Networks that are cut, damaged, too large, or of a kind that is not read."""

import gzip

import net_support as nets
import pytest
from limit_support import refuses, written
from support import FIXTURES

from interop import read_model

LEELA, KATAGO, TEXT, LC0 = nets.leela(side=3), nets.katago(), nets.katago(9, False), nets.lc0()
MINIGO = (FIXTURES / "nets/minigo-nchw.minigo").read_bytes()
GRAPH = (FIXTURES / "nets/minigo-excited.pb").read_bytes()
HEADER = b"net\n9\n22\n19\ntrunk\n1\n6\n4\n4\n3\n3\nconv\n"


def with_line(number, line):
    lines = LEELA.split(b"\n")
    lines[number - 1] = line
    return b"\n".join(lines)


CASES = {
    "version 1 or 2, found version '3'": b"3" + LEELA[1:],
    "19 lines and 8 for each block, found 34": LEELA.rpartition(b"\n")[0],
    "line 6: expected 576 numbers for block0_a_conv, found 2": with_line(6, b"1 2"),
    "line 4: expected a number, found '0,5'": with_line(4, b"1 2 3 0,5 1 2 3 4"),
    "line 3: it holds NaN": with_line(3, b"nan " * 8),
    "variance of input_norm is negative": with_line(5, b"-1 " * 8),
    "line 2: it has over 663,552 numbers": b"1\n" + b"0 " * 700_000,
    "more blocks than the limit of 1,024": LEELA + b"\n" * 9000,
    "version 17, which may have transformer": KATAGO.replace(b"\n16\n", b"\n17\n", 1),
    "version 5, which takes other inputs": TEXT.replace(b"\n9\n", b"\n5\n", 1),
    "human-style": KATAGO.replace(b"\n30\n0\n", b"\n30\n1\n", 1),
    "'transformer_block': this kind of block": KATAGO.replace(b"gpool_", b"transformer_", 1),
    "found 'ACTIVATION_SILU'": KATAGO.replace(b"MISH", b"SILU"),
    "more follows the value head": KATAGO + b"more",
    "limit of 500,000,000 weights": HEADER + b"3 3 100000 100000 1 1 @BIN@",
    "item 'conv': the file is cut short": HEADER + b"3 3 7000 7000 1 1 @BIN@",
    "attention body": nets.lc0(body=6),
    "attention policy head": nets.lc0(policy=3),
    "value head, number 3": nets.lc0(value=3),
    "input format 9 is unknown": nets.lc0(9),
    "its ONNX model: .*damaged": nets.lc0_with_onnx(b"\xff\xff"),
    "TFLite": MINIGO.replace(b'"engine": "tf", ', b'"engine":"lite",'),
    "expected the features agz or mlperf07": MINIGO.replace(b"mlperf07", b"mlperf08"),
    r"'value_output' \(Sinh\): this operation": GRAPH.replace(b"\4Tanh", b"\4Sinh"),
}


@pytest.mark.parametrize("message", CASES)
def test_the_cause_is_named(tmp_path, message):
    refuses(
        f"(?s)net.gz: .*{message}", read_model, nets.zipped(tmp_path / "net.gz", CASES[message])
    )


@pytest.mark.parametrize("content", [LEELA, KATAGO, TEXT, LC0, MINIGO, GRAPH], ids=len)
def test_a_cut_or_a_changed_byte_shows(tmp_path, content):
    packed = gzip.compress(content, 1)
    cuts = [whole[: len(whole) * share // 7] for whole in (content, packed) for share in (1, 4, 6)]
    for damaged in [*cuts, packed[:-3], packed[:-8] + bytes(4) + packed[-4:]]:
        refuses("cut short|damaged", read_model, written(tmp_path / "net", damaged))


def test_a_board_that_cannot_be(tmp_path):
    refuses("board size from 2 to 52", read_model, written(tmp_path / "a", KATAGO), board_size=0)


def test_a_message_may_not_inflate_without_end(tmp_path):
    path = written(
        tmp_path / "net.gz", gzip.compress(LC0[:5]) + 300 * gzip.compress(bytes(1 << 20))
    )
    refuses("32 times its size", read_model, path)
