"""A model as Go source, laid out as gofmt would."""

import re
from functools import cached_property
from importlib.resources import files
from typing import Any

from interop.formats.common.generated.source import ARITHMETIC, Source
from interop.formats.common.lowering.terms import Constant, Module, Stored, Tensor, Term
from interop.formats.gotch import spellings

_KEYWORDS = """
break case chan const continue default defer else fallthrough for func go goto if import interface
map package range return select struct switch type var
"""
KEYWORDS = frozenset(_KEYWORDS.split())
_TAKEN = "append base64 false gotch int64 math max min n nil nn s scope strings train true ts"
_IMPORTS = (
    ("encoding/base64", "math", "runtime", "strings"),
    tuple(f"github.com/sugarme/gotch{part}" for part in ("", "/nn", "/ts")),
)
_HEAD = """\
// Package {package} is a neural network on gotch, written by tensor-interop.
//
//	vs := nn.NewVarStore(gotch.CPU)
//	net := {package}.New(vs.Root())
//	err := vs.Load("weights.gt")
//
// To train, call runtime.LockOSThread first: libtorch switches gradients for each thread.
// Afterwards, vs.Save("trained.gt") writes a file that this folder takes back:
//
//	interop convert FOLDER --weights trained.gt -o trained.onnx
package {package}

import (
{imports})
"""
_BODY = """
// Net holds the network's weights and constants.
type Net struct {{
{fields}}}

// New adds the network's variables to p, with initial values.
func New(p *nn.Path) *Net {{
	n := &Net{{}}
{constructors}	return n
}}

// ForwardT computes the outputs for a batch. The caller drops them, and the inputs.
//
{signatures}func (n *Net) ForwardT({inputs} *ts.Tensor, train bool) {results} {{
	var s scope
	defer s.drop(n, {inputs})

{statements}	return {outputs}
}}

// scope holds the intermediate values of one pass. Left to the garbage collector,
// they could be freed while libtorch is still using them.
type scope struct {{
	tensors []*ts.Tensor
	scalars []*ts.Scalar
}}

// drop frees the tensors. Until then, it keeps what they were computed from alive.
func (s *scope) drop(sources ...any) {{
	for _, x := range s.tensors {{
		x.MustDrop()
	}}
	runtime.KeepAlive(s.scalars)
	runtime.KeepAlive(sources)
}}
"""


class GoSource(Source):
    LIBRARY, CALLS, INDENT = "gotch", spellings.CALLS, "\t"
    RESERVED = KEYWORDS | set(_TAKEN.split())

    def text(self, package: str) -> str:
        body = self._body()
        helpers = files(__package__).joinpath("helpers.go.txt").read_text("utf-8").split("\n\n")
        while used := [each for each in helpers if _is_called(each, body)]:
            helpers = [each for each in helpers if each not in used]
            body += "".join(f"\n{each.strip()}\n" for each in used)
        code = re.sub(r'"[^"\n]*"|//.*', "", body)
        groups = (
            "".join(f'\t"{path}"\n' for path in paths if _is_used(path, code)) for paths in _IMPORTS
        )
        return _HEAD.format(package=package, imports="\n".join(groups)) + body

    def member(self, term: Stored | Constant | Module) -> str:
        assert not isinstance(term, Module), "gotch's own layers can neither share nor freeze"
        return f"n.{self._fields[term.key]}"

    def assignment(self, targets: list[str], value: str, is_new: bool) -> str:
        return f"{', '.join(targets)} {':=' if is_new else '='} {value}"

    def call(self, term: Term) -> str:
        template, text = self.CALLS[term.name], super().call(term)
        is_new = isinstance(term, Tensor) and "Must" in template
        return f"s.hold({text})" if is_new else text

    def operand(self, argument: Any, before: str, after: str) -> str:
        """gofmt closes up arithmetic among a call's arguments."""
        text = super().operand(argument, before, after)
        is_arithmetic = isinstance(argument, Term) and argument.name in ARITHMETIC
        is_argument = before.endswith(("(", ", "))
        return re.sub(r" ([-+*/%]) ", r"\1", text) if is_arithmetic and is_argument else text

    @cached_property
    def _fields(self) -> dict[str, str]:
        return self.fields([*self.program.loose, *(each.key for each in self.program.constants)])

    def _body(self) -> str:
        program = self.program
        made = {
            key: f'variable(p, "{key}", {self.spell(weight.role == "trained")}, '
            f"{self.call(program.initial(weight))})"
            for key, weight in program.loose.items()
        } | {constant.key: self.values(constant.values) for constant in program.constants}
        results = ", ".join(["*ts.Tensor"] * len(program.outputs))
        width = max(map(len, self._fields.values()), default=0)
        return _BODY.format(
            fields="".join(f"\t{field:{width}} *ts.Tensor\n" for field in self._fields.values()),
            constructors="".join(f"\tn.{self._fields[key]} = {made[key]}\n" for key in made),
            signatures="".join(f"//   - {line}\n" for line in self.signatures()),
            inputs=", ".join(map(self.spell, program.inputs)),
            results=f"({results})" if program.outputs[1:] else results,
            statements=self.forward(1),
            outputs=", ".join(f"{self.spell(y)}.MustShallowClone()" for y in program.outputs),
        )


def _is_called(helper: str, code: str) -> bool:
    [(receiver, name)] = re.findall(r"^func (\(s \*scope\) )?(\w+)", helper, re.M)
    return (f"s.{name}(" if receiver else f" {name}(") in code


def _is_used(path: str, code: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){path.rpartition('/')[2]}\.[A-Z]", code))
