"""The errors that input can cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from interop.uris import without_keys


class InteropError(Exception):
    """Base of every error that input can cause. The message is meant for the user."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*(without_keys(a) if isinstance(a, str) else a for a in arguments))


class BadRecordError(InteropError):
    """One record is malformed or damaged. `record` counts from 0 within `source`.

    So does `batch`, in the formats that store records in batches.
    """

    def __init__(
        self, source: str, record: int, cause: str, batch: int | None = None, noun: str = "record"
    ) -> None:
        super().__init__(source, record, cause)
        self.noun = noun
        self.source, self.record, self.cause, self.batch = source, record, cause, batch

    def __str__(self) -> str:
        return f"{self.source}: {self.noun} {self.record} (counting from 0): {self.cause}"


class UnknownFormatError(InteropError):
    """A source is of no format that is read here, or holds another kind than was asked for."""


class DamagedFileError(InteropError):
    """A file of a known format cannot be decoded."""


class OutputExistsError(InteropError):
    """The destination is taken, and `overwrite` was not given."""


class RefusedError(InteropError):
    """The data could not be written as asked. Its `__cause__` says why, without the path."""


class UnreachableError(InteropError):
    """Another file system failed or refused. That says nothing about the data in it."""


@contextmanager
def attributed_to(source: object, *damage: type[Exception]) -> Iterator[None]:
    """Put the name of `source` before errors raised inside.

    `damage` lists the exceptions by which a library says that it cannot decode the file.
    """
    unreadable: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except GeneratorExit:  # It can come as Python ends, when the names below are gone.
        raise
    except BadRecordError:
        raise
    except InteropError as error:
        raise type(error)(f"{source}: {error}") from error
    except unreadable as error:
        if isinstance(error, OSError) and error.strerror:
            raise InteropError(f"{source}: {error.strerror}") from error
        raise DamagedFileError(
            f"{source}: the file is damaged or cut short ({error}); copy or write it again"
        ) from error


@contextmanager
def refusing(destination: object) -> Iterator[None]:
    """Say which file could not be written, before a refusal raised inside."""
    try:
        yield
    except InteropError as error:
        raise RefusedError(f"cannot write {destination}: {error}") from error


def require_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        hint = f"did you mean {near}? Otherwise " if (near := nearest(str(value), choices)) else ""
        raise InteropError(f"unknown {option} {value!r}; {hint}choose from {', '.join(choices)}")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The one that `word` is probably a slip for."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), choices, 1, 0.8)), None)


def require_positive(option: str, value: int) -> None:
    if value < 1:
        raise InteropError(f"{option} must be at least 1, not {value}")
