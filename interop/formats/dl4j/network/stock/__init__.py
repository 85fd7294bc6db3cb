"""Nodes as DL4J's own vertices, where those compute and train them exactly.

A writer takes the draft, the node and the vertex of its first input. It adds vertices and gives the
last, or adds none and gives None.
"""

from interop.formats.dl4j.network.draft import Draft
from interop.formats.dl4j.network.stock import images, plain, recurrent
from interop.models.graph import Node
from interop.models.layers import LAYERS, Operator, Recurrent
from interop.models.values import Weight

_WRITERS = plain.WRITERS | images.WRITERS | recurrent.WRITERS
_OF_ANY_TYPE = ("Cast", "Embedding", "Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze")


def write_stock(draft: Draft, node: Node) -> str | None:
    layer, x = node.layer, node.input
    kind = layer.kind if isinstance(layer, Operator) else type(layer).__name__
    roles = {weight.role for weight in node.stored.values()}
    if (
        kind not in _WRITERS
        or (isinstance(layer, Operator) and kind in LAYERS)
        or isinstance(x, Weight)
        or x in draft.sizes
        or (kind not in _OF_ANY_TYPE and (x.dtype != "float32" or x.rank < 2))
        or (roles >= {"trained", "frozen"} and not isinstance(layer, Recurrent))
    ):
        return None
    return _WRITERS[kind](draft, node, layer, draft.at[x])
