"""Following a config's calls from its inputs to its outputs, through nested models."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from interop.formats.keras.config import Call, Link, Spec, flattened
from interop.formats.keras.layers.distributed import time_distributed
from interop.formats.keras.rules import apply
from interop.formats.keras.step import Reading, Step, shown
from interop.models.builder import UNKNOWN
from interop.models.graph import require_outputs
from interop.models.inputs import input_shapes, pinned
from interop.models.refusals import require
from interop.models.values import Value

MAX_CALLS = 100_000
"""Nested models that are each called twice would otherwise make a small file endless."""
_MAX_REPEATED = 1 << 26  # Characters of names and options that repeated calls go through again.


class Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._builder = reading, reading.builder
        self._calls = self._repeated = 0
        self._called: Counter[Spec] = Counter()
        self._results: dict[str, Value] = {}
        """By dotted name, what the first call of each Keras layer gave."""

    def outputs(
        self, model: Spec, input_shape: Sequence[Any] | None, chosen: Sequence[str] | None
    ) -> dict[str, Value]:
        """Build the model. Layers that no chosen output needs are not even judged."""
        shapes = input_shapes(input_shape, len(model.inputs))
        inputs = [
            self._input(name, _layer(model, link), shape)
            for (name, link), shape in zip(model.inputs.items(), shapes, strict=True)
        ]
        links = {name: Link(name) for name in model.layers} | model.outputs
        wanted = model.outputs
        if chosen and not isinstance(chosen, str) and all(name in links for name in chosen):
            wanted = {name: links[name] for name in chosen}
        step = Step(self._reading, model, model.name, not model.options.get("trainable", True))
        found = self._network(step, "", inputs, wanted.values())
        values = dict(zip(wanted, found, strict=True))
        if chosen is None:
            return values
        self._builder.refusals.raise_any()
        known = self._builder.made | self._results | values
        require_outputs(chosen, known, model.outputs)
        return {name: known[name] for name in chosen}

    def _input(self, name: str, spec: Spec, given: Sequence[int] | None) -> Value:
        def make() -> Value:
            require(spec.kind == "InputLayer", "expected an InputLayer")
            shape, dtype = self._declared(spec, name)
            require(
                shape or given is not None,
                "the file does not give its shape; give it with --input-shape (input_shape=)",
            )
            sizes = pinned([None, *shape[1:]], given) if shape else [None, *(given or ())]
            return self._builder.input(name, sizes, dtype)

        return self._builder.attempt(name, spec.kind, make, "input")

    def _declared(self, spec: Spec, name: str) -> tuple[Any, str]:
        options = dict(spec.options)
        shape = options.pop("batch_shape", None) or options.get("batch_input_shape")
        dtype = options.pop("dtype", None) or options.get("input_dtype") or "float32"
        Step(self._reading, spec, name).refuse_unless_idle(options)
        require(isinstance(shape, list | None), f"expected a shape, found {shown(shape)}")
        require(isinstance(dtype, str), f"expected a type, found {shown(dtype)}")
        return shape, dtype

    def _network(
        self, outer: Step, prefix: str, inputs: Sequence[Value], wanted: Iterable[Link]
    ) -> list[Value]:
        model = outer.spec
        with self._builder.refusals.about(outer.name, model.kind, "model"):
            outer.refuse_unless_idle(model.options)
        done = {link[:2]: [x] for link, x in zip(model.inputs.values(), inputs, strict=True)}

        def value(link: Link) -> Value:
            outputs = done[link.layer, link.call]
            require(outputs[0] is UNKNOWN or 0 <= link.output < len(outputs), _missing(link))
            return UNKNOWN if outputs[0] is UNKNOWN else outputs[link.output]

        calls = list(_in_order(model, wanted))
        if self._reading.masks_are_spent:
            places = {call: at for at, call in enumerate(model.calls_in_order())}
            calls.sort(key=lambda call: places.get((call[0].name, call[1]), len(places)))
        for spec, number in calls:
            call = spec.calls[number]
            step = self._within(outer, spec, prefix + spec.name, call)
            done[spec.name, number] = self._call(step, call.mapped(value))
            self._results.setdefault(prefix + spec.name, done[spec.name, number][0])
        return [value(link) for link in wanted]

    def _within(self, outer: Step, spec: Spec, name: str, call: Call) -> Step:
        """Keras 2 hands `trainable` and `training` down. In Keras 3 the layer and `fit` decide."""
        self._count(spec, name, call)
        if self._called[spec] > 1 and not spec.layers:
            name = f"{name}_call_{self._called[spec]}"
        is_frozen = not spec.options.get("trainable", True)
        if self._reading.is_keras_3:
            return Step(self._reading, spec, name, is_frozen)
        is_inference = outer.is_inference or call.options.get("training") is False
        return Step(self._reading, spec, name, is_frozen or outer.is_frozen, is_inference)

    def _count(self, spec: Spec, name: str, call: Call) -> None:
        self._calls += 1 + len(call.inputs) + len(spec.inputs) + len(spec.outputs)
        require(self._calls <= 2 * MAX_CALLS, f"it is over the limit of {MAX_CALLS:,} layer calls")
        self._repeated += len(name)
        if self._called[spec]:
            declared = [_layer(spec, link).options for link in spec.inputs.values()]
            self._repeated += len(repr((spec.options, call, declared)))
        self._called[spec] += 1
        require(
            self._repeated <= _MAX_REPEATED,
            f"its calls repeat names and options over the limit of {_MAX_REPEATED:,} characters",
        )

    def _call(self, step: Step, call: Call) -> list[Value]:
        if step.spec.inner:
            return self._distributed(step, step.spec.inner, call)
        return self._nested(step, call) if step.spec.layers else apply(step, call)

    def _distributed(self, step: Step, inner: Spec, call: Call) -> list[Value]:
        def run(x: Value) -> Value:
            own = self._within(step, inner, step.name, Call([], {}))
            outputs = self._call(own._replace(name=step.name), Call([x], {}))
            require(len(outputs) == 1, "the layer that it wraps has several outputs")
            return outputs[0]

        def make() -> Value:
            options = step.spec.options | call.options
            mask = options.pop("mask", None)
            step.refuse_unless_idle(options)
            require(_are_tensors([*call.arguments, mask or UNKNOWN], 2), "expected one input")
            if call.arguments[0] is UNKNOWN:
                return run(UNKNOWN)
            return time_distributed(step, call.arguments[0], mask, run)

        return [self._builder.attempt(step.name, step.spec.kind, make)]

    def _nested(self, step: Step, call: Call) -> list[Value]:
        model, options, inputs = step.spec, dict(call.options), [UNKNOWN] * len(step.spec.inputs)
        given = call.arguments or [options.pop("inputs", [])]
        with self._builder.refusals.about(step.name, model.kind, "model"):
            masks = list(flattened(options.pop("mask", None)))
            if model.kind == "Pipeline":
                options.pop("training", None)
            step.refuse_unless_idle(options)
            found = list(flattened(given))
            require(
                _are_tensors(found, len(inputs)),
                f"expected {len(inputs)} inputs, found {len(found)}",
            )
            if isinstance(given[0], dict) and given[0].keys() == model.inputs.keys():
                found = [given[0][name] for name in model.inputs]
            inputs = [
                self._entered(step, _layer(model, link), x, masks[at] if masks[at:] else None)
                for at, (link, x) in enumerate(zip(model.inputs.values(), found, strict=True))
            ]
        return self._network(step, f"{step.name}.", inputs, model.outputs.values())

    def _entered(self, step: Step, layer: Spec, x: Value, mask: Value | None) -> Value:
        """A model casts what it is given, and adds or drops a last axis of size 1."""
        shape, dtype = self._declared(layer, layer.name)
        if not shape:
            return x
        mask, y = step.mask_of(x, mask), step.cast(x, dtype)
        if y.rank == len(shape) + 1 and y.shape[-1] == 1:
            y = step.op("Squeeze", y, [-1])
        elif y.rank == len(shape) - 1 and shape[-1] == 1:
            y = step.op("Unsqueeze", y, [-1])
        return step.masked(y, mask)


def _are_tensors(found: Sequence[Any], count: int) -> bool:
    return len(found) == count and all(isinstance(each, Value) for each in found)


def _in_order(model: Spec, wanted: Iterable[Link]) -> Iterator[tuple[Spec, int]]:
    """The calls that these outputs need, each after those that it needs."""
    finished = {link[:2] for link in model.inputs.values()}
    begun = set(finished)
    pending = [(link, False) for link in reversed(list(wanted))]
    while pending:
        link, is_ready = pending.pop()
        spec = _layer(model, link)
        if is_ready:
            finished.add(link[:2])
            yield spec, link.call
        elif link[:2] not in finished:
            require(link[:2] not in begun, f"the layer {link.layer!r} needs its own output")
            require(0 <= link.call < len(spec.calls), _missing(link))
            begun.add(link[:2])
            pending.append((link, True))
            pending += ((each, False) for each in reversed(spec.calls[link.call].inputs))


def _layer(model: Spec, link: Link) -> Spec:
    require(link.layer in model.layers, _missing(link))
    return model.layers[link.layer]


def _missing(link: Link) -> str:
    return (
        f"its JSON refers to output {link.output} of call {link.call} of the layer "
        f"{link.layer!r}, which it does not hold"
    )
