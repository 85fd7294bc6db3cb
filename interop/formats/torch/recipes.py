"""The PyTorch modules that make each layer. `modules` builds them and `source` prints them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from interop.models import layers
from interop.models.graph import Model, Node
from interop.models.idioms import ceil_overhang
from interop.models.names import Names
from interop.models.refusals import Refusals, require

EXTRAS = ("Log", "Permute", "Reshape", "Long", "UnevenAvgPool2d")
"""The classes that are in `extras`, not in `torch.nn`."""


class Call(NamedTuple):
    """Of a module's class."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def plan(model: Model) -> dict[str, dict[str, Call]]:
    """For each layer, the modules that it runs in turn, by path. Add and Concat have none."""
    dotted = [path.split(".") for path in model.paths.values()]
    paths = Names(".".join(parts[: n + 1]) for parts in dotted for n in range(len(parts)))
    refusals, planned = Refusals(), dict[str, dict[str, Call]]()
    for node in model.nodes:
        planned[node.name], path = {}, model.paths[node.name]
        with refusals.about(node.name, node.layer.kind):
            if not isinstance(node.layer, layers.Add | layers.Concat):
                require(type(node.layer) in _RECIPES, "PyTorch has no such layer")
                *before, own = _RECIPES[type(node.layer)](node, node.layer)
                planned[node.name] = {paths.claim(f"{path}_input"): each for each in before}
                planned[node.name][path] = own
    refusals.raise_any("the model cannot be expressed in PyTorch")
    return planned


def _call(name: str, *arguments: Any, **keywords: Any) -> Call:
    return Call(name, arguments, keywords)


def _same(_: Node, layer: layers.Layer) -> list[Call]:
    return [_call(layer.kind, *layer.options.values())]


def _embedding(node: Node, layer: layers.Embedding) -> list[Call]:
    return [_call("Long")] * (node.inputs[0].dtype == "float32") + _same(node, layer)


def _batch_norm(node: Node, layer: layers.BatchNorm) -> list[Call]:
    rank = max(len(node.output.shape) - 1, 1)
    require(rank <= 3, "PyTorch has no batch norm for over five axes")
    return [_call(f"BatchNorm{rank}d", layer.num_features, eps=layer.eps, momentum=layer.momentum)]


def _sides(layer: layers.Window) -> tuple[int, ...]:
    return (*layer.padding[1], *layer.padding[0])


def _convolution(_: Node, layer: layers.Conv2d) -> list[Call]:
    options: dict[str, Any] = layer.options | {
        "padding": layer.even_padding or (0, 0),
        "bias": bool(layer.bias),
    }
    sizes = [options.pop(name) for name in ("in_channels", "out_channels", "kernel_size")]
    usual = layers.Conv2d(*sizes).options | {"padding": (0, 0)}
    own = _call("Conv2d", *sizes, **{k: v for k, v in options.items() if v != usual[k]})
    return [own] if layer.even_padding else [_call("ZeroPad2d", _sides(layer)), own]


def _pool_padding(node: Node, layer: layers.MaxPool2d | layers.AvgPool2d) -> dict[str, Any] | None:
    """The options by which PyTorch's own pool pads as the layer does, if there are any."""
    (top, bottom), (left, right) = layer.padding
    if 2 * top > layer.kernel_size[0] or 2 * left > layer.kernel_size[1]:
        return None
    if layer.even_padding:
        return {"padding": (top, left)}
    even = replace(layer, padding=((top, top), (left, left)))
    if ceil_overhang(even, node.inputs[0].shape[1:]) == ((0, bottom - top), (0, right - left)):
        return {"padding": (top, left), "ceil_mode": True}
    return None


def _max_pool(node: Node, layer: layers.MaxPool2d) -> list[Call]:
    padding = _pool_padding(node, layer)
    options = (padding or {}) | ({} if layer.dilation == (1, 1) else {"dilation": layer.dilation})
    own = _call("MaxPool2d", layer.kernel_size, layer.stride, **options)
    return [own] if padding else [_call("ConstantPad2d", _sides(layer), -math.inf), own]


def _average_pool(node: Node, layer: layers.AvgPool2d) -> list[Call]:
    window, padding = (layer.kernel_size, layer.stride), _pool_padding(node, layer)
    counted = bool(layer.count_include_pad)
    if padding and not (counted and "ceil_mode" in padding):
        return [_call("AvgPool2d", *window, **padding, count_include_pad=counted)]
    if counted:
        return [_call("ZeroPad2d", _sides(layer)), _call("AvgPool2d", *window)]
    return [_call("UnevenAvgPool2d", *window, _sides(layer))]


_RECIPES: dict[type[layers.Layer], Callable[[Node, Any], list[Call]]] = {
    layers.Linear: lambda _, layer: [
        _call("Linear", layer.in_features, layer.out_features, bias=bool(layer.bias))
    ],
    layers.Embedding: _embedding,
    layers.BatchNorm: _batch_norm,
    layers.Conv2d: _convolution,
    layers.ReLU: _same,
    layers.Sigmoid: _same,
    layers.Tanh: _same,
    layers.Log: _same,
    layers.Dropout: _same,
    layers.Softmax: _same,
    layers.LogSoftmax: _same,
    layers.MaxPool2d: _max_pool,
    layers.AvgPool2d: _average_pool,
    layers.GlobalMaxPool2d: lambda *_: [_call("AdaptiveMaxPool2d", 1)],
    layers.GlobalAvgPool2d: lambda *_: [_call("AdaptiveAvgPool2d", 1)],
    layers.Flatten: lambda node, _: [
        _call("Flatten") if node.inputs[0].shape else _call("Reshape", 1)
    ],
    layers.Reshape: lambda _, layer: [_call("Reshape", *layer.shape)],
    layers.Transpose: lambda _, layer: [_call("Permute", *layer.axes)],
}
