"""Vertices that the model graph has only as options of a convolution or a pool."""

import numpy as np

from interop.formats.dl4j.network.vertices import (
    CONVOLUTIONS,
    PADDINGS,
    POOLS,
    RANKS,
    Network,
    Vertex,
)


def fold(network: Network) -> None:
    """Adds the options `groups` and `zeros`. What cannot be folded stays."""
    vertices, takers = network.by_name(), network.takers()
    for vertex in network.vertices:
        # A part that many merges shared would have its weights copied for each.
        if vertex.kind == "MergeVertex" and all(len(takers[x]) == 1 for x in vertex.inputs):
            _fold_groups(vertex, vertices)
    for vertex in network.vertices:
        pad = vertices.get(vertex.inputs[0])
        if pad and pad.kind in PADDINGS and _takes_zeros(vertex, pad):
            vertex.options = vertex.options | {"zeros": pad.options["padding"]}
            vertex.inputs = pad.inputs
    needed = set(network.outputs)
    for vertex in reversed(network.vertices):
        if vertex.name in needed:
            needed.update(vertex.inputs)
    network.vertices = [vertex for vertex in network.vertices if vertex.name in needed]


def _takes_zeros(vertex: Vertex, pad: Vertex) -> bool:
    options = vertex.options
    if (vertex.channels_last, RANKS.get(vertex.kind)) != (pad.channels_last, RANKS[pad.kind]):
        return False
    if options.get("convolutionMode") == "Same" or vertex.kind not in POOLS:
        return options.get("convolutionMode") != "Same" and vertex.kind in CONVOLUTIONS
    fits = max(pad.options["padding"]) < min(options["kernelSize"][: RANKS[pad.kind]])
    return options["poolingType"] == "AVG" and fits and not any(options["padding"])


def _fold_groups(merge: Vertex, vertices: dict[str, Vertex]) -> None:
    """Like convolutions of consecutive channels, joined again, are one with groups."""
    parts = [vertices[name] for name in merge.inputs if name in vertices]
    if len(parts) < max(len(merge.inputs), 2) or merge.options.get("mergeAxis", 1) != 1:
        return
    first, source = parts[0], vertices.get(parts[0].inputs[0])
    if first.kind != "ConvolutionLayer" or first.channels_last or not source:
        return
    step = first.options["nin"]
    for i, part in enumerate(parts):
        subset = vertices.get(part.inputs[0])
        if not (
            subset
            and (subset.kind, subset.inputs) == ("SubsetVertex", source.inputs)
            and (subset.options["from"], subset.options["to"]) == (i * step, (i + 1) * step - 1)
            and (part.kind, part.frozen) == (first.kind, first.frozen)
            and part.options | {"layerName": ""} == first.options | {"layerName": ""}
        ):
            return
    count = len(parts)
    merge.kind, merge.inputs, merge.frozen = first.kind, source.inputs, first.frozen
    merge.options = first.options | {key: first.options[key] * count for key in ("nin", "nout")}
    merge.options["groups"] = count
    if first.weights:
        blocks = [part.weights or {} for part in parts]
        merge.weights = {key: np.concatenate([b[key] for b in blocks]) for key in first.weights}
