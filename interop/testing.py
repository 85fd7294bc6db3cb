"""An assertion for other people's tests."""

import os
from typing import Any

import interop
from interop.api.identify import identify
from interop.examples.dataset import Examples
from interop.models import comparison
from interop.models.graph import Model
from interop.records import compare as records
from interop.records.dataset import Records
from interop.sequences import compare as sequences
from interop.sequences.dataset import Sequences
from interop.tensors import compare as tensors
from interop.tensors.live import as_tensors, is_instance


def assert_equal(a: object, b: object, atol: float = 0, rtol: float = 0) -> None:
    """Raise an `AssertionError` that lists every way in which `a` and `b` differ.

    Each is a path; a tensor of NumPy, torch, Arrow, ND4J or .NET, or a mapping of names to such;
    or `Records`, `Examples`, `Sequences`, a DL4J data set or a `Model`. `rtol` is relative to `b`.

        interop.testing.assert_equal("weights.pt", "weights.dat", atol=1e-6)
    """
    __tracebackhide__ = True  # For pytest, which then points at the caller's line.
    if found := _differences(_opened(a), _opened(b), atol, rtol):
        raise AssertionError("\n  ".join(["A and B differ:", *map(str, found)]))


def _opened(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        kind = identify(value).kind
        return getattr(interop, f"read_{kind}")(value)
    if is_instance(value, "jpype", "JObject") and hasattr(value, "getFeatures"):
        from interop.bridges.jvm import from_dataset

        return Sequences.from_padded(**from_dataset(value))
    return value


def _differences(a: Any, b: Any, atol: float, rtol: float) -> list[Any]:
    if isinstance(a, Records | Examples) and type(a) is type(b):
        result = records.compare(a, b, atol, rtol)
        return [*result.structure, *result.values]
    if isinstance(a, Sequences) or isinstance(b, Sequences):
        return sequences.compare(_tensors(a), _tensors(b), atol, rtol)
    if isinstance(a, Model) and isinstance(b, Model):
        found = comparison.compare(a, b, atol, rtol)
        apart = ((name, gap.largest) for name, gap in found.outputs.items() if not gap.close)
        return [
            *found.structure,
            *(f"output {name!r}: largest error {by:.3g}" for name, by in apart),
            *map(comparison.too_steady, found.unproven),
        ]
    return tensors.compare(_tensors(a), _tensors(b), atol, rtol)


def _tensors(value: Any) -> Any:
    if isinstance(value, Sequences):
        return value.unpadded()
    return as_tensors(value.to_numpy() if isinstance(value, Records | Examples) else value)
