"""A model as Python source that needs only PyTorch."""

import keyword
import math
import re
from importlib.resources import files

import numpy as np

from interop.formats.torch.recipes import EXTRAS, Call, plan
from interop.models.graph import Model
from interop.models.layers import Array, BatchNorm, Concat
from interop.models.names import Names

WEIGHTS_FILE = "weights.pt"
_TEMPLATE = '''\
"""A network written by tensor-interop. It takes {takes} and gives {gives}.

    net = Net().eval()
    net.load_state_dict(torch.load("{weights}", weights_only=True))
"""

import torch
from torch import nn


{extras}class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
{members}
    def forward(self, {parameters}):
{steps}        return {results}
'''


def state_of(model: Model) -> dict[str, Array]:
    """The whole state dict, with the counter that PyTorch keeps for each batch norm."""
    state: dict[str, Array] = {}
    for node in model.nodes:
        path = model.paths[node.name]
        state |= {f"{path}.{role}": values for role, values in node.weights.items()}
        if isinstance(node.layer, BatchNorm):
            state[f"{path}.num_batches_tracked"] = np.zeros((), np.int64)
    return state


def variables(model: Model) -> dict[str, str]:
    """A Python name for each input and layer."""
    names, chosen = Names(("self", "torch", "getattr", *keyword.kwlist)), {}
    for each in (*model.inputs, *(node.output for node in model.nodes)):
        word = re.sub(r"[^A-Za-z0-9]+", "_", each.name).strip("_")
        chosen[each.name] = names.claim(word if word[:1].isalpha() else f"x{word}")
    return chosen


def source_of(model: Model) -> str:
    planned, names = plan(model), variables(model)
    calls = {path: call for own in planned.values() for path, call in own.items()}
    steps = []
    for node in model.nodes:
        inputs = [names[value.name] for value in node.inputs]
        x = " + ".join(inputs)
        if isinstance(node.layer, Concat):
            x = f"torch.cat([{', '.join(inputs)}], {node.layer.axis})"
        for path in planned[node.name]:
            x = f"{_member(path)}({x})"
        steps.append(f"{names[node.name]} = {x}")
    used = {call.name for call in calls.values()}
    return _TEMPLATE.format(
        takes=", ".join(value.signature for value in model.inputs),
        gives=", ".join(value.signature for value in model.outputs.values()),
        weights=WEIGHTS_FILE,
        extras="".join(f"{_extra(name)}\n\n\n" for name in EXTRAS if name in used),
        members=_indented(_members(calls)),
        parameters=", ".join(f"{names[value.name]}: torch.Tensor" for value in model.inputs),
        steps=_indented(steps),
        results=", ".join(names[value.name] for value in model.outputs.values()),
    )


def _members(calls: dict[str, Call]) -> list[str]:
    made: dict[str, str] = {}
    for path, call in calls.items():
        for dot in re.finditer(r"\.", path):
            made.setdefault(path[: dot.start()], "nn.Module()")
        arguments = [
            *map(_literal, call.arguments),
            *(f"{k}={v}" for k, v in call.keywords.items()),
        ]
        made[path] = f"{'' if call.name in EXTRAS else 'nn.'}{call.name}({', '.join(arguments)})"
    lines = []
    for path, module in made.items():
        parent, _, name = path.rpartition(".")
        if name.isidentifier():
            lines.append(f"{_member(parent)}.{name} = {module}")
        else:
            lines.append(f'{_member(parent)}.add_module("{name}", {module})')
    return lines


def _member(path: str) -> str:
    """A path holds nothing but letters, digits, `_`, `-` and dots."""
    if all(part.isidentifier() for part in path.split(".")):
        return f"self.{path}"
    return f'self.get_submodule("{path}")' if path else "self"


def _literal(value: object) -> str:
    return "-torch.inf" if value == -math.inf else repr(value)


def _extra(name: str) -> str:
    """Cut from the file, since importing it would need PyTorch."""
    classes = files(__package__).joinpath("extras.py").read_text("utf-8").split("\n\n\n")
    return next(text.strip() for text in classes if text.startswith(f"class {name}("))


def _indented(lines: list[str]) -> str:
    return "".join(f"        {line}\n" for line in lines)
