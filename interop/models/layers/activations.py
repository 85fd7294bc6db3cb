"""Layers without weights that keep their input's shape."""

from dataclasses import dataclass

import numpy as np

from interop.models.layers.base import Array, Elementwise, Layer, Shape, Weights, require_axis


class ReLU(Elementwise):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        return np.maximum(inputs[0], 0)


class Sigmoid(Elementwise):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        return np.exp(-np.logaddexp(0, -inputs[0]))


class Tanh(Elementwise):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        return np.tanh(inputs[0])


class Log(Elementwise):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        return np.log(inputs[0])


@dataclass(frozen=True)
class Dropout(Elementwise):
    p: float = 0.5
    """The share of values that training drops."""

    def infer(self, *shapes: Shape) -> Shape:
        self._require_between("p", 0, 1)
        return shapes[0]

    def run(self, weights: Weights, *inputs: Array) -> Array:
        return inputs[0]


@dataclass(frozen=True)
class _Normalising(Layer):
    axis: int = 1

    def infer(self, *shapes: Shape) -> Shape:
        require_axis(self.axis, shapes[0])
        return shapes[0]

    def _below_largest(self, x: Array) -> Array:
        return x - x.max(self.axis, keepdims=True)


class Softmax(_Normalising):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        powers = np.exp(self._below_largest(inputs[0]))
        return powers / powers.sum(self.axis, keepdims=True)


class LogSoftmax(_Normalising):
    def run(self, weights: Weights, *inputs: Array) -> Array:
        x = self._below_largest(inputs[0])
        return x - np.log(np.exp(x).sum(self.axis, keepdims=True))
