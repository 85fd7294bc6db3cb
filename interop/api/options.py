"""The options that hold for a kind of data, whatever its format; and all options, in groups."""

import re
from typing import NamedTuple

from interop.formats import FORMATS
from interop.formats.common.declaration import KINDS, Option


def count_or_names(text: str) -> int | list[str] | dict[str, int]:
    """`10`, `cat,dog` or `digit=10,colour=3`."""
    if re.fullmatch(r"([^,=]+=\d+(,|$))+", text):
        return {name: int(count) for name, count in re.findall(r"([^,=]+)=(\d+)", text)}
    return int(text) if re.fullmatch(r"-?\d+", text) else text.split(",")


ENCODING = Option(
    "encoding",
    str,
    None,
    "That of the result: leela, minigo-agz, minigo-mlperf07, katago, lc0 or raw.",
    "NAME",
)
_ALIGNMENT = Option("alignment", str, None, "ALIGN_END, ALIGN_START or EQUAL_LENGTH.", "NAME")
_TENSOR = Option("tensor", str, None, "Take only this one.", "NAME", repeatable=True)
_CAST = Option("cast", str, None, "Write other types.", "TYPE|OLD=NEW,...")
_DROP = Option("drop", str, None, "Leave out an extra column.", "COLUMN", repeatable=True)

READING = {
    "records": (ENCODING,),
    "sequences": (_ALIGNMENT,),
    "examples": (
        Option("targets", str, None, "The columns that a model learns to give.", "A,B|none"),
        Option("inputs", str, None, "Those that it takes: by default the other numbers.", "A,B"),
        Option("classes", count_or_names, None, "The target's: how many, or their names.", "N|A,B"),
        Option("ignore_columns", str, None, "Columns that are not read.", "A,B"),
        Option("fill_missing", float, None, "What a missing value of an input becomes.", "NUMBER"),
    ),
    "tensors": (_TENSOR,),
    "model": (
        Option("weights", str, None, "Put these weights onto the architecture.", "FILE"),
        Option("key", str, None, "The entry of that checkpoint which has the weights.", "NAME"),
        Option("outputs", str, None, "Keep only this output or layer.", "NAME", repeatable=True),
        Option("loss", str, None, "What an output is trained by.", "OUTPUT=NAME", repeatable=True),
        ENCODING._replace(help="That of the records which it takes, if its file does not say."),
    ),
}
_SELECTION = (
    _DROP,
    Option("sample", float, None, "Keep each row with this probability.", "FRACTION"),
    Option("split", str, None, "Write DEST-0, DEST-1...; games stay whole.", "0.9,0.1"),
    Option("group", str, None, "What stays together in a split, if not games.", "COLUMN|none"),
    Option("shuffle", bool, False, "Write the rows in random order."),
    Option("seed", int, 0, "For a sample, a split and a shuffle."),
)
_SPREADING = (
    Option("workers", int, None, "Threads that decode: one a core, up to 4, by default."),
    Option("executor", str, "local", "Where a folder's shards are made.", "local|ray"),
    Option("address", str, None, "A Ray cluster, in place of this machine.", "HOST:PORT"),
)
WRITING = {
    "records": (*_SELECTION, *_SPREADING),
    "sequences": (*_SELECTION, _CAST),
    "examples": (*_SELECTION, *_SPREADING),
    "tensors": (_CAST,),
    "model": (),
}


class Group(NamedTuple):
    title: str
    options: list[tuple[str, Option]]
    """Each with what it is used for, such as `writing records`, where the title does not say."""


def groups(writing: bool = True) -> list[Group]:
    """One for each kind, and then one for each format."""
    found = []
    for kind in KINDS:
        options = (*READING[kind], *(WRITING[kind] if writing else ()))
        found.append(
            Group(f"For {'models' if kind == 'model' else kind}", [("", o) for o in options])
        )
    for name, format in FORMATS.items():
        uses: dict[tuple[str, Option], list[str]] = {}
        for kind, form in format.forms.items():
            for doing, verb in (("reading", form.read), ("writing", writing and form.write)):
                for option in verb.options if verb else ():
                    uses.setdefault((doing, option), []).append(
                        "a model" if kind == "model" else kind
                    )
        rows = [
            (f"{doing} {', '.join(kinds)}" if len(format.forms) > 1 else doing, option)
            for (doing, option), kinds in uses.items()
        ]
        found.append(Group(f"{name}: {format.summary}", rows))
    return found
