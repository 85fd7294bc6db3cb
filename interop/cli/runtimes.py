"""`interop verify` and `doctor`."""

import shlex
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from interop.cli.options import (
    Data,
    Dataset,
    From,
    Install,
    Json,
    Kind,
    Seed,
)
from interop.cli.output import print_json, print_table

if TYPE_CHECKING:
    from interop.runtimes.runtime import Runtime
    from interop.runtimes.verdict import Verdict


def verify(
    path: Dataset,
    runtimes: Annotated[
        str | None,
        typer.Option(
            metavar="jvm,dotnet,go",
            help="Default: all; for an export, the one it is for. Models have their own names.",
        ),
    ] = None,
    source_format: From = None,
    as_json: Json = False,
    kind: Kind = None,
    seed: Seed = None,
    data: Data = None,
    **options: Any,
) -> None:
    """Have Java, C# and Go read the data and compare digests, or have each framework run a model.

    The exit status is 0 only if every runtime asked for ran and agreed.
    """
    from interop.cli.examine import commands_for, form_of

    names = None if runtimes is None else [name.strip().lower() for name in runtimes.split(",")]
    options |= {} if seed is None else {"seed": seed}
    options |= {} if data is None else {"data": data}
    kind = form_of(path, source_format, kind, options).kind
    if kind == "model":
        agreed = commands_for(kind).verify(path, source_format, names, as_json, **options)
        raise typer.Exit(0 if agreed else 1)
    verdicts, omissions = commands_for(kind).verify(path, source_format, names, **options)
    equal = all(verdict.status == "equal" for verdict in verdicts)
    if as_json:
        print_json(
            {"path": path, "equal": equal, "results": list(map(asdict, verdicts))} | omissions
        )
    else:
        print_table(["runtime", "library", "route", kind, "result"], map(_row, verdicts))
        failures = {(v.runtime, v.detail): None for v in verdicts if v.status == "failed"}
        for runtime, detail in failures:
            print(f"\n{runtime}: {detail}", file=sys.stderr)
    raise typer.Exit(0 if equal else 1)


def _row(verdict: "Verdict") -> list[str]:
    facts = [
        verdict.column and f"column {verdict.column}",
        verdict.record is not None and f"record {verdict.record}",
        verdict.detail and verdict.detail.partition("\n")[0],
    ]
    where = ", ".join(fact for fact in facts if fact)
    return [
        verdict.runtime,
        verdict.library or "-",
        verdict.route,
        "-" if verdict.records is None else f"{verdict.records:,}",
        f"{verdict.status}: {where}" if where else verdict.status,
    ]


def doctor(
    install: Install = False,
    as_json: Json = False,
) -> None:
    """Say which toolchains are present, or install them."""
    from interop.runtimes import libstdcxx
    from interop.runtimes.cache import cache_folder
    from interop.runtimes.languages import RUNTIMES
    from interop.runtimes.model_hosts import TorchSharp

    native = TorchSharp().native
    if install:
        for chain in (chain for kind in RUNTIMES.values() for chain in kind.toolchains):
            if not chain.find():
                print(f"Installing {chain.package} from conda-forge...", file=sys.stderr)
                chain.install()
        if native.need_newer() and not native.environment():
            print("Installing libstdcxx from conda-forge...", file=sys.stderr)
            libstdcxx.install()
    runtimes = [kind() for kind in RUNTIMES.values()]
    needs = [need for runtime in runtimes for need in _needs(runtime)]
    missing = {runtime.name: runtime.missing() for runtime in runtimes}
    if as_json:
        ready = {name: not lacking for name, lacking in missing.items()}
        torchsharp = {"missing": native.missing(), "environment": native.environment()}
        facts = {"cache": str(cache_folder()), "ready": ready, "needs": needs}
        print_json(facts | {"torchsharp": torchsharp})
        return
    rows = ([n["runtime"], n["name"], n["version"] or "missing", n["path"] or ""] for n in needs)
    print_table(["runtime", "needs", "version", "path"], rows)
    for name, lacking in (missing | {"torchsharp": native.missing()}).items():
        for remedy in lacking:
            print(f"{name} has {remedy}")
    for name, value in native.environment().items():
        print(f"Your own TorchSharp programs need: export {name}={shlex.quote(value)}")


def _needs(runtime: "Runtime") -> list[dict[str, Any]]:
    from importlib import metadata

    found: list[tuple[str, Any, Any]] = []
    for chain in runtime.toolchains:
        tool = runtime.tools.get(chain)
        found.append((chain.name, tool and tool.version, tool and str(tool.program)))
    if runtime.bridge:
        installed = next(iter(metadata.distributions(name=runtime.bridge[1])), None)
        found.append((runtime.bridge[1], installed and installed.version, None))
    return [
        {"runtime": runtime.name, "name": name, "version": version, "path": path}
        for name, version, path in found
    ]
