"""safetensors."""

from interop.formats.common.declaration import METADATA, SUBSET, Form, Format, Match, Verb
from interop.formats.common.probe import Probe

INDEX_SUFFIX = ".safetensors.index.json"


def _recognise(probe: Probe) -> Match | bool:
    """The length of the header, and then its JSON."""
    is_named = probe.ends(".safetensors") and probe.starts(rb".{4}\0{4}")
    return probe.starts(rb'.{4}\0{4}\s*\{\s*["}]') or (is_named and Match.LIKELY)


def _is_sharded(probe: Probe) -> Match | bool:
    """An index, or a folder with one."""
    if probe.is_folder:
        return any(name.endswith(INDEX_SUFFIX) for name in probe.members or ()) and Match.LIKELY
    return "weight_map" in probe.json_keys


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
        Verb("tensors.write", (METADATA,)),
        (".safetensors",),
        lambda probe: _recognise(probe) or _is_sharded(probe),
        siblings=Verb("index.siblings"),
    ),
)
