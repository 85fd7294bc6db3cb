"""Parquet files: the canonical columns, or any table as examples."""

from functools import partial

from interop.formats.common.declaration import (
    CHECKSUMS,
    SKIP_BAD,
    Form,
    Format,
    Match,
    Verb,
    compression,
)
from interop.formats.common.probe import Probe


def _is_set_aside(names: list[str]) -> bool:
    """Hadoop's rule, which every reader of Parquet folders follows."""
    return any(name.startswith("_") and "=" not in name for name in names)


def _holds(kind: str, probe: Probe) -> Match | bool:
    """The reader of records can say what is wrong with a damaged file."""
    if not probe.starts(b"PAR1"):
        return False
    names, stated = probe.parquet_columns or (set(), b"records")
    is_records = (
        stated == b"records" if stated else len(names & {"planes", "policy", "outcome"}) > 1
    )
    return is_records == (kind == "records") or Match.LIKELY


def _form(kind: str, *needs: str) -> Form:
    return Form(
        kind,
        Verb(f"{kind}.read", (SKIP_BAD, CHECKSUMS), needs=("partitions", *needs)),
        Verb(f"{kind}.write", (compression("zstd", "snappy", "gzip", "none"),)),
        (".parquet",),
        partial(_holds, kind),
        passes_over=_is_set_aside,
    )


FORMAT = Format(__name__, "tables in Parquet", _form("records"), _form("examples", "wishes"))
