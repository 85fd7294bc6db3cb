"""Move training data between Python, Java, C# and Go, exactly.

The public surface is the names in `__all__` and the modules `bridges`, `pytorch`, `syft` and
`testing`. Each is imported on first use, so that `import interop` and `--help` stay quick.
"""

from typing import TYPE_CHECKING

from interop.lazy import lazily
from interop.version import __version__  # noqa: F401

if TYPE_CHECKING:
    from interop.api.buffers import tidy_buffer
    from interop.api.examples import read_examples, write_examples
    from interop.api.models import read_model, write_model
    from interop.api.record_writer import RecordWriter
    from interop.api.records import read_records, write_records
    from interop.api.sequences import read_sequences, write_sequences
    from interop.api.tensors import read_tensors, write_tensors
    from interop.conversion.convert import convert
    from interop.errors import (
        BadRecordError,
        DamagedFileError,
        InteropError,
        OutputExistsError,
        RefusedError,
        UnknownFormatError,
        UnreachableError,
    )
    from interop.examples.dataset import Examples
    from interop.loader.batch import Batch, ExampleBatch
    from interop.loader.loader import Loader
    from interop.models.graph import Model
    from interop.records.dataset import Records
    from interop.records.digest import Digest
    from interop.records.encoding import Encoding
    from interop.records.symmetries import SYMMETRIES
    from interop.sequences.dataset import Sequences
    from interop.shards.conversion import convert_to_shards
    from interop.tensors.iterables import Scalars, from_iterable

__all__ = [
    "SYMMETRIES",
    "BadRecordError",
    "Batch",
    "DamagedFileError",
    "Digest",
    "Encoding",
    "ExampleBatch",
    "Examples",
    "InteropError",
    "Loader",
    "Model",
    "OutputExistsError",
    "RecordWriter",
    "Records",
    "RefusedError",
    "Scalars",
    "Sequences",
    "UnknownFormatError",
    "UnreachableError",
    "convert",
    "convert_to_shards",
    "from_iterable",
    "read_examples",
    "read_model",
    "read_records",
    "read_sequences",
    "read_tensors",
    "tidy_buffer",
    "write_examples",
    "write_model",
    "write_records",
    "write_sequences",
    "write_tensors",
]

_HOMES = {
    "errors": [
        "BadRecordError",
        "DamagedFileError",
        "InteropError",
        "OutputExistsError",
        "RefusedError",
        "UnknownFormatError",
        "UnreachableError",
    ],
    "conversion.convert": ["convert"],
    "api.examples": ["read_examples", "write_examples"],
    "examples.dataset": ["Examples"],
    "api.buffers": ["tidy_buffer"],
    "api.records": ["read_records", "write_records"],
    "api.record_writer": ["RecordWriter"],
    "api.models": ["read_model", "write_model"],
    "api.sequences": ["read_sequences", "write_sequences"],
    "shards.conversion": ["convert_to_shards"],
    "api.tensors": ["read_tensors", "write_tensors"],
    "loader.batch": ["Batch", "ExampleBatch"],
    "loader.loader": ["Loader"],
    "records.symmetries": ["SYMMETRIES"],
    "models.graph": ["Model"],
    "records.dataset": ["Records"],
    "records.digest": ["Digest"],
    "records.encoding": ["Encoding"],
    "sequences.dataset": ["Sequences"],
    "tensors.iterables": ["Scalars", "from_iterable"],
}
__getattr__ = lazily(__name__, _HOMES, ("pytorch", "syft", "testing"))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
