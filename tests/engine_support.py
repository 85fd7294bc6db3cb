"""Files as KataGo and Lc0 write them."""

import gzip
import struct

import numpy as np

POLICY = b"\xff" * 4 + struct.pack("<1857f", -1, 0.75, 0.25, *[0] * 1854)


def katago_arrays():
    planes = np.random.default_rng(0).integers(0, 2, (3, 22, 25), np.uint8)
    targets = np.zeros((3, 64), np.float32)
    targets[:, :3] = [[1, 0, 0], [0.25, 0.75, 0], [0, 0, 1]]
    targets[:, [25, 26, 35, 41, 42, 51]] = [
        [1, 1, 0, 5, 1, 7],
        [0.5, 0, 1, 5, 1, 8],
        [1, 1, 0, 6, 0, 0],
    ]
    counts = np.zeros((3, 2, 26), np.int16)
    counts[:, 0, [3, 25]], counts[:, 1] = [30_000, 10_000], 1
    return planes, {
        "binaryInputNCHWPacked": np.packbits(planes, axis=2),
        "globalInputNC": np.arange(57, dtype="f4").reshape(3, 19),
        "policyTargetsNCMove": counts,
        "globalTargetsNC": targets,
    }


def katago_file(folder, **changes):
    np.savez_compressed(folder / "rows.npz", **katago_arrays()[1] | changes)
    return folder / "rows.npz"


def lc0_record(version, input_format=1, castling=(1, 0, 0, 1), side=1, flags=0, result=-1):
    pieces = bytes([0, 0x80, *[0] * 829, 0x01])  # Our pawn on a2, and h8 of the last plane.
    record = (
        struct.pack("<I", version)
        + struct.pack("<I", input_format) * (version >= 5)
        + POLICY
        + pieces
    )
    record += struct.pack("<7Bb", *castling, side, 33, flags, result * (version < 6))
    record += struct.pack("<4f", 9, 0.5, 9, 0.25) * (version >= 4) + struct.pack(
        "<3f", 9, 9, 40
    ) * (version >= 5)
    return record + (struct.pack("<2f", result, 0) + bytes(40 * abs(version - 5))) * (version >= 6)


def lc0_file(folder, *records, name="a.gz"):
    (folder / name).write_bytes(gzip.compress(b"".join(records)))
    return folder / name
