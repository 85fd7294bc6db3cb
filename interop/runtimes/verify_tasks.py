"""Verifying tensors, examples, sequences and batches, by what each runtime describes."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from interop.api.examples import write_examples
from interop.api.records import read_records
from interop.api.sequences import write_sequences
from interop.errors import InteropError, RefusedError, require_choice
from interop.examples.dataset import Examples
from interop.formats import form_of
from interop.formats.common.declaration import Verb
from interop.formats.common.exports.reader import Export
from interop.formats.common.exports.sequences import BATCH_SIZE, padded_somewhere
from interop.formats.dl4j.datasets import grouped
from interop.loader.batch import ExampleBatch
from interop.loader.buckets import POOL_BATCHES
from interop.loader.loader import Loader
from interop.loader.symmetries import Turning
from interop.records.rebatch import rebatch
from interop.records.trainer import Roles, as_matrix, by_position
from interop.runtimes.languages import RUNTIMES
from interop.runtimes.process import ProgramError
from interop.runtimes.runtime import Runtime
from interop.runtimes.verdict import Verdict, obstacle_to
from interop.sequences.dataset import Sequences
from interop.sequences.padding import pad
from interop.tensors.digest import describe, signature_of
from interop.tensors.dtypes import FLOAT8, Tensors

Status = Callable[[str], None]
Described = list[dict[str, Any]]

_LOADER_SETTINGS: dict[str, Any] = {"batch_size": 64, "seed": 1, "window": 8192}
_LOADER_BATCHES = 8
_LOADER_DEFAULTS: dict[str, Any] = {
    "shuffle": True,
    "sample": 1.0,
    "rank": 0,
    "world_size": 1,
    "drop_last": False,
}
_EXPORT_BYTES = 1 << 27


class Trial(NamedTuple):
    """A task for an adapter, and the batches of tensors that it should describe."""

    route: str
    task: dict[str, Any]
    expected: list[Described]
    size: int
    """The number of records, sequences or tensors."""
    remark: str | None = None
    columns: Mapping[str, str] | None = None
    """The digests that it should report, in place of batches."""


def verify_tensors(
    tensors: Tensors, names: Sequence[str] | None, status: Status
) -> Iterator[Verdict]:
    return _each_runtime(names, status, partial(tensor_trials, tensors))


def verify_sequences(
    sequences: Sequences, names: Sequence[str] | None, status: Status
) -> Iterator[Verdict]:
    return _each_runtime(names, status, partial(_sequence_and_loader_trials, sequences))


def verify_examples(
    examples: Examples, names: Sequence[str] | None, status: Status
) -> Iterator[Verdict]:
    return _each_runtime(names, status, partial(example_trials, examples))


def tensor_trials(tensors: Tensors, runtime: Runtime, scratch: Path) -> Iterator[Trial]:
    """Each runtime reads safetensors, and Java and C# their framework's own format too."""
    for route in runtime.tensor_routes:
        form = form_of(route, "tensors")
        dtypes = set(form.read.module.DTYPES) - {*FLOAT8, *runtime.lacking_dtypes}
        names = [name for name, array in tensors.items() if array.dtype.name in dtypes]
        # Numbers for names suit every route, and keep a lone tensor from being written bare.
        numbered = {str(number): tensors[name] for number, name in enumerate(names)}
        cast(Verb, form.write)(numbered, scratch / route)
        expected = [each | {"label": names[int(each["name"])]} for each in describe(numbered)]
        lacking = sorted({array.dtype.name for array in tensors.values()} - dtypes)
        remark = f"left out {' and '.join(lacking)}, which it lacks" if lacking else None
        task = {"task": "tensors", "route": route, "path": scratch / route}
        yield Trial(route, task, [expected], len(names), remark)


def sequence_trials(
    sequences: Sequences, runtime: Runtime, scratch: Path, batch_size: int = BATCH_SIZE
) -> Iterator[Trial]:
    """Each runtime pads the canonical form itself, and reads a fresh export of its own."""
    paths = {"arrow": scratch / "sequences.arrow", runtime.export: scratch / "export"}
    write_sequences(sequences, paths["arrow"])
    refusals = {}
    try:
        write_sequences(sequences, paths[runtime.export], runtime.export, batch_size=batch_size)
    except RefusedError as error:
        refusals[runtime.export] = str(error.__cause__)
    for route, path in paths.items():
        task = {"task": "sequences", "route": route, "path": path, "batch_size": batch_size}
        if route in refusals:
            yield Trial(route, task, [], 0, refusals[route])
        else:
            batches = map(describe, _as_loaded(sequences, route, batch_size))
            yield Trial(route, task, list(batches), len(sequences))


def _as_loaded(sequences: Sequences, route: str, batch_size: int) -> Iterator[Tensors]:
    masked = set() if route == "arrow" else padded_somewhere(sequences, batch_size)
    for batch in rebatch(sequences.batches(), batch_size):
        tensors = pad(sequences.layout, batch, masked)
        if route == "gotch":
            tensors = {
                name: a.view("uint8") if a.dtype == bool else a for name, a in tensors.items()
            }
        yield _with_whole_groups(tensors) if route == "dl4j" else tensors


def _with_whole_groups(tensors: Tensors) -> Tensors:
    groups = grouped(tensors).items()
    return {f"{group}_{n}": each for group, arrays in groups for n, each in enumerate(arrays)}


def _sequence_and_loader_trials(
    sequences: Sequences, runtime: Runtime, scratch: Path
) -> Iterator[Trial]:
    yield from sequence_trials(sequences, runtime, scratch)
    yield table_batches(scratch / "sequences.arrow", runtime.export == "dl4j")


def example_trials(examples: Examples, runtime: Runtime, scratch: Path) -> Iterator[Trial]:
    """Each runtime reads the canonical form and a fresh export of its own, and runs its loader."""
    write_examples(examples, path := scratch / "examples.arrow")
    task = {"task": "examples", "route": "arrow", "path": path}
    yield Trial("arrow", task, [], len(examples), columns=examples.digest().columns)
    first = examples[: max(1, _EXPORT_BYTES // examples.row_bytes)]
    try:
        trial = example_export(first, runtime.export, scratch / "export")
        yield trial._replace(remark="the first of them" if len(first) < len(examples) else None)
    except InteropError as error:
        yield Trial(runtime.export, task, [], 0, str(error))
    yield table_batches(path, runtime.export == "dl4j")


def example_export(examples: Examples, route: str, folder: Path, batch_size: int = 256) -> Trial:
    """The runtime should see the tensors that Python finds there, which must be the examples."""
    write_examples(examples, folder, route, batch_size=batch_size)
    export, codec = Export(folder), form_of(route, "examples").read.module.CODEC
    if export.table(codec, True).digest() != examples.digest():
        raise InteropError(f"a {route} export would change the bits of these examples")
    files = ([folder / name for name in batch.files] for batch in export.manifest.batches)
    task = {"task": "examples", "route": route, "path": folder}
    return Trial(route, task, [describe(codec.load(each)) for each in files], len(examples))


def table_batches(
    path: Path, is_dl4j: bool, count: int | None = _LOADER_BATCHES, epoch: int = 0, **given: Any
) -> Trial:
    """The first batches of a seeded epoch over canonical examples or sequences."""
    settings: dict[str, Any] = _LOADER_DEFAULTS | _LOADER_SETTINGS | given
    loader = Loader(path, **settings)
    loader.set_epoch(epoch)
    layout = loader.data.layout
    named = partial(_as_in_dl4j, layout.roles) if is_dl4j else _by_role
    expected = [describe(named(batch)) for batch in islice(loader, count)]
    task = {"task": "batches", "route": "arrow", "path": path, "count": count, "epoch": epoch}
    task |= ({"bucket": POOL_BATCHES} if layout.kind == "sequences" else {}) | settings
    return Trial("batches", task, expected, sum(batch[0]["shape"][0] for batch in expected))


def _by_role(batch: ExampleBatch) -> Tensors:
    groups = ("inputs", "targets", "masks")
    return {f"{group}/{name}": x for group in groups for name, x in getattr(batch, group).items()}


def _as_in_dl4j(roles: Roles, batch: ExampleBatch) -> Tensors:
    names, tensors = by_position(roles), {}
    for name, values in (batch.inputs | batch.targets).items():
        classes = roles.classes.get(name, ()) if name in roles.targets else ()
        tensors[names[name]] = as_matrix(values, len(classes))
    for name, mask in batch.masks.items():
        tensors[names[name].replace("_", "_masks_")] = as_matrix(mask)
    return _with_whole_groups(tensors)


def loader_trial(
    path: Path, count: int | None = _LOADER_BATCHES, epoch: int = 0, **given: Any
) -> Trial:
    """The first batches of a seeded epoch over canonical records."""
    records, settings = read_records(path), _LOADER_SETTINGS | given
    try:
        turns = Turning.of(records.layout, None, ()).allowed.tolist()
    except InteropError:  # Its encoding is unsound, which does not keep it from being loaded.
        turns = [0]
    loader = Loader(records, symmetries=turns, **_LOADER_DEFAULTS | settings)
    loader.set_epoch(epoch)
    names = ("planes", "policy", "policy_mask", "outcome", "outcome_mask")
    expected = [
        describe(
            {name: getattr(batch, name) for name in names}
            | {name: np.ma.filled(values, 0) for name, values in batch.extras.items()}
        )
        for batch in islice(loader, count)
    ]
    task = {"task": "batches", "route": "arrow", "path": path, "count": count, "epoch": epoch}
    task |= _LOADER_DEFAULTS | settings | {"symmetries": turns}
    return Trial("batches", task, expected, sum(batch[0]["shape"][0] for batch in expected))


def _each_runtime(
    names: Sequence[str] | None, status: Status, trials: Callable[[Runtime, Path], Iterator[Trial]]
) -> Iterator[Verdict]:
    for name in names or ():
        require_choice("runtime", name, tuple(RUNTIMES))
    for name in dict.fromkeys(names or RUNTIMES):
        status(f"{name}: building the adapter (the first time takes a minute or two)")
        runtime = RUNTIMES[name]()
        obstacle = obstacle_to(runtime)
        status(f"{name}: reading")
        with tempfile.TemporaryDirectory(prefix="interop-verify-") as scratch:
            listed = list(trials(runtime, Path(scratch)))
            if obstacle:
                yield from (replace(obstacle, route=trial.route) for trial in listed)
            else:
                yield from judge(runtime, listed)


def judge(runtime: Runtime, trials: list[Trial]) -> list[Verdict]:
    """A trial that has nothing to show, and a remark to say why, is skipped."""
    real = [trial for trial in trials if trial.size or not trial.remark]
    try:
        results = iter(runtime.perform([trial.task for trial in real]))
    except ProgramError as error:
        return [Verdict(runtime.name, trial.route, "failed", detail=str(error)) for trial in trials]
    return [
        _verdict(runtime, trial, next(results))
        if trial in real
        else Verdict(runtime.name, trial.route, "skipped", detail=trial.remark)
        for trial in trials
    ]


def _verdict(runtime: Runtime, trial: Trial, result: dict[str, Any]) -> Verdict:
    library = f"{result['runtime']}, {result['library']}"
    if "error" in result:
        return Verdict(runtime.name, trial.route, "failed", library, detail=result["error"])
    if trial.columns is not None:
        theirs = result["columns"]
        column = next(
            (name for name, each in trial.columns.items() if theirs.get(name) != each), None
        )
        is_equal = (result["records"], theirs) == (trial.size, trial.columns)
        status = "equal" if is_equal else "different"
        return Verdict(runtime.name, trial.route, status, library, result["records"], column=column)
    found = result["batches"] if "batches" in result else [result["tensors"]]
    for number, (ours, theirs) in enumerate(zip_longest(trial.expected, found)):
        if detail := _first_difference(ours or [], theirs or []):
            detail = f"batch {number}, {detail}" if "batches" in result else detail
            return Verdict(
                runtime.name, trial.route, "different", library, trial.size, detail=detail
            )
    return Verdict(runtime.name, trial.route, "equal", library, trial.size, detail=trial.remark)


def _first_difference(expected: Described, found: Described) -> str | None:
    ours = {each["name"]: each for each in expected}
    theirs = {each["name"]: each for each in found}
    for name in ours | theirs:
        a, b = (signature_of(side[name]) if name in side else "nothing" for side in (ours, theirs))
        label = ours.get(name, {}).get("label", name) or "the tensor"
        if a != b:
            return f"{label}: expected {a}, found {b}"
        if ours[name]["sha256"] != theirs[name]["sha256"]:
            return f"{label}: its bits differ"
    return None
