"""Which records and columns a conversion keeps, and in what order."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from interop.records.table import Table

T = TypeVar("T", bound=Table[Any])


class Selection(NamedTuple):
    drop: Sequence[str] = ()
    sample: float | None = None
    split: Sequence[float] = ()
    shuffle: bool = False
    seed: int = 0
    group: str | None = None
    """What keeps records together in a split, if not their games."""

    @property
    def needs_the_whole(self) -> bool:
        """Whether a record's fate depends on the records of other sources."""
        return self.sample is not None or bool(self.split) or self.shuffle

    def stated(self) -> dict[str, Any]:
        group = (self.group or "game") if self.split else None
        tidy = self._replace(drop=sorted(set(self.drop)), group=group)._asdict()
        return {name: value for name, value in tidy.items() if value}

    def shares(self, records: T) -> list[T]:
        """One for each output."""
        records = records if self.sample is None else records.sample(self.sample, self.seed)
        group = [self.group] if self.group else []
        shares = records.split(self.split, self.seed, *group) if self.split else [records]
        shares = [share.drop(*self.drop) if self.drop else share for share in shares]
        return [share.shuffle(self.seed) if self.shuffle else share for share in shares]
