"""Running ONNX files as their users would: our conversion, and the file that a model came from."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.file import parsed
from interop.formats.common.onnx.foreign.origins import SYFT
from interop.formats.common.onnx.writer import expanded
from interop.models.graph import Model
from interop.models.layers import GRU, LSTM, AvgPool, Layer, MaxPool, Operator
from interop.models.protos import proto
from interop.models.tolerance import gap
from interop.models.values import BATCH, Array, Value


class CannotJudgeError(InteropError):
    """The judge, and not the model, is what falls short."""


def run_onnxruntime(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    """Unlike `Model.run`, this opens the written file, and lets onnxruntime optimise it."""
    return _library(), _run(_session(b"".join(expanded(model).pieces())), inputs)


def run_reference(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    """The standard's own evaluator, in NumPy, which shares no arithmetic with onnxruntime."""
    import onnx
    from onnx.reference import ReferenceEvaluator

    for node in model.nodes:
        if fault := _fault_of_reference(node.layer):
            raise CannotJudgeError(f"it {fault}, as {node.name!r} has")
    file = onnx.load_from_string(b"".join(expanded(model).pieces()))
    feed = {info.name: x for info, x in zip(file.graph.input, inputs, strict=True)}
    try:
        with np.errstate(all="ignore"):
            found = ReferenceEvaluator(file).run(None, feed)
    except Exception as error:  # It leaves parts of many operators out, and says so in many ways.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise CannotJudgeError(f"it cannot run this model: {cause:.200}") from error
    return f"onnx.reference {onnx.__version__}", list(map(np.asarray, found))


class Original:
    """The user's own file, on which our reading of it is tested."""

    def __init__(self, path: Path) -> None:
        self._path, self._proto = path, parsed(path)
        self._tensors = [name for node in self._proto.graph.node for name in node.output if name]

    def batch_size(self, model: Model) -> int | None:
        """The only one that it takes, where `model` takes any."""
        declared = {info.name: info.type.tensor_type.shape for info in self._proto.graph.input}
        sizes = (
            dim.dim_value
            for value in model.inputs
            for size, dim in zip(value.shape, declared[value.name].dim, strict=False)
            if size == BATCH
        )
        return next((size for size in sizes if size > 0), None)

    def run(self, model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
        """Reading renames and fuses layers, so an inner one is matched by its values."""
        if self._proto.producer_name == SYFT:
            raise CannotJudgeError("Syft's files are not valid ONNX")
        own = {info.name for info in self._proto.graph.output}
        names = list(model.outputs) if own >= model.outputs.keys() else [*own, *self._tensors]
        batches = dict(zip(names, self._values(model, names, inputs), strict=True))
        if own >= model.outputs.keys():
            return _library(), [_joined(batches[name], x) for name, x in model.outputs.items()]

        def nearest(value: Value, wanted: Array) -> Array:
            alike = (
                _joined([part.reshape(_share(value, wanted, len(parts))) for part in parts], value)
                for parts in batches.values()
                if parts[0].dtype == wanted.dtype and parts[0].size * len(parts) == wanted.size
            )
            return min(alike, key=lambda each: gap(each, wanted).largest, default=np.empty(0))

        return _library(), list(map(nearest, model.outputs.values(), model.run(*inputs)))

    def _values(self, model: Model, names: list[str], inputs: list[Array]) -> list[Sequence[Array]]:
        """For each name, its values in every batch."""
        session, size, batches = self._opened(names), self.batch_size(model), [inputs]
        if size:
            axes = [_batch_axis(value) for value in model.inputs]
            count = next(x.shape[at] for x, at in zip(inputs, axes, strict=True) if at is not None)
            parts = (
                [x] * (count // size) if at is None else np.split(x, count // size, at)
                for x, at in zip(inputs, axes, strict=True)
            )
            batches = list(map(list, zip(*parts, strict=True)))
        return list(zip(*(_run(session, batch, names) for batch in batches), strict=True))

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


def _fault_of_reference(layer: Layer) -> str | None:
    """What `onnx.reference` gets wrong without a word."""
    match layer:
        case MaxPool() if {*layer.stride, *layer.dilation} == {1} and np.any(layer.sides):
            return "misplaces a max pool's padding without strides"
        case AvgPool(ceil_mode=True, count_include_pad=True):
            return "counts the overhang of ceil_mode in an average"
        case LSTM() | GRU() if (layer.activation, layer.recurrent_activation) != (
            "Tanh",
            "Sigmoid",
        ):
            return "ignores other activations in a recurrent layer"
        case Operator(name="LSTM" | "GRU" | "RNN" | "MaxPool" | "AveragePool"):
            return "ignores unusual options of pools and recurrent layers"
    return None


def _batch_axis(value: Value) -> int | None:
    return next((at for at, n in enumerate(value.shape) if BATCH in str(n).split("*")), None)


def _share(value: Value, whole: Array, parts: int) -> list[int]:
    return [n // parts if at == _batch_axis(value) else n for at, n in enumerate(whole.shape)]


def _joined(parts: Sequence[Array], value: Value) -> Array:
    axis = _batch_axis(value)
    return parts[0] if axis is None else np.concatenate(parts, axis)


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
        np.array([list(row.values()) for row in each], np.float32)
        if isinstance(each, list)
        else each
        for each in session.run(outputs, feed)
    ]
