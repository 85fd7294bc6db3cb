"""safetensors."""

from interop.formats.common.declaration import SUBSET, Form, Format, Match, Verb
from interop.formats.common.probe import Probe


def _recognise(probe: Probe) -> Match | bool:
    """The length of the header, and then its JSON."""
    is_named = probe.ends(".safetensors") and probe.starts(rb".{4}\0{4}")
    return probe.starts(rb'.{4}\0{4}\s*\{\s*["}]') or (is_named and Match.LIKELY)


FORMAT = Format(
    __name__,
    "named tensors after a JSON header",
    Form(
        "examples",
        Verb("examples.read", (SUBSET,), needs=("wishes",)),
        suffixes=(".safetensors",),
        recognise=lambda probe: bool(_recognise(probe)) and Match.IF_NAMED,
        is_local=True,
    ),
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".safetensors",),
        _recognise,
    ),
)
