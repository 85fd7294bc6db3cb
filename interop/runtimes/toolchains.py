"""The JDK, Maven, Go and the .NET SDK: where they are, and installing them from conda-forge."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from interop.errors import InteropError
from interop.runtimes.cache import cache_folder, is_complete, make_once
from interop.runtimes.process import ProgramError, run

DOTNET_SETTINGS = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",  # So that ICU need not be installed.
}
GO_SETTINGS = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOWORK": "off"}


class Tool(NamedTuple):
    program: Path
    version: str
    home: Path


@dataclass(frozen=True)
class Toolchain:
    name: str
    minimum: tuple[int, ...]
    package: str
    """Its name on conda-forge."""
    program: str
    folder: str
    """Where the program lies within that package."""
    probe: Callable[[Path], Tool | None]
    home_variable: str | None = None

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.minimum))} or later"

    @property
    def _prefix(self) -> Path:
        return prefix_of(self.package)

    def find(self) -> Tool | None:
        """The first that runs and is new enough: the user's own, then the one in the cache."""
        for program in self._candidates():
            try:
                tool = self.probe(program)
            except ProgramError:
                continue
            if tool and tuple(map(int, re.findall(r"\d+", tool.version))) >= self.minimum:
                return tool
        return None

    def _candidates(self) -> Iterator[Path]:
        home = os.environ.get(self.home_variable or "")
        folders = [f"{home}/bin", home] if home else []
        folders += os.get_exec_path()
        if is_complete(self._prefix):
            folders.append(str(self._prefix / self.folder))
        found = (shutil.which(self.program, path=folder) for folder in folders)
        yield from dict.fromkeys(Path(program).absolute() for program in found if program)

    def install(self) -> None:
        """Install into the cache, without root."""
        wanted = f"{self.package} >={'.'.join(map(str, self.minimum))}"
        make_once(self._prefix, partial(install_package, wanted), lambda _: bool(self.find()))


def prefix_of(package: str) -> Path:
    return cache_folder() / "toolchains" / package


def installed(package: str) -> Path:
    """Where any version of it lies, once it has been installed there."""
    make_once(prefix := prefix_of(package), partial(install_package, package))
    return prefix


def install_package(specification: str, prefix: Path) -> None:
    """From conda-forge, with all that it depends on."""
    import rattler

    async def install() -> None:
        downloads = cache_folder() / "downloads"
        packages = await rattler.solve(
            ["conda-forge"],
            [specification],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors have no common base.
        raise InteropError(
            f"could not install {specification} from conda-forge: {error}. "
            "Try again, or install it yourself"
        ) from error


def _probe_jdk(java: Path) -> Tool | None:
    printed = run([java, "-XshowSettings:properties", "-version"], {})
    settings = dict(re.findall(r"^\s*java\.(home|version) = (.*)$", printed, re.MULTILINE))
    if len(settings) < 2 or not shutil.which("javac", path=Path(settings["home"], "bin")):
        return None
    return Tool(java, settings["version"], Path(settings["home"]))


def _probe_maven(mvn: Path) -> Tool | None:
    jdk = JDK.find()
    printed = run([mvn, "--batch-mode", "--version"], {"JAVA_HOME": str(jdk.home)} if jdk else {})
    found = re.search(r"Apache Maven ([\d.]+).*?Maven home: ([^\n]*)", printed, re.DOTALL)
    return Tool(mvn, found[1], Path(found[2])) if found else None


def _probe_go(go: Path) -> Tool | None:
    found = re.search(r"go([\d.]+).*\n(.*)", run([go, "env", "GOVERSION", "GOROOT"], GO_SETTINGS))
    return Tool(go, found[1], Path(found[2])) if found else None


def _probe_dotnet(dotnet: Path) -> Tool | None:
    sdks = re.findall(r"^(\S+) \[(.*)\]$", run([dotnet, "--list-sdks"], DOTNET_SETTINGS), re.M)
    return Tool(dotnet, sdks[-1][0], Path(sdks[-1][1]).parent) if sdks else None


JDK = Toolchain("JDK", (17,), "openjdk", "java", "lib/jvm/bin", _probe_jdk, "JAVA_HOME")
MAVEN = Toolchain("Maven", (3, 6, 3), "maven", "mvn", "bin", _probe_maven)
DOTNET = Toolchain(
    ".NET SDK", (8,), "dotnet-sdk", "dotnet", "lib/dotnet", _probe_dotnet, "DOTNET_ROOT"
)
GO = Toolchain("Go", (1, 26), "go-nocgo", "go", "bin", _probe_go)
