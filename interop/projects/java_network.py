"""The Java statements of a small network for any data. No name of the user's appears in them."""

import math

from interop.errors import InteropError
from interop.projects.streams import Stream

_SMALLEST_IMAGE = 8
"""A matrix with a shorter side is taken for a table of numbers."""
_MOST_COLOURS = 4


def default_network(inputs: list[Stream], targets: list[Stream]) -> tuple[str, str, str]:
    """The statements that add the layers, the loader's settings, and what reshapes a batch."""
    timed = [number for number, stream in enumerate(inputs) if stream.timed]
    if timed:
        settings = f'.inputs("features_{timed[0]}")' * (len(inputs) > 1)
        lines, reshapes = _recurrent(inputs[timed[0]], any(not each.timed for each in targets))
    elif any(target.timed for target in targets):
        raise InteropError("only the targets have steps; give a network for that with --model")
    else:
        settings, (lines, reshapes) = "", _feed_forward(inputs)
    for number, target in enumerate(targets):
        lines.append(_output(f"output_{number}", target))
        reshapes += _label_reshapes(number, target)
    lines.append(f"graph.setOutputs({_names('output', len(targets))});")
    body = "".join(f"\n            {line}" for line in reshapes)
    preparation = f"\n      batches.setPreProcessor(\n          batch -> {{{body}\n          }});"
    return "\n".join(f"    {line}" for line in lines), settings, preparation * bool(reshapes)


def _names(prefix: str, count: int) -> str:
    return ", ".join(f'"{prefix}_{number}"' for number in range(count))


def _layer(name: str, builder: str, sources: str) -> str:
    return f'graph.addLayer("{name}", new {builder}.build(), {sources});'


def _reshape(part: str, number: int, shape: str) -> str:
    array = f"batch.get{part}({number})"
    return f"batch.set{part}({number}, {array}.reshape({array}.size(0), {shape}));"


def _recurrent(stream: Stream, pools: bool) -> tuple[list[str], list[str]]:
    lines = [
        f'graph.addInputs("input").setInputTypes(InputType.recurrent({stream.size}));',
        _layer("steps", "LSTM.Builder().nOut(32).activation(Activation.TANH)", '"input"'),
    ]
    if pools:
        lines.append(_layer("trunk", "GlobalPoolingLayer.Builder(PoolingType.AVG)", '"steps"'))
    return lines, [] if stream.shape else [_reshape("Features", 0, "1, -1")]


def _feed_forward(inputs: list[Stream]) -> tuple[list[str], list[str]]:
    types, lines, reshapes = [], [], []
    for number, stream in enumerate(inputs):
        shape, last = stream.shape, f'"scaled_{number}"'
        scale = "BatchNormalization.Builder().activation(Activation.IDENTITY)"
        lines.append(_layer(f"scaled_{number}", scale, f'"input_{number}"'))
        if len(shape) == 2 and min(shape) >= _SMALLEST_IMAGE:
            shape = (1, *shape)
            reshapes.append(_reshape("Features", number, ", ".join(map(str, shape))))
        elif len(shape) == 3 and shape[2] <= _MOST_COLOURS and min(shape[:2]) >= _SMALLEST_IMAGE:
            shape = (shape[2], *shape[:2])
            turned = f"batch.getFeatures({number}).permute(0, 3, 1, 2).dup()"
            reshapes.append(f"batch.setFeatures({number}, {turned});")
        elif len(shape) not in (0, 1, 3):
            reshapes.append(_reshape("Features", number, "-1"))
        if len(shape) == 3:
            types.append(f"InputType.convolutional({shape[1]}, {shape[2]}, {shape[0]})")
            stride = math.ceil(max(shape[1:]) / 20)
            convolution = f"ConvolutionLayer.Builder(3, 3).stride({stride}, {stride}).nOut(8)"
            lines.append(_layer(f"convolved_{number}", convolution, last))
            last = f'"convolved_{number}"'
        else:
            types.append(f"InputType.feedForward({stream.size})")
        lines.append(_layer(f"hidden_{number}", "DenseLayer.Builder().nOut(64)", last))
    start = f"graph.addInputs({_names('input', len(inputs))}).setInputTypes({', '.join(types)});"
    trunk = _layer("trunk", "DenseLayer.Builder().nOut(64)", _names("hidden", len(inputs)))
    return [start, *lines, trunk], reshapes


def _output(name: str, target: Stream) -> str:
    loss, activation = "MSE", "TANH" if target.is_outcome else "IDENTITY"
    if target.is_distribution:
        loss, activation = "MCXENT", "SOFTMAX"
    builder = (
        f"{'Rnn' * target.timed}OutputLayer.Builder(LossFunction.{loss})\n"
        f"        .activation(Activation.{activation}).nOut({target.size})"
    )
    return _layer(name, builder, '"steps"' if target.timed else '"trunk"')


def _label_reshapes(number: int, target: Stream) -> list[str]:
    """DL4J's output layers take rows, or for steps `[n, size, time]`."""
    if target.timed:
        return [] if target.shape else [_reshape("Labels", number, "1, -1")]
    if len(target.shape) < 2:
        return []
    mask = _reshape("LabelsMaskArray", number, "-1")
    if not target.has_full_mask:  # That of ones, which it gets beside a masked target, is by step.
        ones = f"batch.getLabelsMaskArray({number})"
        mask = f"if ({ones} != null) batch.setLabelsMaskArray({number}, {ones}.max(true, 1));"
    return [_reshape("Labels", number, "-1"), mask]
