"""Public names that are imported on first use, so that `import interop` and `--help` stay quick."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazily(
    package: str, homes: Mapping[str, list[str]], modules: tuple[str, ...] = ()
) -> Callable[[str], Any]:
    """The package's `__getattr__`, for the names in each of its `homes` and for whole `modules`."""

    def get(name: str) -> Any:
        if name in modules:
            return import_module(f"{package}.{name}")
        for home, names in homes.items():
            if name in names:
                return getattr(import_module(f"{package}.{home}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return get
