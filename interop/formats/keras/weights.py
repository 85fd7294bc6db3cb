"""Which arrays of an HDF5 file belong to which layer.

Keras 1 and 2, and every whole-model `.h5`, list layers and weights by name in attributes. The newer
layout, of `.weights.h5` and `.keras`, files them by class and position.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from interop.formats.keras import hdf5
from interop.formats.keras.config import Spec
from interop.formats.keras.step import Slot
from interop.formats.keras.survey import Dataset, Opener, survey
from interop.models.refusals import require

Slots = Mapping[Spec, Sequence[Slot]]
Found = Iterator[tuple[Spec, list[Any]]]
_ROLES = ("kernel", "bias", "embeddings", "gamma", "beta", "moving_mean", "moving_variance")
_THEANO_KERNEL = re.compile(r".+_W|param_0")
_RENAMED = "the layers in its weights have other names, so they were matched by position"
_REORDERED = "its weights name the layers in another order; as in Keras, the position decided"


def keys_of(kinds: Iterable[str]) -> list[str]:
    """The groups of the newer layout, for layers of these classes: `dense`, `re_lu`, `dense_1`."""
    seen: Counter[str] = Counter()
    keys = []
    for kind in kinds:
        key = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        keys.append(f"{key}_{seen[key]}" if seen[key] else key)
        seen[key] += 1
    return keys


def namesakes(model: Spec) -> dict[Spec, Spec]:
    """For each layer that nested models list again under its name, the first listing."""
    first: dict[tuple[str, str], Spec] = {}
    found = {
        spec: first.setdefault((spec.name, spec.kind), spec)
        for spec in model.leaves()
        if spec.options.get("name") == spec.name and "input" not in spec.options
    }
    return {a: b for a, b in found.items() if a is not b and _is_alike(a, b)}


def _is_alike(a: Spec, b: Spec) -> bool:
    """Objects among the options are left out: a second listing may only refer to them."""
    first, second = (
        {key: value for key, value in spec.options.items() if not isinstance(value, dict)}
        for spec in (a, b)
    )
    return all(first[key] == second[key] for key in first.keys() & second.keys())


class WeightFile:
    def __init__(self, opener: Opener) -> None:
        self.opener, root = opener, survey(opener)
        self.config = hdf5.text(root, "model_config")
        self.training = hdf5.text(root, "training_config")
        self._root = hdf5.child(root, "model_weights") or root
        self._is_listed = any(key in self._root.attrs for key in ("layer_names", "layer_names0"))
        self.version = hdf5.text(self._root, "keras_version") or hdf5.text(root, "keras_version")
        self.notes: list[str] = []

    @property
    def backend(self) -> str:
        """Keras 1 does not record it, but on TensorFlow its names of weights end in `:0`."""
        stated = hdf5.text(self._root, "backend")
        if stated or not self._is_listed:
            return stated
        paths = (path for _, paths in self._listed.values() for path in paths)
        return "theano" if any(map(_THEANO_KERNEL.fullmatch, paths)) else ""

    def datasets(self, model: Spec, slots: Slots) -> dict[Spec, list[Any]]:
        """For each layer, one for each of its slots. Layers that the file lacks are left out."""
        if self._is_listed:
            return dict(self._by_lists(model, slots))
        require(
            _layers_of(self._root) is not None,
            "expected Keras weights, with the attribute `layer_names` or the group `layers`",
        )
        return dict(self._by_class(model, self._root, slots))

    def twins(self, model: Spec) -> dict[Spec, Spec]:
        """Those of the `namesakes` that are one layer.

        The newer layout stores such a layer once. The older one repeats its values.
        """
        found = namesakes(model)
        if not found:
            return {}
        if self._is_listed:
            outer = {leaf: name for name, spec in model.layers.items() for leaf in spec.leaves()}
            stored = {s: self._stored(outer[s], s.name) for s in {*found, *found.values()}}
            return {a: b for a, b in found.items() if stored[a] and stored[a] == stored[b]}
        held = self.datasets(model, {spec: [] for spec in model.leaves()})
        holders = {
            first: spec for spec, first in found.items() if spec in held and first not in held
        }
        pairs = {**found, **{first: first for first in holders}}.items()
        return {a: holders.get(b, b) for a, b in pairs if a not in held}

    def _stored(self, outer: str, layer: str) -> list[bytes]:
        """In the older layout, the values that are listed under the layer's own name."""
        group, paths = self._listed.get(outer, (None, []))
        own = [hdf5.child(group, path) for path in paths if layer in path.split("/")[:-1]]
        usable = [each for each in own if isinstance(each, Dataset) and not each.fault]
        return [each.read(self.opener).tobytes() for each in usable if each.dtype.kind == "f"]

    def _by_class(self, spec: Spec, group: Any, slots: Slots) -> Found:
        if spec.inner:
            yield from self._by_class(spec.inner, hdf5.child(group, "layer"), slots)
        elif spec.layers and spec.kind != "Pipeline":
            groups = hdf5.children(_layers_of(group))
            owners = self._owners(spec, groups)
            for key, each in groups.items():
                require(
                    key in owners or not _holds_arrays(each),
                    f"it has weights for a layer that the model lacks, in {each.name}",
                )
                if key in owners:
                    yield from self._by_class(owners[key], each, slots)
        elif spec in slots and _holds_arrays(group):
            yield spec, _variables(group, slots[spec])

    def _owners(self, model: Spec, groups: dict[str, Any]) -> dict[str, Spec]:
        """The layer of each group. As in Keras it goes by position, whatever the names say."""
        owners = _keyed(model.layers.values())
        variables = {key: hdf5.child(each, "vars") for key, each in groups.items()}
        names = {key: hdf5.text(each, "name") for key, each in variables.items() if each}

        def are_named_alike() -> bool:
            return all(key in owners and owners[key].name == name for key, name in names.items())

        if any(name and name not in model.layers for name in names.values()):
            self.notes.append(_RENAMED)
        elif all(names.values()) and not are_named_alike():
            resorted = _keyed(model.in_order(model.outputs.values()))
            if any(key in resorted and resorted[key].name != names[key] for key in names):
                self.notes.append(_REORDERED)
            owners = resorted
        return owners

    @cached_property
    def _listed(self) -> dict[str, tuple[Any, list[str]]]:
        """The group and the paths within it, for each outer layer that has weights."""
        listed = {}
        for name in dict.fromkeys(hdf5.names(self._root, "layer_names")):
            group = hdf5.child(self._root, name)
            require(group is not None, f"it lists the layer {name!r}, but does not hold it")
            if paths := hdf5.names(group, "weight_names"):
                listed[name] = group, paths
        return listed

    def _by_lists(self, model: Spec, slots: Slots) -> Found:
        listed = self._listed
        if listed.keys() <= model.layers.keys():
            owners = [model.layers[name] for name in listed]
            if owners != [spec for spec in model.layers.values() if spec.name in listed]:
                ordered = [s for s in model.in_order(model.outputs.values()) if s.name in listed]
                if len(ordered) == len(owners) and ordered != owners:
                    owners = ordered
                    self.notes.append(_REORDERED)
        else:
            owners = [s for s in model.layers.values() if any(x in slots for x in s.leaves())]
            require(
                len(owners) == len(listed),
                f"it has weights for {len(listed)} layers ({', '.join(listed)}), but the model "
                f"has {len(owners)} with weights ({', '.join(spec.name for spec in owners)})",
            )
            self.notes.append(_RENAMED)
        for owner, (group, paths) in zip(owners, listed.values(), strict=True):
            is_leaf = not (owner.layers or owner.inner)
            shares = {owner: paths} if is_leaf else _shared_out(owner, paths, slots)
            for spec in shares.keys() & slots.keys():
                yield spec, [hdf5.child(group, path) for path in shares[spec]]


def _keyed(layers: Iterable[Spec]) -> dict[str, Spec]:
    proper = [spec for spec in layers if not spec.is_operation]
    kinds = ({"Model": "Functional", "Linear": "Dense"}.get(s.kind, s.kind) for s in proper)
    return dict(zip(keys_of(kinds), proper, strict=True))


def _holds_arrays(group: Any) -> bool:
    members = hdf5.children(group).values()
    return any(isinstance(each, Dataset) or _holds_arrays(each) for each in members)


def _variables(layer: Any, slots: Sequence[Slot]) -> list[Any]:
    """Those of the parts that the slots name. Releases differ in `_` before a part's name."""
    found = []
    for part in dict.fromkeys(slot.part for slot in slots):
        group = hdf5.child(layer, f"{part}/vars") or hdf5.child(layer, f"_{part}/vars")
        datasets = hdf5.children(group)
        found += [datasets.get(str(i)) for i in range(len(datasets))]
    return found


def _layers_of(group: Any) -> Any:
    older = "_layer_checkpoint_dependencies"
    return hdf5.child(group, "layers") or hdf5.child(group, older)


def _shared_out(model: Spec, paths: list[str], slots: Slots) -> Mapping[Spec, list[str]]:
    """A nested model's one list, by the layers' names if those are all in it.

    Otherwise by Keras's order: the trainable weights, and then the others.
    """
    leaves = [spec for spec in model.leaves() if spec in slots]
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[0].rpartition("/")[2]].append(path)
    counts = {spec.name: len(slots[spec]) for spec in leaves}
    if not leaves or (
        len(counts) == len(leaves) and counts == {k: len(v) for k, v in by_name.items()}
    ):
        return {spec: by_name[spec.name] for spec in leaves}
    order = [(spec, slot) for spec in leaves for slot in slots[spec]]
    order.sort(key=lambda each: not (each[1].is_trained and each[0].options.get("trainable", True)))
    require(
        len(order) == len(paths),
        f"expected {len(order)} weights for the model {model.name!r}, found {len(paths)}",
    )
    shares = defaultdict(list)
    for (spec, (role, *_)), path in zip(order, paths, strict=True):
        found = path.rpartition("/")[2].removesuffix(":0")
        require(
            found == role or found not in _ROLES,
            f"expected the {role} of {spec.name!r} in the model {model.name!r}, found {path}",
        )
        shares[spec].append(path)
    return shares
