"""A .NET project that trains in TorchSharp. No name of the user's appears in its source."""

import math
from pathlib import Path

from interop.api.models import write_model
from interop.errors import InteropError
from interop.models.losses import Loss
from interop.models.values import Value
from interop.projects.project import Project
from interop.projects.streams import Stream, read_model_for, streams_of
from interop.runtimes.runtime import ADAPTERS

COMMAND = "dotnet run -c Release"

_DATASETS = {"records": "ArrowDataset", "examples": "ArrowExamples", "sequences": "ArrowSequences"}
_RECORD_TENSORS = """\
var tensors = batch.AsTensors();
Tensor[] x = [tensors["planes"].ToTorch()];
Tensor[] y = [tensors["policy"].ToTorch(), tensors["outcome"].ToTorch()];
Tensor[] masks = [tensors["policy_mask"].ToTorch(), tensors["outcome_mask"].ToTorch()];"""
_EXAMPLE_TENSORS = """\
Tensor[] x = [.. data.Roles.Inputs.Select(name => batch.Inputs[name].ToTorch())];
Tensor[] y = [.. data.Roles.Targets.Select(name => batch.Targets[name].ToTorch())];
Tensor?[] masks = [.. data.Roles.Targets.Select(name => batch.Masks.GetValueOrDefault(name)?.ToTorch())];"""  # noqa: E501
_LOSSES = {
    "cross_entropy": "CrossEntropy",
    "binary_cross_entropy": "BinaryCrossEntropy",
    "mse": "SquaredError",
    "mae": "AbsoluteError",
}
_TYPES = {"uint8": "Byte"}
_FLOATS = ".to_type(ScalarType.Float32)"
_SMALLEST_IMAGE, _MOST_COLOURS = 8, 4


def write(project: Project) -> None:
    inputs, targets = streams_of(project.layout)
    if not targets:
        raise InteropError("the data has no target to learn; name one with --targets")
    if project.model:
        call, terms = _add_model(project, project.model, inputs, targets)
    else:
        timed = any(stream.timed for stream in inputs)
        call = (_add_recurrent if timed else _add_feed_forward)(project, inputs, targets)
        terms = [_term(f"outputs[{at}]", at, _usual_loss(y)) for at, y in enumerate(targets)]
    is_records = project.layout.kind == "records"
    loss = "\n    + ".join(terms)
    step = f"{_RECORD_TENSORS if is_records else _EXAMPLE_TENSORS}\n{call}\nvar loss = {loss};"
    project.write(
        "Program.cs",
        _template("Program.cs"),
        dataset=_DATASETS[project.layout.kind],
        loader="Loader" if is_records else "ExampleLoader",
        load='net.load("model/weights.dat");\n' if project.model else "",
        step="\n".join(f"        {line}" for line in step.splitlines()),
    )
    for name in ("Train.csproj", "Losses.cs", "README.md"):
        project.write(name, _template(name), command=COMMAND)
    project.copy(ADAPTERS / "dotnet", "lib", without=("*.Tests", "*OnnxRuntime*", "Example"))


def _template(name: str) -> str:
    return (Path(__file__).parent / "templates/csharp" / name).read_text("utf-8")


def _usual_loss(target: Stream) -> Loss:
    return Loss("cross_entropy", logits=True) if target.is_distribution else Loss("mse")


def _term(output: str, at: int, loss: Loss) -> str:
    if loss.name == "cross_entropy" and not loss.logits:
        output += ".clamp_min(1e-9).log()"
    elif loss.name == "binary_cross_entropy" and loss.logits:
        output += ".sigmoid()"
    weight = "" if loss.weight == 1 else f" * {float(loss.weight)!r}"
    return f"Losses.{_LOSSES[loss.name]}({output}, y[{at}], masks[{at}]){weight}"


def _reshape(*shape: object) -> str:
    return f".reshape({', '.join(map(str, ('batch.Count', *shape)))})"


def _heads(targets: list[Stream]) -> str:
    return ", ".join(f"Linear(Width, {target.size})" for target in targets)


def _add_feed_forward(project: Project, inputs: list[Stream], targets: list[Stream]) -> str:
    """Returns the statements that call it."""
    if any(target.timed for target in targets):
        raise InteropError("only the targets have steps; give a network for that with --model")
    encoders, arguments = [], []
    for at, stream in enumerate(inputs):
        shape, arrange = stream.shape, ""
        if len(shape) == 2 and min(shape) >= _SMALLEST_IMAGE:
            shape, arrange = (1, *shape), ".unsqueeze(1)"
        elif len(shape) == 3 and shape[2] <= _MOST_COLOURS and min(shape[:2]) >= _SMALLEST_IMAGE:
            shape, arrange = (shape[2], *shape[:2]), ".permute(0, 3, 1, 2)"
        encoders.append(f"Convolved{shape}" if len(shape) == 3 else f"Dense({stream.size})")
        arguments.append(f"x[{at}]{_FLOATS}{arrange if len(shape) == 3 else _reshape(-1)}")
    layers = {"encoders": ", ".join(encoders), "heads": _heads(targets)}
    project.write("model/Net.cs", _template("FeedForward.cs"), **layers)
    return f"Tensor[] inputs = [{', '.join(arguments)}];\nvar outputs = net.call(inputs);"


def _add_recurrent(project: Project, inputs: list[Stream], targets: list[Stream]) -> str:
    """Returns the statements that call it, on the first input that has steps."""
    at, stream = next(each for each in enumerate(inputs) if each[1].timed)
    project.write(
        "model/Net.cs",
        _template("Recurrent.cs"),
        size=str(stream.size),
        heads=_heads(targets),
        timed=", ".join(str(target.timed).lower() for target in targets),
    )
    return (
        f"var steps = x[{at}]{_FLOATS}{_reshape(stream.size, -1)};\n"
        f'var outputs = net.call(steps, batch.Masks["features_{at}"].ToTorch());'
    )


def _add_model(
    project: Project, source: str, inputs: list[Stream], targets: list[Stream]
) -> tuple[str, list[str]]:
    """Returns the statement that calls it, and the terms of its loss."""
    model = read_model_for(source, project.layout, inputs, targets)
    pairs = list(zip(model.outputs, targets, strict=True))
    model = model.with_losses({y: model.loss_of(y) or _usual_loss(t).name for y, t in pairs})
    write_model(model, project.folder / "model", "torchsharp")
    ports = list(zip(inputs, model.inputs, strict=True))
    arguments = [f"x[{at}]{_fitted(source, *port)}" for at, port in enumerate(ports)]
    terms = []
    for at, (name, target) in enumerate(pairs):
        loss, value = model.losses[name], model.outputs[name]
        if loss.name not in _LOSSES:
            raise InteropError(
                f"{source}: the loss of {name} is {loss.name}; state one of {', '.join(_LOSSES)} "
                "with `interop convert --loss`, and then edit Losses.cs"
            )
        is_last = value.rank == 3 and loss.axis == 2 and loss.name == "cross_entropy"
        turn = ".transpose(1, 2)" * (target.timed and (is_last or _is_time_first(target, value)))
        terms.append(_term(f"output{at}{turn}", at, loss))
    names = ", ".join(f"output{at}" for at in range(len(targets)))
    return (
        f"var {f'({names})' if targets[1:] else names} = net.call({', '.join(arguments)});",
        terms,
    )


def _is_time_first(stream: Stream, value: Value) -> bool:
    return value.rank == 3 and value.shape[2] == stream.size != value.shape[1]


def _fitted(source: str, stream: Stream, value: Value) -> str:
    """The calls that make a batch's tensor what the model takes."""
    cast = f".to_type(ScalarType.{_TYPES.get(value.dtype, value.dtype.capitalize())})"
    shape = value.shape[1:]
    sizes = [size for size in shape if isinstance(size, int)]
    if stream.timed:
        steps = _reshape(stream.size, -1) * (value.rank == 3)
        return cast + steps + ".transpose(1, 2)" * _is_time_first(stream, value)
    if shape == stream.shape or len(sizes) < len(shape):
        return cast
    is_flat = len(shape) <= 1 or [n for n in sizes if n > 1] == [n for n in stream.shape if n > 1]
    if math.prod(sizes) != stream.size or not is_flat:
        raise InteropError(
            f"{source}: it takes {value.signature}, but an example has the shape "
            f"{list(stream.shape)}; choose another model, or leave out --model"
        )
    return cast + _reshape(*sizes)
