"""KataGo's training rows. Read only."""

from interop.formats.common.declaration import SKIP_BAD, Form, Format, Verb
from interop.formats.common.probe import Probe

PLANES, INPUTS = "binaryInputNCHWPacked", "globalInputNC"
POLICIES, TARGETS = "policyTargetsNCMove", "globalTargetsNC"


def _recognise(probe: Probe) -> bool:
    """Within an archive there is no list of members, so the first one's name must do."""
    first = any(name.encode() in probe.head[:100] for name in (PLANES, INPUTS, POLICIES, TARGETS))
    return probe.is_zip and (first or probe.has(PLANES) or probe.has(f"{PLANES}.npy"))


FORMAT = Format(
    __name__,
    "KataGo's training rows",
    Form(
        "records",
        Verb("records.read", (SKIP_BAD,)),
        suffixes=(".npz", ".gz", ".tar", ".tgz"),
        recognise=_recognise,
        is_packable=True,
    ),
)
