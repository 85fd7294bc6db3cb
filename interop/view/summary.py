"""The charts of records: outcomes, game lengths and policy entropy, in constant memory."""

import math

import numpy as np
import pyarrow as pa

from interop.records.dense import to_dense
from interop.view.charts import MOST_BINS, Bar, Chart, Lengths, histogram
from interop.view.game import Game, GameStarts
from interop.view.position import entropies


class Outcomes:
    def __init__(self, game: Game) -> None:
        self._game, self._counts = game, np.zeros(7, np.int64)
        self._view = game.layout.encoding.outcome
        self._turned = self._view == "mover" and game.knows_colours

    def add(self, batch: pa.RecordBatch) -> None:
        values = np.ma.filled(to_dense("outcome", batch["outcome"]), np.nan)
        if self._turned:
            side = self._game.side_column
            is_black = self._game.black_to_move(to_dense(side, batch[side]))
            values = np.where(is_black, values, -values)
        between = (values > 0) & (values < 1), (values < 0) & (values > -1)
        classes = values == 1, between[0], values == 0, between[1], values == -1
        self._counts += np.sum([*classes, abs(values) > 1, np.isnan(values)], axis=1)

    def chart(self) -> Chart:
        tones = ["accent", "accent", "plain", "second", "second", "fault", "plain"]
        if self._turned or self._view == "black":
            labels = ["Black won", "Black ahead", "Neither", "White ahead", "White won"]
            tones[:5] = "black", "black", "plain", "white", "white"
        elif self._view == "mover":
            labels = ["Mover won", "Mover ahead", "Neither", "Mover behind", "Mover lost"]
        else:
            labels = ["+1", "0 to +1", "0", "-1 to 0", "-1"]
        bars = map(Bar, [*labels, "Out of range", "Unknown"], self._counts.tolist(), tones)
        shown = [bar for at, bar in enumerate(bars) if bar.count or at in (0, 2, 4)]
        return Chart("Outcomes", "Counted by record, so a long game weighs more.", shown)


class GameLengths:
    def __init__(self, game: Game) -> None:
        self._found_by, self._starts = game.games_found_by, GameStarts(game)
        self._lengths, self._seen = Lengths(), 0
        self._first: int | None = None
        self._begun = 0  # Where the latest game began.

    def add(self, batch: pa.RecordBatch) -> None:
        starts = self._seen + np.flatnonzero(self._starts.among(batch))
        self._seen += batch.num_rows
        if (starts := starts[starts > 0]).size:
            lengths = np.diff(starts, prepend=self._begun)
            if self._first is None:
                self._first, lengths = int(lengths[0]), lengths[1:]
            self._lengths.add(lengths)
            self._begun = int(starts[-1])

    def chart(self, cut_before: bool, cut_after: bool) -> Chart:
        """A game at a cut may have more records beyond it, and is left out."""
        title = "Game lengths"
        if not self._found_by:
            return Chart(title, "These records do not say where one game ends and the next begins.")
        if self._first is not None and not cut_before:
            self._lengths.counts[self._first] += 1
        if not (cut_after or (cut_before and self._first is None)):
            self._lengths.counts[self._seen - self._begun] += 1
        games = self._lengths.counts.total()
        if not games:
            return Chart(title, "No game lies wholly within the charted records.")
        if self._lengths.counts[1] > max(games / 2, 1):
            return Chart(
                title,
                f"{self._lengths.counts[1]:,} of {self._seen:,} records have no neighbour from "
                "their own game. They seem to be shuffled or sampled, which hides the lengths.",
            )
        caption = f"{self._lengths.summary('records')}. Games found by {self._found_by}: {games:,}."
        return self._lengths.chart(title, caption)


class Entropies:
    def __init__(self, game: Game) -> None:
        most = max(math.log2(game.layout.columns[1].size), 1)
        self._game, self._width = game, 0.25 if most <= 16 else 1.0
        self._counts = np.zeros(math.ceil(most / self._width), np.int64)
        self._sum, self._unsound = 0.0, 0

    def add(self, batch: pa.RecordBatch) -> None:
        bits = entropies(self._game, to_dense("policy", batch["policy"]))
        # Rounding must not put a policy of exactly 2 bits into the bin below.
        sound = bits[~np.isnan(bits)].astype(np.float64).round(4)
        self._counts += histogram(sound, self._width, len(self._counts))
        self._sum += sound.sum()
        self._unsound += len(bits) - len(sound)

    def chart(self) -> Chart:
        title, sound = "Policy entropy", self._counts.sum()
        unsound = f"Left out for NaN, negative or no shares: {self._unsound:,}."
        if not sound:
            return Chart(title, unsound)
        used = max(int(np.flatnonzero(self._counts)[-1]) + 1, MOST_BINS // 4)
        edges = [at * self._width for at in range(min(used, len(self._counts)))]
        bars = [
            Bar(f"{edge:g} to {edge + self._width:g} bits", count)
            for edge, count in zip(edges, self._counts.tolist(), strict=False)
        ]
        caption = f"In bits, {self._sum / sound:.2f} on average; 0 is a single move."
        caption += f" {unsound}" if self._unsound else ""
        return Chart(title, caption, bars, [f"{edge:g}" for edge in edges])
