"""A model as Python source that needs only PyTorch."""

import keyword
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from interop.formats.common.generated.source import Source
from interop.formats.common.lowering.moves import END
from interop.formats.common.lowering.terms import Constant, Module, Stored, Term
from interop.formats.torch import spellings
from interop.models.names import parents
from interop.models.values import Array

WEIGHTS_FILE = "weights.pt"
_HEAD = '''\
"""A network written by tensor-interop.

    net = Net().eval()
    net.load_state_dict(torch.load("{weights}", weights_only=True))
"""

{imports}

'''
_CLASS = '''\
class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
{members}
    def forward(self, {parameters}):
        """Computes the outputs for a batch.

{signatures}        """
{statements}        return {results}
'''


class PythonSource(Source):
    LIBRARY = "PyTorch"
    CALLS, MODULES, TIES_MODULES = spellings.CALLS, spellings.MODULES, True
    RESERVED = frozenset(
        (*keyword.kwlist, "self", "torch", "F", "getattr", "int", "max", "min", "range")
    )

    def state(self) -> dict[str, Array]:
        """The whole state dict, with the counter that PyTorch keeps for each batch norm."""
        counters, state = set(self.program.counters), {}
        for key, values in self.model.state_dict().items():
            state[key] = values
            if (counter := key.removesuffix("running_var") + "num_batches_tracked") in counters:
                state[counter] = np.zeros((), np.int64)
        return state

    def text(self) -> str:
        """The whole file."""
        net = self.net()
        made = {module.made.name for module in self.program.modules}
        made.update(["decoded"] * ('decoded("' in net))
        extras = "".join(f"{text}\n\n\n" for name, text in _extras() if name in made)
        imports = "import base64\n\n" * ("decoded" in made) + "import torch\nfrom torch import nn\n"
        imports += "from torch.nn import functional as F\n" * bool(re.search(r"\bF\.", net))
        return _HEAD.format(weights=WEIGHTS_FILE, imports=imports) + extras + net

    def net(self) -> str:
        """The class alone."""
        program = self.program
        return _CLASS.format(
            members="".join(f"        {line}\n" for line in self._members()),
            parameters=", ".join(f"{self.variables[x]}: torch.Tensor" for x in program.inputs),
            signatures="".join(f"        - {line}\n" for line in self.signatures()),
            statements=self.forward(2),
            results=", ".join(self.variables[y] for y in program.outputs),
        )

    def identifier(self, name: str) -> str:
        word = re.sub(r"[^A-Za-z0-9]+", "_", name[-80:]).strip("_")
        return word if word[:1].isalpha() else f"x{word}"

    def member(self, term: Stored | Constant | Module) -> str:
        return _reach(term.path if isinstance(term, Module) else term.key)

    def assignment(self, targets: list[str], value: str, is_new: bool) -> str:
        if len(targets) == 3:  # An LSTM gives its states as a pair.
            return f"{targets[0]}, ({targets[1]}, {targets[2]}) = {value}"
        return f"{', '.join(targets)} = {value}"

    def spell(self, argument: Any) -> str:
        if isinstance(argument, tuple) and len(argument) == 1:
            return f"({self.spell(argument[0])},)"
        if isinstance(argument, slice):
            parts = argument.start, argument.stop, argument.step
            shown = [
                "" if n == usual else self.spell(n)
                for n, usual in zip(parts, (0, END, 1), strict=True)
            ]
            return ":".join(shown if shown[2] else shown[:2])
        return super().spell(argument)

    def call(self, term: Term) -> str:
        if term.name in ("slice", "select"):
            x, axis, *place = term.arguments
            index = slice(*place) if place[1:] else place[0]
            return self.fill(f"$0[{':, ' * axis}$1]", x, index)
        return super().call(term)

    def _members(self) -> Iterator[str]:
        program, blocks = self.program, {""}

        def placed(path: str, register: str, value: str) -> Iterator[str]:
            parent, _, name = path.rpartition(".")
            if parent not in blocks:
                yield from placed(parent, "add_module", "nn.Module()")
            blocks.add(path)
            if name.isidentifier() and register != "register_buffer":
                yield f"{_reach(path)} = {value}"
            else:
                yield f'{_reach(parent)}.{register}("{name}", {value})'

        for module in program.modules:
            yield from placed(module.path, "add_module", self.constructor(module))
        blocks.update(parents(program.owned))
        for key, weight in program.loose.items():
            frozen = ", requires_grad=False" * (weight.role != "trained")
            value = f"nn.Parameter({self.call(program.initial(weight))}{frozen})"
            yield from placed(key, "register_parameter", value)
        yield from (f"{_reach(key)}.requires_grad_(False)" for key in program.frozen)
        for key, weight in self.model.weights.items():
            if (first := self.model.keys[weight]) != key:
                yield from placed(key, "register_parameter", _reach(first))
        for constant in program.constants:
            value = f"{self.values(constant.values)}, persistent=False"
            yield from placed(constant.key, "register_buffer", value)


class ChainSource(PythonSource):
    MODULES = spellings.MODULES | spellings.LINKS


def _reach(path: str) -> str:
    """A path holds nothing but letters, digits, `_`, `-` and dots."""
    text = "self"
    for part in filter(None, path.split(".")):
        text = f"{text}.{part}" if part.isidentifier() else f'getattr({text}, "{part}")'
    return text


def _extras() -> Iterator[tuple[str, str]]:
    """Cut from the file, since importing it would need PyTorch."""
    for text in files(__package__).joinpath("extras.py").read_text("utf-8").split("\n\n\n")[1:]:
        yield text.split()[1].partition("(")[0], text.strip()
