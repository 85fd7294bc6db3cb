"""The benchmarks' input: copies of the public samples."""

import shutil
from pathlib import Path

from interop.cli.demo import CHUNKS


def sample_chunks(samples: Path) -> list[Path]:
    if chunks := sorted(samples.glob("bench/*.gz")):
        return chunks
    print(f"\nFound no {samples}/bench, so these figures are for the demo's 9x9 games.")
    return sorted(CHUNKS.glob("*.gz"))


def copies(files: list[Path], times: int, folder: Path) -> Path:
    folder.mkdir()
    for number, file in enumerate(files * times):
        shutil.copyfile(file, folder / f"{number}-{file.name}")
    return folder
