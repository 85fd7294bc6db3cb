"""`interop demo`."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import typer

from interop.cli.options import Install

CHUNKS = Path(__file__).parents[1] / "demo"

_STEPS = [
    "convert chunks -o games.arrow",
    "info games.arrow",
    "check games.arrow",
    "convert games.arrow -o for-java --to dl4j",
    "convert games.arrow -o for-csharp --to torchsharp",
    "convert games.arrow -o for-go --to gotch",
    "diff chunks for-java",
    "diff chunks for-csharp",
    "diff chunks for-go",
]


def demo(context: typer.Context, install: Install = False) -> None:
    """Run all of the above on a few generated games.

    It works in a temporary folder. A runtime that is not installed is left out, with the reason.
    """
    from interop.runtimes.languages import RUNTIMES

    def run(step: str) -> None:
        print(f"\n$ interop {step}", flush=True)
        if status := context.find_root().command.main(step.split(), standalone_mode=False):
            raise typer.Exit(status)

    print("The demo data are legal 9x9 games that a script generated. No engine or person played.")
    run("doctor --install" if install else "doctor")
    missing = {name: kind().missing() for name, kind in RUNTIMES.items()}
    ready = [name for name in RUNTIMES if not missing[name]]
    with tempfile.TemporaryDirectory(prefix="interop-demo-") as folder, contextlib.chdir(folder):
        shutil.copytree(CHUNKS, "chunks", ignore=shutil.ignore_patterns("*.md"))
        for step in _STEPS:
            run(step)
        if ready:
            run(f"verify games.arrow --runtimes {','.join(ready)}")
    print()
    for name, lacking in missing.items():
        if lacking:
            print(f"{name} was skipped: {'; '.join(lacking)}")
    if len(ready) == len(RUNTIMES):
        print("Java, C# and Go are all equal to Python.")
