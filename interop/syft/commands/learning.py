"""Commands that train: `fit`, optimisers, agents and Grid."""

import json
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from interop.errors import InteropError, attributed_to, require_choice
from interop.models.refusals import require
from interop.syft.agents import Agent
from interop.syft.call import Call, Command, parsed, whole
from interop.syft.commands.models import new_agent
from interop.syft.grid import Experiment, Job
from interop.syft.limits import MAX_STEPS, OVERHEAD, Charge
from interop.syft.losses import LOSSES, Loss
from interop.syft.networks import Network, run
from interop.syft.optimisers import RULES, Optimiser, start
from interop.syft.tensors import Tensor, Value
from interop.syft.training import Examples, Lesson, Trainer
from interop.syft.wire import numbers

_CRITERIA = {name: name for name in LOSSES} | {
    "cross_entropy_loss": "crossentropyloss",
    "nll_loss": "nllloss",
}
_DEPLOYED = 1234
"""Where Unity's scenes look for an agent."""


def _prepare_to_fit(call: Call) -> int:
    network, inputs, targets = call.model(Network, call.index), call.tensor(), call.tensor()
    loss, optimiser = call.model(Loss), call.optimiser()
    examples = Examples(inputs.value, targets.value, loss, call.whole("the batch size"))
    examples.check(call.memory, network.layers())
    call.state.change(network, "lesson", Lesson(examples, optimiser))
    return examples.batches


def _fit(call: Call) -> str:
    network = call.model(Network, call.index)
    if not network.lesson:
        raise InteropError("send prepare_to_fit first")
    (examples, optimiser), chain = network.lesson, network.layers()
    first, end = call.whole("the first batch", least=0), call.whole("the end")
    require(
        first < end <= examples.batches,
        f"expected batches within 0 to {examples.batches}, found {first} to {end}",
    )
    passes = call.whole("the iterations", 1, least=1)
    steps = passes * (end - first)
    require(steps <= MAX_STEPS, f"{steps:,} steps are over the limit of {MAX_STEPS:,} a command")
    call.memory.require(examples.check(call.memory, chain))
    own = set(network.parameters())
    trained = {each: each.data for each in optimiser.parameters if each in own}
    require(trained, "the optimiser has none of the model's parameters")
    trainer = Trainer(chain, trained, optimiser.descent, call.state.random())
    total = sum(
        trainer.step(examples, batch, iteration)
        for iteration in range(1, passes + 1)
        for batch in range(first, end)
    )
    optimiser.adopt(call.state, trainer.descent, trainer.weights)
    return numbers(np.array(total / steps / examples.batch_size, np.float32), "")


def _evaluate(call: Call) -> str:
    network, inputs, targets = call.model(Network, call.index), call.tensor(), call.tensor()
    examples = Examples(inputs.value, targets.value, call.model(Loss), call.whole("the batch size"))
    chain, weights = network.layers(), {each: each.data for each in network.parameters()}
    examples.check(call.memory, chain)
    call.memory.admit(targets.shape)
    predictions, total = torch.empty_like(targets.data), torch.zeros(1)
    for index, rows in enumerate(predictions.split(examples.batch_size)):
        given, wanted = examples.batch(index)
        rows[:] = run(chain, weights, given, None)
        if index < examples.batches:
            total += examples.loss(rows, wanted)
    results = total / (examples.batches * examples.batch_size), predictions
    return ",".join(str(call.new(Tensor(Value(call.memory, each)))) for each in results)


def _new_optimiser(call: Call) -> int:
    name = call.text("a kind of optimiser")
    require_choice("optimiser", name, tuple(RULES))
    settings = [
        parsed(each, float, "a number in hyperParams") for each in call.field("hyperParams")
    ]
    parameters = [call.tensor() for _ in range(call.left)]
    return call.state.optimisers.id_of(Optimiser(call.memory, parameters, start(name, settings)))


def _step(call: Call) -> str:
    size, iteration = call.whole("the batch size", least=1), call.whole("the iteration", least=0)
    call.state.optimisers[call.index].step(call.state, size, iteration)
    return ""


def _zero_grad(call: Call) -> str:
    call.state.optimisers[call.index].zero_grad(call.state)
    return ""


def _acting(own: Callable[[Call], Agent]) -> dict[str, Command]:
    def get_history(call: Call) -> str:
        """The outer bracket is never closed, and PySyft counts on that."""
        turns = [
            f"[{call.new(chances)},{call.new(reward) if reward else -1}]"
            for chances, reward in own(call).history
        ]
        return "[" + ",".join(turns) if turns else ""

    def hook_reward(call: Call) -> int:
        own(call).reward(call.state, call.tensor())
        return call.index

    def learn(call: Call) -> int:
        own(call).learn(call.state)
        return call.index

    return {
        "sample": lambda call: call.new(own(call).act(call.state, call.tensor())),
        "get_history": get_history,
        "hook_reward": hook_reward,
        "learn": learn,
    }


def _deploy(call: Call) -> int:
    """It keeps its own id too, since PySyft goes on using that."""
    agents = call.state.agents
    call.state.change(agents, "items", agents.items | {_DEPLOYED: agents[call.index]})
    return _DEPLOYED


def _job(call: Call, inputs: Tensor, targets: Tensor, entry: Any) -> Job:
    require(isinstance(entry, dict), f"expected an object, found {entry!r:.60}")
    network = call.model(Network, parsed(entry.get("model"), whole, "an id as its model"))
    rate = parsed(entry.get("lr"), float, "a number as its lr")
    iterations = parsed(entry.get("iters"), whole, "a whole number as its iters")
    require(0 <= iterations <= MAX_STEPS, f"expected 0 to {MAX_STEPS:,} iters, found {iterations}")
    require_choice("criterion", criterion := entry.get("criterion"), tuple(_CRITERIA))
    loss, chain = Loss(call.memory, _CRITERIA[criterion]), network.layers()
    examples = Examples(inputs.value, targets.value, loss, len(inputs.data))
    charge = Charge(call.memory, examples.check(call.memory, chain) + 8 * len(chain))
    weights = {each: each.data for each in network.parameters()}
    require(weights, "its model has no parameters to train")
    random = torch.Generator().manual_seed(call.state.draw_seed())
    return Job(
        Trainer(chain, weights, start("sgd", [rate, 0, 0]), random), examples, iterations, charge
    )


def _learn(call: Call) -> str:
    inputs, targets, jobs = call.tensor(), call.tensor(), []
    for position, entry in enumerate(call.field("configurations")):
        with attributed_to(f"configuration {position}"):
            jobs.append(_job(call, inputs, targets, entry))
    require(jobs, "expected configurations, found none")
    name = uuid.uuid4().hex  # PySyft keeps it in a file, which outlives this controller.
    call.state.grid.start(name, jobs, Charge(call.memory, OVERHEAD * len(jobs)))
    return name


def _experiment(call: Call) -> Experiment:
    name, known = call.message.get("experimentId"), call.state.grid.experiments
    require(isinstance(name, str) and name in known, f"there is no experiment {name!r:.60}")
    return known[str(name)]


def _check_status(call: Call) -> str:
    experiment = _experiment(call)
    done, count = experiment.count_done(), len(experiment.outcomes)
    return "Complete" if done == count else f"In progress ({done}/{count} models are done)"


MODEL: dict[str, Command] = {
    "prepare_to_fit": _prepare_to_fit,
    "fit": _fit,
    "evaluate": _evaluate,
    **_acting(lambda call: call.model(Agent, call.index)),
}
OPTIMIZER: dict[str, Command] = {"create": _new_optimiser, "step": _step, "zero_grad": _zero_grad}
AGENT: dict[str, Command] = {
    "create": lambda call: call.state.agents.id_of(new_agent(call)),
    "deploy": _deploy,
    **_acting(lambda call: call.state.agents[call.index]),
}
GRID: dict[str, Command] = {
    "learn": _learn,
    "checkStatus": _check_status,
    "getResults": lambda call: json.dumps(
        _experiment(call).results(call.state), separators=(",", ":")
    ),
}
