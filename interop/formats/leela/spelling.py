"""Encoding text records, spelled as Leela Zero spells them."""

import binascii

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.formats.leela.board import STONE_PLANES, Board
from interop.records.dense import Array


def encode(planes: Array, policy: Array, outcome: Array, board: Board) -> bytes:
    results = np.where(outcome > 0, b"1\n", b"-1\n").tolist()
    lines = zip(_positions(planes, board), _policies(policy), results, strict=True)
    return b"".join(map(b"\n".join, lines))


def _positions(planes: Array, board: Board) -> list[bytes]:
    """The plane lines and the side to move of each record."""
    stones = planes[:, :STONE_PLANES]
    digits = binascii.hexlify(np.packbits(stones[..., :-1], axis=2).tobytes())
    lines = np.empty((len(planes), STONE_PLANES, board.line_length + 1), np.uint8)
    lines[..., :-2] = np.frombuffer(digits, np.uint8).reshape(len(planes), STONE_PLANES, -1)
    lines[..., -2] = stones[..., -1] + ord("0")
    lines[..., -1] = ord("\n")
    text = np.column_stack([lines.reshape(len(planes), -1), planes[:, -1, 0] + ord("0")])
    return [record.tobytes() for record in text]


def _policies(policy: Array) -> list[bytes]:
    bits = policy.view(np.uint32).reshape(-1)
    nonzero = np.flatnonzero(bits)
    distinct, which = np.unique(bits[nonzero], return_inverse=True)
    words = pa.array([b"0", *_spell(distinct.view(np.float32))])
    indices = np.zeros(len(bits), np.int32)
    indices[nonzero] = which + 1
    offsets = np.arange(0, len(bits) + 1, policy.shape[1])
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words.take(indices)), b" ").to_pylist()


def _spell(shares: Array) -> Array:
    """Six significant digits as upstream prints, and more only where six would change the value."""
    words = np.empty(len(shares), object)
    left = np.arange(len(shares))
    for precision in range(6, 10):
        words[left] = [b"%.*g" % (precision, share) for share in shares[left].tolist()]
        with np.errstate(over="ignore"):
            left = left[np.array(list(map(float, words[left])), np.float32) != shares[left]]
    return words
