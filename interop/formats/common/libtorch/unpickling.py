"""A pickle as inert data, in time that grows only with its length.

Python's own unpickler will not do, even with harmless classes. It hashes keys and copies arguments,
and a few bytes can make either endless, or overflow the stack.
"""

import io
import pickletools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_OPCODES = {each.code.encode("latin-1"): each for each in pickletools.opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "BINFLOAT"),
    *("BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
    *("BINBYTES", "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}


@dataclass(eq=False, repr=False, slots=True)
class Pairs:
    """A dict, or the attributes of an object. Its keys are never hashed or compared."""

    flat: list[Any]
    """Keys and values in turn."""
    is_object: bool = False

    def items(self) -> Iterator[tuple[Any, Any]]:
        return zip(*[iter(self.flat)] * 2, strict=True)


class Set:
    """Any set, without its members."""

    def __repr__(self) -> str:
        return "a set"


class Stateful(ABC):
    """A stand-in that wants the state which a pickle gives its object."""

    @abstractmethod
    def take(self, state: Any) -> None: ...


@dataclass(frozen=True, slots=True)
class Foreign(Stateful):
    """A class or function that is not known, or anything made by one. It keeps only that name."""

    name: str

    def __call__(self, _: object) -> "Foreign":
        return self

    def take(self, state: Any) -> None:
        pass


def unpickle(content: bytes, named: Callable[[str, str], Any], stored: Callable[[Any], Any]) -> Any:
    """`named(module, name)` stands in for a global, and `stored(id)` for a persistent object.

    Only what `named` gives is ever called, with the arguments as one tuple.
    """
    file = io.BytesIO(content)
    stack: list[Any] = []
    outer: list[list[Any]] = []
    memo: dict[int, Any] = {}
    while opcode := _OPCODES.get(file.read(1)):
        name = opcode.name
        if name in _LITERALS:
            stack.append(_operand(opcode, file))
        elif name in ("BINSTRING", "SHORT_BINSTRING"):
            stack.append(_operand(opcode, file).encode("latin-1").decode())
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[_operand(opcode, file) if opcode.arg else len(memo)] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET"):
            stack.append(memo[_operand(opcode, file)])
        elif name == "MARK":
            outer.append(stack)
            stack = []
        elif name in ("TUPLE", "APPENDS", "SETITEMS", "ADDITEMS", "FROZENSET", "POP_MARK"):
            marked, stack = stack, outer.pop()
            _collect(name, marked, stack)
        elif name == "GLOBAL":
            stack.append(named(file.readline()[:-1].decode(), file.readline()[:-1].decode()))
        elif name == "STACK_GLOBAL":
            stack.append(named(*_popped(stack, 2)))
        elif name == "BINPERSID":
            stack.append(stored(stack.pop()))
        elif name in ("PROTO", "FRAME"):
            _operand(opcode, file)
        elif name == "STOP":
            (top,) = stack
            return top
        else:
            _apply(name, stack)
    raise ValueError(f"expected an opcode at byte {file.tell() - 1:,}")


def _operand(opcode: Any, file: io.BytesIO) -> Any:
    return opcode.arg.reader(file)


def _popped(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _collect(opcode: str, items: list[Any], stack: list[Any]) -> None:
    match opcode:
        case "TUPLE":
            stack.append(tuple(items))
        case "APPENDS" | "SETITEMS" if isinstance(stack[-1], Foreign):
            pass
        case "APPENDS":
            list.extend(stack[-1], items)
        case "SETITEMS":
            stack[-1].flat.extend(items)
        case "FROZENSET":
            stack.append(Set())


def _apply(opcode: str, stack: list[Any]) -> None:
    match opcode:
        case "TUPLE1" | "TUPLE2" | "TUPLE3":
            _collect("TUPLE", _popped(stack, int(opcode[-1])), stack)
        case "APPEND":
            _collect("APPENDS", _popped(stack, 1), stack)
        case "SETITEM":
            _collect("SETITEMS", _popped(stack, 2), stack)
        case "REDUCE" | "NEWOBJ":
            function, arguments = _popped(stack, 2)
            stack.append(function(arguments))
        case "NEWOBJ_EX":
            kind, _, _ = _popped(stack, 3)
            if not isinstance(kind, Foreign):
                raise ValueError("a known class is given keywords")
            stack.append(kind)
        case "POP":
            stack.pop()
        case "EMPTY_LIST":
            stack.append([])
        case "EMPTY_DICT":
            stack.append(Pairs([]))
        case "EMPTY_SET":
            stack.append(Set())
        case "BUILD":
            state = stack.pop()
            if isinstance(stack[-1], Stateful):
                stack[-1].take(state)
            elif stack[-1].is_object:  # A state dict has attributes too, which are only metadata.
                stack[-1].flat = state.flat
        case _:
            raise ValueError(f"the opcode {opcode} is not one that such files use")
