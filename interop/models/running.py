"""onnxruntime, on graphs that were expanded here and so hold only what is allowed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from interop.errors import InteropError
from interop.models.body import Body
from interop.models.expansion import empty_model, pieces
from interop.models.layers.base import Inputs, Result
from interop.models.layers.operators import Operator
from interop.models.names import Names
from interop.models.protos import CODES
from interop.models.values import Array, Value, Weight


class Session:
    def __init__(self, content: Sequence[Any], threads: int | None = None) -> None:
        """`content` is a file in pieces."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It would write to the home.
        import onnxruntime

        asked = os.environ.get("OMP_NUM_THREADS", "")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or (int(asked) if asked.isdecimal() else 0)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # It is the judge of other runtimes, so it computes each operator as it stands.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with _explained():
            self._session = onnxruntime.InferenceSession(
                b"".join(content), options, ["CPUExecutionProvider"], enable_fallback=0
            )

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        with _explained():
            return self._session.run(None, dict(inputs))


def evaluate(operator: Operator, constants: Inputs, results: Sequence[Result]) -> list[Array]:
    """The outputs of one operator on stored inputs."""
    alone, body = empty_model(operator.kind), Body(operator.kind, Names())
    named = [x and Value(f"input{at}", x.shape, x.dtype) for at, x in enumerate(constants)]
    for name, result in zip(operator.body(body, named, {}), results, strict=True):
        alone.graph.output.add(name=name).type.tensor_type.elem_type = CODES[result.dtype]
    alone.graph.node.extend(body.nodes)
    tensors = {f"input{at}": x.values for at, x in enumerate(constants) if isinstance(x, Weight)}
    return Session(pieces(alone, tensors), threads=1).run({})


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors have no common base.
        text = " ".join(str(error).split())
        node = re.search(r"Name:'(.*?)' Status Message: (.*)", text)
        cause = node[2] if node else text.rpartition(" : ")[2]
        if index := re.search(r"idx=(-?\d+) must be within the inclusive range \[-(\d+)", cause):
            cause = f"expected indices below {index[2]}, found {index[1]}"
        subject = f"layer {node[1]!r}" if node else "onnxruntime cannot run it"
        raise InteropError(f"{subject}: {cause}") from error
