"""A model that draws actions, and learns from their rewards."""

from typing import NamedTuple

import torch

from interop.models.refusals import require
from interop.syft.limits import Memory
from interop.syft.networks import Network
from interop.syft.optimisers import Optimiser
from interop.syft.state import State
from interop.syft.tensors import Tensor, Value, backward, compute, pick, sample


class Turn(NamedTuple):
    chances: Tensor
    """The probability that each drawn action had."""
    reward: Tensor | None


class Agent(Network):
    """It serves as an `agent`, and as the model `policy`."""

    def __init__(self, memory: Memory, network: Network, optimiser: Optimiser) -> None:
        super().__init__(memory, "policy")
        self.members, self._optimiser = (network,), optimiser
        self.history: list[Turn] = []

    def act(self, state: State, observations: Tensor) -> Tensor:
        output = self.forward(state, observations)
        require(
            len(output.shape) == 2,
            f"expected probabilities of shape [examples, actions], found {list(output.shape)}",
        )
        if output is not observations:
            state.floats.remove(output)
        actions = Tensor(Value(state.memory, sample(output.data, 1, state.random())), "sample")
        chances = Tensor(compute(state.memory, pick, output.value, actions.value), "index_select")
        self.history.append(Turn(chances, None))
        state.undo.append(self.history.pop)
        return actions

    def reward(self, state: State, reward: Tensor) -> None:
        require(self.history, "it has drawn no action yet")
        last = self.history[-1]
        require(
            reward.data.numel() == len(last.chances.data),
            f"expected {len(last.chances.data)} rewards, found shape {list(reward.shape)}",
        )
        state.undo.append(lambda: self.history.__setitem__(-1, last))
        self.history[-1] = Turn(last.chances, reward)

    def learn(self, state: State) -> None:
        """Raise the probability of the actions whose reward was above the mean."""
        turns = [(chances, reward) for chances, reward in self.history if reward]
        count = sum(reward.data.numel() for _, reward in turns)
        require(count > 1, f"expected at least 2 rewards to compare, found {count}")
        state.memory.admit([count])
        rewards = torch.cat([reward.data.ravel() for _, reward in turns])
        chances = compute(state.memory, lambda *each: torch.cat(each), *(c.value for c, _ in turns))
        self._optimiser.zero_grad(state)
        backward(state, chances, (rewards.mean() - rewards) / (rewards.std() + 1e-6))
        self._optimiser.step(state, count, 0)
        for turn in self.history:
            state.floats.remove(turn.chances)
        state.change(self, "history", [])
