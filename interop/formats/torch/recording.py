"""Watching the functions that a module calls on an example. That sees through any Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn

from interop.errors import InteropError
from interop.models.refusals import require

_HARMLESS = {
    *("size", "dim", "ndimension", "numel", "len", "stride", "is_contiguous", "is_floating_point"),
    *("is_complex", "data_ptr", "repr", "format", "hash", "nested_tensor_from_mask_left_aligned"),
}
"""What these give does not depend on a tensor's values, or does not reach the output."""


@dataclass(eq=False)
class Seen:
    """A tensor, as it was at one moment."""

    shape: tuple[int, ...]
    dtype: str
    values: torch.Tensor | None
    """None if they depend on those of the inputs."""
    key: str | None = None
    """In the module's state dict."""
    is_stale: bool = False
    """Whether it was changed through another view."""


class Call(NamedTuple):
    kind: str
    path: str
    module: nn.Module
    arguments: tuple[Any, dict[str, Any]]
    """By position and by name, with a `Seen` for each tensor."""
    results: list[Seen]


class Recording(torch.overrides.TorchFunctionMode):
    def __init__(self, module: nn.Module, examples: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self.examples, self.calls = examples, list[Call]()
        self._scopes: list[tuple[str, nn.Module]] = []
        self._seen: dict[int, tuple[torch.Tensor, int, Seen]] = {}
        self._computed: set[int] = set()
        state = reversed(module.state_dict(keep_vars=True).items())
        self._keys = {id(tensor): key for key, tensor in state}
        inputs = [each.clone() for each in examples]
        self.inputs = [self._note(each, is_computed=True) for each in inputs]
        with _watching(module, self._scopes), self:
            result = module(*inputs)
        self.results = _named(result)
        self.outputs = {name: self._swapped(tensor) for name, tensor in self.results.items()}
        self._seen.clear()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "call")
        if name.strip("_") in _HARMLESS:
            return func(*args, **kwargs)
        arguments = self._swapped(args), self._swapped(kwargs)
        result = func(*args, **kwargs)
        if name == "__get__":
            name = func.__self__.__name__  # type: ignore[attr-defined]
            if not isinstance(result, torch.Tensor):
                return result
        is_computed = any(each.values is None for each in within(arguments, Seen))
        made = [args[0]] if name == "__setitem__" else within(result, torch.Tensor)
        results = [self._note(tensor, is_computed) for tensor in made]
        if results or is_computed:
            self.calls.append(Call(name.strip("_"), *self._scopes[-1], arguments, results))
        return result

    def _swapped(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return tuple(map(self._swapped, argument))
        if isinstance(argument, dict):
            return {key: self._swapped(each) for key, each in argument.items()}
        if not isinstance(argument, torch.Tensor):
            return argument
        _, version, seen = self._seen.get(id(argument), (None, None, None))
        if seen and version == _version(argument):
            return seen
        is_stale = argument.untyped_storage().data_ptr() in self._computed
        seen = self._note(argument, is_stale)
        seen.is_stale = is_stale
        return seen

    def _note(self, tensor: torch.Tensor, is_computed: bool) -> Seen:
        key = None if is_computed else self._keys.get(id(tensor))
        values = None if is_computed else tensor if key else tensor.clone()
        seen = Seen(tuple(tensor.shape), dtype_name(tensor.dtype), values, key)
        if is_computed and tensor.numel():
            self._computed.add(tensor.untyped_storage().data_ptr())
        self._seen[id(tensor)] = tensor, _version(tensor), seen
        return seen


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def within(nested: Any, kind: Any) -> Iterator[Any]:
    if isinstance(nested, kind):
        yield nested
    elif isinstance(nested, list | tuple | dict):
        for each in nested.values() if isinstance(nested, dict) else nested:
            yield from within(each, kind)


def _version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


@contextmanager
def _watching(root: nn.Module, scopes: list[tuple[str, nn.Module]]) -> Iterator[None]:
    """Put `root` in eval mode for a while, and keep in `scopes` the modules that are running."""
    paths = {module: path for path, module in root.named_modules()}

    def leave(*_: object) -> None:
        scopes.pop()

    scopes.append(("", root))
    with ExitStack() as undo:
        for module in paths:
            undo.callback(setattr, module, "training", module.training)
            undo.enter_context(
                module.register_forward_pre_hook(lambda m, _: scopes.append((paths[m], m)))
            )
            undo.enter_context(module.register_forward_hook(leave))
        root.eval()
        try:
            yield
        except (AssertionError, RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InteropError(f"the module fails on the example inputs: {error}") from error


def _named(result: Any) -> dict[str, torch.Tensor]:
    """Nested tuples, such as an LSTM's, are laid flat, and None is left out."""
    if hasattr(result, "_asdict"):
        result = result._asdict()
    elif isinstance(result, list | tuple):
        result = {f"output_{i}": each for i, each in enumerate(_flat(result))}
    named = result if isinstance(result, Mapping) else {"output": result}
    require(
        all(isinstance(each, torch.Tensor) for each in named.values()),
        "expected the module to return a tensor, or a tuple or dict of tensors",
    )
    return {str(name): tensor for name, tensor in named.items()}


def _flat(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        if item is not None:
            yield from _flat(item) if isinstance(item, list | tuple) else [item]
