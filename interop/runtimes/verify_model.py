"""Running a model in each framework, and judging what comes out against `Model.run`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from interop.errors import RefusedError, require_choice
from interop.models.comparison import require_numbers, too_steady
from interop.models.examples import seeded_inputs
from interop.models.feeding import values_of
from interop.models.graph import Model, Node, leading_to
from interop.models.tolerance import Reading, measure, measure_outputs
from interop.models.values import BATCH, Array, Value, factors
from interop.runtimes.model_keras import run_keras, run_keras_file
from interop.runtimes.model_onnx import CannotJudgeError, Original, run_onnxruntime, run_reference

Runner = Callable[[Model, list[Array]], tuple[str, list[Array]]]
"""Gives the library that ran, with its version, and the outputs."""

ALWAYS = ("onnxruntime", "onnxruntime-jvm", "torch", "dl4j")
OPT_IN = ("onnxruntime-go", "onnxruntime-dotnet", "gotch", "torchsharp", "reference")
_ALIASES = {"onnx": "onnxruntime", "jvm": "dl4j", "go": "gotch", "dotnet": "torchsharp"}


@dataclass(frozen=True)
class Verdict:
    runtime: str
    status: str
    """"equal", "different", "inconclusive", "failed" or "skipped"."""
    route: str = "converted"
    """Or "original", for the user's own file."""
    library: str | None = None
    largest_error: float | None = None
    detail: str | None = None
    required: bool = True
    """False for a skip that nobody asked to run."""


class Source(NamedTuple):
    """The file that a model was read from."""

    runtime: str
    """The one that opens it as it is."""
    path: Path
    is_whole: bool = True
    """Whether every layer in it was read."""


def verify(
    model: Model,
    names: Sequence[str] | None = None,
    seed: int = 0,
    source: Source | None = None,
    status: Callable[[str], None] = lambda _: None,
    inputs: list[Array] | None = None,
) -> Iterator[Verdict]:
    """Running the `source` too tests the reading. `inputs` take the place of seeded ones."""
    asked = [_ALIASES.get(name, name) for name in names or ALWAYS + OPT_IN]
    for name in asked:
        require_choice("runtime", name, (*ALWAYS, *OPT_IN, "keras"))
    trial = _Trial(model, inputs or seeded_inputs(model, seed=seed))
    require_numbers(trial.wanted)
    for name in dict.fromkeys(asked):
        status(f"{name}: running the model")
        runner, missing = _runner(name)
        if missing:
            required = bool(names) or name in ALWAYS
            yield Verdict(name, "skipped", detail="; ".join(missing), required=required)
            continue
        if name == "reference" and not names and trial.is_large:
            detail = "it is slow for a model of this size; --runtimes reference runs it"
            yield Verdict(name, "skipped", detail=detail, required=False)
            continue
        verdict = trial.judge(name, runner)
        yield replace(verdict, required=True) if names else verdict
        if source and source.runtime == name:
            yield replace(_judge_source(trial, source), route="original")


def _runner(name: str) -> tuple[Runner, list[str]]:
    if name in _IN_PYTHON:
        package = "onnx" if name == "reference" else name
        lacking = [] if find_spec(package) else [f"no {package} (pip install {package})"]
        return _IN_PYTHON[name], lacking
    from interop.runtimes.model_runners import RUNNERS, missing
    from interop.runtimes.predictors import PREDICTORS

    if name in PREDICTORS:
        predictor = PREDICTORS[name]()
        return predictor.run, predictor.missing()
    return RUNNERS[name], missing(name)


class _Trial:
    """A model, its inputs, and what should come out."""

    def __init__(self, model: Model, inputs: list[Array]) -> None:
        self.model, self.inputs, self.wanted = model, inputs, measure_outputs(model, inputs)
        self._steady = [name for name, each in self.wanted.items() if not each.is_telling]

    @property
    def is_large(self) -> bool:
        """Whether a judge that loops in Python would take more than some seconds."""
        sizes = (factors(value.shape) for value in self.model.makers)
        return sum(number * 32 ** max(free.total() - 1, 0) for number, free in sizes) > 100_000

    def judge(self, name: str, run: Runner) -> Verdict:
        """If need be, `run` is also given the model without the layers that flatten its outputs."""
        verdict = self._compared(name, run)
        if verdict.status != "equal" or not self._steady:
            return verdict
        detail = "; ".join(map(too_steady, self._steady))
        inner = self._inner._compared(name, run) if self._inner else None
        if inner and inner.status == "equal":
            return replace(verdict, detail=f"{detail}, so the layers before it were compared")
        if inner:
            detail += f", and for the layers before it: {inner.status}: {inner.detail}"
        return replace(verdict, status="inconclusive", detail=detail)

    def _compared(self, name: str, run: Runner) -> Verdict:
        try:
            library, found = run(self.model, self.inputs)
        except RefusedError as error:
            return Verdict(name, "skipped", detail=" ".join(str(error.__cause__).split()))
        except CannotJudgeError as error:
            return Verdict(name, "skipped", detail=str(error), required=False)
        except Exception as error:  # Each framework has its own errors, and the others still run.
            return Verdict(name, "failed", detail=str(error) or repr(error))
        wanted = [each.values for each in self.wanted.values()]
        shapes = [[list(each.shape) for each in side] for side in (wanted, found)]
        if shapes[0] != shapes[1]:
            detail = f"expected outputs of shapes {shapes[0]}, found {shapes[1]}"
            return Verdict(name, "different", library=library, detail=detail)
        pairs = zip(self.wanted.items(), found, strict=True)
        gaps = {output: reading.gap_to(values) for (output, reading), values in pairs}
        differing = ", ".join(f"output {output}" for output, each in gaps.items() if not each.close)
        return Verdict(
            name,
            "different" if differing else "equal",
            library=library,
            largest_error=max(each.largest for each in gaps.values()),
            detail=differing or None,
        )

    @cached_property
    def _inner(self) -> "_Trial | None":
        """For the last telling layers, such as one before a saturated tanh, and the weights after.

        There is none if any of those weights have no effect, since nothing would test them.
        """
        model, readings = self.model, measure(self.model, self.inputs)
        needed = set(model.outputs.values())
        ends: dict[str, Value] = {}
        for node in reversed(model.nodes):
            for value in filter(needed.__contains__, node.outputs):
                reading, has_weights = readings[value.name], bool(node.stored or node.parameters)
                if reading.is_telling or has_weights:
                    ends[value.name] = value
                if not reading.is_telling:
                    if has_weights and not self._weights_show(node, value, reading):
                        return None
                    needed.update(node.sources)
        nodes = leading_to(ends.values(), model.nodes)
        part = replace(model, nodes=nodes, outputs=ends, losses={})
        return _Trial(part, self.inputs) if ends else None

    def _weights_show(self, node: Node, value: Value, reading: Reading) -> bool:
        """Whether the layer gives clearly more than its bias."""
        sources = tuple(dict.fromkeys(node.sources))
        if not sources:
            return True
        seen = values_of(self.model, self.inputs, sources)
        alone = Model(sources, (node,), {"idle": value})
        [idle] = alone.run(*map(np.zeros_like, seen))
        apart = replace(reading, values=np.abs(reading.values - idle)).examples
        return bool((apart > 100 * reading.allowed).any())


def _judge_source(trial: _Trial, source: Source) -> Verdict:
    if source.runtime == "keras":
        return trial.judge("keras", partial(run_keras_file, source.path, source.is_whole))
    original = Original(source.path)
    pairs = list(zip(trial.model.inputs, trial.inputs, strict=True))
    count = next((len(x) for value, x in pairs if value.shape[:1] == (BATCH,)), 0)
    if lacking := -count % (original.batch_size(trial.model) or 1):
        rows = np.arange(count + lacking) % count  # The first ones fill the last batch.
        filled = [x[rows] if value.shape[:1] == (BATCH,) else x for value, x in pairs]
        trial = _Trial(trial.model, filled)
    return trial.judge("onnxruntime", original.run)


def run_torch(model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    import torch

    with torch.no_grad():
        found = model.to_torch()(*map(torch.tensor, inputs))
    outputs = found if isinstance(found, tuple) else (found,)
    return f"PyTorch {torch.__version__}", [each.numpy() for each in outputs]


_IN_PYTHON: dict[str, Runner] = {
    "onnxruntime": run_onnxruntime,
    "torch": run_torch,
    "keras": run_keras,
    "reference": run_reference,
}
