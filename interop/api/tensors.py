"""`read_tensors` and `write_tensors`.

Beside its verbs, a module of tensors has `DTYPES`, the names of the types that it holds, and
`LONE = True` if a file holds only one tensor.
"""

import os
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

from interop.errors import InteropError, attributed_to, refusing
from interop.formats import KINDS, format_of_suffix, module_of
from interop.formats.common.options import require_known, spelled
from interop.formats.signatures import content_of, require_file
from interop.storage.places import Place, local, place_of, source_at
from interop.storage.staging import staged
from interop.tensors.cast import Cast, converted, new_types
from interop.tensors.dtypes import MAX_RANK, Array, DType, Tensors, is_float
from interop.tensors.live import as_tensors, label

_NAMES = ", ".join(KINDS["tensors"])


def read_tensors(
    path: str | os.PathLike[str], format: str | None = None, **options: Any
) -> Tensors:
    """The tensors of one file, in its order. A lone unnamed one has the key `""`.

    The arrays are writable and independent of the file. Those that shared a storage in a torch or
    gotch file still do. `docs/tensors.md` lists each format's `options`.
    """
    format = input_format(place := source_at(path), format)
    read = module_of(format, "tensors").read
    require_known(options, {format: read}, "reading")
    return read(local(place), **options)


def write_tensors(
    tensors: object,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    cast: Cast | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a mapping of names to tensors, or one tensor. `path` appears whole or not at all.

    A tensor is anything that `interop.testing.assert_equal` takes. What the format cannot hold is
    refused unless `cast` gives it another type.
    """
    format = output_format(place_of(path), format)
    module = module_of(format, "tensors")
    require_known(options, {format: module.write}, "writing")
    with staged(path, False, overwrite) as target, refusing(path):
        given = as_tensors(tensors)
        types = new_types(cast, {array.dtype.name for array in given.values()})
        _require_room(given, types, format, module)
        module.write(_Converted(given, types), target.path, **options)


def input_format(path: Place, format: str | None) -> str:
    with attributed_to(path):
        require_file(path)
        if not format and (content := content_of(path)):
            if content.format == "dl4j" and content.kind != "tensors":
                raise InteropError(f"it is a DL4J data set, which holds {content.kind}")
            return content.format
        if format := format or format_of_suffix(path.name, kind="tensors"):
            return format
        raise InteropError(
            f"cannot tell its format; if it is one of {_NAMES}, say which with --from (format=)"
        )


def output_format(path: Place, format: str | None) -> str:
    if format := format or format_of_suffix(path.name, kind="tensors"):
        return format
    raise InteropError(
        f"{path}: cannot tell the format to write from this name; "
        f"choose one of {_NAMES} with --to (format=)"
    )


def _require_room(
    tensors: Tensors, types: dict[str, DType], format: str, module: ModuleType
) -> None:
    if getattr(module, "LONE", False) and len(tensors) != 1:
        raise InteropError(
            f"a {format} file holds one tensor, and there are {len(tensors)}: "
            f"{', '.join(tensors):.200}; choose one with --tensor NAME"
        )
    lacking: dict[str, str] = {}
    for name, array in tensors.items():
        if array.ndim > MAX_RANK or name.encode(errors="replace").decode() != name:
            raise InteropError(f"{name!a} has over {MAX_RANK} axes, or a name that is not Unicode")
        if types[array.dtype.name].name not in module.DTYPES:
            lacking.setdefault(array.dtype.name, f"{label(name)} is {types[array.dtype.name].name}")
    if lacking:
        remedy = ",".join(f"{old}={_nearest(types[old], module.DTYPES)}" for old in lacking)
        raise InteropError(
            f"{' and '.join(lacking.values())}, which {format} cannot hold "
            f"(it has {', '.join(module.DTYPES)}); "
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
