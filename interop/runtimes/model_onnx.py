"""Running models in onnxruntime: our conversion, and the ONNX file that a model was read from."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.reader import tensors_named
from interop.formats.common.onnx.writer import to_proto
from interop.formats.onnx.schema import proto
from interop.formats.onnx.weighted import SYFT
from interop.models.graph import Model
from interop.models.layers import Array
from interop.models.tolerance import gap


def run_onnxruntime(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    found = _run(_session(to_proto(model).SerializeToString()), inputs)
    return _library(), found


class Original:
    """The user's own file, on which our reading of it is tested."""

    def __init__(self, path: Path) -> None:
        self._path, self._proto = path, proto.ModelProto.FromString(path.read_bytes())

    @property
    def is_from_syft(self) -> bool:
        return bool(self._proto.producer_name == SYFT)

    @property
    def batch_size(self) -> int | None:
        """The only one that it takes, if it is fixed."""
        graph = self._proto.graph
        weights = {each.name for each in graph.initializer}
        shapes = (each.type.tensor_type.shape for each in graph.input if each.name not in weights)
        return next((d.dim_value for s in shapes for d in s.dim[:1] if d.dim_value > 0), None)

    def run(self, model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
        """The outputs that `model` was read for, which may be any of the file's layers."""
        names = tensors_named(self._proto, self._path.parent, list(model.outputs))
        found = list(map(np.concatenate, self._values(names, inputs)))
        return _library(), found

    def run_inside(self, model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
        """The nearest to each output among all its values, since reading renames and fuses them."""
        names = [name for node in self._proto.graph.node for name in node.output if name]
        inner = [np.concatenate(each, axis=None) for each in self._values(names, inputs)]

        def nearest(wanted: Array) -> Array:
            alike = (each.reshape(wanted.shape) for each in inner if each.size == wanted.size)
            return min(alike, key=lambda each: gap(each, wanted).largest, default=np.empty(0))

        return _library(), list(map(nearest, model.run(*inputs)))

    def _values(self, names: list[str], inputs: list[Array]) -> Iterator[Sequence[Array]]:
        """For each name, its values in every batch."""
        session, size = self._opened(names), self.batch_size or len(inputs[0])
        batches = ([x[at : at + size] for x in inputs] for at in range(0, len(inputs[0]), size))
        return zip(*(_run(session, batch, names) for batch in batches), strict=True)

    def _opened(self, names: Iterable[str]) -> Any:
        own = {each.name for each in self._proto.graph.output}
        further = proto.ModelProto()
        for name in dict.fromkeys(name for name in names if name not in own):
            further.graph.output.add(name=name)
        try:
            if not further.graph.output:
                return _session(str(self._path))
            # Protobuf merges messages that follow one another.
            content = self._path.read_bytes() + further.SerializeToString()
            return _session(content, self._path.parent)
        except Exception as error:  # onnxruntime's errors have no common base.
            raise InteropError(
                f"it cannot open the file, so our reading of it is untested\n{str(error).strip()}\n"
                "To test only our conversions, convert the file to ONNX and verify that"
            ) from error


def _library() -> str:
    import onnxruntime

    return f"onnxruntime {onnxruntime.__version__}"


def _session(model: str | bytes, external_data: Path | None = None) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It would write to the home, and report.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if external_data:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(external_data))
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)


def _run(session: Any, inputs: list[Array], outputs: list[str] | None = None) -> list[Array]:
    feed = {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)}
    return [
        np.array([list(row.values()) for row in each]) if isinstance(each, list) else each
        for each in session.run(outputs, feed)
    ]
