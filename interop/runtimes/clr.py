"""Loading .NET's runtime and the C# core into this process, through pythonnet."""

import os
import sys
from pathlib import Path

from interop.errors import InteropError

_SETTINGS = {
    # Without this, a C# null dereference can abort the process once a JVM has started too.
    "DOTNET_EnableAlternateStackCheck": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",  # So that ICU need not be installed.
}


def load(assembly: Path, dotnet_root: str) -> None:
    """Only the core is loaded if the CLR runs already."""
    import pythonnet

    if "clr" not in sys.modules:
        for name, value in _SETTINGS.items():
            os.environ.setdefault(name, value)
        settings = assembly.with_suffix(".runtimeconfig.json")
        pythonnet.load("coreclr", runtime_config=str(settings), dotnet_root=dotnet_root)
    import clr  # noqa: F401
    import System

    try:
        # pythonnet 3.0's `AddReference` cannot find a path on .NET 10.
        System.Reflection.Assembly.LoadFrom(str(assembly))
        import TensorInterop  # noqa: F401
    except (System.Exception, ImportError) as error:
        raise InteropError(
            f"the running CLR ({System.Environment.Version}) cannot load the core, which the SDK "
            f"in {dotnet_root} built; set DOTNET_ROOT to the SDK of that CLR"
        ) from error
