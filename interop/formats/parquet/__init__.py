"""Parquet files with the canonical columns."""

from interop.formats.common.declaration import CHECKSUMS, SKIP_BAD, Form, Format, Verb, compression


def _is_set_aside(names: list[str]) -> bool:
    """Hadoop's rule, which every reader of Parquet folders follows."""
    return any(name.startswith("_") and "=" not in name for name in names)


FORMAT = Format(
    __name__,
    "the canonical columns in Parquet",
    Form(
        "records",
        Verb("records.read", (SKIP_BAD, CHECKSUMS), needs=("partitions",)),
        Verb("records.write", (compression("zstd", "snappy", "gzip", "none"),)),
        (".parquet",),
        lambda probe: probe.starts(b"PAR1"),
        passes_over=_is_set_aside,
    ),
)
