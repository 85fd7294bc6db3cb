"""Remote sources that are more than one file."""

from pathlib import Path, PurePosixPath

from interop.formats.common.declaration import Form
from interop.storage.download import fetched
from interop.storage.places import Place


def local_with_siblings(place: Place, form: Form) -> Path:
    """A remote file is fetched with the files beside it that belong to it."""
    if isinstance(place, Path):
        return place

    copy = fetched(place)
    names = form.siblings(copy) if form.siblings and copy.is_file() else ()
    inside = [name for name in names if not {"/", ".."} & set(PurePosixPath(name).parts)]
    return fetched(place, inside) if inside else copy
