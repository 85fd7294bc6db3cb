"""Positions laid out from the formats' descriptions, and the data inside a page."""

import base64
import json
import re
import zlib

import numpy as np

from interop import Encoding, Records
from interop.models import layers
from interop.models.builder import Builder

HOSTILE = "</script><img src=x onerror=alert(1)>$script[bold]\x1b[2J\u202e\n"
SPELLED = "</script><img src=x onerror=alert(1)>$script[bold]\\x1b[2J\\u202e\\n"

BEFORE = [
    "r...k..r",
    ".p......",
    "........",
    "........",
    "........",
    "........",
    "P.....p.",
    "R...K..R",
]
CASTLED = [*BEFORE[:7], "..KR...R"]


def lc0_records(input_format=1):
    """Black to move in `CASTLED`. Lc0 shows Black the board with its ranks reversed."""
    planes = np.zeros((1, 112, 8, 8), np.float32)
    for first, rows in ((0, CASTLED), (13, BEFORE)):
        for plane, letter in enumerate("pnbrqkPNBRQK", first):
            planes[0, plane] = [[each == letter for each in row] for row in rows]
    planes[0, 108] = input_format == 1
    policy = np.full((1, 1858), -1, np.float32)
    # In Lc0's list these are e1h1, b2b4, g7h8q, g7h8 and a1b1.
    policy[0, [103, 234, 1849, 1573, 0]] = [0.5, 0.25, 0.125, 0.0625, 0.0625]
    encoding = Encoding("lc0", None, "mover", "mover", "none", f"input format {input_format}")
    return Records.from_arrays(planes, policy, [-1], encoding=encoding)


def hostile_records():
    encoding = Encoding(HOSTILE, planes=(HOSTILE, "other"))
    planes = np.arange(24, dtype=np.float32).reshape(2, 2, 2, 3)
    planes[0, 0, 0, 0] = np.nan
    policy = np.float32([[0.25, 0.75, 0], [np.nan, -1, np.inf]])
    extras = {HOSTILE: [HOSTILE, None], "array": [b"\0\xff", b""]}
    return Records.from_arrays(planes, policy, [None, 0.5], encoding=encoding, **extras)


def residual_model(name="sum"):
    builder = Builder()
    x = builder.input("x", ("N", 3))
    weights = {"weight": np.arange(9, dtype="f4").reshape(3, 3), "bias": np.ones(3, "f4")}
    inner = builder.add("dense", layers.Linear(3, 3), x, weights=weights)
    total = builder.add(
        name, layers.Operator("Add"), builder.add("relu", layers.Activation("ReLU"), inner), x
    )
    return builder.finish({"y": total, "z": builder.add("tanh", layers.Activation("Tanh"), inner)})


def page_data(path):
    """What the page's script gets, with flat arrays."""
    text, packed = re.findall(
        r'<script id="\w+" type="[^"]+">(.*?)</script>', path.read_text("utf-8")
    )
    buffer = zlib.decompress(base64.b64decode(packed))

    def revive(value):
        if "array" in value:
            return np.frombuffer(buffer, value["array"], value["size"], value["at"])
        return value

    return json.loads(text, object_hook=revive)


def counts(chart):
    return {bar["label"]: bar["count"] for bar in chart["bars"] if bar["count"]}
