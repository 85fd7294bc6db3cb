"""Layers that are one matrix."""

from dataclasses import dataclass

from interop.models.body import Body, Operand, Operands
from interop.models.layers.base import Shapes, Unary, require_size
from interop.models.refusals import require
from interop.models.values import Shape, Value


@dataclass(frozen=True)
class Linear(Unary):
    """Acts on the last axis."""

    in_features: int
    out_features: int
    bias: bool = True

    def weight_shapes(self) -> Shapes:
        bias = {"bias": (self.out_features,)} if self.bias else {}
        return {"weight": (self.out_features, self.in_features), **bias}

    def shape(self, x: Value) -> Shape:
        self._require_whole("in_features", "out_features")
        self._require_flags("bias")
        require_size(x, -1, self.in_features)
        return (*x.shape[:-1], self.out_features)

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        if x.rank == 2:
            return b.Gemm(x, *weights.values(), transB=1)
        return linear(b, x, weights["weight"], weights.get("bias"))


@dataclass(frozen=True)
class Embedding(Unary):
    """Adds a last axis. Indices that arrive as floats are cut to whole numbers."""

    num_embeddings: int
    embedding_dim: int
    padding_idx: int | None = None
    """A row that training leaves alone."""

    takes = ("int64", "int32", "float32")

    def weight_shapes(self) -> Shapes:
        return {"weight": (self.num_embeddings, self.embedding_dim)}

    def shape(self, x: Value) -> Shape:
        self._require_whole("num_embeddings", "embedding_dim")
        row = self.padding_idx
        require(
            row is None or (type(row) is int and 0 <= row < self.num_embeddings),
            f"expected a row of the table for padding_idx, found {row!r}",
        )
        return (*x.shape, self.embedding_dim)

    def apply(self, b: Body, x: Value, weights: Operands) -> str:
        return b.Gather(weights["weight"], b.Cast(x, to="int64") if x.dtype == "float32" else x)


def linear(b: Body, x: Operand, weight: Operand, bias: Operand) -> str:
    product = b.MatMul(x, b.Transpose(weight, perm=[1, 0]))
    return product if bias is None else b.Add(product, bias)
