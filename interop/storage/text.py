"""Text from bytes, and JSON that is safe to walk by recursion and whose strings can be stored."""

import codecs
import io
import json
from typing import IO, Any

from interop.errors import InteropError

MAX_NESTING = 200
_TOO_DEEP = f"its JSON is nested over the limit of {MAX_NESTING} levels"
_NARROW = ["utf_8", "cp1252"]
_WIDE = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_PART_OF_CHARACTER = bytes(range(128, 256))


def decode(content: bytes | bytearray, errors: str = "backslashreplace") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return content.decode(json.detect_encoding(content), errors)


def open_text(file: IO[bytes], head: bytes, charset: str | None) -> io.TextIOWrapper:
    """`head` is the start of `file`. Bytes that the character set lacks are escaped."""
    try:
        return io.TextIOWrapper(file, charset or _charset_of(head), "backslashreplace", newline="")
    except LookupError:
        raise InteropError(f"expected a character set such as cp1252, found {charset!r}") from None


def _charset_of(head: bytes) -> str:
    """The library chooses among Unicode and Western Windows. A wider choice garbles short files."""
    from charset_normalizer import from_bytes

    among, sample = (_WIDE, head) if b"\0" in head else (_NARROW, head.rstrip(_PART_OF_CHARACTER))
    found = from_bytes(sample, cp_isolation=among, threshold=100, preemptive_behaviour=False)
    return min((each.encoding for each in found), key="utf_8".__ne__, default="utf_8")


def refuse_utf16(head: bytes) -> None:
    """For the formats that are parsed as bytes."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InteropError("it is UTF-16 text; save it as UTF-8")


def parse_json(content: str | bytes, **hooks: Any) -> Any:
    """As `json.loads`, whose errors are all a `ValueError`."""
    text = decode(content.encode() if isinstance(content, str) else content, "strict")
    try:
        value = json.loads(text, **hooks)
    except RecursionError:
        raise InteropError(_TOO_DEEP) from None
    if text.count("[") + text.count("{") > MAX_NESTING:
        _require_shallow(value)
    if "\\ud" in text or "\\uD" in text:
        json.dumps(value, ensure_ascii=False).encode()  # It fails on half a surrogate pair.
    return value


def _require_shallow(value: Any) -> None:
    level = [[value]]
    for _ in range(MAX_NESTING + 1):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [inner for each in members for inner in each if type(inner) in (list, dict)]
        if not level:
            return
    raise InteropError(_TOO_DEEP)
