"""Einsum as transposes, a matrix product and a sum."""

from typing import Any

from interop.models.refusals import require
from interop.models.values import Value


def einsum(b: Any, *inputs: Value, equation: str) -> Any:
    taken, result = _labels(equation, inputs)
    require(
        len(inputs) <= 2 and all(len(set(each)) == len(each) for each in taken),
        "it has more than two inputs, or takes a diagonal",
    )
    order = list(dict.fromkeys(label for each in taken for label in each))

    def arranged(at: int, wanted: list[str]) -> Any:
        """With an axis of size 1 for each label that the input lacks."""
        own = taken[at]
        x = b.Transpose(inputs[at], perm=[own.index(each) for each in wanted if each in own])
        return b.Unsqueeze(x, [place for place, each in enumerate(wanted) if each not in own])

    x: Any = inputs[0]
    if inputs[1:]:
        left, right = map(set, taken)
        row = max(left - right, default="row")
        column = max(right - left, default="column")
        inner = max((left & right) - set(result), default="inner")
        stack = [each for each in order if each not in (row, inner, column)]
        x = b.MatMul(arranged(0, [*stack, row, inner]), arranged(1, [*stack, inner, column]))
        order = [*stack, row, column]
    if summed := [at for at, each in enumerate(order) if each not in result]:
        x = b.ReduceSum(x, summed, keepdims=0)
    return b.Transpose(x, perm=list(map([each for each in order if each in result].index, result)))


def _labels(equation: str, inputs: tuple[Value, ...]) -> tuple[list[list[str]], list[str]]:
    """Those of each input, and of the result. The axes of an ellipsis get numbers."""
    sources, arrow, target = equation.replace(" ", "").replace("...", ".").partition("->")
    terms = sources.split(",")
    if not arrow:
        target = "." + "".join(sorted(c for c in sources if c.isalpha() and sources.count(c) == 1))
    hidden = [x.rank - len(term.replace(".", "")) for x, term in zip(inputs, terms, strict=True)]

    def spelled(term: str, count: int) -> list[str]:
        before, dot, after = term.partition(".")
        return [*before, *(map(str, range(-count, 0)) if dot else ()), *after]

    return list(map(spelled, terms, hidden)), spelled(target, max(hidden))
