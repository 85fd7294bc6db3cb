"""Write `schemas/vectors/sequences`. Released vectors are frozen: run this only to add a file."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import interop
from interop import Sequences
from interop.tensors.dtypes import Array

_LENGTHS = (5, 3, 4)


def ramps(lengths: tuple[int, ...], size: int, dtype: str = "float32") -> list[Array]:
    return [
        (np.arange(steps * size).reshape(steps, size) + 1 + 20 * row).astype(dtype)
        for row, steps in enumerate(lengths)
    ]


def cases() -> dict[str, Sequences]:
    features, one_label = ramps(_LENGTHS, 2), ramps((1, 1, 1), 3)
    gaps = [np.array(mask, np.float32) for mask in ([1, 0, 1, 1, 0], [0, 1, 1], [1, 0.5, 0, 1])]
    per_output = [(labels % 3 > 0).astype(np.float64) for labels in ramps(_LENGTHS, 3)]
    stated: dict[str, Any] = Sequences.from_ragged(features, one_label).to_numpy()
    longer: dict[str, Any] = {
        group: [np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, 2)]) for array in arrays]
        for group, arrays in stated.items()
    }
    planes = np.arange(5 * 18).reshape(5, 2, 3, 3) % 4 == 1
    policy = np.arange(50, dtype=np.float32).reshape(5, 10) / 64
    records = interop.Records.from_arrays(
        planes, policy, [1, -1, 1, np.nan, np.nan], game=[7, 7, 7, 8, 8]
    )
    return {
        "align_end": Sequences.from_ragged(features, one_label, ids=["a", "b", "größe"]),
        "align_start": Sequences.from_ragged(features, one_label, alignment="ALIGN_START"),
        "equal_length": Sequences.from_ragged(
            ramps((4, 4, 4), 2), ramps((2, 2, 2), 3), alignment="EQUAL_LENGTH"
        ),
        "masks": Sequences.from_ragged(features, ramps(_LENGTHS, 3, "float64"), gaps, per_output),
        "several": Sequences.from_ragged(
            (ramps((5, 0, 2), 2, "int64"), ramps((5, 5, 5), 1, "uint8"), list(ramps((3,), 4)[0])),
            ([row[0] for row in one_label], ramps((1, 1, 1), 2)),
            labels_masks=(list(np.array([[1], [0], [1]], np.float32)), None),
        ),
        "stated_time": Sequences.from_padded(**longer),
        "games": Sequences.from_records(records),
    }


def main(folder: Path) -> None:
    for name, sequences in cases().items():
        interop.write_sequences(sequences, folder / f"{name}.arrow")
        interop.write_tensors(sequences.to_tensors(), folder / f"{name}.safetensors")
    for format in ("dl4j", "torchsharp", "gotch"):
        interop.write_sequences(
            cases()["align_end"], folder / "exports" / format, format, batch_size=2
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
