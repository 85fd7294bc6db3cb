"""safetensors."""

from interop.formats.common.declaration import Form, Format, Verb

FORMAT = Format(
    __name__,
    "named tensors after a JSON header",
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        (".safetensors",),
        lambda probe: probe.starts(rb'.{4}\0{4}\s*\{\s*["}]'),
    ),
)
