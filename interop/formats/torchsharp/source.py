"""A model as C# source."""

import re
from collections.abc import Iterator
from functools import cached_property
from importlib.resources import files

from interop.formats.common.generated.source import Source
from interop.formats.common.lowering.terms import Constant, Module, Stored
from interop.formats.torchsharp import spellings
from interop.models.refusals import require

_KEYWORDS = """
abstract as await base bool break byte case catch char checked class const continue decimal default
delegate do double else enum event explicit extern false finally fixed float for foreach goto if
implicit in int interface internal is lock long namespace new null object operator out override
params private protected public readonly ref return sbyte sealed short sizeof stackalloc static
string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using var virtual
void volatile while
"""
KEYWORDS = frozenset(_KEYWORDS.split())
# What `forward` uses, and the members of `Module` that a field with an underscore would hide.
_TAKEN = """
arange cat deviceIndex deviceType einsum full functional parameters scope stack tensor to toEpilog
torch training where
"""
_MAX_INPUTS = 6
_FILE = """\
// A neural network on TorchSharp, written by tensor-interop.
//
//     using var net = new Net();
//     net.load("weights.dat");
//     net.eval();
//
// After training, net.save("trained.dat") writes a file that this folder takes back:
//
//     interop convert FOLDER --weights trained.dat -o trained.onnx

using System;
using System.Collections.Generic;
using System.Linq;
using TorchSharp;
using TorchSharp.Modules;
using static TorchSharp.torch;
using static TorchSharp.torch.nn;

namespace {namespace};

/// <summary>The network. It has initial weights until it loads others.</summary>
public sealed class Net : Module<{types}>
{{
{fields}    /// <summary>Makes the layers, in training mode.</summary>
    public Net() : base(nameof(Net))
    {{
{constructors}    }}

    /// <summary>Computes the outputs for a batch.</summary>
    /// <remarks>
{signatures}    /// </remarks>
    public override {results} forward({inputs})
    {{
        using var scope = NewDisposeScope();
{statements}        return {outputs};
    }}

    /// <summary>Does nothing, or layers would also be saved under their fields' names.</summary>
    protected override void RegisterComponents()
    {{
    }}
{helpers}}}
"""


class CSharpSource(Source):
    LIBRARY, CALLS, MODULES = "TorchSharp", spellings.CALLS, spellings.MODULES
    RESERVED = KEYWORDS | set(_TAKEN.split())

    def text(self, namespace: str) -> str:
        inputs, outputs = (
            list(map(self.spell, ends)) for ends in (self.program.inputs, self.program.outputs)
        )
        require(
            len(inputs) <= _MAX_INPUTS,
            f"a TorchSharp module takes at most {_MAX_INPUTS} inputs, and this has {len(inputs)}",
        )
        is_own = {at: y not in (*inputs, *outputs[:at]) for at, y in enumerate(outputs)}
        named = [f"Tensor {y}" if is_own[at] else "Tensor" for at, y in enumerate(outputs)]
        results = _tuple(named) if outputs[1:] else "Tensor"
        constructors, statements = list(self._constructors()), self.forward(2)
        return _FILE.format(
            namespace=namespace,
            types=", ".join([*["Tensor"] * len(inputs), results]),
            fields="".join(self._declarations()) + "\n" * bool(self._fields),
            constructors="".join(f"        {line};\n" for line in constructors),
            signatures="".join(f"    /// <para>{line}</para>\n" for line in self.signatures()),
            results=results,
            inputs=", ".join(f"Tensor {x}" for x in inputs),
            statements=statements,
            outputs=_tuple([f"{y}.alias().MoveToOuterDisposeScope()" for y in outputs]),
            helpers="".join(_helpers("".join([*constructors, statements]))),
        )

    def member(self, term: Stored | Constant | Module) -> str:
        """A weight is looked up each time, since moving a module replaces its tensors."""
        if isinstance(term, Stored):
            return f'Weight("{term.key}")'
        if isinstance(term, Module):
            return f"_{self._fields[term.path]}"
        return f"_{self._fields[term.key]}.to({self.spell(self.program.inputs[0])}.device)"

    def assignment(self, targets: list[str], value: str, is_new: bool) -> str:
        return f"{'var ' * is_new}{_tuple(targets)} = {value};"

    @cached_property
    def _fields(self) -> dict[str, str]:
        paths = [module.path for module in self.program.modules]
        return self.fields([*paths, *(each.key for each in self.program.constants)])

    def _declarations(self) -> Iterator[str]:
        for module in self.program.modules:
            kind = self.MODULES[module.made.name].partition("(")[0]
            yield f"    private readonly {kind} {self.member(module)};\n"
        for constant in self.program.constants:
            yield f"    private readonly Tensor _{self._fields[constant.key]};\n"

    def _constructors(self) -> Iterator[str]:
        program = self.program
        for module in program.modules:
            yield f'{self.member(module)} = Register("{module.path}", {self.constructor(module)})'
        for key, weight in program.loose.items():
            value = self.call(program.initial(weight))
            if weight.role != "statistic":
                value = f"Parameter({value}{', requires_grad: false' * (weight.role == 'frozen')})"
            yield f'Store("{key}", {value})'
        paths = {module.path for module in program.modules}
        for key in program.counters:
            if key.rpartition(".")[0] not in paths:
                yield f'Store("{key}", tensor(0L))'
        yield from (f'Weight("{key}").requires_grad = false' for key in program.frozen)
        for constant in program.constants:
            yield f"_{self._fields[constant.key]} = {self.values(constant.values)}"


def _helpers(code: str) -> Iterator[str]:
    """The members that this code needs, directly or through those before them."""
    for helper in files(__package__).joinpath("helpers.cs.txt").read_text("utf-8").split("\n\n"):
        if re.findall(r"private .*?(\w+)(?:<T>)?\(", helper)[0] + "(" in code:
            code += helper
            yield f"\n{helper.rstrip()}\n"


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)})" if len(items) > 1 else items[0]
