"""TorchSharp."""

from interop.formats.common.declaration import (
    CHECKSUMS,
    RECORD_BATCHES,
    SEQUENCE_BATCHES,
    Form,
    Format,
    Option,
    Shape,
    Verb,
)

_CONTENT = Option(
    "content", str, None, "For a file that reads as both.", choices=("tensor", "state-dict")
)
_NAMESPACE = Option("namespace", str, "Model", "That of the source.", "NAME")

FORMAT = Format(
    __name__,
    "TorchSharp's tensors, and models as C#",
    Form(
        "records",
        Verb("records.read", (CHECKSUMS,)),
        Verb("records.write", RECORD_BATCHES),
        shape=Shape.FOLDER,
        is_export=True,
    ),
    Form(
        "sequences",
        Verb("sequences.read"),
        Verb("sequences.write", (SEQUENCE_BATCHES,)),
        recognise=lambda probe: any(".features_0." in name for name in probe.members or ()),
        shape=Shape.EITHER,
        is_export=True,
    ),
    Form("tensors", Verb("tensors.read", (_CONTENT,)), Verb("tensors.write"), (".dat",)),
    Form(
        "model",
        Verb("model.read"),
        Verb("model.write", (_NAMESPACE,)),
        recognise=lambda probe: probe.described_format == "torchsharp",
        shape=Shape.FOLDER,
    ),
)
