"""The commands, for tensors."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

from interop.api.models import read_model
from interop.api.tensors import input_format, output_format, read_tensors, write_tensors
from interop.cli.options import divided
from interop.cli.output import counted, print_facts, print_json, print_table, spinner
from interop.errors import InteropError
from interop.formats import module_of
from interop.runtimes.verdict import Verdict
from interop.storage.places import place_of, source_at
from interop.tensors.digest import describe, digest_of, signature_of
from interop.tensors.dtypes import Tensors, plain


def reader_of(path: str, format: str | None) -> Any:
    return module_of(input_format(source_at(path), format), "tensors").read


def read(sources: list[str], format: str | None, **options: Any) -> Tensors:
    """The tensors of several files together, where an unnamed one takes its file's name."""
    names, tensors = options.pop("tensor", None), {}
    for path in sources:
        for name, array in read_tensors(path, format, **options).items():
            name = name or (PurePath(place_of(path).name).stem if len(sources) > 1 else "")
            if name in tensors:
                raise InteropError(f"{path}: an earlier file has a tensor named {name!r} too")
            tensors[name] = array
    return chosen(tensors, names, sources[0])


def chosen(tensors: Tensors, names: list[str] | None, source: str) -> Tensors:
    for name in set(names or ()) - set(tensors):
        raise InteropError(f"{source}: it has no tensor {name!r}, only {', '.join(tensors):.200}")
    return {name: tensors[name] for name in names or tensors}


def convert_from(
    tensors_of: Callable[..., Tensors],
    sources: list[str],
    output: str,
    format: str | None,
    to: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    to, names = output_format(place_of(output), to), options.pop("tensor", None)
    reading, writing = divided(options, module_of(to, "tensors").write, "cast", "overwrite")
    tensors = chosen(tensors_of(sources, format, **reading), names, sources[0])
    if to == "arrow":  # It needs all of them row-major at once, so each copy replaces its source.
        for name in tensors:
            tensors[name] = plain(tensors[name])
    write_tensors(tensors, output, to, **writing)
    if as_json:
        print_json({"format": to, "output": output, "tensors": len(tensors)})
    else:
        print(f"Wrote {counted(len(tensors), 'tensor')} to {output} ({to}).")


def _padded(sources: list[str], format: str | None, **options: Any) -> Tensors:
    from interop.cli import sequences
    from interop.formats.common.exports.sequences import whole

    dropped = options.pop("drop", ())
    return whole(sequences.read(sources, format, **options).drop(*dropped))


def _weights(sources: list[str], format: str | None, **options: Any) -> Tensors:
    model = read_model(sources[0], format=format, **options)
    if model.seed is not None and "seed" not in options:
        raise InteropError(f"{sources[0]} has no weights; --seed N would draw untrained ones")
    return model.state_dict()


convert = partial(convert_from, read)
convert_from_sequences = partial(convert_from, _padded)
convert_from_model = partial(convert_from, _weights)


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    described = describe(read([path], format, **options))
    facts = {"path": path, "kind": "tensors", "format": input_format(source_at(path), format)}
    show(facts, described, as_json)


def show(facts: dict[str, Any], described: list[dict[str, Any]], as_json: bool) -> None:
    digest = digest_of(described) if all(each["sha256"] for each in described) else None
    if as_json:
        print_json(facts | {"digest": digest, "tensors": described})
        return
    absent = "left out, since it hashes the padding too; --json hashes up to 16 GiB"
    print_facts((facts | {"digest": digest or absent}).items())
    rows = (
        [repr(each["name"])[1:-1] or "(unnamed)", signature_of(each), (each["sha256"] or "-")[:16]]
        for each in described
    )
    print_table(["tensor", "type", "SHA-256"], rows)


def check(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    show_checked(path, len(read([path], format, **options)), "tensor", as_json)


def show_checked(path: str, count: int, noun: str, as_json: bool, **further: Any) -> None:
    if as_json:
        print_json({"path": path, "ok": True, f"{noun}s": count} | further)
    else:
        print(f"{path}: {counted(count, noun)}, all well formed; any checksums match.")


def verify(
    path: str, format: str | None, runtimes: list[str] | None, **options: Any
) -> tuple[list[Verdict], dict[str, Any]]:
    """The verdicts, and what reading left out."""
    from interop.runtimes.verify_tasks import verify_tensors

    tensors = read([path], format, **options)
    with spinner() as status:
        return list(verify_tensors(tensors, runtimes, status)), {}
