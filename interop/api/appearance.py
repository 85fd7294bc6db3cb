"""What a file of no known format looks like, for the message that says so."""

from interop.formats.common.probe import Probe

_SIGNS = {
    rb"\x89HDF\r\n\x1a\n": "an HDF5 file with no sign of a model",
    rb"\xff{4}": "an Arrow stream, and not an Arrow file",
    rb"\x80[\2\3](?:c[\w.]+\n|[}\]]q\0)|\x80[\4\5]\x95": "a pickle, which is never loaded",
    rb"version https://git-lfs": "a pointer of Git LFS to a file that was not fetched",
    rb"BZh91AY|\xfd7zXZ\0|\(\xb5/\xfd|7z\xbc\xaf|Rar!": "a packed file, to be unpacked first",
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF": "an image or a document",
    rb"SQLite format": "a database",
    rb"(?i)\s*<(?:!doctype|html|\?xml)": "a web page or XML",
}
BINARY, TEXT, EMPTY = "binary data", "text", "an empty file"
DAMAGED = "a damaged archive"


def known_thing(probe: Probe) -> str | None:
    """What its signature says that it is, which no format of ours reads."""
    return next((thing for start, thing in _SIGNS.items() if probe.starts(start)), None)


def appearance(probe: Probe) -> str:
    """`BINARY`, `TEXT` and `EMPTY` say nothing about what it is for."""
    if thing := known_thing(probe):
        return thing
    if probe.is_zip or probe.json_keys:
        return "a zip of other files" if probe.is_zip else "JSON of something else"
    return TEXT if probe.is_text else BINARY if probe.head else EMPTY
