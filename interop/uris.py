"""The parts of a URI, and keeping its keys and settings out of everything that is shown."""

import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

# A secret may hold any character, so it ends only where a bucket or a host follows. A number
# between a colon and a slash is a port, except in S3, which has none.
_KEYS = (
    r"(?P<user>[^\s/:@]*):(?(s3)|(?!\d+(?:/|$)))(?P<secret>\S[^\n]*?)"
    r"@(?=(?(s3)[a-z0-9][a-z0-9._-]{2,}|[\w.-]+)(?![\w@+=%.-]))"
)
_SCHEME = r"(?P<scheme>(?P<s3>(?i:s3))|[A-Za-z][A-Za-z0-9+.-]+)"
_URI = re.compile(
    rf"{_SCHEME}://(?:{_KEYS})?(?P<host>[^/?]*)(?P<path>[^?]*)(?P<settings>.*)", re.DOTALL
)
# `Path` makes one slash of two. Keys whose `@` was forgotten are still keys.
_KEYS_IN_TEXT = re.compile(rf"\b{_SCHEME}(?P<slashes>:/+)(?:{_KEYS}|(?(s3)[^\s/:]+:\S+|(?!)))")
_SETTINGS_IN_TEXT = re.compile(r"""(\w:/+[^\n?"']*)\?\w+=(?:[^\s"']*[^\s"':.,)])?""")


class Uri(NamedTuple):
    scheme: str
    host: str
    path: str
    user: str = ""
    secret: str = ""
    settings: str = ""
    """With their `?`. They can hold keys and tokens too."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _URI.fullmatch(text)):
            return None
        path, user, secret = (unquote(found[name] or "") for name in ("path", "user", "secret"))
        return cls(found["scheme"], found["host"], path, user, secret, found["settings"])

    @property
    def root(self) -> str:
        """That of the bucket or host, with the keys and settings, spelled as libraries need it."""
        keys = f"{quote(self.user, '')}:{quote(self.secret, '')}@" if self.secret else ""
        return f"{self.scheme}://{keys}{self.host}/{self.settings}"

    def __repr__(self) -> str:
        return without_keys(f"{self.scheme}://{self.host}{self.path}")


def without_keys(text: str) -> str:
    """`text`, with the keys and settings of each URI in it left out."""
    if ":/" not in text:
        return text
    return _SETTINGS_IN_TEXT.sub(r"\1", _KEYS_IN_TEXT.sub(r"\g<scheme>\g<slashes>", text))
