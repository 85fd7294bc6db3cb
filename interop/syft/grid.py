"""Grid's experiments, which one thread trains while the controller goes on answering."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

from interop.errors import InteropError
from interop.syft.chains import Link
from interop.syft.limits import Charge
from interop.syft.networks import assemble
from interop.syft.state import State
from interop.syft.training import Examples, Trainer


class StillTrainingError(InteropError):
    """The command can be answered once `job` is done."""

    def __init__(self, job: Future[None]) -> None:
        super().__init__("the experiment is still training; ask again")
        self.job = job


class Job(NamedTuple):
    trainer: Trainer
    examples: Examples
    iterations: int
    charge: Charge

    def links(self) -> list[Link]:
        weights = self.trainer.weights
        return [
            Link(layer.options, [weights[each].numpy() for each in layer.weights])
            for layer in self.trainer.chain
        ]


class Experiment:
    def __init__(self, jobs: Sequence[Job], outcomes: list[Future[None]], charge: Charge) -> None:
        self.jobs, self.outcomes, self._charge = jobs, outcomes, charge
        self.model_ids: list[int] = []

    def count_done(self) -> int:
        """If a job failed, this raises its error."""
        return len([outcome.result() for outcome in self.outcomes if outcome.done()])

    def results(self, state: State) -> list[int]:
        if self.count_done() < len(self.outcomes):
            raise StillTrainingError(self.outcomes[-1])
        if self.jobs:
            state.change(self, "model_ids", [assemble(state, job.links()).id for job in self.jobs])
            state.change(self, "jobs", ())
        return self.model_ids


class Grid:
    def __init__(self) -> None:
        self.experiments: dict[str, Experiment] = {}
        self._worker, self._closed = ThreadPoolExecutor(1, "syft-grid"), Event()

    def start(self, name: str, jobs: Sequence[Job], charge: Charge) -> None:
        self.experiments[name] = experiment = Experiment(jobs, [], charge)
        experiment.outcomes += [
            self._worker.submit(self._train, experiment, position) for position in range(len(jobs))
        ]

    def close(self) -> None:
        self._closed.set()
        self._worker.shutdown()

    def _train(self, experiment: Experiment, position: int) -> None:
        # Given the job itself, the pool would hold its memory until after the results are out.
        trainer, examples, iterations, _ = experiment.jobs[position]
        for iteration in range(iterations):
            if self._closed.is_set():
                raise InteropError("the controller was closed")
            trainer.step(examples, 0, iteration)
