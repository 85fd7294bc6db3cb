"""A Go module that trains on gotch."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from interop.api.models import write_model
from interop.errors import InteropError
from interop.models.graph import Model
from interop.models.losses import Loss
from interop.models.values import Value
from interop.projects.project import Project
from interop.projects.streams import read_model_alike
from interop.records.layout import FixedLayout, Layout, TableLayout
from interop.runtimes.runtime import ADAPTERS
from interop.sequences.layout import Layout as SequenceLayout

COMMAND = 'eval "$(python -m interop.runtimes.gotch)" && go run .'

_LOSSES = {
    "cross_entropy": "crossEntropy",
    "binary_cross_entropy": "binaryCrossEntropy",
    "mse": "squaredError",
    "mae": "absoluteError",
}
_TYPES = {"float32": "Float", "float64": "Double", "int32": "Int", "int64": "Int64", "bool": "Bool"}
_NOT_LIBRARY = ("*_test.go", "cmd", "examples", "files")


class _Field(NamedTuple):
    """An input or a target."""

    name: str
    shape: tuple[int, ...]
    """Of one example, or of one step."""
    dtype: str
    timed: bool = False
    classes: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def literal(self, more: str = "") -> str:
        shape = ", ".join(map(str, self.shape))
        more = f", classes: {self.classes}" * bool(self.classes) + more
        more = ", timed: true" * self.timed + more
        return f"\t{{name: {_quoted(self.name)}, shape: []int64{{{shape}}}{more}}},\n"


def write(project: Project) -> None:
    layout = project.layout
    inputs, targets = (
        [_field(layout, name) for name in names]
        for names in (layout.roles.inputs, layout.roles.targets)
    )
    if not targets:
        raise InteropError("the data has no target to learn; name one with --targets")
    if project.model:
        losses = _add_model(project, project.model, inputs, targets)
    elif any(each.timed for each in targets) and not any(each.timed for each in inputs):
        raise InteropError("only the targets have steps; give a network for that with --model")
    else:
        project.write("network.go", _template("network.go"))
        losses = [_usual_loss(layout, each, each.classes or each.size) for each in targets]
    project.write(
        "data.go",
        _template("data.go"),
        inputs="".join(each.literal() for each in inputs),
        targets="".join(map(_Field.literal, targets, map(_loss_literal, losses))),
    )
    for name in ("main.go", "loss.go", "README.md"):
        project.write(name, _template(name), command=COMMAND)
    _add_library(project)


def _template(name: str) -> str:
    return (Path(__file__).parent / "templates/go" / f"{name}.txt").read_text("utf-8")


def _quoted(text: str) -> str:
    """JSON's escapes are Go's, but for surrogates. Go refuses a bare byte order mark."""
    return json.dumps(text, ensure_ascii=False).replace("\ufeff", r"\ufeff")


def _field(layout: TableLayout, name: str) -> _Field:
    if isinstance(layout, SequenceLayout):
        stream = layout.named[name]
        return _Field(name, stream.cell.shape, stream.cell.dtype, stream.timed)
    assert isinstance(layout, FixedLayout)
    column = layout.named[name]
    return _Field(name, column.shape, column.dtype, classes=len(layout.roles.classes.get(name, ())))


def _usual_loss(layout: TableLayout, target: _Field, outputs: int) -> Loss:
    """For so many outputs of an example or a step."""
    is_policy = isinstance(layout, Layout) and target.name == "policy"
    if is_policy or ("int" in target.dtype and target.size == 1 < outputs):
        return Loss("cross_entropy", logits=True)
    return Loss("binary_cross_entropy", logits=True) if target.classes == 2 else Loss("mse")


def _loss_literal(loss: Loss) -> str:
    if loss.name not in _LOSSES:
        raise InteropError(
            f"a Go project has the losses {', '.join(_LOSSES)}, but the model's is {loss.name}; "
            "give it one of those with `interop convert --loss`"
        )
    return f", loss: {_LOSSES[loss.name]}{', logits: true' * loss.logits}, weight: {loss.weight}"


def _add_library(project: Project) -> None:
    for module in ("go", "gotch"):
        project.copy(ADAPTERS / module, f"library/{module}", without=_NOT_LIBRARY)
    needs = (ADAPTERS / "gotch/go.mod").read_text("utf-8")
    needs = needs[needs.index("\n") : needs.index("replace ")]
    needs = needs.replace("\ttensorinterop ", "\tgotchinterop v0.0.0\n\ttensorinterop ")
    project.write("go.mod", _template("go.mod"), needs=needs)
    project.write("go.sum", (ADAPTERS / "gotch/go.sum").read_text("utf-8"))


def _add_model(
    project: Project, source: str, inputs: list[_Field], targets: list[_Field]
) -> list[Loss]:
    model = _paired(read_model_alike(source, project.layout), source, inputs, targets)
    losses, results = [], []
    for number, (name, target) in enumerate(zip(model.outputs, targets, strict=True)):
        output = model.outputs[name]
        stated = model.loss_of(name)
        result, size = _result(f"y{number}", output, target, stated)
        losses.append(loss := stated or _usual_loss(project.layout, target, size))
        is_numbered = loss.name == "cross_entropy" and "int" in target.dtype and target.size == 1
        if not (size >= target.classes if is_numbered else size == target.size):
            raise _misfit(source, f"gives {output.signature}", target)
        results.append(result)
    write_model(model, project.folder / "model", "gotch")
    arguments = [
        _argument(f"x[{number}]", value, field, source)
        for number, (value, field) in enumerate(zip(model.inputs, inputs, strict=True))
    ]
    project.write(
        "network.go",
        _template("loaded.go"),
        arguments="".join(f"\t\t{each},\n" for each in arguments),
        outputs=", ".join(f"y{number}" for number in range(len(results))),
        results="".join(f"\t\t{each},\n" for each in results),
    )
    return losses


def _paired(model: Model, source: str, inputs: list[_Field], targets: list[_Field]) -> Model:
    """With an output for each target, in their order."""
    names = [target.name for target in targets]
    if len(model.inputs) != len(inputs) or len(model.outputs) < len(targets):
        raise InteropError(
            f"{source}: it has {len(model.inputs)} inputs and {len(model.outputs)} outputs, but "
            f"the data has {len(inputs)} inputs and {len(targets)} targets; choose with --inputs "
            "and --targets, or leave out --model"
        )
    if not set(names) <= set(model.outputs):
        names = list(model.outputs)[: len(targets)]
    return model if names == list(model.outputs) else model.with_outputs(names)


def _misfit(source: str, found: str, field: _Field) -> InteropError:
    classes = f" with {field.classes} classes" * bool(field.classes)
    return InteropError(
        f"{source}: it {found}, but the data's {field.name!r} has the shape {list(field.shape)}"
        f"{' at each step' * field.timed}{classes}; choose a model that fits, or leave out --model"
    )


def _argument(tensor: str, value: Value, field: _Field, source: str) -> str:
    """A batch's tensor as the model takes it."""
    wanted, own = value.shape[1:], field.shape
    if field.timed and value.rank == 3 and field.size in wanted:
        step = "MustReshape([]int64{" + f"{tensor}.MustSize()[0], {field.size}, -1}}, false)"
        step += ".MustTranspose(1, 2, true)" * (wanted[1] == field.size)
    elif field.timed and value.rank == 2 and field.size == 1:
        step = "MustFlatten(1, -1, false)"
    elif not field.timed and len(wanted) == len(own) and all(map(_admits, wanted, own)):
        step = "MustShallowClone()"
    elif not field.timed and len(own) == 3 and wanted in (own[1:] + own[:1], own[2:] + own[:2]):
        order = "0, 2, 3, 1" if wanted == own[1:] + own[:1] else "0, 3, 1, 2"
        step = f"MustPermute([]int64{{{order}}}, false)"
    elif not field.timed and [n for n in wanted if n != 1] in (
        [n for n in own if n != 1],
        [field.size],
    ):
        step = f"MustReshape([]int64{{{', '.join(map(str, (-1, *wanted)))}}}, false)"
    else:
        raise _misfit(source, f"takes {value.signature}", field)
    if value.dtype not in _TYPES:
        raise InteropError(f"{source}: expected inputs of {', '.join(_TYPES)}, found {value.dtype}")
    return f"s.hold({tensor}.{step}.MustTotype(gotch.{_TYPES[value.dtype]}, true))"


def _admits(axis: object, size: int) -> bool:
    return axis == size or not isinstance(axis, int)


def _result(tensor: str, value: Value, target: _Field, loss: Loss | None) -> tuple[str, int]:
    """An output with time as its last axis, and its values for one example or step."""
    result, sizes = f"s.hold({tensor})", value.shape[1:]
    fixed = math.prod(size for size in sizes if isinstance(size, int))
    if not target.timed:
        return result, fixed
    if value.rank == 3:
        if loss and loss.name == "cross_entropy":
            is_time_first = loss.axis == 2
        else:
            is_time_first = not isinstance(sizes[0], int) or sizes[1] == target.size
        size = sizes[is_time_first]
        turned = f"s.hold({result}.MustTranspose(1, 2, false))"
        return turned if is_time_first else result, size if isinstance(size, int) else 0
    if all(isinstance(size, int) for size in sizes):  # It is one for all the steps.
        return f"s.hold({result}.MustReshape([]int64{{-1, {fixed}, 1}}, false))", fixed
    return f"s.hold({result}.MustUnsqueeze(1, false))", fixed
