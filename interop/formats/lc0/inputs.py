"""What an Lc0 network takes, beside what its training records hold."""

from dataclasses import replace

import numpy as np

from interop.records.dense import Array
from interop.records.encoding import LC0, Encoding

INPUT_FORMATS = (1, 2, 3, 4, 5, 132, 133)
PLANES, MOVES = 112, 1858


def encoding_of(input_format: int) -> Encoding:
    return replace(LC0, variant=f"input format {input_format}")


def plane_scales(input_format: int) -> Array:
    """[112, 1, 1]. Up to format 3, a net takes the fifty-move count that records divide by 99."""
    scales = np.ones((PLANES, 1, 1), np.float32)
    scales[109] = 99 if input_format <= 3 else 1
    return scales
