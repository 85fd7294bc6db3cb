"""Multi-head attention on [N, T, features]."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from interop.models.body import Body, Operand, Operands
from interop.models.layers.base import Inputs, Layer, Result, Shapes, given, optional, require_size
from interop.models.layers.dense import linear
from interop.models.refusals import require
from interop.models.values import Array, Value, may_equal, shape_text

_APART = ("q_proj_weight", "k_proj_weight", "v_proj_weight")
_LOWEST = float(np.finfo(np.float32).min)
Projection = tuple[Array, Array | None]
"""A weight and a bias, as those of a Linear."""


@dataclass(frozen=True)
class MultiheadAttention(Layer):
    """Takes `query, key, value, mask`, and gives its result and the weights [N, heads, Tq, Tk].

    The mask is optional, has four axes and broadcasts to those weights. A bool is true where
    attention is allowed, and a float is added to the scores. A size left at 0 is PyTorch's, and is
    filled in for a node.
    """

    embed_dim: int
    num_heads: int
    bias: bool = True
    dropout: float = 0.0
    """In training, of the weights."""
    is_causal: bool = False
    """Whether step i attends only to the steps up to i."""
    kdim: int = 0
    vdim: int = 0
    head_dim: int = 0
    """Of the queries and keys. Scores are divided by its root."""
    value_head_dim: int = 0
    out_features: int = 0
    unattended: Literal["zero", "uniform"] = "zero"
    """The weights of a query that a bool mask allows nothing."""

    is_function = True

    @property
    def widths(self) -> tuple[int, int, int]:
        """Of the projected queries, keys and values."""
        keys = self.num_heads * self.head_dim
        return keys, keys, self.num_heads * self.value_head_dim

    @property
    def is_packed(self) -> bool:
        """Whether the three projections are one weight, as in PyTorch when all sizes agree."""
        return {self.kdim, self.vdim, *self.widths} == {self.embed_dim}

    def settled(self, inputs: Inputs = ()) -> Self:
        self._require_whole("embed_dim", "num_heads")
        require(
            self.head_dim or self.embed_dim % self.num_heads == 0,
            f"num_heads={self.num_heads} does not divide its {self.embed_dim} features",
        )
        head_dim = self.head_dim or self.embed_dim // self.num_heads
        return replace(
            self,
            kdim=self.kdim or self.embed_dim,
            vdim=self.vdim or self.embed_dim,
            head_dim=head_dim,
            value_head_dim=self.value_head_dim or head_dim,
            out_features=self.out_features or self.embed_dim,
        )

    def weight_shapes(self) -> Shapes:
        layer, shapes = self.settled(), Shapes()
        if layer.is_packed:
            shapes["in_proj_weight"] = (3 * layer.embed_dim, layer.embed_dim)
        else:
            sizes = zip(layer.widths, (layer.embed_dim, layer.kdim, layer.vdim), strict=True)
            shapes.update(zip(_APART, sizes, strict=True))
        shapes["in_proj_bias"] = (sum(layer.widths),)
        shapes["out_proj.weight"] = (layer.out_features, layer.widths[2])
        shapes["out_proj.bias"] = (layer.out_features,)
        return {name: shape for name, shape in shapes.items() if self.bias or "bias" not in name}

    def weights_of(self, projections: Sequence[Projection]) -> dict[str, Array]:
        """Its weights, from the projections of query, key, value and output."""
        *matrices, out = (weight for weight, _ in projections)
        weights = {"out_proj.weight": out}
        if self.settled().is_packed:
            weights["in_proj_weight"] = np.concatenate(matrices)
        else:
            weights.update(zip(_APART, matrices, strict=True))
        if biases := [bias for _, bias in projections if bias is not None]:
            weights |= {"in_proj_bias": np.concatenate(biases[:3]), "out_proj.bias": biases[-1]}
        return weights

    def projections(self, weights: Mapping[str, Array]) -> list[Projection]:
        """The reverse of `weights_of`, as views."""
        layer = self.settled()
        cuts = np.cumsum(layer.widths[:2])
        if layer.is_packed:
            matrices = np.split(weights["in_proj_weight"], cuts)
        else:
            matrices = [weights[name] for name in _APART]
        biases = np.split(weights["in_proj_bias"], cuts) if self.bias else [None] * 3
        out = weights["out_proj.weight"], weights.get("out_proj.bias")
        return [*zip(matrices, biases, strict=True), out]

    def infer(self, inputs: Inputs) -> list[Result]:
        self._require_whole("kdim", "vdim", "head_dim", "value_head_dim", "out_features")
        self._require_flags("bias", "is_causal")
        self._require_between("dropout", 0, 1)
        self._require_among("unattended", ("zero", "uniform"))
        require(len(inputs) <= 4, f"expected at most 4 inputs, found {len(inputs)}")
        query, key, value = three = [given(inputs, at, "float32") for at in range(3)]
        for x, size in zip(three, (self.embed_dim, self.kdim, self.vdim), strict=True):
            require(x.rank == 3, f"expected [N,T,features], found {shape_text(x.shape)}")
            require_size(x, -1, size)
        require(
            may_equal(key.shape[:2], value.shape[:2]) and may_equal(query.shape[:1], key.shape[:1]),
            f"its inputs {', '.join(shape_text(x.shape) for x in three)} do not go together",
        )
        scores = (query.shape[0], self.num_heads, query.shape[1], key.shape[1])
        if optional(inputs, 3):
            mask = given(inputs, 3, "bool", "float32").shape
            require(
                may_equal(["any" if size == 1 else size for size in mask], scores),
                f"expected a mask for {shape_text(scores)}, found {shape_text(mask)}",
            )
        return [Result((*query.shape[:2], self.out_features)), Result(scores)]

    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        matrices: Sequence[Operand] = [weights.get(name) for name in _APART]
        biases: Sequence[Operand] = [None] * 3
        if self.is_packed:
            matrices = b.split(weights["in_proj_weight"], 3)
        if self.bias:
            biases = b.several(3, "Split", weights["in_proj_bias"], self.widths)

        def heads(at: int, order: list[int]) -> str:
            projected = linear(b, inputs[at], matrices[at], biases[at])
            shape = [0, 0, self.num_heads, self.widths[at] // self.num_heads]
            return b.Transpose(b.Reshape(projected, shape), perm=order)

        query = b.Mul(heads(0, [0, 2, 1, 3]), self.head_dim**-0.5)
        shares = self._shares(b, b.MatMul(query, heads(1, [0, 2, 3, 1])), optional(inputs, 3))
        kept = b.dropped(shares, self.dropout)
        mixed = b.Transpose(b.MatMul(kept, heads(2, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        joined = b.Reshape(mixed, [0, 0, self.widths[2]])
        return [linear(b, joined, weights["out_proj.weight"], weights.get("out_proj.bias")), shares]

    def _shares(self, b: Body, scores: str, mask: Value | None) -> str:
        allowed = mask.name if mask and mask.dtype == "bool" else None
        if mask and not allowed:
            scores = b.Add(scores, mask)
        if self.is_causal:
            past = b.Cast(b.Trilu(b.Expand(1.0, b.Shape(scores, start=2)), upper=0), to="bool")
            allowed = b.And(allowed, past) if allowed else past
        if not allowed:
            return b.Softmax(scores, axis=-1)
        shares = b.Softmax(b.Where(allowed, scores, _LOWEST), axis=-1)
        return b.Where(allowed, shares, 0.0) if self.unattended == "zero" else shares
