"""The commands, for sequences."""

from typing import Any

from interop.api.identify import identify
from interop.api.sequences import notes_on, read_sequences
from interop.cli import tensors
from interop.cli.output import print_notes, spinner
from interop.runtimes.verdict import Verdict
from interop.sequences.audit import audit
from interop.sequences.dataset import Sequences
from interop.sequences.digest import describe
from interop.sequences.padding import MAX_PADDED_BYTES, MAX_WASTEFUL_BYTES
from interop.wording import counted


def read(sources: list[str], format: str | None, **options: Any) -> Sequences:
    sequences = read_sequences(sources, format, **options)
    print_notes(notes_on(sequences))
    return sequences


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    sequences = read([path], format, **options)
    facts = {
        "path": path,
        "kind": "sequences",
        "format": identify(path, format, "sequences").format,
        "alignment": sequences.alignment,
        "sequences": len(sequences),
    }
    lengths = [each for each in sequences.lengths.values() if each.size]
    if lengths:
        facts |= {"fewest_steps": int(lengths[0].min()), "most_steps": int(lengths[0].max())}
    # A script may need the digest. A person should not wait while gigabytes of zeros are hashed.
    described = describe(sequences, MAX_PADDED_BYTES if as_json else MAX_WASTEFUL_BYTES)
    tensors.show(facts | (sequences.counts if as_json else {}), described, as_json)


def check(path: str, format: str | None, as_json: bool, **options: Any) -> list[str]:
    """The warnings."""
    sequences = read([path], format, **options)
    warnings = [
        f"{name} has {counted(count, 'value')} of NaN or infinity, which no mask keeps from a loss"
        for name, count in audit(sequences).items()
    ]
    tensors.show_checked(path, len(sequences), "sequence", as_json, warnings=warnings)
    for warning in () if as_json else warnings:
        print(f"warning: {warning}")
    return warnings


def verify(
    path: str, format: str | None, runtimes: list[str] | None, **options: Any
) -> tuple[list[Verdict], dict[str, Any]]:
    """The verdicts, and what reading left out."""
    from interop.runtimes.verify_tasks import verify_sequences

    sequences = read([path], format, **options)
    with spinner() as status:
        return list(verify_sequences(sequences, runtimes, status)), sequences.counts
