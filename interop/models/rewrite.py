"""Making a model from another, node by node."""

from collections.abc import Sequence
from dataclasses import replace

from interop.errors import attributed_to
from interop.models.builder import Builder
from interop.models.graph import Model, Node
from interop.models.values import Shape, Value


class Rewrite:
    """Copies a model. A subclass overrides `visit` to put something else in a node's place.

    The new model shares the weights of the old. `shapes` are other shapes for its inputs.
    """

    def __init__(
        self, model: Model, shapes: Sequence[Shape] | None = None, max_values: int = 0
    ) -> None:
        self.model, self.builder = model, Builder(model.name)
        self.builder.max_values = max_values or self.builder.max_values
        self.values: dict[Value, Value] = {
            value: self.builder.input(value.name, shape, value.dtype)
            for value, shape in zip(
                model.inputs, shapes or [x.shape for x in model.inputs], strict=True
            )
        }
        """What stands for each value that has been visited."""

    def new(self, value: Value) -> Value:
        """What stands for this value. A weight stands for itself."""
        return self.values.get(value, value)

    def visit(self, node: Node) -> Sequence[Value]:
        """What stands for the node's outputs; none, if a later visit makes up for it."""
        inputs = (x and self.new(x) for x in node.inputs)
        return self.builder.add_all(node.name, node.layer, *inputs, weights=node.stored)

    def finish(self) -> Model:
        for node in self.model.nodes:
            with attributed_to(f"layer {node.name!r}"):
                self.values.update(zip(node.outputs, self.visit(node), strict=False))
        outputs = {name: self.new(value) for name, value in self.model.outputs.items()}
        made = self.builder.finish(outputs, self.model.losses)
        notes = self.model.notes + made.notes
        return replace(made, seed=self.model.seed, notes=notes, encoding=self.model.encoding)


def with_shapes(model: Model, shapes: Sequence[Shape]) -> Model:
    """The model for inputs of these whole shapes. What they settle becomes constant."""
    return Rewrite(model, shapes).finish()
