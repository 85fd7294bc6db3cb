"""A config and its weights, made into a `Model`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from interop.formats.keras import hdf5
from interop.formats.keras.config import Config, Spec
from interop.formats.keras.losses import stated_losses
from interop.formats.keras.reader import Reader
from interop.formats.keras.step import Holding, Reading, Slot
from interop.formats.keras.weights import WeightFile, namesakes
from interop.models.builder import Builder
from interop.models.graph import Model, with_values
from interop.models.layout import without_needless_transposes
from interop.models.refusals import Refusals, require
from interop.models.values import Array, Weight, fitted

_NAMES_SHOWN = 3


def assemble(
    config: Config,
    file: WeightFile | None,
    seed: int | None,
    input_shape: Sequence[Any] | None = None,
    outputs: Sequence[str] | None = None,
) -> Model:
    """Weights come last, when every size has been checked. Without a file or a seed, none do."""
    builder = Builder(config.model.name, 0 if seed is None else seed)
    reading = _reading(builder, config, file)
    chosen = Reader(reading).outputs(config.model, input_shape, outputs)
    model = builder.finish(chosen)
    losses, notes = stated_losses(config, file.training if file else "", model.outputs)
    notes = [*model.notes, *notes, *_training_notes(reading)]
    if file:
        values = _loaded(model, reading, file, config.model)
        notes += dict.fromkeys(file.notes)
    elif seed is None:
        return model
    else:
        values = _drawn(model, reading, seed)
    is_seeded = bool(values) and not file
    nodes = with_values(model.nodes, values)
    model = replace(model, nodes=nodes, notes=tuple(notes), seed=seed if is_seeded else None)
    return without_needless_transposes(model.with_losses(losses))


def _reading(builder: Builder, config: Config, file: WeightFile | None) -> Reading:
    backend, version = (str(config.header.get(key, "")) for key in ("backend", "keras_version"))
    backend, version = (file.backend or backend, file.version or version) if file else (backend, "")
    reading = Reading(builder, config.is_keras_3, backend, version)
    leaves = list(config.model.leaves())
    if any(spec.options.get("dim_ordering") == "th" for spec in leaves):
        reading.data_format = "channels_first"
    has_attention = any(spec.kind == "MultiHeadAttention" for spec in leaves)
    reading.masks_are_spent = has_attention and not reading.is_before(3, 8)
    reading.twins = file.twins(config.model) if file else namesakes(config.model)
    return reading


def _training_notes(reading: Reading) -> list[str]:
    notes = []
    for what, names in reading.untrained.items():
        names = list(dict.fromkeys(names))
        more = f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
        layers = ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
        notes.append(f"training will lack {what} of {layers}; predictions are the same")
    return notes


def _drawn(model: Model, reading: Reading, seed: int) -> dict[Weight, Array]:
    makers = {
        weight: (holding, key)
        for parts in reading.holdings.values()
        for holding in parts.values()
        for key, weight in holding.weights.items()
    }
    random, used = np.random.default_rng(seed), [w for w in model.keys if w in makers]
    return {weight: makers[weight][0].initial(makers[weight][1], random) for weight in used}


def _loaded(model: Model, reading: Reading, file: WeightFile, root: Spec) -> dict[Weight, Array]:
    slots = defaultdict[Spec, list[Slot]](list)
    for spec in root.leaves():
        for holding in reading.holdings.get(reading.twins.get(spec, spec), {}).values():
            slots[spec] += holding.slots
    refusals, values = Refusals(), dict[Weight, Array]()
    datasets = file.datasets(root, dict(slots))
    for spec, parts in reading.holdings.items():
        used = [w for each in parts.values() for w in each.weights.values() if w in model.takers]
        if used and (node := model.takers[used[0]][0]):
            with refusals.about(node.name, spec.kind):
                values |= _values(parts, datasets.get(spec, []), file)
    refusals.raise_any("the weights do not fit the model")
    return values


def _values(
    parts: Mapping[str, Holding], datasets: list[Any], file: WeightFile
) -> dict[Weight, Array]:
    roles = [slot.role for holding in parts.values() for slot in holding.slots]
    require(
        len(datasets) == len(roles), f"expected {', '.join(roles)}, found {len(datasets)} weights"
    )
    values, remaining = {}, iter(datasets)
    for slots, arrange, weights, _ in parts.values():
        pairs = list(zip(slots, remaining, strict=False))
        if weights:
            stored = [hdf5.values(each, slot.role, slot.shape, file.opener) for slot, each in pairs]
            for key, array in arrange(*stored).items():
                values[weights[key]] = fitted(key, array, weights[key].shape)
    return values
