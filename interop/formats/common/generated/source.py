"""Printing a program, by a language's table of spellings.

No text of the user's reaches the source as it is. Names become identifiers, or `Model.paths`.
"""

import base64
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from interop.formats.common.lowering import lower
from interop.formats.common.lowering.context import Library, plain_number
from interop.formats.common.lowering.program import Append, Assign, Loop, Statement, reads, writes
from interop.formats.common.lowering.terms import Constant, Module, Stored, Term, Variable
from interop.models.graph import Model
from interop.models.names import Names
from interop.models.values import Array

ARITHMETIC = {
    "number": "$0",
    "plus": "$0 + $1",
    "minus": "$0 - $1",
    "times": "$0 * $1",
    "quotient": "$0 / $1",
    "modulo": "$0 % $1",
    "larger": "max($0, $1)",
    "smaller": "min($0, $1)",
}
"""Of whole numbers, as most languages have it."""
_USUAL = {
    **dict.fromkeys(("stride", "dilation", "groups", "num_layers", "numLayers"), 1),
    **dict.fromkeys(("padding", "output_padding", "dropout", "value"), 0),
    **dict.fromkeys(("bias", "hasBias", "affine", "elementwise_affine"), True),
    **dict.fromkeys(("bidirectional", "ceil_mode", "keepdim"), False),
    **dict.fromkeys(("padding_idx", "kdim", "vdim"), None),
    **{"eps": 1e-5, "momentum": 0.1},
}
"""A named argument is left out where it has the libraries' default."""
_NAMED = re.compile(r", (\w+)(?:=|: )\(?\$\*?(\d)\)?(?=[,)])")
_PLACE = re.compile(r"\$(\*?)(\d)")
_MAX_LISTED = 64


class Source(ABC):
    """A tensor that only the next statement takes is called `x`. The others keep their names."""

    LIBRARY: ClassVar[str]
    CALLS: ClassVar[Mapping[str, str]]
    """A template for each term. `$1` is an argument, and `$*1` the items of one."""
    MODULES: ClassVar[Mapping[str, str]] = {}
    """A template for the constructor of each module that the library has."""
    TIES_MODULES: ClassVar[bool] = False
    RESERVED: ClassVar[frozenset[str]]
    """The words that no variable may be."""
    INDENT: ClassVar[str] = "    "

    def __init__(self, model: Model) -> None:
        self.model = model
        self.program = lower(
            model, Library(self.LIBRARY, self.CALLS, self.MODULES, self.TIES_MODULES)
        )
        self.variables = self._variables()
        self._read = {*self.program.terms, *self.program.outputs}

    @abstractmethod
    def member(self, term: Stored | Constant | Module) -> str:
        """How the forward pass refers to it."""

    @abstractmethod
    def assignment(self, targets: list[str], value: str, is_new: bool) -> str: ...

    def identifier(self, name: str) -> str:
        """In camel case, from the ASCII letters and digits of `name`."""
        words = re.findall(r"[A-Za-z0-9]+", name[-80:])
        if not words or words[0][0].isdigit():
            words.insert(0, "layer")
        first, *rest = (word.lower() if word.isupper() else word for word in words)
        return first[0].lower() + first[1:] + "".join(word[0].upper() + word[1:] for word in rest)

    def fields(self, paths: Sequence[str]) -> dict[str, str]:
        """An identifier for each, where the language cannot nest them."""
        names = Names(self.RESERVED)
        return {path: names.claim(self.identifier(path)) for path in paths}

    def signatures(self) -> Iterator[str]:
        """A line of documentation for each input and output."""
        for verb, values, variables in (
            ("takes", self.model.inputs, self.program.inputs),
            ("gives", self.model.outputs.values(), self.program.outputs),
        ):
            for value, variable in zip(values, variables, strict=True):
                yield f"{verb} {self.variables[variable]}, {value.signature}"

    def forward(self, depth: int) -> str:
        lines = self._lines(self.program.statements, set())
        return "".join(f"{self.INDENT * depth}{line}\n" for line in lines)

    def spell(self, argument: Any) -> str:
        match argument:
            case Variable():
                return self.variables[argument]
            case Stored() | Constant() | Module():
                return self.member(argument)
            case Term():
                return self.call(argument)
            case tuple() | list():
                return self.fill(
                    self.CALLS["wholes" if type(argument) is tuple else "tensors"], argument
                )
            case str():
                return f'"{argument}"'
            case None | bool():
                return self.CALLS[str(argument)]
            case float() if not math.isfinite(argument):
                return self.CALLS[str(argument)]
        return repr(argument)

    def call(self, term: Term) -> str:
        return self.fill(self.CALLS[term.name], *term.arguments)

    def constructor(self, module: Module) -> str:
        return self.fill(self.MODULES[module.made.name], *module.made.arguments)

    def values(self, values: Array) -> str:
        """A new tensor that holds these."""
        flat, dtype = values.ravel(), Term(values.dtype.name)
        is_plain = np.isfinite(flat).all() and not np.signbit(flat[flat == 0]).any()
        if f"listed_{dtype.name}" in self.CALLS and 0 < flat.size <= _MAX_LISTED and is_plain:
            numbers = [plain_number(np.asarray(each)) for each in flat]
            return self.call(Term(f"listed_{dtype.name}", numbers, values.shape))
        data = flat.astype(flat.dtype.newbyteorder("<")).tobytes()
        return self.call(Term("encoded", base64.b64encode(data).decode(), values.shape, dtype))

    def fill(self, template: str, *arguments: Any) -> str:
        def unless_usual(match: re.Match[str]) -> str:
            value = arguments[int(match[2])]
            value = value.arguments[0] if isinstance(value, Term) and value.arguments else value
            items = value if isinstance(value, tuple) else [value]
            is_usual = match[1] in _USUAL and all(item == _USUAL[match[1]] for item in items)
            return "" if is_usual else match[0]

        def placed(match: re.Match[str]) -> str:
            argument = arguments[int(match[2])]
            if match[1]:
                return ", ".join(map(self.spell, argument))
            before, after = match.string[: match.start()], match.string[match.end() :]
            return self.operand(argument, before, after)

        return _PLACE.sub(placed, _NAMED.sub(unless_usual, template))

    def operand(self, argument: Any, before: str, after: str) -> str:
        """In brackets, if what stands around it would bind more tightly than its own operator."""
        text = self.spell(argument)
        is_apart = re.search(r"(^|[([{,:=]) ?$", before) and re.match(r"$| ?[)\]},:]", after)
        return f"({text})" if not is_apart and self._is_infix(argument) else text

    def _is_infix(self, argument: Any) -> bool:
        template = self.CALLS.get(argument.name, "") if isinstance(argument, Term) else ""
        if template == "$0":
            return self._is_infix(argument.arguments[0])
        while (bare := re.sub(r"[([{][^()[\]{}]*[)\]}]", "", template)) != template:
            template = bare
        return " " in template.removeprefix("new ")

    def _lines(self, statements: Sequence[Statement], declared: set[str]) -> Iterator[str]:
        for statement in statements:
            match statement:
                case Loop(step, steps, body):
                    yield from self.fill(self.CALLS["loop"], step, steps).split("\n")
                    yield from (self.INDENT + line for line in self._lines(body, set(declared)))
                    yield from self.CALLS["end"].splitlines()
                case Append(target, value):
                    yield self.fill(self.CALLS["append"], target, value)
                case Assign(targets, value):
                    names = [self.variables[x] if x in self._read else "_" for x in targets]
                    yield self.assignment(names, self.spell(value), declared.isdisjoint(names))
                    declared.update(set(names) - {"_"})

    def _variables(self) -> dict[Variable, str]:
        program, names = self.program, Names(self.RESERVED)
        ends = dict.fromkeys([*program.inputs, *program.outputs])
        found = {variable: names.claim(self.identifier(variable.wish)) for variable in ends}
        passing = names.claim("h" if "x" in found.values() else "x")
        uses = Counter(program.terms)
        for statement, following in pairwise(program.statements):
            if isinstance(statement, Assign) and isinstance(following, Assign):
                [variable, *others] = statement.targets
                is_next = uses[variable] == sum(term is variable for term in reads(following))
                if is_next and variable.holds_tensor and not others:
                    found.setdefault(variable, passing)
        for variable in (each for statement in program.statements for each in writes(statement)):
            if variable not in found:
                found[variable] = names.claim(self.identifier(variable.wish))
        return found
