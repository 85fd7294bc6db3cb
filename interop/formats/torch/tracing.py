"""Reading a live PyTorch module, by watching the functions that it calls on an example.

That sees through any Python in `forward`. Whatever is computed without the inputs, such as a
weight norm, is a constant.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from interop.errors import InteropError
from interop.formats.torch.calls import READERS
from interop.formats.torch.sites import Site, Traced
from interop.models.builder import UNKNOWN, Builder
from interop.models.graph import Model, Value
from interop.models.layers import shape_text
from interop.models.refusals import FollowsRefusalError, require
from interop.models.tolerance import gap, measure_outputs

_HARMLESS = {
    *("size", "dim", "ndimension", "numel", "len", "stride", "is_contiguous", "is_floating_point"),
    *("new_ones", "new_zeros", "ones_like", "zeros_like", "repr", "format", "hash"),
}
"""What these give does not depend on a tensor's values, or does not reach the output."""


class _Tracked(NamedTuple):
    tensor: torch.Tensor
    version: int
    value: Traced


def from_torch(module: nn.Module, examples: Sequence[Any]) -> Model:
    require(
        isinstance(module, nn.Module), f"expected a torch.nn.Module, found {type(module).__name__}"
    )
    require(
        not any(isinstance(each, torch.jit.ScriptModule) for each in module.modules()),
        "TorchScript cannot be read; pass the module that it was made from",
    )
    require(examples, "give an example of each input, with a batch axis")
    with torch.inference_mode(False), torch.no_grad():
        device = next(module.parameters(), torch.empty(0)).device
        given = [_example(each, device) for each in examples]
        tracer = _Tracer(module, len(given[0]))
        inputs = [each.clone() for each in given]
        for name, tensor in zip(_input_names(len(inputs)), inputs, strict=True):
            tracer.declare(name, tensor)
        with _watching(module, tracer.scopes), tracer:
            results = _named(module(*inputs))
    model = tracer.finish(results)
    ours = measure_outputs(model, [each.numpy(force=True) for each in given]).values()
    for (name, theirs), found in zip(results.items(), ours, strict=True):
        # This catches what the tracer cannot see. It is wide, since a GPU may round to TF32.
        wanted = theirs.numpy(force=True)
        scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        difference = gap(found.values, wanted, scale / 100 + 100 * found.rounding.max())
        require(
            difference.close,
            f"its output {name!r} is {difference.largest:.3g} away from that of the layers that "
            "were traced, so it does something outside PyTorch's functions",
        )
    return model


class _Tracer(torch.overrides.TorchFunctionMode):
    def __init__(self, module: nn.Module, batch_size: int) -> None:
        super().__init__()
        self.builder = Builder(type(module).__name__)
        self.scopes: list[tuple[str, nn.Module]] = []
        self._batch_size = batch_size
        self._tracked: dict[int, _Tracked] = {}
        self._keys = {id(tensor): key for key, tensor in module.state_dict(keep_vars=True).items()}

    def declare(self, name: str, tensor: torch.Tensor) -> None:
        dtype = str(tensor.dtype).removeprefix("torch.")
        require(len(tensor) == self._batch_size > 0, "the examples need one batch size, from 1")
        value = self.builder.attempt(
            name, "", lambda: self.builder.input(name, tuple(tensor.shape[1:]), dtype), "input"
        )
        self.builder.refusals.raise_any()
        self._track(tensor, value)

    def finish(self, results: Mapping[str, torch.Tensor]) -> Model:
        outputs = {}
        for name, tensor in results.items():
            with self.builder.refusals.about(name, "", "output"):
                value = self._value_of(tensor)
                require(isinstance(value, Value), "no layer gives it")
                outputs[name] = value
        return self.builder.finish(outputs)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        used = [each for each in _tensors((args, kwargs)) if id(each) in self._tracked]
        changed = [each for each in used if each._version != self._tracked[id(each)].version]
        result = func(*args, **kwargs)
        name = getattr(func, "__name__", "call")
        if name == "__get__":
            name = func.__self__.__name__  # type: ignore[attr-defined]
            if not isinstance(result, torch.Tensor):
                return result
        kind = name.strip("_")
        if not used or kind in _HARMLESS:
            return result
        path, module = self.scopes[-1]
        site = Site(self.builder, kind, path, module, result, self._keys)
        value: Traced = UNKNOWN
        with self.builder.refusals.about(site.name, site.described):
            require(not changed, "its input was changed in place, through another view")
            require(kind in READERS, "this operation is not supported")
            value = self._read(site, args, kwargs)
        for tensor in _tensors(result):
            self._track(tensor, value)
        if name == "__setitem__":
            self._track(args[0], UNKNOWN)
        return result

    def _read(self, site: Site, args: Any, kwargs: dict[str, Any]) -> Traced:
        before = len(self.builder.refusals)
        try:
            value = READERS[site.kind](
                site, *map(self._swapped, args), **{k: self._swapped(v) for k, v in kwargs.items()}
            )
        except TypeError as error:
            raise InteropError(f"these arguments are not supported ({error})") from error
        if len(self.builder.refusals) > before:
            raise FollowsRefusalError
        if isinstance(value, Value):
            shape = next(_tensors(site.result)).shape
            require(
                shape == (self._batch_size, *value.shape),
                f"expected it to give {shape_text(value.shape)}, found {list(shape)}",
            )
        return value

    def _swapped(self, argument: Any) -> Any:
        """With our values in the place of the tensors that depend on the inputs."""
        if isinstance(argument, list | tuple):
            return tuple(map(self._swapped, argument))
        return self._tracked[id(argument)].value if id(argument) in self._tracked else argument

    def _value_of(self, tensor: torch.Tensor) -> Any:
        tracked = self._tracked.get(id(tensor))
        require(not tracked or tracked.version == tensor._version, "it was changed through a view")
        return tracked and tracked.value

    def _track(self, tensor: torch.Tensor, value: Traced) -> None:
        self._tracked[id(tensor)] = _Tracked(tensor, tensor._version, value)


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
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InteropError(f"the module fails on the example inputs: {error}") from error


def _example(given: Any, device: torch.device) -> torch.Tensor:
    tensor = given.detach() if isinstance(given, torch.Tensor) else torch.tensor(np.array(given))
    require(tensor.ndim, "an example input needs a batch axis")
    return tensor.to(device)


def _input_names(count: int) -> list[str]:
    return ["input"] if count == 1 else [f"input_{i}" for i in range(count)]


def _named(result: Any) -> dict[str, torch.Tensor]:
    if hasattr(result, "_asdict"):
        result = result._asdict()
    elif isinstance(result, list | tuple):
        result = {f"output_{i}": each for i, each in enumerate(result)}
    named = result if isinstance(result, Mapping) else {"output": result}
    require(
        all(isinstance(each, torch.Tensor) for each in named.values()),
        "expected the module to return a tensor, or a tuple or dict of tensors",
    )
    return {str(name): tensor for name, tensor in named.items()}


def _tensors(nested: Any) -> Iterator[torch.Tensor]:
    if isinstance(nested, torch.Tensor):
        yield nested
    elif isinstance(nested, list | tuple | dict):
        for each in nested.values() if isinstance(nested, dict) else nested:
            yield from _tensors(each)
