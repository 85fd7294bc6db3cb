"""A format's options are the keyword-only parameters of its verbs."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from interop.errors import InteropError


def options_of(verb: Callable[..., object]) -> set[str]:
    parameters = inspect.signature(verb).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}


def taken_by(verb: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in options_of(verb) & options.keys()}


def require_known(
    options: Mapping[str, Any], verbs: Mapping[str, Callable[..., object]], doing: str
) -> None:
    known = {name for verb in verbs.values() for name in taken_by(verb, options)}
    for name in sorted(options.keys() - known):
        raise InteropError(f"{spelled(name)} is no option for {doing} {' or '.join(verbs)}")


def spelled(option: str) -> str:
    """As the command line and as Python have it."""
    return f"--{option.replace('_', '-')} ({option}=)"
