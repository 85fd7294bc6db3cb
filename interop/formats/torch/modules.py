"""A model as a live PyTorch module: the class of its `model.py`, in the plainest container."""

from typing import Any

import torch
from torch import fx, nn

from interop.formats.common.lowering.program import Assign, Loop, Program
from interop.formats.common.lowering.terms import Variable
from interop.formats.torch import extras
from interop.formats.torch.source import ChainSource, PythonSource
from interop.models.graph import Model

_UNTRACEABLE = {"stored", "constant", "training", "device", "item", "larger", "smaller"}
"""A `GraphModule` would fix these at their present values, or lose them when it is copied."""


def to_torch(model: Model) -> nn.Module:
    if model.is_chain and (paths := _links((source := ChainSource(model)).program)):
        net = _loaded(source)
        if sequential := _sequential({path: net.get_submodule(path) for path in paths}):
            return sequential.eval()
    net = _loaded(plain := PythonSource(model))
    if _is_traceable(plain.program):
        return fx.GraphModule(net, _Tracer().trace(net), "Net").eval()
    return net.eval()


def blank_net(source: str) -> nn.Module:
    """An object of the class that `source` defines, before `__init__`. Pickles name this."""
    scope = {**vars(extras), "F": nn.functional, "__name__": __name__}
    exec(compile(source, "<model.py>", "exec"), scope)  # Our own text, never a file's.
    kind: Any = scope["Net"]
    kind.__reduce__ = lambda net: (blank_net, (source,), net.__dict__)
    return kind.__new__(kind)


def _loaded(source: PythonSource) -> nn.Module:
    net = blank_net(source.net())
    with torch.random.fork_rng(devices=[]):  # The initial weights must not move the user's seed.
        type(net).__init__(net)
    state = net.state_dict(keep_vars=True)
    for key, weight in source.program.untied.items():
        state[key].data = torch.tensor(weight.values)
    return net


def _links(program: Program) -> list[str]:
    """The paths of its modules in the order in which they run, if it only calls each once."""
    paths: list[str] = []
    for statement in program.statements:
        if not isinstance(statement, Assign) or statement.targets[1:]:
            return []
        term, place = statement.value, len(paths)
        while term.name == "apply":
            module, [term] = term.arguments
            paths.insert(place, module.path)
        if not isinstance(term, Variable):
            return []
    return paths if len(paths) == len(program.modules) and not program.loose else []


def _sequential(modules: dict[str, nn.Module]) -> nn.Module | None:
    """Nested where paths have dots. None if the layers of one block do not run together."""
    blocks, last = {"": nn.Sequential()}, ""
    for path, module in modules.items():
        *parents, name = path.split(".")
        prefix = ""
        for parent in parents:
            outer, prefix = blocks[prefix], f"{prefix}{parent}."
            if prefix not in blocks:
                blocks[prefix] = nn.Sequential()
                outer.add_module(parent, blocks[prefix])
            elif not last.startswith(prefix):
                return None
        blocks[prefix].add_module(name, module)
        last = path
    return blocks[""]


def _is_traceable(program: Program) -> bool:
    return (
        not program.loose
        and set(program.modules) <= set(program.terms)
        and _UNTRACEABLE.isdisjoint(term.name for term in program.terms)
        and not any(isinstance(statement, Loop) for statement in program.statements)
    )


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return True
