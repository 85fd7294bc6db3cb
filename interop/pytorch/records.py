"""`RecordDataset`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from interop.api.records import read_records
from interop.errors import InteropError, require_choice
from interop.loader.assemble import Assembler, Picks
from interop.loader.reading import WindowReader
from interop.loader.seekable import seekable
from interop.loader.symmetries import Turning
from interop.records.dataset import Records
from interop.records.training import LEGAL, Training
from interop.storage.listing import Paths

Item = tuple[Any, ...]


def as_records(source: Records | Paths) -> Records:
    return source if isinstance(source, Records) else read_records(source)


class RecordDataset(Dataset[Item]):
    """Map-style: `dataset[i]` is (planes, policy, outcome), copied from packed records in memory.

    With `policy="argmax"` the policy is the best move. An unknown outcome is NaN; with `mask=True`
    it is 0, and a fourth tensor is 1 or 0 as it is known or not. `policy_mask=True` and then
    `legal=True` each add that tensor at the end, and after them come the extra `columns`.
    """

    def __init__(
        self,
        source: Records | Paths,
        *,
        policy: str = "distribution",
        dtype: str = "float32",
        layout: str = "nchw",
        mask: bool = False,
        policy_mask: bool = False,
        legal: bool = False,
        columns: Sequence[str] = (),
    ) -> None:
        require_choice("policy", policy, ("distribution", "argmax"))
        records = seekable(as_records(source), 1)
        if legal and not Training(records.layout).has_marks:
            raise InteropError(
                f"only the lc0 encoding tells the legal moves, not {records.encoding}; "
                "leave out legal=True"
            )
        self._mask, self._policy_mask, self._legal = mask, policy_mask, legal
        self._columns, argmax = (
            [columns] if isinstance(columns, str) else columns,
            policy == "argmax",
        )
        turning = Turning.of(records.layout, False, ())
        self._assembler = Assembler(records.layout, turning, dtype, layout.lower(), argmax, 1)
        self._window = WindowReader(records, self._columns, argmax, 1).read([range(len(records))])

    def __len__(self) -> int:
        return len(self._window)

    def __getitem__(self, index: int) -> Item:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Item]:
        rows = np.array([range(len(self))[index] for index in indices], np.int64)
        batch = self._assembler.expanded(
            [Picks(self._window, rows, rows, np.zeros(len(rows), "u1"))]
        )
        arrays = [batch.planes, batch.policy]
        if self._mask:
            arrays += [batch.outcome, batch.outcome_mask]
        else:
            arrays.append(np.where(batch.outcome_mask, batch.outcome, np.float32("nan")))
        if self._policy_mask:
            arrays.append(batch.policy_mask)
        if self._legal:
            arrays.append(batch.extras[LEGAL])
        extras = batch.as_tensors().extras if self._columns else {}
        chosen = (extras[name] for name in self._columns)
        return list(zip(*map(torch.from_numpy, arrays), *chosen, strict=True))
