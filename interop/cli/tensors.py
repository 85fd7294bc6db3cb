"""The commands, for tensors."""

from typing import Any

from interop.api.identify import identify
from interop.api.tensors import open_together as read
from interop.cli.output import print_facts, print_json, print_table, spinner
from interop.runtimes.verdict import Verdict
from interop.tensors.digest import describe, digest_of, signature_of
from interop.wording import counted


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    tensors = read([path], format, **options)
    found = identify(path, format, "tensors").format
    facts: dict[str, Any] = {"path": path, "kind": "tensors", "format": found}
    if tensors.metadata:
        facts["metadata"] = tensors.metadata if as_json else f"{tensors.metadata!r:.200}"
    show(facts, describe(tensors), as_json)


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
    count = sum(1 for _ in read([path], format, **options).values())  # Reading is what checks.
    show_checked(path, count, "tensor", as_json)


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

    tensors = dict(read([path], format, **options))
    with spinner() as status:
        return list(verify_tensors(tensors, runtimes, status)), {}
