"""Files that lie among data and are none: unfinished writes, and other tools' bookkeeping."""

import re
from collections.abc import Iterable

UNFINISHED = "unfinished.arrow"
"""It lies in a folder while the files there change. No reader of any language can open it."""
_PARTIAL = re.compile(
    r"\.(te?mp|part|partial|filepart|crdownload|download|_COPYING_)$"
    r"|\.tmp([\d._-][\w.-]*)?$|~$|^_temporary$",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_|spark_)?metadata|_(started|committed)_\d+|.*_\$folder\$|__MACOSX"
)


def is_unfinished(names: Iterable[str]) -> bool:
    """Whether a file, or a folder on the way to it, is named as one still being written."""
    return any(map(_PARTIAL.search, names))


def is_bookkeeping(names: Iterable[str]) -> bool:
    return any(map(_BOOKKEEPING.fullmatch, names))
