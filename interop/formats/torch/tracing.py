"""Reading a live PyTorch module.

It is run at several sizes. Where the calls differ only in numbers that follow those sizes, as in
`x.view(batch, steps, heads, -1)`, the model computes the numbers, and the sizes stay free.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from interop.errors import InteropError
from interop.formats.torch import calls, layer_calls
from interop.formats.torch.recording import Call, Recording, Seen, within
from interop.formats.torch.sites import Site, Trace
from interop.models.builder import UNKNOWN
from interop.models.graph import Model
from interop.models.refusals import require
from interop.models.tolerance import gap, measure_outputs
from interop.models.values import BATCH, Value, is_fixed, shape_text

_READERS = calls.READERS | layer_calls.READERS
_BATCHES = (2, 5, 3, 4)
_OF_SEQUENCES = {
    *("embedding", "lstm", "gru", "rnn_tanh", "rnn_relu", "matmul", "bmm", "einsum"),
    *("multi_head_attention_forward", "scaled_dot_product_attention"),
}
Axes = dict[tuple[int, int], str]
"""The name of each free size, by input and axis."""


def from_torch(
    module: nn.Module, examples: Sequence[Any], free_axes: Sequence[int] | None
) -> Model:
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
        own, batch = Recording(module, given), len(given[0])
        require(all(len(x) == batch > 0 for x in given), "the examples need one batch size, from 1")
        if free_axes:
            return _read_free(module, own, _axes(given, free_axes))
        if free_axes is None and any(call.kind in _OF_SEQUENCES for call in own.calls):
            for axes in _time_axes(given):
                with suppress(InteropError):
                    return _read_free(module, own, axes)
        try:
            runs = [Recording(module, _resized(given, size, {})) for size in _BATCHES[:3]]
        except InteropError:
            model = _read(module, [own], {})
            note = f"the module runs only on batches of {batch}, and so does the model"
            return replace(model, notes=(*model.notes, note))
        return _read(module, runs, {(at, 0): BATCH for at in range(len(given))})


def _axes(given: Sequence[torch.Tensor], axes: Sequence[int]) -> Axes:
    """Inputs share a free size if their examples do."""
    rank = max(x.ndim for x in given)
    require(
        all(type(axis) is int and 0 < axis < rank for axis in axes),
        f"expected axes from 1 to {rank - 1} for free_axes, found {axes!r}",
    )
    names: dict[object, str] = {}
    return {
        (at, axis): names.setdefault((axis, x.shape[axis]), f"T{len(names) + 1}" if names else "T")
        for at, x in enumerate(given)
        for axis in axes
        if axis < x.ndim
    }


def _time_axes(given: Sequence[torch.Tensor]) -> Iterator[Axes]:
    """The likeliest first: axis 1 of all inputs, and then of those that are not plain features."""
    is_sequence = [x.ndim == 3 or (x.ndim == 2 and not x.is_floating_point()) for x in given]
    if any(is_sequence):
        yield (every := _axes(given, [1]))
        if (some := {key: name for key, name in every.items() if is_sequence[key[0]]}) != every:
            yield some


def _read_free(module: nn.Module, own: Recording, axes: Axes) -> Model:
    """A table of positions may allow only shorter examples, and a window only longer ones."""
    given = own.examples
    lengths = {name: given[at].shape[axis] for (at, axis), name in axes.items()}

    def recorded(longer: bool) -> Iterator[Recording]:
        for run, batch in enumerate(_BATCHES):
            sizes = {}
            for place, (name, n) in enumerate(lengths.items()):
                others = (
                    (n + 1, 2 * n + 3, 4 * n + 7) if longer else (n - 1, n // 2 + 1, n // 4 + 2)
                )
                sizes[name] = max(others[(run + place) % 3], 1) if run else n
            free = {key: sizes[name] for key, name in axes.items()}
            yield Recording(module, _resized(given, batch, free))

    is_short = min(lengths.values()) < 16
    try:
        runs = list(recorded(is_short))
    except InteropError:
        runs = list(recorded(not is_short))
    return _read(module, runs, axes | {(at, 0): BATCH for at in range(len(given))})


def _resized(
    given: Sequence[torch.Tensor], batch: int, sizes: Mapping[tuple[int, int], int]
) -> list[torch.Tensor]:
    """The examples, cut or repeated."""
    found = list(given)
    for (at, axis), size in [*(((at, 0), batch) for at in range(len(given))), *sizes.items()]:
        x = found[at]
        found[at] = x.index_select(axis, torch.arange(size, device=x.device) % x.shape[axis])
    return found


def _read(module: nn.Module, runs: Sequence[Recording], axes: Axes) -> Model:
    require(
        len({tuple((call.kind, len(call.results)) for call in run.calls) for run in runs}) == 1,
        "the module makes other calls at other sizes, so those sizes cannot be free",
    )
    trace = Trace(module)
    builder, inputs = trace.builder, list(zip(*(run.inputs for run in runs), strict=True))
    for at, seen in enumerate(inputs):
        name = f"input_{at}" if inputs[1:] else "input"
        with builder.refusals.about(name, "", "input"):
            shape = [axes.get((at, axis), size) for axis, size in enumerate(seen[0].shape)]
            trace.bind(seen, builder.input(name, shape, seen[0].dtype))
    builder.refusals.raise_any()
    for alike in zip(*(run.calls for run in runs), strict=True):
        _read_call(trace, alike)
    outputs = {}
    for name in runs[0].outputs:
        with builder.refusals.about(name, "", "output"):
            outputs[name] = trace.value([run.outputs[name] for run in runs])
    model = builder.finish(outputs)
    for run in runs[:2]:
        _check(model, run)
    return model


def _read_call(trace: Trace, alike: Sequence[Call]) -> None:
    call, results = alike[0], list(zip(*(each.results for each in alike), strict=True))
    taken = list(within(call.arguments, Seen))
    is_fixed_call = all(each.values is not None for each in taken) and trace.are_same(results)
    if is_fixed_call and not any(map(trace.is_weighty, taken)):
        return
    if is_fixed_call and call.kind not in _READERS:  # Such as a weight norm.
        trace.folded.update(call.results)
        return
    site, made = Site(trace, call, results), [UNKNOWN] * len(results)
    with trace.builder.refusals.about(site.label, site.described):
        require(results, "it hands a tensor's values to Python")
        require(call.kind in _READERS, "this operation is not supported")
        args, kwargs = trace.argument([each.arguments for each in alike])
        try:
            found = _READERS[call.kind](site, *args, **kwargs)
        except TypeError as error:
            raise InteropError(f"these arguments are not supported ({error})") from error
        values = [found] if isinstance(found, Value) else list(found)
        for value, seen in zip(values, results, strict=False):
            _require_fit(value, seen)
        made[: len(values)] = values[: len(made)]
    for seen, value in zip(results, made, strict=True):
        trace.bind(seen, value)


def _require_fit(value: Value, seen: Sequence[Seen]) -> None:
    for each in seen:
        require(
            (value.dtype, value.rank) == (each.dtype, len(each.shape))
            and all(
                a == b or not is_fixed([a]) for a, b in zip(value.shape, each.shape, strict=True)
            ),
            f"expected it to give {value.signature}, found {each.dtype}{shape_text(each.shape)}",
        )


def _check(model: Model, run: Recording) -> None:
    """This catches what no call shows. It is wide, since a GPU may round to TF32."""
    ours = measure_outputs(model, [each.numpy(force=True) for each in run.examples]).values()
    for (name, theirs), found in zip(run.results.items(), ours, strict=True):
        wanted = theirs.numpy(force=True).astype(np.float64)
        scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        difference = gap(found.values, wanted, scale / 100 + 100 * found.rounding.max(initial=0))
        require(
            difference.close,
            f"its output {name!r} is {difference.largest:.3g} away from that of the layers that "
            "were traced, so it does something outside PyTorch's functions",
        )


def _example(given: Any, device: torch.device) -> torch.Tensor:
    tensor = given.detach() if isinstance(given, torch.Tensor) else torch.tensor(np.array(given))
    require(tensor.ndim, "an example input needs a batch axis")
    return tensor.to(device)
