"""PyTorch."""

from interop.formats.common.declaration import Form, Format, Match, Option, Shape, Verb
from interop.formats.common.probe import DESCRIPTION, Probe

_SUFFIXES = (".pt", ".pth")


def _is_model(probe: Probe) -> bool:
    return probe.has_inside("data.pkl", DESCRIPTION) or probe.described_format == FORMAT.name


def _has_tensors(probe: Probe) -> Match | bool:
    if probe.has_inside("data.pkl"):
        return not (_is_model(probe) or probe.has_inside("constants.pkl")) or Match.LIKELY
    return probe.starts(rb"\x80.(?:\x95.{8})?\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19")


FORMAT = Format(
    __name__,
    "PyTorch's checkpoints",
    Form(
        "tensors",
        Verb(
            "tensors.read",
            (Option("key", str, None, "Read only this entry of a checkpoint.", "NAME"),),
        ),
        Verb("tensors.write"),
        _SUFFIXES,
        _has_tensors,
    ),
    Form("model", Verb("model.read"), Verb("model.write"), _SUFFIXES, _is_model, Shape.EITHER),
)
