"""`Batch` and `ExampleBatch`.

A batch stays valid for as long as anything refers to it, or to a view of its arrays. Neither class
is frozen, since Lightning sets the fields of a copy to change their precision.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from interop.records.dense import Array

if TYPE_CHECKING:
    import torch

NO_MOVE = -100
"""The best move of a policy that is no label. PyTorch's losses ignore this class."""


class _Movable:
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


@dataclass
class Batch(_Movable):
    """A batch of records. `inputs`, `targets` and `masks` are as in an `ExampleBatch`.

    for batch in interop.Loader(records, 256):
        batch.planes, batch.policy, batch.policy_mask, batch.outcome, batch.outcome_mask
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
    """The number of the one applied to each record: in `interop.SYMMETRIES`, or of its table."""
    extras: dict[str, Any]

    def __len__(self) -> int:
        return len(self.outcome)

    def apart(self, size: int) -> Iterator[Self]:
        """Views of so many rows each, which must leave none over."""
        *arrays, extras = vars(self).values()
        cut = (_cut(array, size) for array in arrays)
        return map(type(self), *cut, _cut_named(extras, size))

    @property
    def inputs(self) -> dict[str, Any]:
        return {"planes": self.planes}

    @property
    def targets(self) -> dict[str, Any]:
        return {"policy": self.policy, "outcome": self.outcome}

    @property
    def masks(self) -> dict[str, Any]:
        return {"policy": self.policy_mask, "outcome": self.outcome_mask}


@dataclass
class ExampleBatch(_Movable):
    """A batch of examples or sequences.

    for batch in interop.Loader(examples, 64):
        batch.inputs["x"], batch.targets["y"], batch.masks
    """

    inputs: dict[str, Any]
    targets: dict[str, Any]
    masks: dict[str, Any]
    """By the name of what they mask: 0 for padding, and for a target that is no label."""
    index: Any
    """Each one's position in the dataset."""
    extras: dict[str, Any]

    def __len__(self) -> int:
        return len(self.index)

    def apart(self, size: int) -> Iterator[Self]:
        """Views of so many rows each, which must leave none over."""
        groups = (_cut_named(each, size) for each in (self.inputs, self.targets, self.masks))
        return map(type(self), *groups, _cut(self.index, size), _cut_named(self.extras, size))


def joined(pieces: Sequence[Array]) -> Array:
    """A masked array only if there are nulls. Floats are NaN there, should the mask be dropped."""
    if not any(map(np.ma.is_masked, pieces)):
        return np.ma.getdata(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
    values = np.ma.concatenate(pieces)
    if values.dtype != object:
        values.data[values.mask] = np.nan if values.dtype.kind == "f" else 0
    return values


def _cut(values: Array, size: int) -> Iterable[Array]:
    cut = values.reshape(-1, size, *values.shape[1:])
    return cut if type(values) is np.ndarray else (joined([each]) for each in cut)


def _cut_named(columns: dict[str, Array], size: int) -> Iterator[dict[str, Array]]:
    if not columns:
        return iter(dict, None)
    if len(columns) == 1:  # Most have one, and this takes a third of the time.
        [(name, values)] = columns.items()
        return ({name: each} for each in _cut(values, size))
    rows = zip(*(_cut(values, size) for values in columns.values()), strict=True)
    return map(dict, map(zip, repeat(list(columns)), rows))
