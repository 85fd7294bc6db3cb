"""Layers without weights that work on each value alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from interop.models.body import Body, Operand, Operands
from interop.models.layers.base import Inputs, Unary, given
from interop.models.refusals import require
from interop.models.values import Shape, Value


class Formula(NamedTuple):
    operator: str | Callable[[Body, Operand, Any], str]
    """One of ONNX's, or else a function of the body, the input and `alpha`."""
    options: Mapping[str, Any] = {}
    """All of the operator's, but for `alpha` where that is the activation's own."""
    alpha: float | None = None
    """The default, if the activation has a parameter."""


ACTIVATIONS = {
    "Identity": Formula(lambda b, x, _: b.Identity(x)),
    "ReLU": Formula("Relu"),
    "ReLU6": Formula(lambda b, x, _: b.Clip(x, 0.0, 6.0)),
    "LeakyReLU": Formula("LeakyRelu", alpha=0.01),
    "ThresholdedReLU": Formula("ThresholdedRelu", alpha=1.0),
    "ELU": Formula("Elu", alpha=1.0),
    "CELU": Formula("Celu", alpha=1.0),
    "SELU": Formula("Selu", {"alpha": 1.6732632, "gamma": 1.050701}),
    "GELU": Formula("Gelu", {"approximate": "none"}),
    "TanhGELU": Formula("Gelu", {"approximate": "tanh"}),
    "SiLU": Formula(lambda b, x, _: b.Mul(x, b.Sigmoid(x))),
    "Mish": Formula("Mish"),
    "Sigmoid": Formula("Sigmoid"),
    "LogSigmoid": Formula(lambda b, x, _: b.Neg(b.Softplus(b.Neg(x)))),
    "Hardsigmoid": Formula("HardSigmoid", {"alpha": 0.16666667, "beta": 0.5}),
    "SteepHardsigmoid": Formula("HardSigmoid", {"alpha": 0.2, "beta": 0.5}),  # Keras 2's, DL4J's.
    "Hardswish": Formula("HardSwish"),
    "Tanh": Formula("Tanh"),
    "Hardtanh": Formula(lambda b, x, _: b.Clip(x, -1.0, 1.0)),
    "Tanhshrink": Formula(lambda b, x, _: b.Sub(x, b.Tanh(x))),
    "Softshrink": Formula(lambda b, x, alpha: b.Shrink(x, lambd=alpha, bias=alpha), alpha=0.5),
    "Hardshrink": Formula(lambda b, x, alpha: b.Shrink(x, lambd=alpha), alpha=0.5),
    "Softplus": Formula("Softplus"),
    "Softsign": Formula("Softsign"),
}
"""By PyTorch's names, where it has one."""


@dataclass(frozen=True)
class Activation(Unary):
    name: str
    """A key of `ACTIVATIONS`."""
    alpha: float | None = None
    """Its parameter, if it has one. In a node, the default is filled in."""

    @property
    def kind(self) -> str:
        return self.name

    @staticmethod
    def of_operator(kind: str, options: Mapping[str, Any]) -> "Activation | None":
        """The activation that is this one operator, with all its options given."""
        for name, (operator, fixed, default) in ACTIVATIONS.items():
            if operator == kind and all(_same(options[key], fixed[key]) for key in fixed):
                return Activation(name, None if default is None else options["alpha"])
        return None

    def settled(self, inputs: Inputs) -> Self:
        self._require_among("name", ACTIVATIONS)
        default = ACTIVATIONS[self.name].alpha
        if self.alpha is None:
            return replace(self, alpha=default)
        require(default is not None, f"{self.name} has no parameter, found {self.alpha!r}")
        self._require_between("alpha", -1e30, 1e30)
        return replace(self, alpha=float(self.alpha))

    def shape(self, x: Value) -> Shape:
        return x.shape

    def apply(self, b: Body, x: Operand, weights: Operands) -> str:
        operator, options, default = ACTIVATIONS[self.name]
        alpha = default if self.alpha is None else self.alpha
        if not isinstance(operator, str):
            return operator(b, x, alpha)
        return b.one(operator, x, **options, **({} if alpha is None else {"alpha": alpha}))


@dataclass(frozen=True)
class Dropout(Unary):
    p: float = 0.5
    """The share of values that training drops."""
    shared_axes: tuple[int, ...] = ()
    """Along these, values are dropped together. Spatial dropout of [N,C,H,W] has (2, 3)."""

    def settled(self, inputs: Inputs) -> Self:
        return replace(
            self, shared_axes=tuple(sorted({*map(given(inputs, 0).axis, self.shared_axes)}))
        )

    def shape(self, x: Value) -> Shape:
        self._require_between("p", 0, 1)
        return x.shape

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        return b.Dropout(x, float(self.p)) if np.float32(self.p) < 1 else b.Identity(x)


def _same(a: Any, b: Any) -> bool:
    return bool(a == b if isinstance(b, str) else np.float32(a) == np.float32(b))
