"""Running a model in each framework, and judging what comes out against NumPy's `Model.run`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError, RefusedError, require_choice
from interop.formats.onnx.writer import to_proto
from interop.models.comparison import gap, require_numbers, seeded_inputs
from interop.models.graph import Model
from interop.models.layers import Array

Runner = Callable[[Model, list[Array]], tuple[str, list[Array]]]
"""Gives the library that ran, with its version, and the outputs."""

ALWAYS, OPT_IN = ("onnxruntime", "torch", "dl4j"), ("gotch", "torchsharp")
_ALIASES = {"onnx": "onnxruntime", "jvm": "dl4j", "go": "gotch", "dotnet": "torchsharp"}


@dataclass(frozen=True)
class Verdict:
    runtime: str
    status: str
    """"equal", "different", "failed" or "skipped"."""
    route: str = "converted"
    """Or "original", for the user's own file."""
    library: str | None = None
    largest_error: float | None = None
    detail: str | None = None
    required: bool = True
    """False for a skip that nobody asked to run."""


def verify(
    model: Model,
    names: Sequence[str] | None = None,
    seed: int = 0,
    onnx_file: Path | None = None,
    status: Callable[[str], None] = lambda _: None,
) -> Iterator[Verdict]:
    """`onnx_file` is the one that `model` was read from. Running it too tests the reading."""
    asked = [_ALIASES.get(name, name) for name in names or ALWAYS + OPT_IN]
    for name in asked:
        require_choice("runtime", name, ALWAYS + OPT_IN)
    inputs = seeded_inputs(model, seed=seed)
    require_numbers(model, wanted := model.run(*inputs))
    for name in dict.fromkeys(asked):
        status(f"{name}: running the model")
        runner, missing = _runner(name)
        if missing:
            required = bool(names) or name in ALWAYS
            yield Verdict(name, "skipped", detail="; ".join(missing), required=required)
            continue
        yield _judge(name, model, partial(runner, model, inputs), wanted)
        if name == "onnxruntime" and onnx_file:
            yield _judge_original(model, onnx_file, seed)


def _runner(name: str) -> tuple[Runner, list[str]]:
    if name in _IN_PYTHON:
        lacking = [] if find_spec(name) else [f"no {name} (pip install {name})"]
        return _IN_PYTHON[name], lacking
    from interop.runtimes.model_runners import RUNNERS, missing

    return RUNNERS[name], missing(name)


def _judge(
    name: str, model: Model, run: Callable[[], tuple[str, list[Array]]], wanted: list[Array]
) -> Verdict:
    try:
        library, found = run()
    except RefusedError as error:
        return Verdict(name, "skipped", detail=" ".join(str(error.__cause__).split()))
    except Exception as error:  # Each framework has errors of its own, and the others still run.
        return Verdict(name, "failed", detail=str(error) or repr(error))
    shapes = [[list(each.shape) for each in side] for side in (wanted, found)]
    if shapes[0] != shapes[1]:
        detail = f"expected outputs of shapes {shapes[0]}, found {shapes[1]}"
        return Verdict(name, "different", library=library, detail=detail)
    gaps = dict(zip(model.outputs, map(gap, found, wanted), strict=True))
    differing = ", ".join(f"output {output}" for output, each in gaps.items() if not each.close)
    return Verdict(
        name,
        "different" if differing else "equal",
        library=library,
        largest_error=max(each.largest for each in gaps.values()),
        detail=differing or None,
    )


def _judge_original(model: Model, path: Path, seed: int) -> Verdict:
    try:
        session = _session(str(path))
        if not model.outputs.keys() <= {each.name for each in session.get_outputs()}:
            raise InteropError("the chosen outputs are not the file's own")
    except Exception as error:  # As for Syft's files, which only our reader opens.
        detail = str(error).strip().partition("\n")[0]
        return Verdict("onnxruntime", "skipped", "original", detail=detail, required=False)
    firsts = [size for each in session.get_inputs() for size in each.shape[:1]]
    count = next((size for size in firsts if isinstance(size, int) and size > 0), 8)
    inputs = seeded_inputs(model, seed=seed, count=count)
    run = partial(_run_session, session, inputs, list(model.outputs))
    return replace(_judge("onnxruntime", model, run, model.run(*inputs)), route="original")


def _session(model: str | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)


def _run_session(
    session: Any, inputs: list[Array], outputs: list[str] | None = None
) -> tuple[str, list[Array]]:
    import onnxruntime

    feed = {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)}
    found = [
        np.array([list(row.values()) for row in each]) if isinstance(each, list) else each
        for each in session.run(outputs, feed)
    ]
    return f"onnxruntime {onnxruntime.__version__}", found


def run_onnxruntime(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    return _run_session(_session(to_proto(model).SerializeToString()), inputs)


def run_torch(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    import torch

    with torch.no_grad():
        found = model.to_torch()(*map(torch.from_numpy, inputs))
    outputs = found if isinstance(found, tuple) else (found,)
    return f"PyTorch {torch.__version__}", [each.numpy() for each in outputs]


_IN_PYTHON: dict[str, Runner] = {"onnxruntime": run_onnxruntime, "torch": run_torch}
