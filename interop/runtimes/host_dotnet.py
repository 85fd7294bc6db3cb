"""The process that runs the C# adapter: ASSEMBLY, then ROUTE PATH TRACE REPORT or TASKS REPORT.

The C# core has no Arrow library, so plain pyarrow opens the files and hands over their batches.
"""

import ctypes
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from interop.runtimes.clr import load
from interop.runtimes.serving import requests
from interop.storage.places import in_natural_order

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def main(assembly: str, *arguments: str) -> None:
    load(Path(assembly), os.environ["DOTNET_ROOT"])
    import System

    for *request, report in requests(arguments):
        try:
            result = _perform(*request) if len(request) == 1 else _verify(*request)
        except System.Exception as error:
            sys.exit(f"{error.GetType().Name}: {error.Message}")
        Path(report).write_text(result, "utf-8")


def _verify(route: str, path: str, trace: str) -> str:
    from System import Func, Int64, String

    capsule = _stream(_arrow_files(Path(path))).__arrow_c_stream__() if route == "arrow" else None
    address = _capsule_pointer(capsule, b"arrow_array_stream") if capsule else 0
    return _verifier("Verify", Func[String, Int64, String, String])(path, address, trace)


def _perform(tasks: str) -> str:
    from System import Func, String
    from TensorInterop import IArrowFile

    perform = _verifier("Perform", Func[String, Func[String, IArrowFile], String])
    listed = json.loads(Path(tasks).read_bytes())
    return f"[{','.join(perform(json.dumps(task), _opener()) for task in listed)}]"


def _verifier(method: str, signature: Any) -> Any:
    """A method of the core's `Verifier`, which is internal, so that pythonnet cannot import it."""
    import clr
    from TensorInterop import Digest

    verifier = clr.GetClrType(Digest).Assembly.GetType("TensorInterop.Verifier")
    return verifier.GetMethod(method).CreateDelegate(clr.GetClrType(signature))


@cache  # A process may define a .NET type only once.
def _opener() -> Any:
    from System import Func, String
    from TensorInterop import IArrowFile

    class ArrowFile(IArrowFile):  # type: ignore[misc]
        __namespace__ = "TensorInterop.Host"

        def __init__(self, path: str) -> None:
            super().__init__()
            self._path = path

        def CountRows(self) -> list[int]:
            # The last column is usually the checksums, which are quick to inflate.
            with _opened(self._path) as reader:
                last = len(reader.schema) - 1
            with _opened(self._path, [last]) as reader:
                return [len(_valid(reader, index)) for index in range(reader.num_record_batches)]

        def ExportSchema(self, address: Any) -> None:
            with _opened(self._path) as reader:
                reader.schema._export_to_c(address.ToInt64())

        def ExportBatch(self, index: int, address: Any) -> None:
            with _opened(self._path) as reader:
                _valid(reader, index)._export_to_c(address.ToInt64())

    return Func[String, IArrowFile](ArrowFile)


@contextmanager
def _opened(path: str, fields: list[int] | None = None) -> Iterator[pa.RecordBatchFileReader]:
    """pyarrow's errors become those that the core expects of an Arrow library."""
    from System.IO import InvalidDataException

    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    try:
        with pa.memory_map(path) as file:
            yield pa.ipc.open_file(file, options=options)
    except (pa.ArrowException, OSError) as error:
        raise InvalidDataException(str(error)) from None


def _valid(reader: pa.RecordBatchFileReader, index: int) -> pa.RecordBatch:
    batch = reader.get_batch(index)
    batch.validate(full=True)
    return batch


def _arrow_files(path: Path) -> list[Path]:
    return in_natural_order(path.glob("[!.]*.arrow")) if path.is_dir() else [path]


def _stream(files: list[Path]) -> pa.RecordBatchReader:
    def open_file(path: Path) -> pa.RecordBatchFileReader:
        return pa.ipc.open_file(pa.OSFile(str(path)))

    batches = (
        _valid(reader, index)
        for reader in map(open_file, files)
        for index in range(reader.num_record_batches)
    )
    return pa.RecordBatchReader.from_batches(open_file(files[0]).schema, batches)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Unloading the CLR would take longer than most runs.
