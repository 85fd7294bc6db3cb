"""One command, with its parameters read in turn."""

from collections.abc import Callable
from typing import Any, TypeVar

from interop.errors import InteropError
from interop.models.refusals import require
from interop.syft.networks import Module
from interop.syft.optimisers import Optimiser
from interop.syft.state import State, Table
from interop.syft.tensors import Tensor
from interop.syft.wire import INT

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Module)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Call:
    """Parameters come as text or as JSON's own numbers and booleans."""

    def __init__(self, state: State, message: dict[str, Any]) -> None:
        self.state, self.memory, self.message = state, state.memory, message
        self.kind: str = message["objectType"]
        self.function: str = message["functionCall"]
        self._parameters, self._taken = self.field("tensorIndexParams"), 0

    def field(self, key: str) -> list[Any]:
        items = self.message.get(key)
        if not isinstance(items, list | None):
            raise InteropError(f"expected a list as {key}, found {items!r:.60}")
        return items or []

    @property
    def index(self) -> int:
        return parsed(self.message.get("objectIndex", 0), whole, "an id as objectIndex")

    @property
    def left(self) -> int:
        return len(self._parameters) - self._taken

    def take(self, parse: Callable[[str], _T], what: str, default: _T | None = None) -> _T:
        if not self.left:
            if default is None:
                raise InteropError(f"expected {what} as parameter {self._taken + 1}, found none")
            return default
        self._taken += 1
        return parsed(self._parameters[self._taken - 1], parse, what)

    def text(self, what: str, default: str | None = None) -> str:
        return self.take(str, what, default)

    def choice(self, what: str, table: dict[str, _T]) -> _T:
        name = self.text(what)
        require(name in table, f"expected {what} ({', '.join(table)}), found {name!r:.60}")
        return table[name]

    def whole(self, what: str, default: int | None = None, least: int | None = None) -> int:
        value = self.take(whole, f"a whole number for {what}", default)
        if least is not None and value < least:
            raise InteropError(f"expected {what} to be at least {least}, found {value}")
        return value

    def wholes(self, what: str) -> list[int]:
        return [self.whole(what) for _ in range(self.left)]

    def number(self, what: str, default: float | None = None) -> float:
        return self.take(float, f"a number for {what}", default)

    def flag(self, what: str, default: bool | None = None) -> bool:
        return self.take(lambda text: _FLAGS[text.lower()], f"True or False for {what}", default)

    @property
    def tensors(self) -> Table[Tensor]:
        """IntTensors for a command on one, and otherwise FloatTensors."""
        return self.state.ints if self.kind == INT else self.state.floats

    @property
    def subject(self) -> Tensor:
        return self.tensors[self.index]

    def tensor(self) -> Tensor:
        return self.tensors[self.whole("a tensor's id")]

    def indices(self) -> Tensor:
        return self.state.ints[self.whole("an IntTensor's id")]

    def optimiser(self) -> Optimiser:
        return self.state.optimisers[self.whole("an Optimizer's id")]

    def model(self, kind: type[_M], id: int | None = None) -> _M:
        """The model with this id, or else with the next parameter's."""
        model = self.state.models[self.whole("a model's id") if id is None else id]
        if not isinstance(model, kind):
            wanted = _NOUNS.get(kind.__name__, f"a {kind.__name__.lower()}")
            raise InteropError(f"expected {wanted}, but model {model.id} is a {model.name}")
        return model

    def new(self, tensor: Tensor) -> int:
        is_float = tensor.data.is_floating_point()
        return (self.state.floats if is_float else self.state.ints).id_of(tensor)


_NOUNS = {"Network": "a layer or a sequential", "Agent": "a policy"}

Command = Callable[[Call], object]
"""Its result, as text, is the reply."""


def whole(text: str) -> int:
    if not -(2**63) <= (value := int(text)) < 2**63:
        raise ValueError
    return value


def parsed(item: object, parse: Callable[[str], _T], what: str) -> _T:
    if isinstance(item, str | int | float):
        try:
            return parse(str(item))
        except (ValueError, KeyError):
            pass
    raise InteropError(f"expected {what}, found {item!r:.60}")
