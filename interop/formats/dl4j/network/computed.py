"""Any node as an `OperatorVertex` of our jar, and back.

The vertex holds a program for Java, and the node itself for us. It gives one of the node's
outputs, and takes each weight from a `WeightLayer`.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from interop.formats.dl4j.network.draft import Draft, sizes
from interop.formats.dl4j.network.programs.layers import spell
from interop.formats.dl4j.network.programs.program import Program, listed
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import OPERATOR, WEIGHT, Options
from interop.models import limits
from interop.models.builder import UNKNOWN
from interop.models.graph import Node
from interop.models.layers import LAYERS, Operator, Recurrent
from interop.models.layers.base import optional
from interop.models.names import Names
from interop.models.refusals import require
from interop.models.values import Value, Weight, constant_of


def write(draft: Draft, node: Node) -> None:
    operands = list(dict.fromkeys([*node.sources, *filter(_is_stored, node.held)]))
    taken, inputs = list(operands) or [draft.model.inputs[0]], list(node.inputs)
    sources = [_stored(draft, x) if isinstance(x, Weight) else draft.at[x] for x in taken]
    takes_mask = isinstance(node.layer, Recurrent) and not optional(inputs, 1)
    if takes_mask:
        inputs[1:2] = [mask := Value("", node.input.shape[:2], "bool")]
        taken.append(mask)
    names = [f"input{at}" for at in range(len(taken))]
    b, named = Program(Names(names)), dict(zip(taken, names, strict=True))

    def renamed(x: Value) -> Value:
        if x not in named:
            return replace(x, name=b.Identity(constant_of(x)))
        is_flat = isinstance(x, Weight) or not x.rank
        return replace(x, name=b.Reshape(named[x], np.array(x.shape)) if is_flat else named[x])

    weights = {name: renamed(weight) for name, weight in node.stored.items()}
    results = spell(node.layer, b, [x and renamed(x) for x in inputs], weights)
    for place, y in enumerate(node.outputs):
        if y not in draft.model.takers:
            continue
        alike = (x.rank <= y.rank and x.shape[:2] == y.shape[:2] for x in operands)
        options = {
            "node": _described(node, operands) | {"output": place},
            "program": b.finished(names, [results[place]]),
            "sizes": [at for at, x in enumerate(operands) if x in draft.sizes],
            "trained": [at for at, x in enumerate(operands) if x in draft.live],
            "takesMask": takes_mask,
            "passesMask": next((at for at, passes in enumerate(alike) if passes), -1),
        }
        draft.at[y] = draft.named(y.name, OPERATOR, options, *sources).name


def read_weight(step: Step, _: Value) -> Value:
    tensor, builder = step.options["tensor"], step.builder
    limits.require_rank(shape := tensor["shape"])
    require(math.prod(shape) == step.options["nout"], f"its size is not that of {shape}")
    if not step.vertex.weights:  # An unsupported layer hides where its block is.
        return UNKNOWN
    values = step.vertex.weights["weight"].reshape(shape)
    if tensor["role"] == "constant":
        return builder.constant(values, tensor["dtype"])
    if tensor["role"] == "statistic":
        return builder.weight(tensor["name"], values, "statistic")
    return builder.weight(tensor["name"], values, "frozen" if step.vertex.frozen else "trained")


def read(step: Step, *operands: Value) -> Value:
    node, builder = step.options["node"], step.builder

    def operand(entry: Options | None) -> Value | None:
        if entry is None:
            return None
        if "input" in entry:
            return step.cast(operands[entry["input"]], entry["dtype"])
        values = [float(each) if isinstance(each, str) else each for each in entry["values"]]
        return builder.constant(np.reshape(values, entry["shape"]), entry["dtype"])

    key = repr((node | {"output": 0}, step.vertex.inputs))
    if key not in step.made:
        if "operator" in node:
            layer: Any = Operator(node["operator"], node["options"], node["outputs"])
        else:
            require(node["kind"] in LAYERS, "this kind of layer is unknown; upgrade tensor-interop")
            layer = LAYERS[node["kind"]](**node["options"])
        inputs = list(map(operand, node["inputs"]))
        if step.options["takesMask"]:
            inputs[1:2] = [step.masks[0]]
        weights = {name: operands[at] for name, at in node["weights"].items()}
        require(set(weights) == set(layer.weight_shapes()), "some of its weights are not listed")
        step.made[key] = builder.add_all(node["name"], layer, *inputs, weights=weights)
    passed = step.options["passesMask"]
    step.mask = step.masks[passed] if passed >= 0 else None
    return step.made[key][node["output"]]


def _is_stored(weight: Weight) -> bool:
    """Whether it goes among the coefficients, and not into the JSON."""
    return weight.role != "constant" or (
        weight.values.size > limits.MAX_SIZES
        and np.array_equal(weight.values.astype(np.float32), weight.values, equal_nan=True)
    )


def _stored(draft: Draft, weight: Weight) -> str:
    if weight not in draft.at:
        key = draft.model.keys[weight]
        tensor = {"name": key, "shape": weight.shape, "dtype": weight.dtype, "role": weight.role}
        options = sizes(1, weight.values.size) | {"hasBias": False, "tensor": tensor}
        draft.at[weight] = draft.network.add(key, WEIGHT, options, draft.network.inputs[0])
        vertex = draft.network.vertices[-1]
        vertex.weights = {"weight": np.asarray(weight.values, np.float32)}
        vertex.frozen = vertex.stops = weight.role != "trained"
    return draft.at[weight]


def _described(node: Node, operands: list[Value]) -> Options:
    def entry(x: Value | None) -> Options | None:
        if isinstance(x, Weight) and x not in operands:
            return {"values": listed(x.values), "shape": x.shape, "dtype": x.dtype}
        return {"input": operands.index(x), "dtype": x.dtype} if x else None

    layer = node.layer
    return {
        "name": node.name,
        **(
            {"operator": layer.kind}
            if isinstance(layer, Operator)
            else {"kind": type(layer).__name__}
        ),
        "options": layer.options,
        "inputs": list(map(entry, node.inputs)),
        "outputs": len(node.outputs),
        "weights": {name: operands.index(weight) for name, weight in node.stored.items()},
    }
