"""What building against gotch needs: libtorch from conda-forge, and the flags that find it."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from interop.errors import InteropError
from interop.runtimes.cache import cache_folder, is_complete, make_once
from interop.runtimes.languages import Go
from interop.runtimes.toolchains import GO, install_package, prefix_of

MODULE, VERSION = "github.com/sugarme/gotch", "v0.9.1"
_LIBTORCH = "2.1.0"
# gotch links these even for the CPU. It calls nothing in them, so empty archives will do.
_CUDA_LIBRARIES = (
    *("cuda", "cudart", "cublas", "cudnn", "nvrtc", "nvrtc-builtins", "nvToolsExt"),
    *("caffe2_nvrtc", "c10_cuda", "torch_cuda"),
)


def install() -> None:
    """Install libtorch (1.3 GB) into the cache, without root."""
    make_once(_prefix(), _install)


def missing() -> list[str]:
    """What a build lacks, each with the way to get it."""
    lacking = [] if GO.find() else [f"no {GO}: run `interop doctor --install`"]
    if not any(map(shutil.which, [*os.environ.get("CXX", "").split()[:1], "g++", "clang++"])):
        lacking.append("no C++17 compiler: install g++ or clang")
    if not is_complete(_prefix()):
        lacking.append(f"no libtorch {_LIBTORCH}: run `python -m interop.runtimes.gotch`")
    return lacking


def environment() -> dict[str, str]:
    """The variables for `go build`. Go's cache is keyed by them, and a cold build takes minutes."""
    prefix = _prefix()
    return Go().environment() | {
        "CGO_ENABLED": "1",
        "CGO_CXXFLAGS": _flags(f"-I{prefix}/include", f"-I{prefix}/include/torch/csrc/api/include"),
        "CGO_LDFLAGS": _flags(f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-L{prefix}/no-cuda"),
        "GOTCH_CACHE": str(cache_folder() / "gotch"),
    }


def _flags(*flags: str) -> str:
    """Go splits at spaces, except within a flag that is quoted whole."""
    return " ".join(f'"{flag}"' if " " in flag else flag for flag in flags)


def _prefix() -> Path:
    return prefix_of(f"libtorch-{_LIBTORCH}")


def _install(prefix: Path) -> None:
    install_package(f"libtorch =={_LIBTORCH} cpu*", prefix)
    (prefix / "no-cuda").mkdir()
    for name in _CUDA_LIBRARIES:
        (prefix / "no-cuda" / f"lib{name}.a").write_bytes(b"!<arch>\n")


def main() -> None:
    """Install, and print the variables for a shell to `eval`."""
    try:
        install()
    except InteropError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    for variable, value in environment().items():
        if variable.startswith(("CGO_", "GOTCH_")):
            print(f"export {variable}={shlex.quote(value)}")


if __name__ == "__main__":
    main()
