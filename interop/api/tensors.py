"""`read_tensors` and `write_tensors`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from interop.api.identify import destination_of, identify
from interop.errors import InteropError, attributed_to, refusing
from interop.formats.common.declaration import Form, require_known, require_readable, spelled
from interop.limits import MAX_RANK
from interop.storage.download import local
from interop.storage.places import StrPath, place_of, require_file, source_at
from interop.storage.staging import staged
from interop.tensors.cast import Cast, converted, new_types
from interop.tensors.dtypes import Array, DType, Tensors, is_float
from interop.tensors.live import as_tensors, label


def read_tensors(path: StrPath, format: str | None = None, **options: Any) -> Tensors:
    """The tensors of one file, in its order. A lone unnamed one has the key `""`.

    The arrays are writable and independent of the file. Those that shared a storage in a torch or
    gotch file still do. `docs/options.md` lists each format's `options`.

        weights = interop.read_tensors("checkpoint.pt", key="state_dict")
    """
    with attributed_to(place := source_at(path)):
        require_file(place)
    form = identify(place, format, "tensors")
    require_readable(options, [form])
    return form.read(local(place), **options)


def read_together(paths: Sequence[StrPath], format: str | None, **options: Any) -> Tensors:
    """The tensors of several files, where an unnamed one takes its file's name."""
    names, tensors = options.pop("tensor", None), {}
    for path in paths:
        for name, array in read_tensors(path, format, **options).items():
            name = name or (PurePath(place_of(path).name).stem if len(paths) > 1 else "")
            if name in tensors:
                raise InteropError(f"{path}: an earlier file has a tensor named {name!r} too")
            tensors[name] = array
    return chosen(tensors, names, paths[0])


def chosen(tensors: Tensors, names: list[str] | None, source: StrPath) -> Tensors:
    for name in set(names or ()) - set(tensors):
        raise InteropError(f"{source}: it has no tensor {name!r}, only {', '.join(tensors):.200}")
    return {name: tensors[name] for name in names or tensors}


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
        arrays = as_tensors(tensors)
        types = new_types(cast, {array.dtype.name for array in arrays.values()})
        _require_room(arrays, types, form, write.module.DTYPES)
        write(_Converted(arrays, types), target.path, **options)


def _require_room(tensors: Tensors, types: dict[str, DType], form: Form, held: list[str]) -> None:
    if form.is_lone and len(tensors) != 1:
        raise InteropError(
            f"a {form.format} file holds one tensor, and there are {len(tensors)}: "
            f"{', '.join(tensors):.200}; choose one with --tensor NAME"
        )
    lacking: dict[str, str] = {}
    for name, array in tensors.items():
        if array.ndim > MAX_RANK or name.encode(errors="replace").decode() != name:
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


class _Converted(Mapping[str, Array]):
    """Casts each tensor when it is asked for, so that only one is ever held twice."""

    def __init__(self, tensors: Tensors, types: dict[str, DType]) -> None:
        self._tensors, self._types = tensors, types

    def __getitem__(self, name: str) -> Array:
        array = self._tensors[name]
        with attributed_to(label(name)):
            return converted(array, self._types[array.dtype.name], rounding=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)
