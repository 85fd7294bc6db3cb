"""A `Body` that spells each operator in the steps that `Operators.java` knows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interop.formats.dl4j.network.programs.formulas import FORMULAS
from interop.models.body import Body, Operand
from interop.models.names import Names
from interop.models.refusals import require
from interop.models.values import Array, Value

_STEPS = """
Abs Add Atan Concat Cos Detach Equal Erf Exp Expand Flatten Floor Gather Greater Log MatMul Mul
Range Sigmoid Sin Slice Split Spread Sqrt Sub Tanh Tile Transpose Unsqueeze"""
"""Those that need no formula."""


class Program(Body):
    def __init__(self, names: Names) -> None:
        super().__init__("", names)
        self.steps: list[dict[str, Any]] = []

    def several(self, count: int, kind: str, /, *inputs: Operand, **options: Any) -> list[str]:
        if kind not in FORMULAS:
            require(kind in _STEPS.split(), "neither DL4J nor our jar has this operator")
            return self._append(count, kind, inputs, options)
        require(count == 1, "only its first output is supported")
        return [self._name(FORMULAS[kind](self, *inputs, **options))]

    def step(self, kind: str, /, *inputs: Operand, **options: Any) -> str:
        """One as the jar has it, whatever formula has its name."""
        return self._append(1, kind, inputs, options)[0]

    def dropped(self, x: str, share: float) -> str:
        return self.step("Dropout", x, p=share, shared_axes=[]) if share else x

    def scan(
        self,
        step: Callable[[Body, list[str], list[str]], list[str]],
        states: Sequence[str],
        sequences: Sequence[str],
        reverse: bool,
    ) -> list[str]:
        inner = Program(self._names)
        before, items = ([self._fresh("item") for _ in each] for each in (states, sequences))
        body = inner.finished([*before, *items], step(inner, before, items))
        count, options = len(states) + 1, {"reverse": int(reverse)}
        outputs = self._append(count, "Scan", [*states, *sequences], options)
        self.steps[-1]["body"] = body
        return outputs

    def finished(self, inputs: list[str], outputs: list[str]) -> dict[str, Any]:
        """Without the steps that lead to none of these outputs."""
        needed, kept = set(outputs), []
        for step in reversed(self.steps):
            if not needed.isdisjoint(step["outputs"]):
                inner = step["body"]["steps"] if "body" in step else []
                needed.update(name for each in (step, *inner) for name in each["inputs"])
                kept.append(step)
        return {"inputs": inputs, "steps": kept[::-1], "outputs": outputs}

    def _append(
        self, count: int, kind: str, inputs: Sequence[Operand], options: dict[str, Any]
    ) -> list[str]:
        taken, given = list(map(self._name, inputs)), [self._fresh(kind) for _ in range(count)]
        self.steps.append({"op": kind, "inputs": taken, "outputs": given, "options": options})
        return given

    def _fresh(self, kind: str) -> str:
        return self._names.claim(kind.lower())

    def _name(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Value):
            return operand.name
        values = np.asarray(operand)
        return self.step("Constant", values=listed(values), shape=values.shape)


def listed(values: Array) -> list[Any]:
    """As numbers for JSON, and as Java spells those that JSON lacks."""
    odd = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
    return [odd.get(str(each), each + 0) for each in values.ravel().tolist()]
