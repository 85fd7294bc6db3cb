"""Lc0's networks: residual towers with or without squeeze-excitation, or embedded ONNX."""

import math
from enum import IntEnum
from functools import partial
from pathlib import Path

import numpy as np

from interop.formats.common.nets.builder import NetBuilder, require_blocks
from interop.formats.common.nets.files import File, read_net, whole_message
from interop.formats.common.protobuf import Message
from interop.formats.lc0 import FORMAT, NET_MARK, moves
from interop.formats.lc0.inputs import INPUT_FORMATS, MOVES, PLANES, encoding_of, plane_scales
from interop.models.graph import Model
from interop.models.refusals import require
from interop.models.values import Array, Value


class _File(IntEnum):
    FORMAT, WEIGHTS, ONNX = 4, 10, 11


class _Format(IntEnum):
    INPUT, BODY, POLICY, VALUE, MOVES_LEFT, ACTIVATION = 1, 3, 4, 5, 6, 7


class _Weights(IntEnum):
    """A dense layer's bias is the field after its matrix."""

    INPUT, BLOCKS, POLICY, POLICY_DENSE, VALUE, VALUE_HIDDEN, VALUE_DENSE = 1, 2, 3, 4, 6, 7, 9
    POLICY_FIRST, MOVES_LEFT, MOVES_LEFT_HIDDEN, MOVES_LEFT_DENSE, ENCODERS = 11, 12, 13, 15, 27


_TOWERS, _WITHOUT_HEAD_FORMATS, _ATTENTION_BODIES = (1, 2, 3, 4), (1, 2), (6, 7, 134)
_DENSE, _CONVOLUTION, _ATTENTION = 1, 2, 3
_TANH, _WDL = 1, 2
_EPSILON = 1e-5
_WAY_OUT = (
    "`lc0 leela2onnx` and then `lc0 onnx2leela` make a file with embedded ONNX, which is read"
)


def read(path: Path) -> Model:
    return read_net(path, FORMAT, partial(_parse, path))


def _parse(path: Path, file: File) -> Model:
    require(file.peek(len(NET_MARK)).startswith(NET_MARK), "it lacks the mark of an Lc0 network")
    net = Message(whole_message(file, path))
    is_stated = 2 in net[_File.FORMAT]
    format = net[_File.FORMAT][2]
    input_format = format.integer(_Format.INPUT) if is_stated else 1
    require(input_format in INPUT_FORMATS, f"its input format {input_format} is unknown")
    if _File.ONNX in net:
        from interop.formats.lc0.embedded import embedded

        return embedded(net[_File.ONNX], input_format, path.parent)
    require(_File.WEIGHTS in net, "it has no weights; the file is cut short or damaged")
    body, weights = format.integer(_Format.BODY) if is_stated else 1, net[_File.WEIGHTS]
    require(
        body not in _ATTENTION_BODIES and _Weights.ENCODERS not in weights,
        f"it has an attention body, which is not read; {_WAY_OUT}",
    )
    require(body in _TOWERS, f"its kind of body, number {body}, is unknown")
    policy, value = map(format.integer, (_Format.POLICY, _Format.VALUE))
    if body in _WITHOUT_HEAD_FORMATS:
        policy, value = _DENSE, _TANH
    require(policy != _ATTENTION, f"it has an attention policy head, which is not read; {_WAY_OUT}")
    activation, moves_left = map(format.integer, (_Format.ACTIVATION, _Format.MOVES_LEFT))
    for what, found, known in [
        ("policy head", policy, (_DENSE, _CONVOLUTION)),
        ("value head", value, (_TANH, _WDL)),
        ("moves-left head", moves_left, (0, 1)),
        ("activation", activation, (0, 1)),
    ]:
        require(found in known, f"its kind of {what}, number {found}, is unknown")
    with np.errstate(all="ignore"):
        tower = _Net(weights, "Mish" if activation else "ReLU", input_format)
        outputs = {"policy": tower.policy(policy), "value": tower.value(value)}
        outputs |= {"moves_left": tower.moves_left()} if moves_left else {}
    return tower.b.net(outputs, encoding_of(input_format))


class _Net:
    def __init__(self, weights: Message, activation: str, input_format: int) -> None:
        self.b, self._weights, self._activation = NetBuilder(), weights, activation
        x = self.b.input("planes", (None, PLANES, 8, 8))
        x = self._unit("input", x, weights[_Weights.INPUT], 3, plane_scales(input_format))
        x = self._activated("input", x)
        require_blocks(len(weights.all(_Weights.BLOCKS)))
        for index, block in enumerate(weights.messages(_Weights.BLOCKS)):
            x = self._block(f"block{index}", x, block)
        self._top = x

    def policy(self, kind: int) -> Value:
        b, weights = self.b, self._weights
        if kind == _CONVOLUTION:
            x = self._unit("policy_a", self._top, weights[_Weights.POLICY_FIRST], 3)
            x = self._unit("policy_b", self._activated("policy_a", x), weights[_Weights.POLICY], 3)
            require(x.size(1) == 80, f"expected 80 planes of moves, found {x.size(1)}")
            x = b.op("policy_logits", "Gather", b.flat("policy_flat", x), moves.places(), axis=1)
        else:
            x = self._head("policy", _Weights.POLICY)
            x = self._dense("policy_logits", x, weights, _Weights.POLICY_DENSE, MOVES)
        return b.op("policy", "Softmax", x)

    def value(self, kind: int) -> Value:
        x = self._hidden("value", _Weights.VALUE, _Weights.VALUE_HIDDEN)
        name, width, last = (
            ("value_logits", 3, "Softmax") if kind == _WDL else ("value_dense", 1, "Tanh")
        )
        x = self._dense(name, x, self._weights, _Weights.VALUE_DENSE, width)
        return self.b.op("value", last, x)

    def moves_left(self) -> Value:
        x = self._hidden("moves_left", _Weights.MOVES_LEFT, _Weights.MOVES_LEFT_HIDDEN)
        x = self._dense("moves_left_dense", x, self._weights, _Weights.MOVES_LEFT_DENSE, 1)
        return self.b.activated("moves_left", x)

    def _block(self, name: str, x: Value, block: Message) -> Value:
        y = self._activated(f"{name}_a", self._unit(f"{name}_a", x, block[1], 3))
        y = self._unit(f"{name}_b", y, block[2], 3)
        require(y.shape == x.shape, f"{name}: expected {x.signature}, found {y.signature}")
        if 3 in block:
            y = self._excited(name, y, block[3])
        return self._activated(name, self.b.op(f"{name}_sum", "Add", y, x))

    def _excited(self, name: str, x: Value, unit: Message) -> Value:
        """The second dense layer gives gates and shifts, and so is two layers here."""
        b = self.b
        y = self._dense(f"{name}_squeeze", b.mean(f"{name}_mean", x), unit, 1)
        y = self._activated(f"{name}_squeeze", y)
        matrix = _tensor(f"{name}_gate", unit[3], 2, x.size(1), y.size(1))
        bias = _tensor(f"{name}_gate", unit[4], 2, x.size(1))
        gate = b.op(f"{name}_sigmoid", "Sigmoid", b.dense(f"{name}_gate", y, matrix[0], bias[0]))
        shift = b.dense(f"{name}_shift", y, matrix[1], bias[1])
        x = b.op(f"{name}_gated", "Mul", x, b.spread(f"{name}_gates", gate))
        return b.op(f"{name}_shifted", "Add", x, b.spread(f"{name}_shifts", shift))

    def _head(self, name: str, field: int) -> Value:
        return self._activated(name, self._unit(name, self._top, self._weights[field], 1))

    def _hidden(self, name: str, unit: int, dense: int) -> Value:
        x = self._dense(f"{name}_hidden", self._head(name, unit), self._weights, dense)
        return self._activated(f"{name}_hidden", x)

    def _unit(
        self, name: str, x: Value, unit: Message, size: int, scales: Array | None = None
    ) -> Value:
        kernel = _tensor(f"{name}_conv", unit[1], -1, x.size(1), size, size)
        bias, mean, variance, scale, shift = (
            _tensor(f"{name}_norm", unit[field], len(kernel)) if unit[field].data(3) else None
            for field in range(2, 7)
        )
        x = self.b.conv(f"{name}_conv", x, kernel if scales is None else kernel * scales, bias)
        if mean is None:
            return x
        if shift is None:
            scale, shift = np.ones_like(mean), np.zeros_like(mean)
        if variance is None or scale is None:
            raise ValueError(f"{name}_norm lacks its variances or its scales")
        return self.b.norm(
            f"{name}_norm", x, _EPSILON, scale=scale, shift=shift, mean=mean, variance=variance
        )

    def _dense(self, name: str, x: Value, holder: Message, field: int, width: int = -1) -> Value:
        x = self.b.flat(f"{name}_flat", x)
        matrix = _tensor(name, holder[field], width, x.size(1))
        return self.b.dense(name, x, matrix, _tensor(name, holder[field + 1], len(matrix)))

    def _activated(self, name: str, x: Value) -> Value:
        return self.b.activated(f"{name}_{self._activation.lower()}", x, self._activation)


def _tensor(layer: str, tensor: Message, *shape: int) -> Array:
    """The file has no shapes, so a first size of -1 follows from the length."""
    data, size = tensor.data(3), math.prod(shape)
    match tensor.integer(4):
        case 0 | 1:
            share = np.frombuffer(data, "<u2") / np.float32(65535)
            values = np.float32(tensor.real(1)) * (1 - share) + np.float32(tensor.real(2)) * share
        case 2:
            values = np.frombuffer(data, "<f2").astype(np.float32)
        case 3:
            values = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
        case 4:
            values = np.frombuffer(data, "<f4").copy()
        case other:
            raise ValueError(f"the weights of {layer} are in the unknown encoding {other}")
    require(
        values.size == size if size > 0 else values.size and values.size % size == 0,
        f"{layer}: expected {'a multiple of ' * (size < 0)}{abs(size):,} weights, "
        f"found {values.size:,}; the file is damaged",
    )
    return values.reshape(shape)
