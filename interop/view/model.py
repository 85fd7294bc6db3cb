"""The page of a model: its graph, with shapes, options and weights."""

from collections import Counter
from typing import Any

from interop.models.display import operands_of
from interop.models.graph import Model, Node
from interop.models.values import Value, Weight, constant_of
from interop.view.charts import Bar, Chart
from interop.view.graph import lay_out
from interop.view.page import Page
from interop.view.tensors import described
from interop.view.text import cell_text, visible


def page_of(model: Model) -> Page:
    numbers = {value: at for at, value in enumerate(model.inputs)}
    for at, node in enumerate(model.nodes, len(model.inputs)):
        numbers |= dict.fromkeys(node.outputs, at)
    boxes = [_box("Input", value.name, value, []) for value in model.inputs]
    boxes += [_layer(model, node, [numbers[x] for x in node.sources]) for node in model.nodes]
    for name, value in model.outputs.items():
        loss = [("loss", str(model.losses[name]))] if name in model.losses else []
        boxes.append(_box("Output", name, value, [numbers[value]]) | {"options": loss})

    parameters: Counter[str] = Counter()
    for weight in (each for each in model.keys if each.role == "trained"):
        first: Any = model.takers[weight][0]
        parameters[first.layer.kind] += weight.values.size
    bars = [Bar(kind, count) for kind, count in parameters.most_common() if count]
    content = {
        "boxes": boxes,
        "drawing": lay_out([box["inputs"] for box in boxes]),
        "charts": [Chart("Parameters", "By kind of layer." if bars else "It has none.", bars)],
    }
    facts = {"name": visible(model.name), "layers": f"{len(model.nodes):,}"}
    facts["parameters"] = f"{model.parameters:,}"
    notes = list(map(visible, model.notes))
    if model.seed is not None:
        notes.insert(0, f"The weights are untrained, drawn from seed {model.seed}.")
    return Page("model", content, facts, "The page holds every layer. N is the batch.", notes)


def _box(kind: str, name: str, value: Value, inputs: list[int]) -> dict[str, Any]:
    shape = value.signature.removeprefix("float32")
    return {"kind": kind, "name": visible(name), "shape": shape, "inputs": inputs}


def _layer(model: Model, node: Node, inputs: list[int]) -> dict[str, Any]:
    options = {k: v for k, v in node.layer.options.items() if v is not None and k != "name"}
    facts = [(name, cell_text(value)) for name, value in options.items()]
    pairs = zip(filter(None, node.inputs), operands_of(node), strict=True)
    facts += [("constant", visible(text)) for x, text in pairs if constant_of(x) is not None]
    facts += [("also gives", value.signature) for value in node.outputs[1:]]
    loose = (x for x in node.inputs if isinstance(x, Weight) and x.role != "constant")
    weights = {**node.stored, **{model.keys[weight]: weight for weight in loose}}
    return _box(node.layer.kind, node.name, node.output, inputs) | {
        "parameters": node.parameters,
        "window": options.get("kernel_size"),
        "options": facts,
        "weights": [
            described(_titled(model, name, weight), weight.values)
            for name, weight in weights.items()
        ],
    }


def _titled(model: Model, name: str, weight: Weight) -> str:
    marks = ["frozen"] * (weight.role == "frozen") + ["shared"] * (len(model.takers[weight]) > 1)
    return f"{name} ({', '.join(marks)})" if marks else name
