"""Where a layer spells itself in standard operators."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from interop.models.names import Names
from interop.models.protos import CODES, attribute_of, proto
from interop.models.values import Array, Value

Operand: TypeAlias = Value | str | float | Sequence[int] | Array | None
"""A tensor or its name; else a constant, float32 or int64 as Python has it; None to leave out."""
Operands: TypeAlias = Mapping[str, Operand]


class Body:
    """ONNX nodes in the making. `body.Add(x, 1.0)` appends one, and gives its output's name."""

    def __init__(self, prefix: str, names: Names) -> None:
        self.nodes: list[proto.NodeProto] = []
        self._prefix, self._names = prefix, names

    def __getattr__(self, kind: str) -> Callable[..., str]:
        return partial(self.one, kind)

    def one(self, kind: str, /, *inputs: Operand, **options: Any) -> str:
        return self.several(1, kind, *inputs, **options)[0]

    def several(self, count: int, kind: str, /, *inputs: Operand, **options: Any) -> list[str]:
        """For an operator with `count` outputs."""
        given = list(map(self._name, inputs))
        while given and not given[-1]:
            given.pop()
        outputs = [self._fresh(kind) for _ in range(count)]
        node = proto.NodeProto(op_type=kind, name=outputs[0], input=given, output=outputs)
        for name, value in options.items():
            node.attribute.append(attribute_of(name, CODES[value] if name == "to" else value))
        self.nodes.append(node)
        return outputs

    def split(self, x: Operand, count: int, axis: int = 0) -> list[str]:
        return self.several(count, "Split", x, axis=axis, num_outputs=count)

    def join(self, parts: Sequence[str], axis: int = 0) -> str:
        return self.Concat(*parts, axis=axis) if parts[1:] else parts[0]

    def dropped(self, x: str, share: float) -> str:
        """Marks where training drops values. Only a body that is trained does anything here."""
        return x

    def scan(
        self,
        step: Callable[["Body", list[str], list[str]], list[str]],
        states: Sequence[str],
        sequences: Sequence[str],
        reverse: bool,
    ) -> list[str]:
        """The last states and the stacked results of `step`, along axis 0 of float32 sequences.

        `step` takes the states and one item of each sequence, and gives new states and one result.
        """
        inner, graph = Body(self._prefix, self._names), proto.GraphProto(name=self._fresh("step"))
        taken = [self._fresh("state") for _ in states], [self._fresh("item") for _ in sequences]
        given = [inner.Identity(each) for each in step(inner, *taken)]
        graph.node.extend(inner.nodes)
        for side, names in ((graph.input, [*taken[0], *taken[1]]), (graph.output, given)):
            for name in names:
                side.add(name=name).type.tensor_type.elem_type = CODES["float32"]
        return self.several(
            len(given),
            "Scan",
            *states,
            *sequences,
            body=graph,
            num_scan_inputs=len(sequences),
            scan_input_directions=[int(reverse)] * len(sequences),
            scan_output_directions=[int(reverse)],
        )

    def _fresh(self, kind: str) -> str:
        return self._names.claim(f"{self._prefix}/{kind}")

    def _name(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Value):
            return operand.name
        if not isinstance(operand, np.ndarray):
            operand = np.array(operand, np.float32 if isinstance(operand, float) else np.int64)
        return self.Constant(value=operand)
