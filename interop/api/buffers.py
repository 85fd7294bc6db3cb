"""`tidy_buffer`."""

from pathlib import Path

from interop.errors import InteropError, attributed_to, require_positive
from interop.formats.common.buffer.adoption import adopt
from interop.formats.common.buffer.tidying import Tidied, tidy
from interop.storage.journals import is_buffer
from interop.storage.places import StrPath, place_of
from interop.storage.staging import naming_write_errors


def tidy_buffer(folder: StrPath, keep: int | None = None, *, skip_bad: bool = False) -> Tidied:
    """Merge and compress a replay buffer's small files, while writers and loaders go on using it.

    With `keep`, also delete the writes that have none of the newest `keep` records. With
    `skip_bad`, delete the writes that are damaged.

        print(interop.tidy_buffer("replay", keep=500_000).retired)
    """
    if keep is not None:
        require_positive("keep", keep)
    with naming_write_errors(place := local_buffer(folder)):
        adopt(place)
        return tidy(place, keep, skip_bad)


def local_buffer(folder: StrPath) -> Path:
    with attributed_to(place := place_of(folder)):
        if not (isinstance(place, Path) and is_buffer(place)):
            raise InteropError(
                "expected a local replay buffer, which a RecordWriter with append=True makes "
                "when it first writes"
            )
    return place.absolute()
