"""What an output is trained to minimise."""

from dataclasses import dataclass, replace

from interop.errors import require_choice
from interop.models.refusals import require
from interop.models.values import Value

LOSSES = (
    *("cross_entropy", "binary_cross_entropy", "kl_divergence", "poisson"),
    *("mse", "mae", "mape", "msle", "huber", "hinge", "squared_hinge", "cosine"),
)


@dataclass(frozen=True)
class Loss:
    name: str
    """One of `LOSSES`."""
    logits: bool = False
    """Whether a cross-entropy applies the softmax or the sigmoid itself."""
    axis: int = -1
    """That of the classes. In a model it counts from 0."""
    sparse: bool = False
    """Whether the labels are the numbers of classes."""
    weight: float = 1.0
    """Its share in the sum over the outputs."""

    def __str__(self) -> str:
        return self.name + " of logits" * self.logits + " with sparse labels" * self.sparse

    def settled(self, output: Value) -> "Loss":
        require_choice("loss", self.name, LOSSES)
        require(
            {self.logits, self.sparse} <= {False, True} and type(self.weight) in (int, float),
            f"expected flags and a number in {self!r}",
        )
        return replace(self, axis=output.axis(self.axis) if output.rank else 0)
