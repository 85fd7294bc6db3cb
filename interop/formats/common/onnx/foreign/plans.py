"""What a rule has to work with when it puts a layer in the place of some operators."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from interop.formats.common.onnx.foreign.origins import Origins, module_of
from interop.formats.common.onnx.foreign.patterns import Formulas, Stored
from interop.models.graph import Model, Node
from interop.models.layers import Layer
from interop.models.refusals import require
from interop.models.rewrite import Rewrite
from interop.models.values import Array, Role, Value, Weight, fitted


class Plan(NamedTuple):
    """What stands for a node."""

    needs: Sequence[Value | None]
    make: Callable[[], Sequence[Value]]


class Raising(Rewrite):
    def __init__(self, model: Model, origins: Origins) -> None:
        super().__init__(model)
        self.origins, self.formulas = origins, Formulas(model.makers.get)
        self.order = {node: at for at, node in enumerate(model.nodes)}
        self.plans: dict[Node, Plan] = {}
        self.sequences: dict[Node, Value] = {}
        """For a recurrent operator, its layer's [N, T, features]."""
        self.states: dict[Value, list[Value]] = {}
        """For a value that is recurrent states on its first axis, each of them."""
        self.stacks = True
        """Whether recurrent operators of one module become one layer."""
        self._weights: dict[object, Weight] = {}
        self._tables = [
            node.input
            for node in model.nodes
            if node.layer.kind == "Gather" and isinstance(node.input, Weight)
        ]

    def visit(self, node: Node) -> Sequence[Value]:
        plan = self.plans.get(node)
        return plan.make() if plan else ()

    def copy(self, node: Node) -> Plan:
        layer = self.origins.with_all_digits(node.name, node.layer)
        return Plan(node.inputs, lambda: Rewrite.visit(self, replace(node, layer=layer)))

    def is_only_for(self, value: Value, node: Node) -> bool:
        return set(self.model.takers[value]) == {node}

    def plain(self, name: str, layer: Layer, x: Value) -> Plan:
        layer.settled([x]).infer([x])
        return Plan([x], lambda: [self.builder.add(name, layer, self.new(x))])

    def layer(
        self, nodes: Sequence[Node], layer: Layer, x: Value, weights: Mapping[str, Stored]
    ) -> Plan:
        """`nodes` are those that it replaces, from the first to the last that has a weight."""
        layer.settled([x]).infer([x])
        self.require_fit(layer, weights)
        name = self.name_for(nodes, weights.values())

        def make() -> Sequence[Value]:
            stored = self.weights_for(name, layer, weights)
            return [self.builder.add(name, layer, self.new(x), weights=stored)]

        return Plan([x], make)

    def require_fit(self, layer: Layer, weights: Mapping[str, Stored]) -> None:
        """A weight gets another layout only if all that take it want the same."""
        shapes = {key: each.values.shape for key, each in weights.items()}
        require(shapes == layer.weight_shapes(), "its weights do not fit")
        for values, origin in weights.values():
            if origin.role != "constant" and not (
                _is_as_stored(values, origin) or _is_flat(values)
            ):
                uses = {
                    (node.layer.kind, node.inputs.index(origin), node.layer.options.get("transB"))
                    for node in self.model.takers[origin]
                    if node and origin in node.inputs
                }
                require(len(uses) == 1, "its weight is tied to one in another layout")

    def name_for(self, nodes: Sequence[Node], weights: Collection[Stored]) -> str:
        """That of the PyTorch module, if it came from one."""
        if self.origins.is_ours:
            return nodes[-1].name
        named = [(module_of(origin.name), origin) for _, origin in weights]
        scope = next(filter(None, (self.origins.scopes.get(node.name) for node in nodes)), "")
        own = [name for name, origin in named if len(self.model.takers.get(origin, ())) == 1]
        if self.origins.is_dynamo and nodes[0].layer.kind == "Gather":
            own = []  # A table that is tied to the head goes by the head's key.
        return next(filter(None, (*own, scope, *(name for name, _ in named))), nodes[0].name)

    def weights_for(
        self, name: str, layer: Layer, weights: Mapping[str, Stored], frozen: Collection[str] = ()
    ) -> dict[str, Weight]:
        """What the file ties stays tied, but for the zeros and ones that exporters merge."""
        found: dict[str, Weight] = {}
        for key, (values, origin) in weights.items():
            role: Role = "trained"
            if key in layer.statistics:
                role = "statistic"
            elif key in frozen or self.origins.is_buffer(origin.name):
                role = "frozen"
            owner = next(iter(found.values()), name) if _is_flat(values) else None
            place = origin, values.shape, values.strides, role, owner
            known = self._weights.get(place)
            if not (known and np.array_equal(known.values, values, equal_nan=True)):
                known = self._weights[place] = self._weight(key, values, origin, role, owner)
            found[key] = known
        return found

    def _weight(self, key: str, values: Array, origin: Weight, role: Role, owner: object) -> Weight:
        if origin.role == role and not owner and _is_as_stored(values, origin):
            return origin
        if self.origins.producer == "pytorch" and not module_of(origin.name) and not owner:
            for table in self._tables:  # A tied head gets a transposed copy of the embedding.
                if table.role == role and np.array_equal(table.values, values):
                    return table
        return self.builder.weight(key, fitted(key, values, values.shape), role)


def _is_as_stored(values: Array, origin: Weight) -> bool:
    own = origin.values
    is_alike = (values.shape, values.flags.c_contiguous) == (own.shape, True)
    return is_alike and np.may_share_memory(values, own)


def _is_flat(values: Array) -> bool:
    return values.ndim == 1 and (not values.any() or bool((values == 1).all()))
