"""An ONNX graph as a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.folding import FOLDS, as_indices, fold
from interop.formats.common.onnx.operators import OPERATORS
from interop.formats.common.onnx.schema import SEED_KEY, dtype_name, proto
from interop.formats.common.onnx.steps import Scope, Step, as_value
from interop.models.builder import UNKNOWN, input_shapes, pinned, require_layers
from interop.models.graph import Model, Value, require_outputs
from interop.models.layers import Shape
from interop.models.refusals import require


def from_proto(
    model: proto.ModelProto,
    folder: Path,
    outputs: Sequence[str] | None = None,
    input_shape: Sequence[Any] | None = None,
) -> Model:
    """External data is looked for in `folder`."""
    require(model.graph.output, "it holds no ONNX graph with outputs")
    require_layers(len(model.graph.node))
    scope = Scope(model, folder)
    steps = [Step(node, scope) for node in model.graph.node]
    wanted = _wanted(model.graph, steps, outputs)
    steps = _leading_to(steps, wanted, scope)

    inputs = [info for info in model.graph.input if info.name not in scope.known]
    for info, shape in zip(inputs, input_shapes(input_shape, len(inputs)), strict=True):
        scope.known[info.name] = UNKNOWN
        with _judging(scope, info.name, "", "input"):
            scope.known[info.name] = _input(scope, info, shape)

    # Constants come first, since a layer looks ahead for its bias.
    for step in [step for step in steps if not _read_if_constant(step)]:
        _read(step)
    results = _outputs(scope, wanted)
    hint = f"Use --outputs {' --outputs '.join(results)} (outputs=) for the part that can be read."
    is_part = 0 < len(results) < len(wanted)
    scope.builder.refusals.raise_any(hint=hint if is_part else "")
    seeds = [str(entry.value) for entry in model.metadata_props if entry.key == SEED_KEY]
    seed = int(seeds[0][:100]) if seeds and seeds[0].isdecimal() else None
    return replace(scope.builder.finish(results), seed=seed)


def tensors_named(model: proto.ModelProto, folder: Path, outputs: Sequence[str]) -> list[str]:
    """What the graph itself calls these outputs or layers."""
    scope = Scope(model, folder)
    steps = [Step(node, scope) for node in model.graph.node]
    return list(_wanted(model.graph, steps, outputs).values())


def _wanted(
    graph: proto.GraphProto, steps: list[Step], outputs: Sequence[str] | None
) -> dict[str, str]:
    """The name in the graph of each output, which a user may also ask for by its layer."""
    own = {str(info.name): info.name for info in graph.output}
    if outputs is None:
        return own
    known = {step.output: step.output for step in steps} | {s.name: s.output for s in steps} | own
    require_outputs(outputs, known, own)
    return {name: known[name] for name in outputs}


def _leading_to(steps: list[Step], wanted: dict[str, str], scope: Scope) -> list[Step]:
    for name in wanted.values():
        scope.takers[name].append(None)
    needed = []
    for step in reversed(steps):
        if any(name in scope.takers for name in step.node.output if name):
            needed.append(step)
            for name in step.inputs:
                scope.takers[name].append(step)
    return needed[::-1]


def _input(scope: Scope, info: proto.ValueInfoProto, given: Shape | None) -> Value:
    tensor = info.type.tensor_type
    require(info.type.HasField("tensor_type"), "it is not a tensor")
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim]
    if not tensor.HasField("shape"):
        sizes = [None] * (2 if given is None else 1 + len(given))
    require(sizes, "it is a single number, with no batch axis")
    require(
        None in (sizes[0], scope.batch_size) or sizes[0] == scope.batch_size,
        f"its first axis of {sizes[0]} is not the other inputs' batch of {scope.batch_size}",
    )
    scope.batch_size = sizes[0] or scope.batch_size
    return scope.builder.input(info.name, pinned(sizes[1:], given), dtype_name(tensor.elem_type))


def _read_if_constant(step: Step) -> bool:
    if constant := step.kind in FOLDS and step.scope.are_constant(step.inputs):
        _read(step)
    return constant


def _read(step: Step) -> None:
    scope, result = step.scope, UNKNOWN
    refused = len(scope.builder.refusals)
    with _judging(scope, step.name, step.kind):
        require(step.output not in scope.known, f"its output {step.output!r} exists already")
        for extra in step.node.output[1:]:
            if extra and scope.takers.get(extra):
                scope.builder.refusals.add(f"its further output {extra!r} is not supported")
        result = _result(step)
    scope.known.update(dict.fromkeys(filter(None, step.node.output), UNKNOWN))
    if len(scope.builder.refusals) == refused:
        scope.known[step.output] = result


def _result(step: Step) -> Any:
    scope = step.scope
    if step in scope.absorbed:
        return scope[scope.absorbed[step]]
    if step.kind in FOLDS and scope.are_constant(step.inputs):
        return fold(step)
    varying = {name for name in step.inputs if not scope.are_constant([name])}
    judged = all(scope.known.get(name) is not UNKNOWN for name in varying)
    if (
        not judged
        and step.kind in FOLDS
        and (step.kind == "Shape" or varying <= scope.unknown_shapes)
    ):
        scope.unknown_shapes.add(step.output)
        return UNKNOWN
    if judged and (indices := as_indices(step)):
        return indices
    if step.kind not in OPERATORS:
        raise InteropError("this operator is not supported")
    operator = OPERATORS[step.kind]
    for name in step.attributes:
        if name not in (*operator.attributes.split(), "consumed_inputs"):
            scope.builder.refusals.add(f"the attribute {name} is not supported")
    return operator.read(step)


def _outputs(scope: Scope, wanted: dict[str, str]) -> dict[str, Value]:
    results = {}
    for name, source in wanted.items():
        with _judging(scope, name, "", "output"):
            require(source in scope.known, "no node gives it")
            results[name] = as_value(scope[source], "it")
    return results


@contextmanager
def _judging(scope: Scope, name: str, kind: str, noun: str = "layer") -> Iterator[None]:
    with scope.builder.refusals.about(name, kind, noun):
        try:
            with np.errstate(all="ignore"):
                yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InteropError(f"its inputs or attributes are malformed ({error})") from error
