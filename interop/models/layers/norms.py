"""Layers that normalise, then scale and shift."""

from dataclasses import dataclass

import numpy as np

from interop.models.body import Body, Operands
from interop.models.layers.base import Shapes, Unary, require_size
from interop.models.refusals import require
from interop.models.values import Array, Shape, Value, shape_text


class _Norm(Unary):
    def initial(self, weight: str, random: "np.random.Generator") -> Array:
        is_one = weight in ("weight", "running_var")
        return np.full(self.weight_shapes()[weight], is_one, np.float32)


@dataclass(frozen=True)
class BatchNorm(_Norm):
    """Acts on axis 1. For a source without a scale or a shift, they are frozen ones or zeros."""

    num_features: int
    eps: float = 1e-5
    momentum: float = 0.1
    """The share of a new batch in the statistics. Keras, ONNX and DL4J store one minus this."""
    frozen_statistics: bool = False
    """Whether training too uses the stored statistics, and leaves them as they are."""

    statistics = ("running_mean", "running_var")

    def weight_shapes(self) -> Shapes:
        return dict.fromkeys(("weight", "bias", *self.statistics), (self.num_features,))

    def shape(self, x: Value) -> Shape:
        self._require_whole("num_features")
        self._require_between("eps", 0, 1e30)
        self._require_between("momentum", 0, 1)
        self._require_flags("frozen_statistics")
        require_size(x, 1, self.num_features)
        return x.shape

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        kept = 1.0 - self.momentum
        return b.BatchNormalization(x, *weights.values(), epsilon=float(self.eps), momentum=kept)


@dataclass(frozen=True)
class LayerNorm(_Norm):
    """Acts on the last axes."""

    normalized_shape: tuple[int, ...]
    eps: float = 1e-5
    elementwise_affine: bool = True
    bias: bool = True
    """Without `elementwise_affine` there is none, whatever this says."""

    def weight_shapes(self) -> Shapes:
        names = ("weight", "bias")[: self.elementwise_affine * (1 + self.bias)]
        return dict.fromkeys(names, self.normalized_shape)

    def shape(self, x: Value) -> Shape:
        self._require_whole("normalized_shape")
        self._require_between("eps", 0, 1e30)
        self._require_flags("elementwise_affine", "bias")
        last = self.normalized_shape
        require(
            isinstance(last, tuple) and last and x.shape[-len(last) :] == last,
            f"expected a shape that ends in {last}, found {shape_text(x.shape)}",
        )
        return x.shape

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        last = self.normalized_shape
        scale = weights.get("weight") or b.Expand(1.0, last)
        return b.LayerNormalization(
            x, scale, weights.get("bias"), axis=-len(last), epsilon=float(self.eps)
        )


@dataclass(frozen=True)
class GroupNorm(_Norm):
    """Acts on groups of axis 1. With a group for each channel, it is an instance norm."""

    num_groups: int
    num_channels: int
    eps: float = 1e-5
    affine: bool = True

    def weight_shapes(self) -> Shapes:
        return dict.fromkeys(("weight", "bias") if self.affine else (), (self.num_channels,))

    def shape(self, x: Value) -> Shape:
        self._require_whole("num_groups", "num_channels")
        self._require_between("eps", 0, 1e30)
        self._require_flags("affine")
        require_size(x, 1, self.num_channels, "channels")
        require(
            self.num_channels % self.num_groups == 0,
            f"num_groups={self.num_groups} does not divide its channels",
        )
        return x.shape

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        groups = b.Reshape(x, [0, self.num_groups, -1])
        ones, zeros = (b.Expand(each, [self.num_groups]) for each in (1.0, 0.0))
        normal = b.InstanceNormalization(groups, ones, zeros, epsilon=float(self.eps))
        y = b.Reshape(normal, b.Shape(x))
        if not self.affine:
            return y
        scale, shift = (b.Reshape(w, [-1] + [1] * (x.rank - 2)) for w in weights.values())
        return b.Add(b.Mul(y, scale), shift)
