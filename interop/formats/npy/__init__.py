"""NumPy files of one array."""

from interop.formats.common.declaration import SUBSET, Form, Format, Match, Verb

FORMAT = Format(
    __name__,
    "one NumPy array",
    Form(
        "examples",
        Verb("examples.read", (SUBSET,), needs=("wishes",)),
        suffixes=(".npy",),
        recognise=lambda probe: probe.starts(b"\x93NUMPY") and Match.IF_NAMED,
        is_local=True,
    ),
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".npy",),
        lambda probe: probe.starts(b"\x93NUMPY"),
        is_lone=True,
    ),
)
