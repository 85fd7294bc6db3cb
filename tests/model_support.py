"""Seeded random models, and what the tests of model formats share."""

import math

import numpy as np

from interop.errors import InteropError
from interop.models import layers
from interop.models.builder import Builder
from interop.models.description import describe
from interop.models.tolerance import gap

KINDS = (
    *("Linear", "Embedding", "BatchNorm", "Conv2d", "ReLU", "Sigmoid", "Tanh", "Log", "Dropout"),
    *("Softmax", "LogSoftmax", "MaxPool2d", "AvgPool2d", "GlobalMaxPool", "GlobalAvgPool"),
    *("Flatten", "Reshape", "Transpose", "Add", "Concat"),
)
_RARELY_FIT = ("Conv2d", "MaxPool2d", "AvgPool2d", "Log")


def random_model(seed, kinds=KINDS, accept=lambda layer, *inputs: True):
    """A small graph with branches, one or two inputs, and one or more heads.

    It uses only these `kinds` of layer, and those for which `accept(layer, *input_values)` holds.
    """
    random, builder = np.random.default_rng(seed), Builder(f"random_{seed}")
    values = [_random_input(builder, random, "x", kinds)]
    if random.random() < 0.25:
        values.append(_random_input(builder, random, "y", kinds))
    inputs, unused, wanted = len(values), list(values), random.integers(3, 12)
    for attempt in range(400):
        if len(values) - inputs == wanted:
            break
        x = _pick(random, unused if random.random() < 0.85 else values)
        rare = [kind for kind in kinds if kind in _RARELY_FIT]
        kind = "Embedding" if x.dtype != "float32" else _pick(random, [*kinds, *rare * 3])
        try:
            layer, *operands = _random_layer(random, kind, x, values, builder)
            if accept(layer, *operands):
                name = f"{kind.lower()}_{attempt}"
                values.append(add_random(builder, name, layer, *operands, random=random))
                unused = [each for each in unused if each not in operands] + values[-1:]
        except InteropError:
            continue
    heads = [each for each in unused if each not in values[:inputs]]
    return builder.finish({f"head_{i}": head for i, head in enumerate(heads)})


def random_weights(layer, random):
    """None of them is zero or one, so that leaving any out shows."""
    weights = {}
    for name, shape in layer.weight_shapes().items():
        scale = 1 if isinstance(layer, layers.Embedding) else math.prod(shape[1:]) ** -0.5
        drawn = (
            random.uniform(0.5, 2, shape) if name == "running_var" else random.normal(size=shape)
        )
        weights[name] = (drawn * scale).astype(np.float32)
    return weights


def add_random(builder, name, layer, *inputs, random=None):
    """`builder.add` with `random_weights`."""
    weights = random_weights(layer, random or np.random.default_rng(len(name)))
    return builder.add(name, layer, *inputs, weights=weights)


def op(kind, **options):
    return layers.Operator(kind, options)


def chain(shape, *named_layers, dtype="float32", seed=0):
    """`named_layers` are layers, which are then named by position, or pairs (name, layer).

    `shape` is that of one example.
    """
    random, builder = np.random.default_rng(seed), Builder()
    x = builder.input("x", ("N", *shape), dtype)
    for position, each in enumerate(named_layers):
        name, layer = each if isinstance(each, tuple) else (str(position), each)
        x = builder.add(name, layer, x, weights=random_weights(layer, random))
    return builder.finish({"y": x})


def assert_close(found, wanted, atol=1e-4, rtol=1e-4):
    """Two lists of outputs."""
    assert [each.shape for each in found] == [each.shape for each in wanted]
    for ours, theirs in zip(found, wanted, strict=True):
        assert not np.isnan(theirs).all()
        assert gap(ours, theirs, atol, rtol).close, gap(ours, theirs)


def assert_same_model(found, wanted):
    """Layers, names and options are equal, and the weights bit for bit."""

    def outline(model):
        stored = {key: each.values.tobytes() for each, key in model.keys.items()}
        return describe(model, ""), [node.outputs for node in model.nodes], stored

    assert outline(found) == outline(wanted)


def stored_io(path):
    """The inputs and outputs in an `io.npz`, or in that of a sample's folder."""
    with np.load(path / "io.npz" if path.is_dir() else path) as stored:
        return [
            [stored[key] for key in sorted(sorted(stored), key=len) if key.startswith(side)]
            for side in ("input", "output")
        ]


def _pick(random, choices):
    return choices[random.integers(len(choices))]


def _random_input(builder, random, name, kinds):
    if "Embedding" in kinds and random.random() < 0.15:
        return builder.input(
            name, _pick(random, [("N",), ("N", 3), ("N", 4, 5)]), _pick(random, ["int32", "int64"])
        )
    return builder.input(
        name, ("N", *_pick(random, [(6,), (3, 5), (2, 7, 6), (4, 6, 9), (3, 8, 5)]))
    )


def _random_layer(random, kind, x, values, builder):
    def size(low=1, high=4):
        return int(random.integers(low, high))

    def flip():
        return bool(random.random() < 0.5)

    def window():
        kernel, stride = (size(), size()), (size(1, 3), size(1, 3))
        even = tuple((size(0, k // 2 + 1),) * 2 for k in kernel)
        any_at_all = tuple((size(0, k), size(0, k)) for k in kernel)
        return kernel, stride, _pick(random, [(), even, "same", any_at_all])

    def dilation():
        return _pick(random, [(1, 1), (1, 1), (2, 1), (1, 2)])

    shape = x.shape[1:]
    first, last = (shape or (1,))[0], (shape or (1,))[-1]
    axis = size(1, max(len(shape), 1) + 1)
    others = [each for each in values if each.dtype == "float32"]
    match kind:
        case "Linear":
            return layers.Linear(last, size(2, 8), flip()), x
        case "Embedding" if x.dtype != "float32":
            return layers.Embedding(size(7, 12), size(2, 7)), x
        case "BatchNorm":
            return layers.BatchNorm(first, _pick(random, [1e-5, 1e-3, 0.1]), 1 / size(3, 99)), x
        case "Conv2d":
            groups = _pick(random, [1, 1, first])
            return layers.Conv(first, groups * size(), *window(), dilation(), groups, flip()), x
        case "MaxPool2d":
            return layers.MaxPool(*window(), dilation()), x
        case "AvgPool2d":
            return layers.AvgPool(*window(), count_include_pad=flip()), x
        case "Dropout":
            return layers.Dropout(1 / size(2, 9)), x
        case "Softmax" | "LogSoftmax":
            return op(kind, axis=axis), x
        case "Log" if (node := builder.node_of(x)) and node.layer.kind == "Sigmoid":
            return op(kind), x
        case "Reshape":
            shapes = [shape[::-1], (first, math.prod(shape[1:])), (1, *shape)]
            return op(kind), x, builder.constant([0, *_pick(random, shapes)[:4]])
        case "Transpose":
            return op(kind, perm=(0, *random.permutation(len(shape)) + 1)), x
        case "Add":
            alike = [each for each in others if each.shape == x.shape]
            return op(kind), x, _pick(random, alike)
        case "Concat":
            return op(kind, axis=axis), x, _pick(random, others)
        case "Flatten":
            return op(kind), x
        case "ReLU" | "Sigmoid" | "Tanh":
            return layers.Activation(kind), x
        case "Embedding" | "Log":
            raise InteropError("its input would be out of range")
    return layers.LAYERS[kind](), x
