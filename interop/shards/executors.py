"""Where the jobs run: in this process, or on Ray."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar, Protocol

from interop.errors import InteropError, require_choice, require_positive
from interop.records.table import Progress
from interop.shards.jobs import Job
from interop.shards.on_ray import OnRay
from interop.shards.recipe import Opened

EXECUTORS = ("local", "ray")


class Executor(Protocol):
    spreads: ClassVar[bool]
    """Whether jobs run side by side, which makes it worth counting the inputs first."""

    def run(self, jobs: Sequence[Job], opened: Mapping[str, Opened]) -> None:
        """`opened` has the inputs that this process has open already, by key."""


@contextmanager
def executor_of(
    name: str, address: str | None, workers: int | None, progress: Progress | None
) -> Iterator[Executor]:
    require_choice("executor", name, EXECUTORS)
    if workers is not None:
        require_positive("workers", workers)
    if name == "local":
        if address:
            raise InteropError("--address (address=) names a Ray cluster; add --executor ray")
        yield _Local(workers or 1, progress)
        return
    if not find_spec("ray"):
        raise InteropError("Ray is not installed; run `pip install ray`")
    with closing(OnRay(address, workers, progress)) as ray:
        yield ray


@dataclass
class _Local:
    spreads: ClassVar[bool] = False
    workers: int
    progress: Progress | None

    def run(self, jobs: Sequence[Job], opened: Mapping[str, Opened]) -> None:
        for job in jobs:
            known = [opened[step.key] for step in job.steps if step.key in opened]
            job.run(known if len(known) == len(job.steps) else (), self.workers, self.progress)
