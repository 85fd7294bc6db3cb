"""A network as its members and the statements of its forward pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from interop.formats.common.lowering.terms import Constant, Module, Term, Variable, Whole, terms_in
from interop.models.graph import Model
from interop.models.layers import BatchNorm, GroupNorm, LayerNorm
from interop.models.values import Weight


class Assign(NamedTuple):
    targets: tuple[Variable, ...]
    value: Term


class Append(NamedTuple):
    target: Variable
    value: Term


class Loop(NamedTuple):
    step: Variable
    """Counts from 0."""
    steps: Whole
    body: "list[Statement]"


Statement: TypeAlias = Assign | Append | Loop


@dataclass(frozen=True)
class Program:
    model: Model
    inputs: list[Variable]
    statements: list[Statement]
    outputs: list[Variable]
    modules: list[Module]
    owned: set[str]
    """The keys of the weights that `modules` make for themselves."""

    @cached_property
    def terms(self) -> list[Term]:
        return [term for statement in self.statements for term in reads(statement)]

    @property
    def constants(self) -> list[Constant]:
        return list(dict.fromkeys(term for term in self.terms if isinstance(term, Constant)))

    @property
    def loose(self) -> dict[str, Weight]:
        """The weights that no module makes, by their first keys."""
        return {key: weight for key, weight in self.untied.items() if key not in self.owned}

    @property
    def untied(self) -> dict[str, Weight]:
        """Each weight once, by its first key."""
        return {key: w for key, w in self.model.weights.items() if self.model.keys[w] == key}

    @property
    def frozen(self) -> list[str]:
        """The keys of the weights that a module would train, unless it is told not to."""
        return [k for k, w in self.untied.items() if w.role == "frozen" and k in self.owned]

    @property
    def counters(self) -> list[str]:
        """The keys under which PyTorch's batch norms count their batches."""
        norms = (node for node in self.model.nodes if isinstance(node.layer, BatchNorm))
        return list(dict.fromkeys(f"{self.model.paths[n.name]}.num_batches_tracked" for n in norms))

    def initial(self, weight: Weight) -> Term:
        """How a loose weight starts, for training from scratch."""
        node = self.model.takers[weight][0]
        own = [name for name, each in node.stored.items() if each is weight] if node else []
        is_norm = node and isinstance(node.layer, BatchNorm | GroupNorm | LayerNorm)
        if own and (is_norm or "bias" in own[0]):
            return Term("ones" if own[0] in ("weight", "running_var") else "zeros", weight.shape)
        shape = weight.values.shape
        if len(shape) < 2:
            return Term("ones" if weight.values.sum() > weight.values.size / 2 else "zeros", shape)
        fans = max(sum(shape[:2]) * math.prod(shape[2:]), 1)
        return Term("uniform", shape, float(f"{math.sqrt(6 / fans):.2g}"))  # Glorot's bound.


def reads(statement: Statement) -> Iterator[Term]:
    if isinstance(statement, Loop):
        yield from terms_in(statement.steps)
        for each in statement.body:
            yield from reads(each)
    else:
        if isinstance(statement, Append):
            yield statement.target
        yield from terms_in(statement.value)


def writes(statement: Statement) -> Iterator[Variable]:
    if isinstance(statement, Loop):
        yield statement.step
        for each in statement.body:
            yield from writes(each)
    else:
        yield from statement.targets if isinstance(statement, Assign) else [statement.target]


def needed_for(outputs: Sequence[Variable], statements: Sequence[Statement]) -> list[Statement]:
    """Most that go are tensors of sizes, whose numbers are used directly."""
    needed: set[Term] = set(outputs)
    kept = []
    for statement in reversed(statements):
        if not needed.isdisjoint(writes(statement)):
            needed.update(reads(statement))
            kept.append(statement)
    return kept[::-1]
