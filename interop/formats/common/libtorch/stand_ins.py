"""What takes the place of the functions and classes that a checkpoint's pickle names.

The containers and dense tensors of `torch.load(weights_only=True)` have one of their own. All else
is `Foreign`, so nothing that the file says is ever run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from interop.errors import InteropError
from interop.formats.common.libtorch.unpickling import Foreign, Pairs, Set, unpickle
from interop.limits import MAX_RANK
from interop.tensors.dtypes import DTYPES

STORAGES = {
    "bool": "BoolStorage",
    "uint8": "ByteStorage",
    "int8": "CharStorage",
    "int16": "ShortStorage",
    "int32": "IntStorage",
    "int64": "LongStorage",
    "float16": "HalfStorage",
    "bfloat16": "BFloat16Storage",
    "float32": "FloatStorage",
    "float64": "DoubleStorage",
    "complex64": "ComplexFloatStorage",
    "complex128": "ComplexDoubleStorage",
}
"""The types that have a class of storage. Newer ones go with an untyped storage."""

_TYPES = {
    "torch.storage.UntypedStorage": "uint8",
    **{f"torch.{storage}": dtype for dtype, storage in STORAGES.items()},
    **{f"torch.{dtype}": dtype for dtype in DTYPES},
}
_WRAPPERS = (
    "torch.Size",
    "torch.nn.parameter.Parameter",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
)
_PLAIN_TENSORS = ("torch.Tensor", "torch.nn.parameter.Parameter")


@dataclass(frozen=True, slots=True)
class _Storage:
    dtype: str
    key: str


@dataclass(frozen=True, slots=True)
class View:
    key: str
    """That of its storage."""
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    flags: list[str]


def load(content: bytes) -> Any:
    return unpickle(content, _StandIns(len(content)).named, _storage)


def parts(value: Any) -> Iterator[tuple[Any, Any]]:
    """Those of a container, with their keys or positions."""
    if isinstance(value, Pairs):
        return value.items()
    return enumerate(value if isinstance(value, list | tuple) else ())


def is_size(number: Any) -> bool:
    return isinstance(number, int) and number.bit_length() <= 64


class _StandIns:
    def __init__(self, copies: int) -> None:
        self._copies = copies  # One argument can be used again and again, at two bytes a time.

    def named(self, module: Any, name: Any) -> Any:
        """The name of a type, or a function of the tuple of arguments."""
        module = "builtins" if module == "__builtin__" else module
        match ".".join((module[:100], name[:100])):  # Which takes nothing but text.
            case known if known in _TYPES:
                return _TYPES[known]
            case wrapper if wrapper in _WRAPPERS:
                return _first
            case "torch._utils._rebuild_tensor" | "torch._utils._rebuild_tensor_v2":
                return _typed_by_storage
            case "torch._utils._rebuild_tensor_v3":
                return _typed_apart
            case "torch._tensor._rebuild_from_type_v2":
                return _with_attributes
            case "collections.OrderedDict" | "collections.Counter" | "builtins.dict":
                return self._dict
            case "builtins.set" | "builtins.frozenset":
                return lambda _: Set()
            case "builtins.complex":
                return _complex
            case script if script.startswith("__torch__."):
                return lambda _: Pairs([], is_object=True)
            case other:
                return Foreign(other)

    def _dict(self, given: tuple[Any, ...]) -> Pairs | Foreign:
        match given:
            case () | (None,):
                return Pairs([])
            case (Foreign() as other,):
                return other
            case (Pairs(flat=flat),):
                self._spend(len(flat))
                return Pairs(list(flat))
            case (list(pairs) | tuple(pairs),):
                self._spend(len(pairs))
                if all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
                    return Pairs([each for pair in pairs for each in pair])
        raise ValueError("expected a dict to be made of nothing, of pairs or of a dict")

    def _spend(self, copies: int) -> None:
        self._copies -= copies
        if self._copies < 0:
            raise InteropError(
                "its parts repeat, over the limit of one for each byte of its pickle"
            )


def _first(given: tuple[Any, ...]) -> Any:
    return given[0]


def _complex(given: tuple[Any, ...]) -> complex:
    real, imaginary = given
    if not (isinstance(real, float) and isinstance(imaginary, float)):
        raise ValueError("expected two floats for a complex number")
    return complex(real, imaginary)


def _storage(identity: Any) -> _Storage | Foreign:
    match identity:
        case (_, str(dtype), str(key), _, _) if dtype in DTYPES:
            return _Storage(dtype, key)
        case (_, Foreign() as other, _, _, _):
            return other
    raise ValueError("expected the type and the key of a storage")


def _typed_by_storage(given: tuple[Any, ...]) -> View | Foreign:
    dtype = given[0] if isinstance(given[0], Foreign) else given[0].dtype
    return _view(given[0], dtype, given[1:4], *given[6:8])


def _typed_apart(given: tuple[Any, ...]) -> View | Foreign:
    return _view(given[0], given[6], given[1:4], *given[7:9])


def _with_attributes(given: tuple[Any, ...]) -> View | Foreign:
    """Those of a plain tensor are passed over. A subclass may mean something else by its values."""
    rebuild, kind, arguments, _ = given
    if isinstance(kind, Foreign) and kind.name not in _PLAIN_TENSORS:
        return kind
    if not (rebuild in (_typed_by_storage, _typed_apart) or isinstance(rebuild, Foreign)):
        raise ValueError("expected a function that makes a tensor")
    return rebuild(arguments)


def _view(storage: Any, dtype: Any, place: tuple[Any, ...], flags: Any = None) -> View | Foreign:
    if foreign := [each for each in (dtype, flags) if isinstance(each, Foreign)]:
        return foreign[0]
    offset, shape, strides = place
    if max(len(shape), len(strides)) > MAX_RANK:
        raise InteropError(f"a tensor has {len(shape):,} axes, over the limit of {MAX_RANK}")
    is_typed = isinstance(storage, _Storage) and dtype in DTYPES
    if not (is_typed and all(map(is_size, (offset, *shape, *strides)))):
        raise ValueError("expected a storage, a type and whole numbers for a tensor")
    raised = [name for name, is_set in islice(parts(flags), 8) if is_set]
    return View(storage.key, dtype, offset, tuple(map(int, shape)), tuple(strides), raised)
