"""The commands, for models."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from interop.api.fetching import local_with_siblings
from interop.api.identify import identify
from interop.api.models import notes_on, read_model, size_of, summary_of
from interop.cli.output import print_facts, print_json, print_notes, print_table, spinner
from interop.errors import InteropError, attributed_to
from interop.storage.places import source_at

if TYPE_CHECKING:
    from interop.models.graph import Model, Node
    from interop.models.values import Value
    from interop.runtimes.verify_model import Verdict


def info(path: str, source_format: str | None, as_json: bool, **options: Any) -> None:
    model = read_model(path, format=source_format, **options)
    facts = {"path": path, "kind": "model", "format": identify(path, source_format, "model").format}
    notes = _note(path, model)
    inputs = {value.name: value for value in model.inputs}
    if as_json:
        print_json(
            facts
            | summary_of(model)
            | {
                "name": model.name,
                "inputs": [_described(*each) for each in inputs.items()],
                "outputs": [_described(*each) for each in model.outputs.items()],
                "layers": list(map(_layer, model.nodes)),
                "losses": {name: asdict(loss) for name, loss in model.losses.items()},
                "encoding": model.encoding and model.encoding.to_json(),
                "notes": notes,
            }
        )
        return
    lines = [*facts.items(), ("parameters", f"{model.parameters:,}")]
    lines += [("encoding", _shown(str(model.encoding)))] if model.encoding else []
    for noun, values in (("input", inputs), ("output", model.outputs)):
        lines += [(noun, f"{_shown(name)} {value.signature}") for name, value in values.items()]
    lines += [("loss", f"{_shown(name)}: {loss}") for name, loss in model.losses.items()]
    print_facts(lines)
    previous = [model.inputs[0], *(node.output for node in model.nodes)]
    headings = ["layer", "kind", "shape", "parameters", "from", "options"]
    print_table(headings, map(_layer_row, model.nodes, previous))


def check(path: str, source_format: str | None, as_json: bool, **options: Any) -> None:
    try:
        model = read_model(path, format=source_format, **options)
        with attributed_to(path):
            model.check()
    except InteropError as error:
        if as_json:
            print_json({"path": path, "ok": False, "error": str(error)})
        raise
    notes = _note(path, model)
    if as_json:
        print_json({"path": path, "ok": True} | summary_of(model) | {"notes": notes})
    else:
        print(f"{path}: {size_of(model)}; every shape fits and every weight is finite.")


def diff(
    a: str,
    b: str,
    from_a: str | None,
    from_b: str | None,
    atol: float | None,
    rtol: float | None,
    as_json: bool,
    **options: Any,
) -> bool:
    """`weights` go onto A if it has none of its own, and otherwise onto B."""
    from interop.api.trial_inputs import examples_in
    from interop.models.comparison import compare, too_steady
    from interop.models.examples import EXAMPLES

    weights, seed = options.pop("weights", None), options.pop("seed", 0)
    data, key = options.pop("data", None), options.pop("key", None)
    left = _read_seeded(a, from_a, seed, **options)
    if weights and left.seed is not None:
        left = _read_seeded(a, from_a, seed, weights=weights, key=key, **options)
        weights = key = None
    right = _read_seeded(b, from_b, seed, weights=weights, key=key, **options)
    given = examples_in(data, {a: left, b: right}) if data else None
    result = compare(left, right, atol, rtol, seed, given and given.inputs)
    notes = _note(a, left) + _note(b, right, [*result.notes, *(given.notes if given else ())])
    if as_json:
        outputs = [
            {"name": name, "equal": each.close, "largest_error": _finite(each.largest)}
            for name, each in result.outputs.items()
        ]
        print_json(
            {"equal": result.equal, "structure": result.structure, "outputs": outputs}
            | {"inconclusive": result.unproven}
            | {"first_layer": dict(zip("ab", result.layers, strict=True))}
            | {"atol": atol, "rtol": rtol, "notes": notes}
        )
    elif result.equal:
        largest = max(each.largest for each in result.outputs.values())
        examples = given.description if given else f"{EXAMPLES} seeded examples"
        print(f"equal: largest error {largest:.2g} on {examples}")
    elif not result.differs:
        print("inconclusive:", *map(too_steady, result.unproven), sep="\n  ")
        print("  the layers before it differ; compare one of them with --outputs LAYER")
    else:
        lines = result.structure + [
            f"output {_shown(name)}: largest error {each.largest:.3g}"
            for name, each in result.outputs.items()
            if not each.close
        ]
        places = [
            f"{_shown(n)} in {side}" for side, n in zip("AB", result.layers, strict=True) if n
        ]
        if places:
            lines.append(f"first layer that diverges: {', '.join(places)}")
        print("different:", *lines, sep="\n  ")
    return result.equal


def verify(
    path: str,
    source_format: str | None,
    runtimes: Sequence[str] | None,
    as_json: bool,
    **options: Any,
) -> bool:
    from interop.api.trial_inputs import examples_in
    from interop.runtimes.verify_model import Source
    from interop.runtimes.verify_model import verify as run_verification

    seed, data = options.pop("seed", 0), options.pop("data", None)
    model = _read_seeded(path, source_format, seed, **options)
    given = examples_in(data, {path: model}) if data else None
    form = identify(path, source_format, "model")
    with spinner() as status:
        original = None
        if form.opened_by and not options.get("weights"):
            is_whole = not options.get("outputs")
            original = Source(form.opened_by, local_with_siblings(source_at(path), form), is_whole)
        inputs = given and given.inputs
        verdicts = list(run_verification(model, runtimes, seed, original, status, inputs))
    notes = _note(path, model, [f"it ran on {given.description}", *given.notes] if given else ())
    equal = all(verdict.status == "equal" for verdict in verdicts if verdict.required)
    if as_json:
        results = [asdict(v) | {"largest_error": _finite(v.largest_error)} for v in verdicts]
        print_json({"path": path, "equal": equal, "results": results, "notes": notes})
        return equal
    headings = ["runtime", "library", "route", "largest error", "result"]
    print_table(headings, map(_verdict_row, verdicts))
    for verdict in verdicts:
        if verdict.status == "failed":
            print(f"\n{verdict.runtime}: {verdict.detail}", file=sys.stderr)
    return equal


def _read_seeded(path: str, named: str | None, seed: int, **options: Any) -> "Model":
    """Here the seed is that of the inputs, so only a format that draws weights is given it."""
    if "seed" in identify(path, named, "model").read.names:
        options["seed"] = seed
    return read_model(path, format=named, **options)


def _note(path: str, model: "Model", further: Iterable[str] = ()) -> list[str]:
    return print_notes([*notes_on(path, model), *further])


def _shown(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return None if number == math.inf else number


def _described(name: str, value: "Value") -> dict[str, Any]:
    shape = [size if isinstance(size, int) else None for size in value.shape]
    return {"name": name, "dtype": value.dtype, "shape": shape}


def _layer(node: "Node") -> dict[str, Any]:
    return _described(node.name, node.output) | {
        "kind": node.layer.kind,
        "options": node.layer.options,
        "inputs": [value.name for value in node.sources],
        "parameters": node.parameters,
    }


def _layer_row(node: "Node", previous: "Value") -> list[str]:
    from interop.models.display import operands_of, options_of

    is_next = node.sources == [previous] and len(node.inputs) == 1
    return [
        _shown(node.name),
        node.layer.kind,
        node.output.signature.removeprefix("float32"),
        f"{node.parameters:,}" if node.stored or node.parameters else "",
        "" if is_next else ", ".join(map(_shown, operands_of(node))),
        " ".join(f"{name}={text}" for name, text in options_of(node).items()),
    ]


def _verdict_row(verdict: "Verdict") -> list[str]:
    detail = (verdict.detail or "").partition("\n")[0].rstrip(":")
    return [
        verdict.runtime,
        verdict.library or "-",
        verdict.route,
        "-" if verdict.largest_error is None else f"{verdict.largest_error:.2g}",
        f"{verdict.status}: {detail}" if detail else verdict.status,
    ]
