"""One file that holds the styles, the scripts and the data, and may ask for nothing else."""

import hashlib
import json
import zlib
from base64 import b64encode
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

MOST_BYTES = 128 << 20
"""Of the values in a page, before they are compressed."""

_ARRAY_TYPES = ("float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_SHARED = ("elements", "colours", "grid", "charts", "address")
SCRIPTS = {
    "records": (*_SHARED, "stepper", "pieces", "boards", "records", "start"),
    "sequences": (*_SHARED, "stepper", "zoom", "sequences", "start"),
    "examples": (*_SHARED, "stepper", "examples", "start"),
    "tensors": (*_SHARED, "tensors", "start"),
    "model": (*_SHARED, "model", "start"),
}


@dataclass
class Page:
    kind: str
    content: dict[str, Any]
    """For the kind's script: JSON values, dataclasses and arrays. No key is a user's text."""
    facts: dict[str, str] = field(default_factory=dict)
    scope: str = ""
    """What the page shows, of all that there is."""
    notes: list[str] = field(default_factory=list)

    def html(self, title: str) -> str:
        style = _asset("page.css") + _asset(f"{self.kind}.css")
        script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS[self.kind])
        arrays = _Arrays()
        data = json.dumps(
            vars(self) | {"title": title},
            default=arrays.replace,
            allow_nan=False,
            separators=(",", ":"),
        )
        return Template(_asset("page.html")).substitute(
            style=style,
            style_hash=_hash(style),
            script=script,
            script_hash=_hash(script),
            data=data.replace("<", "\\u003c"),  # Only a `<` can end the element that holds it.
            arrays=arrays.finish(),
        )


class _Arrays:
    """Arrays go into one compressed stream, and the JSON says where each lies."""

    def __init__(self) -> None:
        self._compressor, self._compressed, self._size = zlib.compressobj(), bytearray(), 0

    def replace(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, np.ndarray):
            return vars(value)
        # JavaScript has an array for each integer type. Narrower floats all fit a float32.
        name = "uint8" if value.dtype == bool else value.dtype.name
        name = name if name in _ARRAY_TYPES else "float32"
        stored = value.astype(np.dtype(name).newbyteorder("<")).tobytes()
        place = {"array": name, "at": self._size, "size": value.size}
        stored += bytes(-len(stored) % 8)  # An array must start on a multiple of its item's size.
        self._compressed += self._compressor.compress(stored)
        self._size += len(stored)
        return place

    def finish(self) -> str:
        return b64encode(self._compressed + self._compressor.flush()).decode()


def _asset(name: str) -> str:
    return (files("interop.view") / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()
