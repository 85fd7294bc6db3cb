"""Move AlphaZero-style training data between Python, Java, C# and Go, exactly.

The names in `__all__` and `interop.pytorch` are the public surface. Each name is imported
on first use, so that `import interop` and the command's help stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from interop.errors import BadRecordError, InteropError
    from interop.formats.api import read_records, write_records
    from interop.formats.arrow.streaming import RecordWriter
    from interop.formats.tensor_api import read_tensors, write_tensors
    from interop.loader.assemble import Batch
    from interop.loader.loader import Loader
    from interop.loader.symmetries import SYMMETRIES
    from interop.records.dataset import Records
    from interop.records.digest import Digest
    from interop.records.encoding import Encoding
    from interop.tensors.iterables import Scalars, from_iterable

__version__ = "0.1.0"
__all__ = [
    "SYMMETRIES",
    "BadRecordError",
    "Batch",
    "Digest",
    "Encoding",
    "InteropError",
    "Loader",
    "RecordWriter",
    "Records",
    "Scalars",
    "from_iterable",
    "read_records",
    "read_tensors",
    "write_records",
    "write_tensors",
]

_HOMES = {
    "BadRecordError": "errors",
    "Batch": "loader.assemble",
    "Digest": "records.digest",
    "Encoding": "records.encoding",
    "InteropError": "errors",
    "Loader": "loader.loader",
    "RecordWriter": "formats.arrow.streaming",
    "Records": "records.dataset",
    "SYMMETRIES": "loader.symmetries",
    "Scalars": "tensors.iterables",
    "from_iterable": "tensors.iterables",
    "read_records": "formats.api",
    "read_tensors": "formats.tensor_api",
    "write_records": "formats.api",
    "write_tensors": "formats.tensor_api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'interop' has no attribute {name!r}")
    return getattr(import_module(f"interop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
