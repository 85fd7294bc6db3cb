"""What differs between the kinds in a loader: how a window is held, and how a batch is made."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from interop.api.identify import doubt_about, identify
from interop.api.sequences import read_sequences
from interop.api.tables import open_table
from interop.errors import InteropError, require_choice
from interop.examples.dataset import Examples
from interop.formats import FORMATS
from interop.loader.assemble import Assembler, Picks
from interop.loader.examples import ExampleFeed
from interop.loader.reading import WindowReader
from interop.loader.sequences import SequenceFeed
from interop.loader.symmetries import Columns, Turning, Wanted
from interop.records.dataset import Records
from interop.records.dense import Array
from interop.records.table import Table
from interop.sequences.dataset import Sequences
from interop.storage.listing import Paths, as_list


class Reader(Protocol):
    def read(self, blocks: Sequence[range]) -> Any:
        """A window of these rows."""


class Maker(Protocol):
    def expanded(self, parts: Sequence[Picks]) -> Any:
        """The batch of these rows of windows."""


class Feed(NamedTuple):
    reader: Reader
    assembler: Maker
    symmetries: Array
    """The numbers of those to draw from."""


def as_table(source: Table[Any] | Paths) -> Table[Any]:
    """Files of arrays and tables are examples, unless they say that they are something else."""
    if isinstance(source, Table):
        return source
    typed = as_list(source) if isinstance(source, str | os.PathLike | list | tuple) else []
    if not typed or not all(isinstance(each, str | os.PathLike) for each in typed):
        raise InteropError(
            f"expected Examples, Records, Sequences or a path, found {type(source).__name__}; "
            "Examples.from_arrays, from_arrow and from_iterable take other data"
        )
    form = identify(typed[0])
    if question := doubt_about(form, typed, ()):
        raise InteropError(question)
    if form.kind == "sequences":
        return read_sequences(typed)
    is_examples = form.kind != "records" and "examples" in FORMATS[form.format].forms
    return open_table("examples" if is_examples else "records", typed, None)[1]


def feed_of(
    data: Table[Any],
    symmetries: Wanted,
    dtype: DTypeLike,
    axes: str | None,
    policy: str,
    columns: Columns,
    threads: int,
) -> Feed:
    require_choice("policy", policy, ("distribution", "argmax"))
    argmax, axes = policy == "argmax", axes and axes.lower()
    if isinstance(data, Records):
        reader = WindowReader(data, columns, argmax, threads)
        turning = Turning.of(data.layout, symmetries, columns)
        assembler = Assembler(data.layout, turning, dtype, axes or "nchw", argmax, threads)
        return Feed(reader, assembler, turning.allowed)
    unfit = {
        "symmetries": symmetries,
        "policy": argmax,
        "layout": isinstance(data, Examples) and axes,
    }
    for name in filter(unfit.get, unfit):
        raise InteropError(f"{name}= is no argument for {data.layout.kind}; leave it out")
    if isinstance(data, Sequences):
        feed: SequenceFeed | ExampleFeed = SequenceFeed(data, list(columns), dtype, axes or "nct")
    else:
        assert isinstance(data, Examples)
        feed = ExampleFeed(data, list(columns), dtype, threads)
    return Feed(feed, feed, np.zeros(1, np.uint8))
