"""What a folder of shards still lacks, as jobs.

Shards are cut by position in the whole dataset, so their bytes do not depend on who wrote them, or
in how many attempts. To start at a shard, a job needs the counts of the inputs before it.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby, takewhile
from typing import cast

from interop.errors import InteropError
from interop.formats.common.ipc.sinks import shard_name
from interop.formats.common.shard_manifest import ShardEntry, ShardManifest, SourceEntry
from interop.records.layout import FixedLayout
from interop.records.scaled import is_scaled
from interop.shards.inventory import Inventory
from interop.shards.jobs import Job, Step, Stretch
from interop.shards.ledger import Ledger
from interop.shards.recipe import Recipe, key_of

_COUNTED_BYTES = 1 << 26
_FEWEST_COUNTS = 16


class Plan:
    def __init__(
        self, recipe: Recipe, ledger: Ledger, held: Inventory, layout: FixedLayout
    ) -> None:
        base = held.manifest or ShardManifest(layout, recipe.options, [], [])
        self._recipe, self._ledger, self._base, self._lost = recipe, ledger, base, held.lost
        stored = [recipe.compression, recipe.shard_size, str(layout), *layout.meaning.values()]
        stored += [is_scaled(base.layout)]
        sources = [(source.sha256, source.records) for source in base.sources]
        key = key_of(recipe.options, stored, sources)
        self._steps = [given and Step(given, recipe.key_of(given), key) for given in held.old]
        self._reach = {key: 0}  # For each key so far, how many inputs it covers.
        for given in held.new:
            key = key_of(key, own := recipe.key_of(given))
            self._steps.append(Step(given, own, key))
            self._reach[key] = len(self._steps)
        self._final_key = key_of(key)
        self._reach[self._final_key] = len(self._steps)
        self.refresh()

    def refresh(self) -> None:
        """Take in what jobs have done."""
        notes, new = self._ledger.read(), self._steps[len(self._base.sources) :]
        self._tallies: list[SourceEntry | None] = [*self._base.sources]
        self._tallies += [notes.tallies.get(cast(Step, step).key) for step in new]
        self._known = cast(list[SourceEntry], list(takewhile(bool, self._tallies)))
        self._starts = list(accumulate((each.records for each in self._known), initial=0))
        self._games = list(accumulate((each.games for each in self._known), initial=0))
        # Across a change of `skip_bad`, a shard holds only if its inputs proved sound.
        clean = len(self._base.sources)
        clean += len(list(takewhile(lambda each: not each.skipped, self._known[clean:])))
        self.waiting: dict[int, ShardEntry] = {
            receipt.number: receipt.shard
            for receipt in notes.receipts
            if receipt.key in self._reach
            and (receipt.skipped_bad == self._recipe.skips_bad or self._reach[receipt.key] <= clean)
        }
        """The finished shards in the ledger, by number."""

    def counting(self) -> list[Job]:
        """Jobs for the inputs whose records nobody has counted."""
        pairs = zip(self._steps, self._tallies, strict=True)
        steps = [step for step, tally in pairs if step and not tally]
        sizes = list(accumulate(step.input.bytes for step in steps))
        each = min(_COUNTED_BYTES, sum(sizes[-1:]) // _FEWEST_COUNTS + 1)
        groups = groupby(zip(steps, sizes, strict=True), lambda pair: pair[1] // each)
        return [self._job([step for step, _ in group]) for _, group in groups]

    def writing(self, spread: bool) -> Iterator[Job]:
        """Jobs for the missing shards. If `spread`, as many as there are inputs to start from."""
        for number in sorted(self._lost - self.waiting.keys()):
            first = sum(shard.records for shard in self._base.shards[:number])
            yield self._stretch(number, first, self._base.shards[number].records, 1)
        size, last = self._recipe.shard_size, self._last_number()

        def start(number: int) -> int:
            return self._base.records + (number - len(self._base.shards)) * size

        def run_of(number: int) -> tuple[bool, int]:
            return number in self.waiting, self._input_at(start(number)) if spread else 0

        for (is_done, _), run in groupby(range(len(self._base.shards), last + 1), run_of):
            if not is_done:
                numbers = list(run)
                count = None if numbers[-1] == last else len(numbers)
                yield self._stretch(numbers[0], start(numbers[0]), size, count)

    def manifest(self) -> tuple[ShardManifest, dict[str, str]]:
        """Once every job has run: the manifest, and each new shard's name in the ledger."""
        shards = dict(enumerate(self._base.shards)) | self.waiting
        listed = [shards[n]._replace(file=shard_name(n)) for n in sorted(shards)]
        whole = ShardManifest(self._base.layout, self._base.options, self._known, listed)
        if (
            len(self._known) != len(self._steps)
            or whole.records != self._starts[-1]
            or sorted(shards) != list(range(len(shards)))
            or not self._lost <= self.waiting.keys()
        ):
            raise InteropError(
                "the shards do not add up to the sources. Either a source changed while it was "
                f"read, or not every worker sees {self._ledger.folder}; delete that and run again"
            )
        return whole, {shard_name(n): shard.file for n, shard in self.waiting.items()}

    def _last_number(self) -> int:
        """That of the last shard, or while some counts are unknown, of the next to try."""
        before, size = len(self._base.shards), self._recipe.shard_size
        if len(self._known) == len(self._steps):
            return max(before - (self._base.records - self._starts[-1]) // size - 1, 0)
        last = max([before - 1, *self.waiting])
        return last if last >= before and self.waiting[last].records < size else last + 1

    def _input_at(self, record: int) -> int:
        """The input that holds it, or the first uncounted one."""
        return min(bisect_right(self._starts, record), len(self._steps)) - 1

    def _stretch(self, number: int, first: int, size: int, shards: int | None) -> Job:
        at, end = self._input_at(first) if size else 0, len(self._steps)
        if shards and first + shards * size <= self._starts[-1]:
            end = max(at, self._input_at(first + shards * size - 1)) + 1
        for source, step in zip(self._base.sources[at:end], self._steps[at:end], strict=False):
            if not step:
                raise InteropError(
                    f"{shard_name(number)} is lost; to rebuild it, give {source.path}"
                )
        skip = first - self._starts[at]
        stretch = Stretch(number, size, skip, shards, self._games[at], self._final_key)
        return self._job(cast(list[Step], self._steps[at:end]), stretch)

    def _job(self, steps: list[Step], stretch: Stretch | None = None) -> Job:
        return Job(self._recipe, self._base.layout, self._ledger, steps, stretch)
