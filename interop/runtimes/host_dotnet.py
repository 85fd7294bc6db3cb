"""The process that runs the C# adapter: ASSEMBLY ROUTE PATH TRACE REPORT.

The C# core has no Arrow library, so plain pyarrow opens the files and hands over their batches.
"""

import ctypes
import os
import sys
from pathlib import Path

import pyarrow as pa
import pythonnet

from interop.formats.sources import files_within
from interop.formats.target import SIDE_COLUMNS, beside

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def main(assembly: str, route: str, path: str, trace: str, report: str) -> None:
    settings = Path(assembly).with_suffix(".runtimeconfig.json")
    pythonnet.load("coreclr", runtime_config=str(settings), dotnet_root=os.environ["DOTNET_ROOT"])
    import clr

    clr.AddReference(assembly)
    import System
    from TensorInterop import Verifier

    files = _arrow_files(route, Path(path))
    capsule = _stream(files).__arrow_c_stream__() if files else None
    address = _capsule_pointer(capsule, b"arrow_array_stream") if files else 0
    try:
        result = Verifier.Verify(route, path, address, trace)
    except System.Exception as error:
        sys.exit(f"{error.GetType().Name}: {error.Message}")
    Path(report).write_text(result, "utf-8")


def _arrow_files(route: str, path: Path) -> list[Path]:
    if route == "arrow":
        return files_within(path) if path.is_dir() else [path]
    side = beside(path, SIDE_COLUMNS)
    return [side] if side.exists() else []


def _stream(files: list[Path]) -> pa.RecordBatchReader:
    def open_file(path: Path) -> pa.RecordBatchFileReader:
        return pa.ipc.open_file(pa.OSFile(str(path)))

    batches = (
        reader.get_batch(index)
        for reader in map(open_file, files)
        for index in range(reader.num_record_batches)
    )
    return pa.RecordBatchReader.from_batches(open_file(files[0]).schema, batches)


if __name__ == "__main__":
    main(*sys.argv[1:])
