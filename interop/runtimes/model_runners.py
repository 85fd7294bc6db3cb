"""Running models in real DL4J, gotch and TorchSharp, each in a process of its own.

Every case is a numbered folder with the model as we write it, and `input_0`, `input_1` and so on in
the library's own tensor format. The library adds `output_0` and so on. If there is a `label_0`, it
then takes one training step, saves `trained`, and adds `trained_output_0` and so on.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from interop.api.models import write_model
from interop.api.tensors import write_tensors
from interop.formats import form_of
from interop.models.graph import Model
from interop.models.values import Array
from interop.runtimes.model_hosts import HOSTS


class Case(NamedTuple):
    model: Model
    inputs: Sequence[Array]
    labels: Sequence[Array] = ()
    """One for each output, to train for one step."""


class Outcome(NamedTuple):
    outputs: list[Array]
    trained: Path | None
    """What the library saved after its step."""
    trained_outputs: list[Array]


def missing(name: str) -> list[str]:
    """What the library lacks in order to run, each with the way to get it."""
    return HOSTS[name]().missing()


def run_cases(name: str, cases: Sequence[Case], folder: Path) -> tuple[str, list[Outcome]]:
    """The library with its version, and each outcome. `folder` is an empty one to work in."""
    host, tensors = HOSTS[name](), form_of(name, "tensors")
    places = [folder.resolve() / f"case{i}" for i in range(len(cases))]
    for case, place in zip(cases, places, strict=True):
        write_model(case.model, place / "model", name, **host.options(place.name))
        inputs = (x.astype(v.dtype) for x, v in zip(case.inputs, case.model.inputs, strict=True))
        for role, arrays in (("input", inputs), ("label", case.labels)):
            for i, array in enumerate(arrays):
                write_tensors(array, place / f"{role}_{i}", name)
    host.run([case.model for case in cases], folder.resolve())

    def arrays_of(case: Case, place: Path, role: str) -> list[Array]:
        files = (place / f"{role}_{i}" for i in range(len(case.model.outputs)))
        return [array for file in files for array in tensors.read(file).values()]

    return (folder / "library").read_text("utf-8"), [
        Outcome(
            arrays_of(case, place, "output"),
            place / "trained" if case.labels else None,
            arrays_of(case, place, "trained_output") if case.labels else [],
        )
        for case, place in zip(cases, places, strict=True)
    ]


def _run_one(name: str, model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
    with tempfile.TemporaryDirectory(prefix=f"interop-{name}-") as folder:
        library, (outcome,) = run_cases(name, [Case(model, inputs)], Path(folder))
    return library, outcome.outputs


RUNNERS: dict[str, Callable[[Model, list[Array]], tuple[str, list[Array]]]] = {
    name: partial(_run_one, name) for name in HOSTS
}
