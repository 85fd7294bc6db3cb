"""Which kind of data a path holds: records, sequences, tensors or a model."""

from contextlib import suppress

from interop.api.models import model_format
from interop.errors import InteropError, attributed_to, require_choice
from interop.formats import ALL_FORMATS, KINDS, format_of_suffix
from interop.formats.signatures import Content, content_of, starts_like_onnx_tensor
from interop.storage.leftovers import is_bookkeeping, is_unfinished
from interop.storage.places import Place, matching, place_of
from interop.storage.staging import MANIFEST, has_manifest, nothing_at, require_finished

_SHARED = (".arrow", ".feather", ".npz")  # Suffixes that stand for several kinds.
_LOOKED_AT = 64  # The files of a folder that are asked what it holds.


def kind_of(path: str, format: str | None = None, kind: str | None = None) -> str:
    """`format` and `kind` are what the user said. With no sign of another kind, it is records."""
    if kind:
        require_choice("kind", kind, tuple(KINDS))
        return kind
    if format:
        require_choice("format", format, ALL_FORMATS)
    possible = [name for name, formats in KINDS.items() if format is None or format in formats]
    if len(possible) == 1:
        return possible[0]
    content = content_at(path)
    if content and content.kind in possible and (format != "gotch" or content.format != "npz"):
        return content.kind
    if content and format == "gotch":  # gotch reads npz as batches, never as tensors.
        return "sequences" if content.kind == "sequences" else "records"
    is_bare = (
        format not in (None, "arrow", "npz") and "tensors" in possible and place_of(path).is_file()
    )
    return "tensors" if is_bare else possible[0]


def content_at(given: str) -> Content | None:
    """By signature, and otherwise by name. None can still be records."""
    with attributed_to(place := place_of(given)):
        if not (matches := matching(given)):
            raise InteropError(nothing_at(place))
        finished = (each for each in matches if not is_unfinished([each.name]))
        path = next((each for each in finished if not is_bookkeeping([each.name])), matches[0])
        if path.name.endswith(MANIFEST):
            path = path.with_name(path.name.removesuffix(MANIFEST))
        if path.is_dir():
            require_finished(path)
            return _content_of_folder(path)
        return _content_of_file(path) if path.is_file() else None


def _is_named_as_records(path: Place) -> bool:
    return bool(format_of_suffix(path.name)) and not format_of_suffix(
        path.name, ["csv"], "sequences"
    )


def _content_of_file(path: Place) -> Content | None:
    if format := model_format(path):
        return Content("model", format)
    if content := content_of(path):
        return content
    if _is_named_as_records(path):
        return None
    if format_of_suffix(path.name, ["csv"], "sequences"):
        return Content("sequences", "csv")
    from interop.api.sources import format_of_content

    if format := format_of_content(path):
        return Content("records", format)
    if path.suffix.lower() == ".onnx" and not starts_like_onnx_tensor(path):
        return Content("model", "onnx")
    named = ((kind, format_of_suffix(path.name, kind=kind)) for kind in ("tensors", "model"))
    return next((Content(kind, format) for kind, format in named if format), None)


def _content_of_folder(folder: Place) -> Content | None:
    if has_manifest(folder):
        from interop.formats.common.exports.manifest import read_json

        with suppress(InteropError):  # Its reader reports the damage.
            match read_json(folder):
                case {"kind": str(kind), "format": str(format)}:
                    return Content(kind, format)
        return None
    if of_model := model_format(folder):
        return Content("model", of_model)
    from interop.api.sources import data_within

    names = [path for path in data_within(folder) if path.is_file()]
    if any(".features_0." in path.name for path in names):
        return Content("sequences", "torchsharp")
    # A folder of records often has a CSV file or a NumPy array among them.
    if any(_is_named_as_records(path) and path.suffix not in _SHARED for path in names):
        return None
    contents = {_content_of_file(path) for path in names[:_LOOKED_AT]}
    found = {each.kind: each for each in sorted(filter(None, contents))}
    return found.get("records") or found.get("sequences")
