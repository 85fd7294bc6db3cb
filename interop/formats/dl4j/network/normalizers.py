"""`normalizer.bin`: how inputs are scaled before a network sees them, and labels too."""

import struct
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from interop.formats.common.binary import read_exactly, require_end
from interop.formats.dl4j.arrays import read_array
from interop.models.builder import Builder
from interop.models.layers import BatchNorm
from interop.models.refusals import require
from interop.models.values import Value

_KINDS = ("STANDARDIZE", "MIN_MAX", "IMAGE_MIN_MAX", "MULTI_STANDARDIZE", "MULTI_MIN_MAX")
_EPS = 1e-20  # Some frameworks insist on one. It is lost beside the least spread that DL4J stores.


class Scaling(NamedTuple):
    """`(x - origin) / spread * size + start`, along axis 1."""

    origin: Any
    spread: Any
    size: Any = 1.0
    start: Any = 0.0

    def undone(self) -> "Scaling":
        return Scaling(self.start, self.size, self.spread, self.origin)

    def applied(self, builder: Builder, name: str, x: Value) -> Value:
        """As a frozen batch norm, the one layer that scales and shifts each feature."""
        layer = BatchNorm(x.size(1), _EPS, momentum=0, frozen_statistics=True)
        lengths = {np.size(each) for each in self} - {1, layer.num_features}
        require(
            not lengths, f"it has {max(lengths, default=0)} features, not those of {x.signature}"
        )
        spread = np.asarray(self.spread, np.float64)
        values = (self.size * np.sign(spread), self.start, self.origin, spread**2)
        weights = {
            key: np.broadcast_to(np.ravel(each).astype(np.float32), layer.num_features)
            for key, each in zip(layer.weight_shapes(), values, strict=True)
        }
        return builder.add(name, layer, x, weights=weights, frozen=True)


class Normalizer(NamedTuple):
    inputs: list[Scaling]
    labels: list[Scaling]


def read_normalizer(file: BinaryIO) -> Normalizer:
    def numbers(codes: str) -> tuple[Any, ...]:
        return struct.unpack(f">{codes}", read_exactly(file, struct.calcsize(f">{codes}")))

    def word() -> bytes:
        return read_exactly(file, *numbers("H"))

    header = b"\0\x0aNORMALIZER\0\0\0\1"
    require(file.read(len(header)) == header, "it is serialised Java, or of an unknown version")
    kind = word().decode(errors="replace")
    require(kind in _KINDS, f"the kind {kind[:40]} is not supported")
    if kind == "IMAGE_MIN_MAX":
        low, high, brightest = numbers("ddd")
        return Normalizer([Scaling(0.0, brightest, high - low, low)], [])
    (has_labels,) = numbers("?")
    inputs, labels = numbers("ii") if kind.startswith("MULTI") else (1, 1)
    target = numbers("dd") if kind.endswith("MIN_MAX") else None

    def scaling() -> Scaling:
        origin, other = read_array(file), read_array(file)
        if target:
            return Scaling(origin, other - origin, target[1] - target[0], target[0])
        return Scaling(origin, np.where(other == 0, 1, other))

    normalizer = Normalizer(*([scaling() for _ in range(n)] for n in (inputs, labels * has_labels)))
    require_end(file, "one normaliser")
    return normalizer
