"""NumPy files of one array."""

from interop.formats.common.declaration import Form, Format, Verb

FORMAT = Format(
    __name__,
    "one NumPy array",
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".npy",),
        lambda probe: probe.starts(b"\x93NUMPY"),
        is_lone=True,
    ),
)
