"""A model as a live PyTorch module."""

import operator
from functools import reduce

import numpy as np
import torch
from torch import fx, nn

from interop.formats.torch import extras
from interop.formats.torch.recipes import EXTRAS, Call, plan
from interop.formats.torch.source import state_of, variables
from interop.models.graph import Model
from interop.models.layers import Add, Concat


def to_torch(model: Model) -> nn.Module:
    """An `nn.Sequential` for a chain, and otherwise a `torch.fx.GraphModule`."""
    planned = plan(model)
    with torch.random.fork_rng(devices=[]):  # The initial weights must not move the user's seed.
        modules = {path: _made(call) for calls in planned.values() for path, call in calls.items()}
    module = _sequential(modules) if model.is_chain else None
    if module is None:
        module = fx.GraphModule(modules, _graph(model, planned), "Net")
    state = {key: torch.from_numpy(np.array(values)) for key, values in state_of(model).items()}
    module.load_state_dict(state, assign=True)
    return module.eval()


def _made(call: Call) -> nn.Module:
    return getattr(extras if call.name in EXTRAS else nn, call.name)(
        *call.arguments, **call.keywords
    )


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


def _graph(model: Model, planned: dict[str, dict[str, Call]]) -> fx.Graph:
    graph, names = fx.Graph(), variables(model)
    values = {value.name: graph.placeholder(names[value.name]) for value in model.inputs}
    for node in model.nodes:
        inputs = [values[value.name] for value in node.inputs]
        x = inputs[0]
        if isinstance(node.layer, Concat):
            x = graph.call_function(torch.cat, (inputs, node.layer.axis))
        elif isinstance(node.layer, Add):
            x = reduce(lambda a, b: graph.call_function(operator.add, (a, b)), inputs)
        for path in planned[node.name]:
            x = graph.call_module(path, (x,))
        values[node.name] = x
    outputs = tuple(values[value.name] for value in model.outputs.values())
    graph.output(outputs if outputs[1:] else outputs[0])
    return graph
