"""A model's JSON, of any dialect, as one tree of layers and the calls that join them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from interop.errors import InteropError
from interop.formats.keras.order import calls_in_order, layers_in_order
from interop.models.names import Names
from interop.models.refusals import require
from interop.storage.text import parse_json

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
"""What JSON of the wrong form raises in code that expects the right one."""
MAX_NESTING = 32
_PACKAGES = ("keras", "tf_keras", "tensorflow")
_NETWORKS = ("Sequential", "Functional", "Model", "Pipeline")
_OPERATIONS = ("keras.src.ops", "keras.src.activations")

ENCODING_KEY = "interop_encoding"


class Link(NamedTuple):
    """One output of one call of a layer."""

    layer: str
    call: int = 0
    output: int = 0


class Call(NamedTuple):
    """As in Python, with a `Link` in the place of each tensor."""

    arguments: list[Any]
    options: dict[str, Any]

    @property
    def inputs(self) -> list[Link]:
        return [each for each in flattened([self.arguments, self.options]) if type(each) is Link]

    def mapped(self, change: Callable[[Link], Any]) -> "Call":
        return Call(*_mapped([self.arguments, self.options], change))


@dataclass(eq=False)
class Spec:
    """A layer in its file's own words. A model is one that has `layers`."""

    name: str
    kind: str
    options: dict[str, Any]
    is_custom: bool = False
    is_operation: bool = False
    """One of `keras.ops`, whose class may be named as a layer's is."""
    inner: "Spec | None" = None
    """What a TimeDistributed wraps."""
    calls: list[Call] = field(default_factory=list)
    layers: dict[str, "Spec"] = field(default_factory=dict)
    inputs: dict[str, Link] = field(default_factory=dict)
    outputs: dict[str, Link] = field(default_factory=dict)

    def leaves(self) -> Iterator["Spec"]:
        if not (self.layers or self.inner):
            yield self
        for layer in [self.inner] if self.inner else self.layers.values():
            yield from layer.leaves()

    def in_order(self, outputs: Iterable[Link]) -> list["Spec"]:
        """The layers that lead to these outputs, as Keras sorts them once it has loaded a model."""
        names = layers_in_order([link[:2] for link in outputs], self._sources, itemgetter(0))
        return [self.layers[name] for name in names if name in self.layers]

    def calls_in_order(self) -> list[tuple[str, int]]:
        """Each call's layer and number, as Keras runs them."""
        ends = [link[:2] for link in self.outputs.values()]
        return calls_in_order(ends, self._sources, itemgetter(0))

    def _sources(self, call: tuple[str, int]) -> list[tuple[str, int]]:
        calls = self.layers[call[0]].calls if call[0] in self.layers else []
        return [link[:2] for link in calls[call[1]].inputs] if 0 <= call[1] < len(calls) else []


class Config(NamedTuple):
    model: Spec
    header: dict[str, Any]
    """The outermost object, where some dialects give `backend` and `keras_version`."""
    is_keras_3: bool


def parse(text: str | bytes) -> Config:
    is_keras_3 = False

    def unwrapped(value: dict[str, Any]) -> Any:
        nonlocal is_keras_3
        is_keras_3 |= "batch_shape" in value or str(value.get("class_name")).endswith("DTypePolicy")
        return _unwrapped(value)

    try:
        top = parse_json(text, object_hook=unwrapped)
        if isinstance(top, str):  # From `json.dump(model.to_json(), file)`.
            top = parse_json(top, object_hook=unwrapped)
    except MALFORMED as error:
        raise InteropError(f"expected the JSON of a Keras model: {error}") from error
    if isinstance(top, list) or (isinstance(top, dict) and "layers" in top):  # `get_config()`
        top = {"class_name": "Model" if "input_layers" in top else "Sequential", "config": top}
    require(
        isinstance(top, dict) and "class_name" in top,
        "expected the JSON of a Keras model, with `class_name` or `layers`",
    )
    try:
        model = spec_of(top)
    except MALFORMED as error:
        raise InteropError(f"its JSON is not laid out as Keras writes it ({error!r})") from error
    require(
        model.layers,
        f"its class {model.kind!r} is neither Sequential nor Functional, so only Python code "
        "knows its layers; rebuild it with keras.Model(inputs, outputs)",
    )
    return Config(model, top, is_keras_3)


def is_foreign(entry: dict[str, Any]) -> bool:
    """Whether a class or function is the user's own, whatever its name."""
    return str(entry.get("module", "keras")).partition(".")[0] not in _PACKAGES


def spec_of(entry: dict[str, Any], depth: int = 0) -> Spec:
    require(depth <= MAX_NESTING, f"its models are nested more than {MAX_NESTING} deep")
    kind, config = entry["class_name"], entry["config"]
    if kind == "Sequential" and "class_name" in config:  # Syft wraps a nested one twice.
        config = config["config"]
    options: dict[str, Any] = {"layers": config} if isinstance(config, list) else {**config}
    name: Any = entry.get("name") or options.get("name") or kind.lower()
    require(isinstance(name, str) and isinstance(kind, str), f"a layer is named {name!r}")
    spec = Spec(name, kind, options, is_foreign(entry))
    if "module" in entry:
        spec.is_operation = str(entry["module"]).startswith(_OPERATIONS)
    else:
        is_called = any(map(_is_keras_3, entry.get("inbound_nodes", ())))
        spec.is_operation = is_called and not options.keys() & {"trainable", "rate"}
    if kind == "TimeDistributed" and not spec.is_custom:
        spec.inner = spec_of(options.pop("layer"), depth + 1)
    elif kind in _NETWORKS and not spec.is_custom:
        entries = options.pop("layers")
        require(entries, f"the model {name!r} has no layers")
        layers = [spec_of(each, depth + 1) for each in entries]
        if kind in ("Sequential", "Pipeline"):
            _chain(spec, layers, entry.get("build_config") or {})
        else:
            _graph(spec, layers, [each["inbound_nodes"] for each in entries], depth > 0)
    return spec


def _chain(model: Spec, layers: list[Spec], built: dict[str, Any]) -> None:
    shape = model.options.pop("build_input_shape", None) or built.get("input_shape")
    if layers[0].kind != "InputLayer":
        layers.insert(0, _implied_input(layers, shape, Names(each.name for each in layers)))
    names, last = Names(), None
    for layer in layers:
        layer.name = names.claim(layer.name)  # Syft names layers after their class alone.
        layer.calls = [Call([last], {})] if last else []
        model.layers[layer.name], last = layer, Link(layer.name)
        require(
            len(layer.outputs) <= 1,
            f"the Sequential model {model.name!r} holds {layer.name!r}, which has several outputs",
        )
    model.inputs, model.outputs = ({layers[i].name: Link(layers[i].name)} for i in (0, -1))


def _implied_input(layers: list[Spec], built_shape: Any, names: Names) -> Spec:
    first = layers[0]
    while first.layers:
        first = first.layers[next(iter(first.inputs.values())).layer]
    stated = first.options.get("batch_shape") or first.options.get("batch_input_shape")
    dtype = first.options.get("input_dtype") or (first.options.get("dtype") if stated else None)
    syft = ([None, each.options["input"]] for each in layers if "input" in each.options)
    options = {"batch_shape": built_shape or stated or next(syft, None), "dtype": dtype}
    return Spec(names.claim("input"), "InputLayer", options)


def _graph(model: Spec, layers: list[Spec], nodes: list[list[Any]], is_nested: bool) -> None:
    for layer, own in zip(layers, nodes, strict=True):
        require(layer.name not in model.layers, f"two layers are named {layer.name!r}")
        model.layers[layer.name] = layer
        layer.calls = [_call(node) for node in own]
    model.inputs = _named(model.options.pop("input_layers"))
    model.outputs = _named(outputs := model.options.pop("output_layers"))
    _number_from_zero(model, any(_is_keras_3(node) for own in nodes for node in own))
    if is_nested and isinstance(outputs, dict) and outputs.keys() == model.outputs.keys():
        _keep_ordered_dict(model, {key: model.outputs[key] for key in outputs})


def _keep_ordered_dict(model: Spec, as_listed: dict[str, Link]) -> None:
    """A caller counts a dict's outputs by sorted keys, and an OrderedDict's as they are listed.

    The JSON of the two differs only in the order of the layers, which follows from the outputs'.
    """
    listed = list(model.layers.values())
    if model.in_order(model.outputs.values()) != listed == model.in_order(as_listed.values()):
        model.outputs = as_listed


def _number_from_zero(model: Spec, is_keras_3: bool) -> None:
    """Some dialects count a nested model's own making as its call 0.

    Keras 3 does so only among the outputs. Elsewhere the lowest number in use tells, since a
    config lists no call that is not used.
    """
    calls = [call for layer in model.layers.values() for call in layer.calls]
    used = defaultdict(set)
    for link in (*model.outputs.values(), *(link for call in calls for link in call.inputs)):
        used[link.layer].add(link.call)
    nested = [layer for layer in model.layers.values() if layer.layers]
    if is_keras_3:
        shifted = {layer.name for layer in nested if layer.kind != "Sequential"}
    else:
        shifted = {layer.name for layer in nested if 0 not in used[layer.name]}

    def renumbered(link: Link) -> Link:
        return link._replace(call=link.call - (link.layer in shifted))

    model.outputs = {name: renumbered(link) for name, link in model.outputs.items()}
    if not is_keras_3:
        for layer in model.layers.values():
            layer.calls = [call.mapped(renumbered) for call in layer.calls]


def _is_keras_3(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() == {"args", "kwargs"}


def _call(node: Any) -> Call:
    if _is_keras_3(node):
        return Call([*node["args"]], {**node["kwargs"]}).mapped(lambda link: link)
    options: dict[str, Any] = {}

    def plain(part: Any) -> Any:
        """Keras 2 repeats the options after each part of the first argument."""
        if isinstance(part, dict):
            return {key: plain(each) for key, each in part.items()}
        if not isinstance(part[0], str):
            return [plain(each) for each in part]
        options.update(*part[3:])
        return part[2] if part[0] == "_CONSTANT_VALUE" else _link(part)

    first = plain(node)
    is_wrapped = isinstance(first, list) and len(first) == 1
    return Call([first[0] if is_wrapped else first], options).mapped(lambda link: link)


def _mapped(part: Any, change: Callable[[Link], Any]) -> Any:
    if type(part) is Link or _is_link(part):
        return change(Link(*part[:3]))
    if isinstance(part, dict) and "class_name" not in part:
        return {key: _mapped(each, change) for key, each in part.items()}
    return [_mapped(each, change) for each in part] if isinstance(part, list) else part


def _link(part: Any) -> Link:
    require(_is_link(part), f"expected [layer, call, output], found {part!r:.200}")
    return Link(*part[:3])


def _named(structure: Any) -> dict[str, Link]:
    """A model's inputs or outputs, under their keys if they have any and else their layers'."""
    names, links = Names(), {}
    for key, part in (
        sorted(structure.items()) if isinstance(structure, dict) else [("", structure)]
    ):
        for leaf in flattened(part):
            link = _link(leaf)
            links[names.claim(key or link.layer)] = link
    require(links, "a model has no inputs or no outputs")
    return links


def flattened(structure: Any) -> Iterator[Any]:
    """In Keras's order, which sorts the keys of a dict."""
    pending = [structure]
    while pending:
        part = pending.pop()
        if isinstance(part, dict) and "class_name" not in part:
            pending += (part[key] for key in sorted(part, reverse=True))
        elif isinstance(part, list) and not _is_link(part):
            pending += reversed(part)
        else:
            yield part


def _is_link(value: Any) -> bool:
    return isinstance(value, list) and [type(each) for each in value[:3]] == [str, int, int]


def _unwrapped(value: dict[str, Any]) -> Any:
    """Keras wraps tuples, NumPy's numbers, slices, dtypes and tensors in objects."""
    match value:
        case {"class_name": "__tuple__" | "TensorShape", "items": plain}:
            return plain
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": plain}}:
            return plain
        case {"class_name": "__slice__", "config": plain}:
            return plain
        case {"class_name": "__keras_tensor__", "config": {"keras_history": plain}}:
            return plain
        case {"class_name": "DTypePolicy" | "FloatDTypePolicy" | "Policy", "config": policy}:
            return policy["name"]
    return value
