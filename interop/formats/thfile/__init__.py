"""The DiskFile of the TH library, as early TorchSharp wrote it."""

from interop.formats.common.declaration import Form, Format, Option, Verb, integers

_BYTE_ORDER = Option(
    "byte_order", str, "little", "That of packed values.", choices=("little", "big")
)
_READING = (
    Option("dtype", str, None, "The values' type.", "TYPE"),
    Option("shape", integers, None, "The tensor's shape.", "2,3"),
    Option("ascii", bool, None, "Decimal text, or packed values."),
    _BYTE_ORDER,
)

FORMAT = Format(
    __name__,
    "bare values, as TH's DiskFile has them",
    Form(
        "tensors",
        Verb("tensors.read", _READING),
        Verb("tensors.write", (Option("ascii", bool, False, "Write decimal text."), _BYTE_ORDER)),
        is_lone=True,
    ),
)
