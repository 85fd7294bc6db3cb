"""The order in which Keras holds a model's layers. It finds their weights by that alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

_Call = TypeVar("_Call", bound=Hashable)
_Layer = TypeVar("_Layer", bound=Hashable)


def layers_in_order(
    outputs: Sequence[_Call],
    sources: Callable[[_Call], Sequence[_Call]],
    layer_of: Callable[[_Call], _Layer],
) -> list[_Layer]:
    """Those farthest from the outputs come first. Ties go to the one that a search meets first."""
    depths = _depths(outputs, sources, layer_of)[1]
    return sorted(depths, key=lambda layer: -depths[layer])


def calls_in_order(
    outputs: Sequence[_Call],
    sources: Callable[[_Call], Sequence[_Call]],
    layer_of: Callable[[_Call], _Layer],
) -> list[_Call]:
    """The order in which Keras runs them."""
    depths = _depths(outputs, sources, layer_of)[0]
    return sorted(depths, key=lambda call: -depths[call])


def _depths(
    outputs: Sequence[_Call],
    sources: Callable[[_Call], Sequence[_Call]],
    layer_of: Callable[[_Call], _Layer],
) -> tuple[dict[_Call, int], dict[_Layer, int]]:
    met: dict[_Call, Sequence[_Call]] = {}
    finished, pending = [], [(call, False) for call in reversed(outputs)]
    while pending:
        call, is_finished = pending.pop()
        if is_finished:
            finished.append(call)
        elif call not in met:
            met[call] = sources(call)
            pending += [(call, True), *((each, False) for each in reversed(met[call]))]
    of_calls, of_layers = defaultdict[_Call, int](int), dict.fromkeys(map(layer_of, met), 0)
    for call in reversed(finished):
        depth = of_layers[layer_of(call)] = of_calls[call] = max(
            of_calls[call], of_layers[layer_of(call)]
        )
        for source in met[call]:
            of_calls[source] = max(of_calls[source], depth + 1)
    return of_calls, of_layers
