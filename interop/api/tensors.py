"""`read_tensors` and `write_tensors`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from interop.api.fetching import local_with_siblings
from interop.api.identify import destination_of, examine, identify
from interop.errors import InteropError, attributed_to, refusing
from interop.formats import forms
from interop.formats.common.declaration import Form, require_known, require_readable, spelled
from interop.limits import MAX_RANK
from interop.storage.places import StrPath, place_of, require_file, source_at
from interop.storage.staging import staged
from interop.tensors.cast import Cast, converted, new_types
from interop.tensors.dtypes import Array, DType, Tensors, is_float
from interop.tensors.lazy import LazyTensor, LazyTensors, shared_metadata
from interop.tensors.live import as_tensors, label


def read_tensors(path: StrPath, format: str | None = None, **options: Any) -> Tensors:
    """The tensors of one file or index, in its order. A lone unnamed one has the key `""`.

    The arrays are writable and independent of the file. Those that shared a storage in a torch or
    gotch file still do. `docs/options.md` lists each format's `options`.

        weights = interop.read_tensors("checkpoint.pt", key="state_dict")
    """
    return dict(open_tensors(path, format, **options))


def open_tensors(path: StrPath, format: str | None = None, **options: Any) -> LazyTensors:
    """As `read_tensors`, but the values of named tensors stay in the file until they are used."""
    with attributed_to(place := source_at(path)):
        if not (place.is_dir() and examine(place).best(forms("tensors"))):
            require_file(place)
    form = identify(place, format, "tensors")
    require_readable(options, [form])
    return LazyTensors.of(form.read(local_with_siblings(place, form), **options))


def open_together(paths: Sequence[StrPath], format: str | None, **options: Any) -> LazyTensors:
    """The tensors of several files, where an unnamed one takes its file's name."""
    names, entries = options.pop("tensor", None), {}
    files = [open_tensors(path, format, **options) for path in paths]
    for path, file in zip(paths, files, strict=True):
        for name, tensor in file.entries.items():
            name = name or (PurePath(place_of(path).name).stem if len(paths) > 1 else "")
            if name in entries:
                raise InteropError(f"{path}: an earlier file has a tensor named {name!r} too")
            entries[name] = tensor
    return chosen(LazyTensors(entries, shared_metadata(files)), names, paths[0])


def chosen(tensors: LazyTensors, names: list[str] | None, source: StrPath) -> LazyTensors:
    for name in set(names or ()) - set(tensors):
        raise InteropError(f"{source}: it has no tensor {name!r}, only {', '.join(tensors):.200}")
    return replace(tensors, entries={name: tensors.entries[name] for name in names or tensors})


def write_tensors(
    tensors: object,
    path: StrPath,
    format: str | None = None,
    *,
    cast: Cast | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a mapping of names to tensors, or one tensor. `path` appears whole or not at all.

    A tensor is anything that `interop.testing.assert_equal` takes. What the format cannot hold is
    refused unless `cast` gives it another type.

        interop.write_tensors({"w": np.eye(3)}, "w.safetensors", cast="float32")
    """
    form, write, _ = destination_of(path, format, "tensors")
    require_known(options, write.names, f"writing {form.format}")
    with staged(path, False, overwrite) as target, refusing(path):
        lazy = tensors if isinstance(tensors, LazyTensors) else LazyTensors.of(as_tensors(tensors))
        types = new_types(cast, {tensor.dtype.name for tensor in lazy.entries.values()})
        _require_room(lazy.entries, types, form, write.module.DTYPES)
        options["metadata"] = lazy.metadata | _metadata(options.get("metadata") or {})
        entries = {name: _as(types[x.dtype.name], name, x) for name, x in lazy.entries.items()}
        write(LazyTensors(entries), target.path, **options)


def _metadata(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    """From a dict, or from `KEY=VALUE` as the flag has it."""
    if isinstance(given, Mapping):
        pairs = list(map(list, given.items()))
    else:
        pairs = [str(each).split("=", 1) for each in ([given] if isinstance(given, str) else given)]
    for pair in pairs:
        if len(pair) != 2 or not all(isinstance(text, str) and _is_unicode(text) for text in pair):
            raise InteropError(f"expected metadata as KEY=VALUE, both text, found {pair!a:.80}")
    return {pair[0]: pair[1] for pair in pairs}


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _require_room(
    tensors: dict[str, LazyTensor], types: dict[str, DType], form: Form, held: list[str]
) -> None:
    if form.is_lone and len(tensors) != 1:
        raise InteropError(
            f"a {form.format} file holds one tensor, and there are {len(tensors)}: "
            f"{', '.join(tensors):.200}; choose one with --tensor NAME"
        )
    lacking: dict[str, str] = {}
    for name, array in tensors.items():
        if len(array.shape) > MAX_RANK or not _is_unicode(name):
            raise InteropError(f"{name!a} has over {MAX_RANK} axes, or a name that is not Unicode")
        if types[array.dtype.name].name not in held:
            lacking.setdefault(array.dtype.name, f"{label(name)} is {types[array.dtype.name].name}")
    if lacking:
        remedy = ",".join(f"{old}={_nearest(types[old], held)}" for old in lacking)
        raise InteropError(
            f"{' and '.join(lacking.values())}, which {form.format} cannot hold "
            f"(it has {', '.join(held)}); "
            f"say what to write instead with {spelled('cast')}, such as {remedy}"
        )


def _nearest(dtype: DType, held: list[str]) -> str:
    if is_float(dtype) or dtype.kind == "c":
        choices = ["complex64"] * (dtype.kind == "c") + ["float32"]
    else:
        choices = [f"int{bits}" for bits in (16, 32) if bits > 8 * dtype.itemsize]
        choices += ["int64", "int32"]
    return next((name for name in choices if name in held), "float32")


def _as(dtype: DType, name: str, tensor: LazyTensor) -> LazyTensor:
    """It is cast when it is asked for, so that only one is ever held twice."""

    def load() -> Array:
        array = tensor.load()
        with attributed_to(label(name)):
            return converted(array, dtype, rounding=True)

    return LazyTensor(dtype, tensor.shape, load)
