"""An ONNX graph that another tool wrote, as a model.

`graph` reads it operator by operator, with `calls`, `opsets`, `windows` and `loops`. `raising` puts
layers where operators spell them, by the rules in `weighted`, `idioms` and `recurrent`. `batch`
then frees a batch size that the exporter fixed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from interop.errors import InteropError
from interop.formats.common.onnx.constants import ExternalData
from interop.formats.common.onnx.foreign.batch import with_free_batch
from interop.formats.common.onnx.foreign.graph import Reading
from interop.formats.common.onnx.foreign.raising import raised
from interop.formats.common.onnx.foreign.recurrent import without_time_first
from interop.models.graph import Model
from interop.models.protos import proto


def read_foreign(
    file: proto.ModelProto,
    external: ExternalData,
    outputs: Sequence[str] | None,
    input_shape: Sequence[Any] | None,
) -> Model:
    """`outputs` are layers, or the file's nodes or tensors. Only what leads to them is judged."""

    def read(ends: Sequence[str] | None) -> Model:
        reading = Reading(file, external.afresh())
        return raised(reading.finish(ends, input_shape), reading.origins)

    model = None
    if outputs is not None and not {info.name for info in file.graph.output} >= set(outputs):
        with suppress(InteropError):  # Layers have their names only once they are raised.
            model = read(None).with_outputs(outputs)
    return with_free_batch(without_time_first(model or read(outputs)))
