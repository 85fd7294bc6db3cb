"""`Batch`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import torch

NO_MOVE = -100
"""The best move of a policy that is no label. PyTorch's losses ignore this class."""


@dataclass
class Batch:
    """It stays valid for as long as anything refers to it, or to a view of its arrays.

    It is not frozen, since Lightning sets the fields of a copy to change their precision.
    """

    planes: Any
    policy: Any
    """The distributions [n, A], or with `policy="argmax"` the best moves [n]."""
    policy_mask: Any
    """[n]: 1 where the policy is a label. Where it is 0, so is the distribution."""
    outcome: Any
    """[n], and 0 where unknown."""
    outcome_mask: Any
    """[n]: 1 where the outcome is known, and otherwise 0."""
    index: Any
    """Each record's position in the dataset."""
    symmetry: Any
    """The position in `interop.SYMMETRIES` of the one applied to each record."""
    extras: dict[str, Any]

    def __len__(self) -> int:
        return len(self.outcome)

    def to(self, device: "torch.device | str | int", non_blocking: bool = False) -> Self:
        """The batch as PyTorch tensors on `device`. Those that are there already are shared."""
        return self.as_tensors(lambda each: each.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> Self:
        """The batch as PyTorch tensors, with those on the CPU copied to page-locked memory."""
        return self.as_tensors(lambda each: each.pin_memory() if each.is_cpu else each)

    def as_tensors(self, change: Callable[[Any], Any] = lambda each: each) -> Self:
        """The batch as PyTorch tensors that share its memory, each passed through `change`."""
        import torch

        def changed(values: Any) -> Any:
            if type(values) is np.ndarray and values.dtype != object:
                return change(torch.from_numpy(values))
            if isinstance(values, dict):
                return {name: changed(each) for name, each in values.items()}
            if isinstance(values, np.ma.MaskedArray) and values.dtype.kind == "f":
                return changed(values.filled(np.nan))
            if isinstance(values, np.ndarray):
                return values.tolist()  # Tensors have neither strings nor nulls.
            return change(values) if isinstance(values, torch.Tensor) else values

        return type(self)(**changed(vars(self)))
