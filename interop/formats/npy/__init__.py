"""NumPy files of one array."""

from interop.formats import lazily

_NAMES = ("Archive", "Member", "create_member", "in_batches", "open_npz", "row_count")
__getattr__ = lazily(__name__, **dict.fromkeys(_NAMES, "members"))
