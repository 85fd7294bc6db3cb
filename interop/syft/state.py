"""All that a controller holds. Every change is noted, so that a failed command can be undone."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import torch

from interop.errors import InteropError, attributed_to
from interop.models.refusals import require
from interop.syft.limits import Limits, Memory
from interop.syft.wire import FLOAT, INT

if TYPE_CHECKING:
    from interop.syft.agents import Agent
    from interop.syft.grid import Grid
    from interop.syft.networks import Module
    from interop.syft.optimisers import Optimiser
    from interop.syft.tensors import Tensor


class Held:
    """It may outlive its id, as a deleted weight does in its layer, and then get another."""

    id = 0


_T = TypeVar("_T", bound=Held)


class Table(Generic[_T]):
    """The objects of one kind, by ids that count from 1."""

    def __init__(self, kind: str, state: "State") -> None:
        self.kind, self.items, self.last, self.is_open = kind, dict[int, _T](), 0, True
        self._state = state

    def __getitem__(self, id: int) -> _T:
        if id not in self.items:
            raise InteropError(f"there is no {self.kind} with the id {id}")
        return self.items[id]

    def id_of(self, item: _T) -> int:
        """Its id, which it gets now if it has none."""
        if not item.id:
            require(self.is_open, "new tensors are not allowed; send new_tensors_allowed True")
            free = self.last + 1
            while free in self.items:
                free += 1
            self._state.change(self, "last", free)
            self.put(free, item)
        return item.id

    def put(self, id: int, item: _T) -> None:
        self._state.change(item, "id", id)
        self.items[id] = item
        self._state.undo.append(lambda: self.items.pop(id))

    def remove(self, item: _T) -> None:
        if id := item.id:
            self._state.change(item, "id", 0)
            del self.items[id]
            self._state.undo.append(lambda: self.items.update({id: item}))


class State:
    def __init__(self, root: Path, limits: Limits, grid: "Grid") -> None:
        self.root, self.memory, self.grid = root, Memory(limits), grid
        self.floats: Table[Tensor] = Table(FLOAT, self)
        self.ints: Table[Tensor] = Table(INT, self)
        self.models: Table[Module] = Table("model", self)
        self.optimisers: Table[Optimiser] = Table("Optimizer", self)
        self.agents: Table[Agent] = Table("agent", self)
        self.undo: list[Callable[[], object]] = []
        self._random = torch.Generator()
        self._random.seed()

    def change(self, owner: object, name: str, value: object) -> None:
        old = getattr(owner, name)
        self.undo.append(lambda: setattr(owner, name, old))
        setattr(owner, name, value)

    def roll_back(self) -> None:
        while self.undo:
            self.undo.pop()()

    def random(self) -> torch.Generator:
        before = self._random.get_state()
        self.undo.append(lambda: self._random.set_state(before))
        return self._random

    def draw_seed(self) -> int:
        return int(torch.randint(1 << 62, (), generator=self.random()))

    def path(self, name: str) -> Path:
        """Where a client's file name leads, if that is under the root."""
        require(name and "\0" not in name, f"expected a file name, found {name!r}")
        with attributed_to(name):
            path = (self.root / name).resolve()
            # At a loop of links `resolve` gives up, and leaves those after it unresolved.
            require(
                path.is_relative_to(self.root) and path.resolve() == path,
                "it lies outside the controller's root; name a file under --root",
            )
        return path

    def readable(self, name: str) -> Path:
        path = self.path(name)
        with attributed_to(name):
            size = path.stat().st_size
            require(path.is_file(), "it is not a plain file")
            self.memory.require(size)
        return path
