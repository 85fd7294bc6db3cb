"""`read_model` and `write_model`.

No model format may import pyarrow, numba or torch just to load: each of them takes longer than a
whole conversion should.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from interop.api.fetching import local_with_siblings
from interop.api.identify import destination_of, identify
from interop.errors import InteropError, UnknownFormatError, attributed_to, refusing
from interop.formats.common.declaration import Form, require_known, require_readable, spelled
from interop.storage.download import local
from interop.storage.places import StrPath, source_at
from interop.storage.staging import staged
from interop.wording import counted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from interop.models.graph import Model
    from interop.records.encoding import Encoding
    from interop.tensors.lazy import LazyTensors


def read_model(
    path: StrPath,
    weights: "StrPath | Mapping[str, ArrayLike] | None" = None,
    format: str | None = None,
    *,
    key: str | None = None,
    outputs: Sequence[str] | None = None,
    loss: str | Sequence[str] | Mapping[str, str] | None = None,
    encoding: "Encoding | str | None" = None,
    **options: Any,
) -> "Model":
    """Read a model. Whatever it holds that has no exact equivalent is named in one error.

    `weights` replaces its weights: a file of the format's own, or any tensor file or dict named
    as in `model.to_torch().state_dict()`. `key` is their entry in a checkpoint.
    `outputs` keeps only these outputs or layers.
    `loss` says what they are trained by: `{"policy": "cross_entropy"}`, or one name for all.
    `encoding` states that of the records which it takes, for a file that does not.

        model = interop.read_model("net.json", weights="net.weights.h5")
    """
    with attributed_to(place := source_at(path)):
        place.stat()
    form = identify(place, format, "model")
    require_readable(options, [form])
    if "weights" in form.read.needs and _is_own_file(weights, form):
        options["weights"], weights = local(source_at(str(weights))), None
    if key is not None and not isinstance(weights, str | os.PathLike):
        raise InteropError(
            f"{spelled('key')} chooses an entry of a checkpoint; give that as {spelled('weights')}"
        )
    if weights is not None and "seed" in form.read.names:
        options.setdefault("seed", 0)  # Its own weights are not wanted, and so are not looked for.
    model: Model = form.read(local_with_siblings(place, form), outputs=outputs, **options)
    if weights is not None:
        model = _with_weights(model, weights, key)
    if outputs is not None and "outputs" not in form.read.needs:
        with attributed_to(place):
            model = model.with_outputs(outputs)
    if loss is not None:
        with attributed_to(place):
            model = model.with_losses(_by_output(loss, model))
    if encoding is not None:
        with attributed_to(place):
            model = model.with_encoding(encoding)
    return model


def write_model(
    model: "Model",
    path: StrPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> list[str]:
    """Write a model, in the format of the path's suffix unless `format` names one.

    Returns the format's notes on what it wrote, which are usually none.

        interop.write_model(model, "net", "gotch", package="policy")
    """
    form, write, is_folder = destination_of(path, format, "model")
    require_known(options, write.names, f"writing {form.format}")
    with staged(path, is_folder, overwrite) as target, refusing(path):
        return write(model, target, **options) or []


def notes_on(path: object, model: "Model") -> list[str]:
    if model.seed is None:
        return list(model.notes)
    seeded = f"the weights of {path} are untrained, drawn from seed {model.seed}"
    return [f"{seeded}; --weights FILE brings trained ones", *model.notes]


def size_of(model: "Model") -> str:
    return f"{counted(len(model.nodes), 'layer')}, {counted(model.parameters, 'parameter')}"


def summary_of(model: "Model") -> dict[str, Any]:
    return {"layers": len(model.nodes), "parameters": model.parameters, "seed": model.seed}


def _by_output(loss: str | Sequence[str] | Mapping[str, str], model: "Model") -> Mapping[str, str]:
    """From `OUTPUT=NAME`, and from a bare `NAME` for the other outputs."""
    if isinstance(loss, Mapping):
        return loss
    pairs = [str(each).rpartition("=") for each in ([loss] if isinstance(loss, str) else loss)]
    general = {output: name for _, sign, name in pairs if not sign for output in model.outputs}
    return general | {output: name for output, sign, name in pairs if sign}


def _is_own_file(weights: object, form: Form) -> bool:
    if isinstance(weights, str | os.PathLike):
        with suppress(UnknownFormatError):
            return identify(weights) == form
    return False


def _with_weights(
    model: "Model", weights: "StrPath | Mapping[str, ArrayLike]", key: str | None
) -> "Model":
    if isinstance(weights, Mapping):
        return model.with_weights(weights)
    from interop.api.tensors import open_tensors

    tensors = open_tensors(weights) if key is None else open_tensors(weights, key=key)
    with attributed_to(weights):
        return model.with_weights(_unwrapped(tensors, list(model.state_dict())))


def _unwrapped(tensors: "LazyTensors", keys: Sequence[str]) -> "LazyTensors":
    """Without a prefix such as `module.` or `state_dict.`, if just one has all of `keys`.

    A layer that was saved by itself has no name, and takes that of a model's only one.
    """
    layers = {key.rpartition(".")[0] for key in keys}
    if len(layers) == 1 and (layer := layers.pop()) and not any("." in name for name in tensors):
        return replace(tensors, entries={f"{layer}.{k}": v for k, v in tensors.entries.items()})
    prefixes = [name.removesuffix(keys[0]) for name in tensors if keys and name.endswith(keys[0])]
    whole = [start for start in prefixes if all(start + key in tensors for key in keys)]
    if len(whole) != 1:
        return tensors
    within = {name: entry for name, entry in tensors.entries.items() if name.startswith(whole[0])}
    return replace(tensors, entries={k.removeprefix(whole[0]): v for k, v in within.items()})
