"""Naming everything that cannot be converted, in one short message."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from interop.errors import InteropError

MAX_REFUSALS = 1000
_NAMES_SHOWN = 3


class FollowsRefusalError(Exception):
    """A layer cannot be judged further, because one before it was refused."""


class _Subject(NamedTuple):
    noun: str
    name: str = ""
    kind: str = ""


class Refusals:
    def __init__(self) -> None:
        self._found: list[tuple[str, _Subject]] = []
        self._subject = _Subject("the model")

    def __len__(self) -> int:
        return len(self._found)

    @contextmanager
    def about(self, name: str, kind: str, noun: str = "layer") -> Iterator[None]:
        """An `InteropError` raised inside ends the block, and is kept as this layer's refusal."""
        outer, self._subject = self._subject, _Subject(noun, f"{name!r:.200}", f"{kind!s:.200}")
        try:
            yield
        except InteropError as error:
            self.add(str(error))
        except FollowsRefusalError:
            pass
        finally:
            self._subject = outer

    def add(self, reason: str) -> None:
        """Refuse the current layer and go on, so that its other options are judged too.

        Layers that are refused in the same words share a line.
        """
        if len(self) == MAX_REFUSALS:  # Finding each can take as long as reading the whole file.
            self.raise_any(
                f"the model is over the limit of {MAX_REFUSALS:,} refusals; these come first"
            )
        self._found.append((reason, self._subject))

    def raise_any(self, headline: str = "the model cannot be read exactly", hint: str = "") -> None:
        groups = defaultdict(list)
        for reason, subject in dict.fromkeys(self._found):
            groups[reason, subject.noun].append(subject)
        lines = [
            f"  {noun}{'s' * (len(subjects) > 1)} {_listed(subjects)}".rstrip() + f": {reason}"
            for (reason, noun), subjects in groups.items()
        ]
        if lines:
            raise InteropError("\n".join([f"{headline}:", *lines, *filter(None, [hint])]))


def _listed(subjects: Iterable[_Subject]) -> str:
    """Every kind, with its first few names."""
    kinds = defaultdict(list)
    for subject in subjects:
        kinds[subject.kind].append(subject.name)
    return ", ".join(
        ", ".join(names[:_NAMES_SHOWN])
        + (f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else "")
        + (kind and f" ({kind})")
        for kind, names in kinds.items()
    )


def require(condition: object, reason: str) -> None:
    if not condition:
        raise InteropError(reason)
