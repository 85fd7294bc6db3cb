"""DL4J's vertices as nodes of the model graph.

Each reader judges its options first, since its input may follow a refusal and be unknown.
"""

from interop.formats.dl4j.network import computed
from interop.formats.dl4j.network.reading import images, plain, recurrent
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import DENSE, OPERATOR, RANKS, WEIGHT
from interop.models.builder import UNKNOWN
from interop.models.refusals import require
from interop.models.values import Value

READERS = plain.READERS | images.READERS | recurrent.READERS
READERS |= {OPERATOR: computed.read, WEIGHT: computed.read_weight}
_TAKES_ROWS = (
    *(*DENSE, "ActivationLayer", "BatchNormalization", "DropoutLayer", "LossLayer"),
    "FeedForwardToRnnPreProcessor",
)
_JOINS = ("ElementWiseVertex", "MergeVertex", OPERATOR)


def read_vertex(step: Step, inputs: list[Value]) -> Value:
    kind = step.vertex.kind
    require(kind in READERS, "it is not supported")
    require(
        not step.in_rows or kind in _TAKES_ROWS, "it is given time steps as if they were examples"
    )
    require(len(inputs) == 1 or kind in _JOINS, f"expected one input, found {len(inputs)}")
    require(not (step.mask and kind in RANKS), "it is not supported with a feature mask")
    if kind not in (OPERATOR, WEIGHT):
        inputs = [x if x is UNKNOWN else step.cast(x) for x in inputs]
    return READERS[kind](step, *inputs)
