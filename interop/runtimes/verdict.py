"""What `verify` concludes about one runtime and one route."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from interop.errors import InteropError

if TYPE_CHECKING:
    from interop.runtimes.runtime import Runtime


@dataclass(frozen=True)
class Verdict:
    """The result of one runtime reading by one route: a format, or "batches" for its loader."""

    runtime: str
    route: str
    status: str
    """"equal", "different", "failed" or "skipped"."""
    library: str | None = None
    records: int | None = None
    column: str | None = None
    record: int | None = None
    detail: str | None = None


def obstacle_to(runtime: "Runtime") -> Verdict | None:
    if missing := runtime.missing():
        return Verdict(runtime.name, "", "skipped", detail="; ".join(missing))
    try:
        _ = runtime.built
    except (InteropError, OSError) as error:
        return Verdict(runtime.name, "", "failed", detail=f"building the adapter: {error}")
    return None
