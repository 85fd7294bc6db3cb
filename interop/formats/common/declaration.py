"""How a format declares itself. Flags, help, the manual's tables and detection come from this.

Every command imports every declaration, so they need only the standard library.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from interop.errors import InteropError, nearest, require_choice

if TYPE_CHECKING:
    from interop.formats.common.probe import Probe

KINDS = ("records", "sequences", "examples", "tensors", "model")


def integers(text: str) -> list[int]:
    """`2,3`, `2x3` and `201605..201608`; an empty one is the shape of a scalar."""
    return [int(word) for word in re.split(r"[,x: ]+|\.\.", text.strip("[]()")) if word]


class Option(NamedTuple):
    """A keyword in Python, and the flag of that name on the command line."""

    name: str
    type: Callable[[str], Any] | None
    """Makes the flag's text a value. With None, there is no flag."""
    default: Any
    help: str
    example: str = "N"
    choices: tuple[str, ...] = ()
    repeatable: bool = False
    both_ways: bool = False
    """Whether a conversion gives it to the reader too, where the writer has it."""

    @property
    def flag(self) -> str:
        flag = f"--{self.name.replace('_', '-')}"
        return (
            f"{flag}/--no-{flag[2:]}" if self.type is bool and self.default is not False else flag
        )

    @property
    def description(self) -> str:
        default = f" Default: {self.default}." if self.default and self.type is not bool else ""
        return self.help + default * (self.default is not True) + " Repeatable." * self.repeatable

    @property
    def placeholder(self) -> str:
        return "" if self.type is bool else "|".join(self.choices) or self.example


SKIP_BAD = Option("skip_bad", bool, False, "Drop bad records and count them.")
CHARSET = Option("charset", str, None, "The text's character set, such as shift_jis.", "NAME")
CHECKSUMS = Option("checksums", None, True, "Verify the stored checksums.")
INPUT_SHAPE = Option(
    "input_shape",
    integers,
    None,
    "An input's shape without the batch, if the file has none.",
    "3,19,19",
    repeatable=True,
)
RECORD_BATCHES = (
    Option("batch_size", int, 256, "Records in a batch."),
    Option("dtype", str, None, "That of the planes; by default the smaller.", "uint8|float32"),
)
EXAMPLE_BATCHES = (
    Option("batch_size", int, 256, "Examples in a batch."),
    Option("dtype", str, None, "Widen the inputs to this type.", "float32"),
)
METADATA = Option(
    "metadata", str, None, "Text to store with the tensors.", "KEY=VALUE", repeatable=True
)
SUBSET = Option("subset", str, None, "Take x_train and y_train, as x and y.", "train|test")
SEQUENCE_BATCHES = Option("batch_size", int, None, "Sequences in a folder's batch: 32 by default.")


def compression(*choices: str) -> Option:
    return Option("compression", str, choices[0], "How to compress it.", choices=choices)


@dataclass(frozen=True)
class Verb:
    """A function of the format's folder, as `module.function`, which is imported on first use."""

    home: str
    options: tuple[Option, ...] = ()
    needs: tuple[str, ...] = ()
    """Keywords that the caller has in any case, such as `workers`, and that it wants too."""

    @property
    def module(self) -> ModuleType:
        return import_module(self.home.rpartition(".")[0])

    @property
    def names(self) -> set[str]:
        return {option.name for option in self.options}

    def __call__(self, *arguments: Any, **offered: Any) -> Any:
        """It gets all its options, with their defaults, and nothing that it did not ask for."""
        keywords = {name: offered[name] for name in self.needs if name in offered}
        for option in self.options:
            value = offered.get(option.name, option.default)
            if option.choices and value != option.default:
                value = value.lower() if isinstance(value, str) else value
                require_choice(option.name, value, option.choices)
            keywords[option.name] = value
        return getattr(self.module, self.home.rpartition(".")[2])(*arguments, **keywords)


class Match(IntEnum):
    """A recogniser's answer. False is `NO`, and True is `CERTAIN`."""

    NO = 0
    IF_NAMED = 1
    """It can be read as this format, but is never taken for it unasked."""
    LIKELY = 2
    CERTAIN = 3


class Shape(Enum):
    """What is written."""

    FILE = "a file"
    FOLDER = "a folder"
    EITHER = "a file, or without a suffix a folder"
    SHARDS = "a file, or without a suffix a folder of shards"


@dataclass(frozen=True)
class Form:
    """How one format holds one kind of data. The verbs are called so:

    read(paths) -> list[Records]        write(layout, batches, target)
    read(paths) -> list[Examples]       write(layout, batches, target)
    read(paths) -> Sequences            write(sequences, target)
    read(path) -> Mapping[str, Array]   write(tensors, path), beside its module's `DTYPES`
    read(path) -> Model                 write(model, target) -> notes or None
    """

    kind: str
    read: Verb
    write: Verb | None = None
    suffixes: tuple[str, ...] = ()
    recognise: "Callable[[Probe], Match | bool] | None" = None
    """Without one, the format has no signature, and goes by its suffixes."""
    shape: Shape = Shape.FILE
    is_default: bool = False
    """Whether it is what a destination without a suffix gets."""
    is_export: bool = False
    """Whether a folder is one source: a trainer's batches, known by the manifest beside it."""
    is_packable: bool = False
    """Whether it is read from within gzip, tar and zip too."""
    lists_files: bool = False
    """Sequences: whether `read` takes folders and remote files as they are given."""
    settled_by: tuple[str, ...] = ()
    """Sequences: a lone file could as well hold examples, without one of these options."""
    is_local: bool = False
    """Examples: whether `read` needs its files on this machine."""
    is_lone: bool = False
    """Tensors: whether a file holds only one."""
    opened_by: str | None = None
    """Models: the runtime of `verify` that opens the file as it is."""
    passes_over: Callable[[list[str]], bool] = lambda names: False
    """Tables: says by the names on the way to a file of a folder that it is no data."""
    read_apart: Verb | None = None
    """Records: for shards, if `read` gives no dataset or part for each path."""
    siblings: Verb | None = None
    """Models, tensors: gives the names of the files beside one that may belong to it."""
    format: str = ""

    def has_suffix(self, name: str) -> bool:
        return any(stem.endswith(self.suffixes) for stem in (name.lower(), unzipped(name)))

    def __str__(self) -> str:
        return f"{'a model' if self.kind == 'model' else self.kind} ({self.format})"


def example_export(*options: Option) -> Form:
    """A trainer's folder of examples, which only its manifest tells from one of anything else."""
    read, write = (
        Verb("examples.read", (CHECKSUMS,)),
        Verb("examples.write", EXAMPLE_BATCHES + options),
    )
    return Form("examples", read, write, shape=Shape.FOLDER, is_export=True)


class Format:
    """`package` is the `__name__` of its folder, which gives the format its name."""

    def __init__(self, package: str, summary: str, *forms: Form) -> None:
        self.name, self.summary = package.rpartition(".")[2], summary
        self.forms = {}
        for form in forms:
            verbs: dict[str, Any] = {
                field: replace(verb, home=f"{package}.{verb.home}")
                for field, verb in vars(form).items()
                if isinstance(verb, Verb)
            }
            self.forms[form.kind] = replace(form, format=self.name, **verbs)


def unzipped(name: str) -> str:
    return name.lower().removesuffix(".gz")


def require_known(options: Iterable[str], known: Collection[str], doing: str) -> None:
    """`doing` completes "no option for", as in `reading leela`."""
    for name in sorted(set(options) - set(known)):
        hint = f"; did you mean {spelled(near)}?" if (near := nearest(name, known)) else ""
        raise InteropError(f"{spelled(name)} is no option for {doing}{hint}")


def require_readable(options: Mapping[str, Any], forms: Collection[Form]) -> None:
    known = {name for form in forms for name in form.read.names}
    require_known(options, known, f"reading {' or '.join(dict.fromkeys(f.format for f in forms))}")


def spelled(option: str) -> str:
    """As the command line and as Python have it."""
    return f"--{option.replace('_', '-')} ({option}=)"
