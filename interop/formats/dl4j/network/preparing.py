"""The same model, in the nodes that DL4J's own layers can stand for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from interop.formats.dl4j.network.draft import is_regular
from interop.formats.dl4j.network.vertices import ACTIVATIONS
from interop.models.graph import Model, Node
from interop.models.layers import BatchNorm
from interop.models.rewrite import Rewrite
from interop.models.values import Value, Weight


def prepared(model: Model) -> Model:
    return _Preparing(model).finish()


def is_neutral(weight: Weight, value: float) -> bool:
    return weight.role == "frozen" and bool((weight.values == value).all())


class _Preparing(Rewrite):
    def visit(self, node: Node) -> Sequence[Value]:
        if isinstance(node.layer, BatchNorm) and not node.layer.frozen_statistics:
            return [self._measuring(node)]
        before = self.model.makers.get(node.input)
        ends = node.layer.kind == "Transpose" and set(self.model.takers[node.output]) == {None}
        if ends and before and before.layer.kind in ACTIVATIONS:
            return [self._activated_last(before, node)]
        return super().visit(node)

    def _activated_last(self, activation: Node, transpose: Node) -> Value:
        """An activation can then be part of the loss."""
        b, x = self.builder, self.new(activation.input)
        x = b.add(f"{activation.name}_transposed", transpose.layer, x)
        if activation.layer.kind != "Softmax":
            return b.add(transpose.name, activation.layer, x)
        axis = transpose.layer.options["perm"].index(activation.layer.options["axis"])
        return b.op(transpose.name, "Softmax", x, axis=axis)

    def _measuring(self, node: Node) -> Value:
        """Only DL4J's own layer keeps statistics. It has a scale and a shift, or neither."""
        b, name, x = self.builder, node.name, self.new(node.input)
        affine = {"weight": ("Mul", 1), "bias": ("Add", 0)}
        weights, apart = dict(node.stored), []
        if any(weights[key].role != "trained" for key in affine):
            for key, (kind, neutral) in affine.items():
                weight = weights[key]
                weights[key] = Weight.of(key, np.full_like(weight.values, neutral), "frozen")
                if not is_neutral(weight, neutral):
                    apart.append((key, kind, weight))
        if x.rank in (2, 4) or is_regular(x):
            y = b.add(name, node.layer, x, weights=weights)
        else:
            y = b.op(f"{name}_image", "Reshape", x, [0, 0, -1, 1])
            y = b.add(name, node.layer, y, weights=weights)
            y = b.op(f"{name}_restored", "Reshape", y, b.op(f"{name}_shape", "Shape", x))
        for key, kind, weight in apart:
            values = weight.values.reshape(-1, *[1] * (x.rank - 2))
            wide = replace(weight, name=f"{name}_{key}", shape=values.shape, values=values)
            y = b.op(f"{name}_{kind.lower()}", kind, y, wide)
        return y
