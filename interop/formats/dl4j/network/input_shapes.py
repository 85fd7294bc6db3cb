"""The shape of an input, which DL4J does not save, from the vertices that depend on it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from interop.formats.dl4j.network.vertices import (
    CONVOLUTIONS,
    DECONVOLUTIONS,
    DENSE,
    OPERATOR,
    RANKS,
    RECURRENT,
    SHAPE_MARK,
    Network,
    Vertex,
)
from interop.formats.dl4j.network.windows import positions
from interop.models.values import BATCH, Array, Shape, Size

_SIZES = np.arange(1, 4097, dtype=np.int32)
_MAX_TRACED = 4096  # Each window holds on to an array of sizes.
_KEEPS_SHAPE = (
    *("ActivationLayer", "BatchNormalization", "DropoutLayer"),
    *("ElementWiseVertex", "ScaleVertex", "ShiftVertex"),
)
_WINDOWS = (
    "ConvolutionLayer",
    "DepthwiseConvolution2D",
    "SeparableConvolution2D",
    "SubsamplingLayer",
)
_KEEPS_CHANNELS = (*_KEEPS_SHAPE, *(RANKS.keys() - CONVOLUTIONS.keys() - DECONVOLUTIONS.keys()))


class Fit(NamedTuple):
    shape: tuple[Size | None, ...]
    """With the batch axis."""
    bounds: tuple[Shape, ...] = ()
    """Strides leave a range of heights and widths that give a dense layer the same input."""


def fitting_shape(network: Network, name: str) -> Fit | None:
    for vertex in _reached(network, name, ()):
        _, mark, sizes = vertex.name.rpartition(f"{SHAPE_MARK}[")
        if mark:
            words = filter(None, sizes.rpartition("]")[0].split(","))
            return Fit(tuple(int(word) if word.isdecimal() else word for word in words))
    for vertex in _reached(network, name, _KEEPS_SHAPE):
        if (shape := _demanded(vertex)) is not None:
            return Fit((BATCH, *shape))
    return _fitting_images(network, name) or _free_shape(network, name)


def steps_axis(network: Network, name: str, rank: int) -> int | None:
    """That of an input which is a sequence."""
    for vertex in _reached(network, name, (*_KEEPS_SHAPE, "ReshapePreprocessor")):
        if rank == 2 and vertex.kind == "EmbeddingSequenceLayer":
            return 1
        if rank == 3 and (vertex.kind == OPERATOR or vertex.options.get("rnnDataFormat") == "NWC"):
            return 1
        if rank == 3 and vertex.kind == "PermutePreprocessor":
            after = steps_axis(network, vertex.name, rank)
            return after and int(vertex.options["permutationIndices"][after - rank])
    return 2 if rank == 3 else None


def _reached(network: Network, name: str, through: tuple[str, ...]) -> Iterator[Vertex]:
    """The vertices that take the input, as it is or after these kinds."""
    same = {name}
    for vertex in network.vertices:
        if not same.isdisjoint(vertex.inputs):
            yield vertex
            if vertex.kind in through:
                same.add(vertex.name)


def _free_shape(network: Network, name: str) -> Fit | None:
    """From the first layer that tells the channels, and takes any size on the other axes."""
    steps = "T" if len(network.inputs) == 1 else None
    for vertex in _reached(network, name, _KEEPS_CHANNELS):
        kind, options, is_last = vertex.kind, vertex.options, vertex.channels_last
        if kind == "EmbeddingSequenceLayer":
            return Fit((BATCH, steps))
        if kind in ("RnnToFeedForwardPreProcessor", "RnnOutputLayer"):
            is_last = options.get("rnnDataFormat") == "NWC"
            dense = (v for v in _reached(network, vertex.name, _KEEPS_SHAPE) if v.kind in DENSE)
            options = (vertex if kind in DENSE else next(dense, vertex)).options
        elif kind not in (*CONVOLUTIONS, *DECONVOLUTIONS, *RECURRENT):
            continue
        free = (steps,) if RANKS.get(kind, 1) == 1 else (None,) * RANKS[kind]
        if channels := options.get("nin"):
            return Fit((BATCH, *free, channels) if is_last else (BATCH, channels, *free))
    return None


def image_shape(vertex: Vertex) -> Shape:
    """The one that a pre-processor to or from images states."""
    options = vertex.options
    size: Shape = options["inputHeight"], options["inputWidth"]
    if "inputDepth" in options:
        is_last = not options.get("isNCDHW", options.get("ncdhw", True))
        return _laid_out(options["numChannels"], (options["inputDepth"], *size), is_last)
    return _laid_out(options["numChannels"], size, vertex.channels_last)


def stated_shape(vertex: Vertex, key: str) -> Shape:
    """One of a `ReshapePreprocessor`'s, without the batch axis."""
    return tuple(vertex.options[key][bool(vertex.options.get("hasMiniBatchDimension")) :])


def _demanded(vertex: Vertex) -> Shape | None:
    options = vertex.options
    match vertex.kind:
        case "ReshapePreprocessor":
            return stated_shape(vertex, "inputShape")
        case "CnnToFeedForwardPreProcessor" | "Cnn3DToFeedForwardPreProcessor":
            return image_shape(vertex)
        case "FeedForwardToCnnPreProcessor":
            return (math.prod(map(int, image_shape(vertex))),)
        case "EmbeddingLayer":
            return (1,)
        case "EmbeddingSequenceLayer":
            is_unset = options.get("inferInputLength") and options["inputLength"] == 1
            return None if is_unset else (options["inputLength"],)
    return (options["nin"],) if vertex.kind in DENSE and vertex.kind != "RnnOutputLayer" else None


def _fitting_images(network: Network, name: str) -> Fit | None:
    """Sends every height and width through the windows, to the first vertex that flattens."""
    sizes, windows = {name: [_SIZES, _SIZES]}, 0
    channels: dict[str, Vertex | None] = {name: None}
    """The vertex that tells the input's channels, once one has."""
    for vertex in network.vertices:
        source, options = next(filter(sizes.__contains__, vertex.inputs), None), vertex.options
        if source is None:
            continue
        if (windows := windows + (vertex.kind not in _KEEPS_SHAPE)) > _MAX_TRACED:
            return None
        now, teller = sizes[source], channels[source]
        if vertex.kind == "CnnToFeedForwardPreProcessor":
            count = teller.options["nin"] if teller else options["numChannels"]
            return _fit(now, vertex, count, (teller or vertex).channels_last)
        if vertex.kind in _WINDOWS:
            now = [positions(options, axis, now[axis]) for axis in (0, 1)]
            teller = teller or (vertex if vertex.kind in CONVOLUTIONS else None)
        elif vertex.kind == "ZeroPaddingLayer":
            now = [now[0] + sum(options["padding"][:2]), now[1] + sum(options["padding"][2:])]
        elif vertex.kind not in _KEEPS_SHAPE and not (teller and _joins_channels(vertex, teller)):
            continue
        sizes[vertex.name], channels[vertex.name] = now, teller
    return None


def _joins_channels(vertex: Vertex, convolution: Vertex) -> bool:
    axis = 3 if convolution.channels_last else 1
    return vertex.kind == "MergeVertex" and vertex.options.get("mergeAxis", 1) == axis


def _fit(sizes: list[Array], flatten: Vertex, channels: int, channels_last: bool) -> Fit | None:
    heights = _SIZES[sizes[0] == flatten.options["inputHeight"]].tolist()
    widths = _SIZES[sizes[1] == flatten.options["inputWidth"]].tolist()
    if not (heights and widths):
        return None
    bounds = tuple(
        (BATCH, *_laid_out(channels, (heights[at], widths[at]), channels_last)) for at in (0, -1)
    )
    shape = tuple(low if low == high else None for low, high in zip(*bounds, strict=True))
    return Fit(shape, bounds if None in shape else ())


def _laid_out(channels: int, size: Shape, channels_last: bool) -> Shape:
    return (*size, channels) if channels_last else (channels, *size)
