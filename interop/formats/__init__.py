"""The registry of formats. Each is a folder whose `__init__.py` declares it as `FORMAT`."""

from importlib import import_module

from interop.errors import InteropError, require_choice
from interop.formats.common.declaration import KINDS, Form, Format

_NAMES = [  # Where several share a suffix, the first is written.
    "arrow",
    "parquet",
    "npy",
    "npz",
    "safetensors",
    "csv",
    "leela",
    "minigo",
    "katago",
    "lc0",
    "azg",
    "sgf",
    "onnx",
    "keras",
    "torch",
    "dl4j",
    "torchsharp",
    "gotch",
    "syft",
    "thfile",
]
FORMATS: dict[str, Format] = {name: import_module(f"{__name__}.{name}").FORMAT for name in _NAMES}


def forms(kind: str | None = None, format: str | None = None) -> list[Form]:
    """All of them, or those of one kind or format."""
    if kind:
        require_choice("kind", kind, KINDS)
    every = [each.forms[k] for k in KINDS for each in FORMATS.values() if k in each.forms]
    of_kind = [form for form in every if kind in (None, form.kind)]
    if format:
        names = tuple(dict.fromkeys(form.format for form in of_kind))
        if format in FORMATS and format not in names:
            raise InteropError(f"{format} cannot hold {kind}; choose from {', '.join(names)}")
        require_choice("format", format, names)
    return [form for form in of_kind if format in (None, form.format)]


def form_of(format: str, kind: str) -> Form:
    return forms(kind, format)[0]
