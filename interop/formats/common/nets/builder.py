"""The layers that the engines' networks are made of, sized by their weights."""

from collections.abc import Mapping
from dataclasses import replace

from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.layers import Activation, BatchNorm, Conv, GlobalAvgPool, Linear
from interop.models.refusals import require
from interop.models.values import Array, Value
from interop.records.encoding import Encoding

MAX_BLOCKS, MAX_CHANNELS, MAX_SIDE = 1024, 4096, 52


class NetBuilder(Builder):
    def conv(
        self,
        name: str,
        x: Value,
        kernel: Array,
        bias: Array | None = None,
        dilation: tuple[int, ...] = (),
    ) -> Value:
        """`kernel` is [out, in, y, x]. The board keeps its size."""
        outputs, inputs, *size = kernel.shape
        layer = Conv(inputs, outputs, tuple(size), (), "same", dilation, bias=bias is not None)
        return self.add(name, layer, x, weights=_weights(kernel, bias))

    def norm(
        self,
        name: str,
        x: Value,
        eps: float,
        *,
        scale: Array,
        shift: Array,
        mean: Array,
        variance: Array,
    ) -> Value:
        weights = _weights(scale, shift) | {"running_mean": mean, "running_var": variance}
        return self.add(name, BatchNorm(mean.size, eps), x, weights=weights)

    def dense(
        self, name: str, x: Value, matrix: Array, bias: Array | None = None, frozen: bool = False
    ) -> Value:
        """`matrix` is [out, in]. A board is first flattened, channel by channel."""
        layer = Linear(matrix.shape[1], matrix.shape[0], bias is not None)
        x = self.flat(f"{name}_flat", x)
        return self.add(name, layer, x, weights=_weights(matrix, bias), frozen=frozen)

    def activated(self, name: str, x: Value, kind: str = "ReLU") -> Value:
        return x if kind == "Identity" else self.add(name, Activation(kind), x)

    def flat(self, name: str, x: Value) -> Value:
        return x if x.rank == 2 else self.op(name, "Flatten", x)

    def mean(self, name: str, x: Value) -> Value:
        """[N, channels], over the board."""
        return self.flat(f"{name}_flat", self.add(name, GlobalAvgPool(), x))

    def spread(self, name: str, x: Value) -> Value:
        """From [N, channels] to what broadcasts over a board."""
        return self.op(name, "Reshape", x, [0, x.size(1), 1, 1])

    def net(self, outputs: Mapping[str, Value], encoding: Encoding) -> Model:
        """Probabilities are trained by cross-entropy, and all else by the squared error."""
        makers = {name: self.node_of(value) for name, value in outputs.items()}
        losses = {
            name: "cross_entropy" if node and node.layer.kind == "Softmax" else "mse"
            for name, node in makers.items()
        }
        return replace(self.finish(outputs, losses), encoding=encoding)


def require_blocks(count: int) -> None:
    require(count <= MAX_BLOCKS, f"it has more blocks than the limit of {MAX_BLOCKS:,}")


def _weights(weight: Array, bias: Array | None) -> dict[str, Array]:
    return {"weight": weight} | ({} if bias is None else {"bias": bias})
