"""Reading every value of the sequences, as `interop check` does."""

from collections import Counter

import numpy as np

from interop.sequences.dataset import Sequences
from interop.sequences.padding import place


def audit(sequences: Sequences) -> dict[str, int]:
    """The number of values that are not finite, in each stream or mask that has any.

    Nulls, damage, and lengths that the alignment cannot place are errors.
    """
    unsound: Counter[str] = Counter()
    for batch in sequences.batches():
        for track in sequences.layout.tracks:
            unsound[track.name] += int(np.count_nonzero(~np.isfinite(track.values(batch))))
    place(sequences.layout, sequences.lengths)
    return +unsound
