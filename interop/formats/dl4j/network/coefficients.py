"""Each vertex's block of `coefficients.bin`."""

import math

import numpy as np

from interop.formats.dl4j.network.vertices import (
    CONVOLUTIONS,
    DECONVOLUTIONS,
    DENSE,
    EMBEDDINGS,
    RANKS,
    RECURRENT,
    WEIGHT,
    Network,
    Vertex,
    Weights,
)
from interop.models.layers.base import Shapes
from interop.models.limits import require_rank
from interop.models.refusals import require
from interop.models.values import Array

_STORED_AXES = {
    **dict.fromkeys(EMBEDDINGS, (1, 0)),
    "Convolution1DLayer": (2, 1, 0),
    "DepthwiseConvolution2D": (2, 3, 0, 1),
    "Deconvolution3D": (2, 3, 4, 1, 0),
}
"""The order in which the axes of `weight` are stored, where it is not the model's."""
_STORED_GATES = [2, 1, 3, 0]
"""Those of an LSTM: cell, forget, output, input."""


def joined(network: Network) -> Array:
    blocks = [np.empty(0, np.float32)]
    for vertex in network.vertices:
        weights = dict(vertex.weights or {})
        if vertex.kind in _STORED_AXES:
            weights["weight"] = weights["weight"].transpose(_STORED_AXES[vertex.kind])
        elif vertex.kind == "LSTM":
            weights = _with_gates(weights, _STORED_GATES)
        blocks += [weights[key].reshape(-1) for key in _stored_shapes(vertex)]
    return np.concatenate(blocks) if _depends_on_version(network) else np.concatenate(blocks)[None]


def hand_out(coefficients: Array, network: Network) -> None:
    """Give every vertex its weights."""
    require(
        coefficients.ndim == 1 or not _depends_on_version(network),
        "its Convolution1DLayer was saved before DL4J 1.0.0-M2.1, and which order of the kernel "
        "it means is not known",
    )
    layout = [(vertex, _stored_shapes(vertex)) for vertex in network.vertices]
    for vertex, shapes in layout:
        require_rank(shapes.get("weight", ()))
        sizes = [size for shape in shapes.values() for size in shape]
        require(
            all(type(size) is int and size > 0 for size in sizes),
            f"layer {vertex.name!r}: expected sizes from 1, found {sizes}",
        )
    count = sum(math.prod(shape) for _, shapes in layout for shape in shapes.values())
    require(
        coefficients.size == count,
        f"its layers have {count:,} weights, but coefficients.bin holds {coefficients.size:,}",
    )
    rest = coefficients.reshape(-1)
    for vertex, shapes in layout:
        stored = {}
        for key, shape in shapes.items():
            block, rest = np.split(rest, [math.prod(shape)])
            stored[key] = block.reshape(shape)
        vertex.weights = _arranged(vertex, stored)


def _depends_on_version(network: Network) -> bool:
    """The shape of the coefficients tells the version: M2.1 saves [N], and older ones [1,N]."""
    return any(vertex.kind == "Convolution1DLayer" for vertex in network.vertices)


def _stored_shapes(vertex: Vertex) -> Shapes:
    """In the order of storage, each for row-major values."""
    kind, options = vertex.kind, vertex.options
    if kind == "BatchNormalization":
        keys = ("weight", "bias", "running_mean", "running_var")
        return dict.fromkeys(keys[2:] if options.get("lockGammaBeta") else keys, (options["nout"],))
    if kind not in (*DENSE, *EMBEDDINGS, *CONVOLUTIONS, *DECONVOLUTIONS, *RECURRENT, WEIGHT):
        return {}
    sources, size = options["nin"], options["nout"]
    if kind in RECURRENT:
        rows = RECURRENT[kind] * int(size)
        cell = {"weight_ih": (rows, sources), "weight_hh": (rows, size), "bias_ih": (rows,)}
        return {key + end: shape for end in vertex.suffixes for key, shape in cell.items()}
    bias = {"bias": (size,)} if vertex.has_bias else {}
    if kind not in RANKS:
        return {"weight": (size, sources), **bias}
    kernel, copies = options["kernelSize"][: RANKS[kind]], int(options.get("depthMultiplier", 1))
    match kind:
        case "DepthwiseConvolution2D":
            return {**bias, "weight": (*kernel, int(sources) * copies, 1)}
        case "SeparableConvolution2D":
            points = (size, int(sources) * copies, 1, 1)
            return {**bias, "depthwise": (copies, sources, *kernel), "weight": points}
        case "Convolution1DLayer":
            return {**bias, "weight": (*kernel, sources, size)}
        case "Deconvolution2D":
            return {**bias, "weight": (sources, size, *kernel)}
        case "Deconvolution3D":
            return {**bias, "weight": (*kernel, size, sources)}
    return {**bias, "weight": (size, sources, *kernel)}


def _arranged(vertex: Vertex, stored: Weights) -> Weights:
    kind, options = vertex.kind, vertex.options
    if kind in _STORED_AXES:
        stored["weight"] = stored["weight"].transpose(np.argsort(_STORED_AXES[kind]))
    if kind in EMBEDDINGS and vertex.has_bias:
        # Every row gets the bias, so adding it here gives the very same sums.
        return {"weight": stored["weight"] + stored["bias"]}
    if kind == "SeparableConvolution2D":
        kernel = stored["depthwise"]
        stored["depthwise"] = kernel.swapaxes(0, 1).reshape(-1, 1, *kernel.shape[2:])
    if kind in RECURRENT:
        stored |= {f"bias_hh{end}": np.zeros_like(stored["bias_ih_l0"]) for end in vertex.suffixes}
        return _with_gates(stored, np.argsort(_STORED_GATES).tolist()) if kind == "LSTM" else stored
    if kind == "BatchNormalization":
        for key, option in (("weight", "gamma"), ("bias", "beta")):
            if key not in stored:
                stored[key] = np.full(options["nout"], options[option], np.float32)
        if options["varianceHoldsEps"]:
            stored["running_var"] = stored["running_var"] - options["eps"]
        elif options["useLogStd"]:
            with np.errstate(over="ignore"):
                variance = 100 ** stored["running_var"].astype(np.float64)
                stored["running_var"] = variance.astype(np.float32)
    return stored


def _with_gates(weights: Weights, order: list[int]) -> Weights:
    return {key: w.reshape(4, -1)[order].reshape(w.shape) for key, w in weights.items()}
