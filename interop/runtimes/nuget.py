"""The packages that NuGet has already restored."""

import os
import re
from pathlib import Path

from interop.runtimes.cache import home


class Package:
    def __init__(self, name: str) -> None:
        self.name = name
        folder = os.environ.get("NUGET_PACKAGES") or home() / ".nuget/packages"
        self.folder = Path(folder).absolute()
        found = self.folder.glob(f"{name.lower()}/*/*.nuspec")
        versions = [file.parent.name for file in found] if os.access(self.folder, os.R_OK) else []
        self.newest = max(versions, key=version_key, default=None)

    def missing(self) -> list[str]:
        if self.newest:
            return []
        return [
            f"no {self.name} in {self.folder} (NUGET_PACKAGES): "
            f"run `dotnet add package {self.name}` in any project"
        ]


def version_key(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", text)))
