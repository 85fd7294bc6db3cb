"""The commands, for sequences."""

import sys
from typing import Any

from interop.api.sequences import (
    input_format,
    output_format,
    read_sequences,
    write_sequences,
)
from interop.cli import tensors
from interop.cli.options import divided
from interop.cli.output import counted, print_json, spinner
from interop.formats import module_of
from interop.runtimes.verdict import Verdict
from interop.sequences.audit import audit
from interop.sequences.dataset import Sequences
from interop.sequences.digest import describe
from interop.sequences.padding import MAX_PADDED_BYTES, MAX_WASTEFUL_BYTES

_NOTES = {
    "nan_values": ("NaN or empty value", "became 0"),
    "missing_labels": ("missing label", "masked"),
    "missing_steps": ("missing step", "masked"),
    "rows_outside_window": ("row", "outside the window left out"),
    "empty_sequences": ("sequence", "without data left out"),
}


def reader_of(path: str, format: str | None) -> Any:
    return module_of(format or input_format(path), "sequences").read


def read(sources: list[str], format: str | None, **options: Any) -> Sequences:
    sequences = read_sequences(sources, format, **options)
    for key, count in sequences.counts.items():
        if count:
            print(f"note: {counted(count, _NOTES[key][0])} {_NOTES[key][1]}", file=sys.stderr)
    return sequences


def writing_options(
    output: str, to: str | None, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for reading the source, and those for `save`."""
    write = getattr(module_of(output_format(output, to), "sequences"), "write", None)
    return divided(options, write, "alignment", "cast", "drop", "overwrite")


def convert(
    sources: list[str],
    output: str,
    format: str | None,
    to: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    reading, writing = writing_options(output, to, options)
    save(read(sources, format, **reading), output, to, as_json, **writing)


def save(sequences: Sequences, output: str, to: str | None, as_json: bool, **options: Any) -> None:
    to = output_format(output, to)
    write_sequences(sequences := sequences.drop(*options.pop("drop", ())), output, to, **options)
    if as_json:
        print_json({"format": to, "output": output, "sequences": len(sequences)} | sequences.counts)
    else:
        print(f"Wrote {counted(len(sequences), 'sequence')} to {output} ({to}).")


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    sequences = read([path], format, **options)
    facts = {
        "path": path,
        "kind": "sequences",
        "format": format or input_format(path),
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
