"""A node in a few words, for tables and pages."""

from dataclasses import fields
from typing import Any

import numpy as np

from interop.models.graph import Node
from interop.models.layers import Operator, Window
from interop.models.values import Value, Weight, constant_of

_MAX_SHOWN = 8
"""Values of a constant."""


def operands_of(node: Node) -> list[str]:
    """Each input's name, or a small constant's values."""
    return [_operand(value) for value in node.inputs if value]


def options_of(node: Node) -> dict[str, str]:
    """Those that are not the default, and that neither the kind nor the shapes tell."""
    layer = node.layer
    usual: dict[str, Any] = {field.name: field.default for field in fields(layer)}
    if isinstance(layer, Operator):
        usual = Operator(layer.name).defaults
    elif isinstance(layer, Window):
        ones, zeros = (1,) * layer.rank, (0,) * layer.rank
        usual |= {"dilation": ones, "padding": ((0, 0),) * layer.rank, "output_padding": zeros}
        usual |= {"stride": ones} if usual["stride"] == () else {}
    return {
        name: _text(value)
        for name, value in layer.options.items()
        if name in ("p", "axis")
        or not (value == usual.get(name) or name == "name" or name.startswith(("in_", "out_")))
    }


def _operand(value: Value) -> str:
    if (values := constant_of(value)) is not None and values.size <= _MAX_SHOWN:
        return _text(values.tolist() if values.ndim < 2 else np.ravel(values).tolist())
    return f"{value.name} {value.signature}" if isinstance(value, Weight) else value.name


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value).replace(" ", "")
