"""A newer libstdc++ than the system's, for native libraries that need one."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path

from interop.runtimes.cache import is_complete, make_once
from interop.runtimes.process import ProgramError, run
from interop.runtimes.toolchains import install_package, prefix_of

_SUPPLIED = ("libstdc++.so.6", "libgcc_s.so.1")


def prefix() -> Path:
    return prefix_of("libstdcxx")


def install() -> None:
    make_once(prefix(), partial(install_package, "libstdcxx"))


class NativeLibraries:
    """Shared libraries that a program will load."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = list(files)

    def need_newer(self) -> bool:
        """Whether the system's own C++ library is too old for them."""
        return any(provider in _SUPPLIED for _, provider, _ in self._unmet_by_system)

    def environment(self) -> dict[str, str]:
        if not (is_complete(prefix()) and self.need_newer()):
            return {}
        folders = [str(prefix() / "lib"), os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}

    def missing(self) -> list[str]:
        can_install, environment = not is_complete(prefix()), self.environment()
        unmet = self._unmet(environment) if environment else self._unmet_by_system
        return [
            f"no {provider} with {version}, which {file.name} needs: "
            + (
                "run `interop doctor --install`"
                if can_install and provider in _SUPPLIED
                else "use a newer system"
            )
            for file, provider, version in unmet
        ]

    @cached_property
    def _unmet_by_system(self) -> list[tuple[Path, str, str]]:
        return self._unmet({})

    def _unmet(self, environment: Mapping[str, str]) -> list[tuple[Path, str, str]]:
        """Each file with a library that it links to, and a version that this lacks."""
        return [
            (file, provider, version)
            for file in self._files
            for provider, version in re.findall(
                r"([^/\s]+): version `(\S+)' not found", _linked(file, environment)
            )
        ]


def _linked(file: Path, environment: Mapping[str, str]) -> str:
    if not shutil.which("ldd"):
        return ""
    try:
        return run(["ldd", file], {**environment, "LC_ALL": "C"})
    except ProgramError as error:
        return str(error)
