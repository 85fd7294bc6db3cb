"""`make test-docs`. Its name keeps it out of `make test`. `docs/development.md` has the rules."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import ready
from following import follow
from net_support import leelaz_program
from pages import blocks_of, broken_links
from servers import RAY_SETTINGS, ray_cluster, seaweedfs
from support import ROOT
from terminal import Terminal

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SKIPPED = [
    pytest.param(page, id=str(block), marks=pytest.mark.skip(f"{block} {block.marks['skip']}"))
    for page in PAGES
    for block in blocks_of(page)
    if "skip" in block.marks
]


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """That of a reader with the package and the toolchains on the path."""
    # The pages build the adapters, so they get a copy.
    checkout = tmp_path_factory.mktemp("checkout")
    for folder in ("adapters", "examples", "interop/demo"):
        leave = shutil.ignore_patterns("bin", "obj", "target")
        shutil.copytree(ROOT / folder, checkout / folder, ignore=leave)
    # dotnet looks for this above each project. It turns every feed off.
    shutil.copy(ROOT / "adapters/dotnet/TensorInterop/nuget.config", checkout.parent)

    jvm, dotnet, go = runtimes = [ready(name) for name in ("jvm", "dotnet", "go")]
    # Links, because one tool's folder may hold too old a version of another.
    tools = tmp_path_factory.mktemp("tools")
    for runtime in runtimes:
        for tool in runtime.tools.values():
            (tools / tool.program.name).symlink_to(tool.program)
    return {
        **os.environ,
        **jvm.environment(),
        **dotnet.environment(),
        **go.environment(),
        "PATH": f"{Path(sys.executable).parent}:{tools}:{os.environ['PATH']}",
        "INTEROP": str(checkout),
        "JAVA_LIBRARIES": os.pathsep.join(map(str, jvm.classpath(jvm.built))),
        "DOTNET_LIBRARY": str(dotnet.built / "bin/TensorInterop.dll"),
        # Otherwise dotnet leaves its build servers running.
        "MSBUILDDISABLENODEREUSE": "1",
        "UseSharedCompilation": "false",
    }


@pytest.fixture
def terminal(tmp_path, environment):
    with closing(Terminal(tmp_path, environment)) as opened:
        yield opened


@pytest.fixture
def s3(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")):
        yield {name: value for name, value in os.environ.items() if name.startswith("AWS_")}


@pytest.fixture
def ray(tmp_path_factory):
    with ray_cluster(tmp_path_factory.mktemp("ray")) as address:
        yield RAY_SETTINGS | {"CLUSTER": address}


@pytest.fixture
def leelaz(environment):
    return {"PATH": f"{environment['PATH']}:{Path(leelaz_program()).parent}"}


@pytest.fixture
def package_with_a_new_format(terminal):
    """A copy of the package to which the reader has added the line in the list of formats."""
    package = shutil.copytree(ROOT / "interop", terminal.folder / "interop")
    listing, start = package / "formats/__init__.py", '    "thfile",\n'
    listing.write_text(listing.read_text().replace(start, start + '    "ttt",\n'))
    return {"PYTHONPATH": str(terminal.folder), "NUMBA_CACHE_DIR": str(terminal.folder / "numba")}


@pytest.mark.parametrize(
    "page", [*(pytest.param(page, id=page.name) for page in PAGES if blocks_of(page)), *SKIPPED]
)
def test_page(page, terminal, request):
    follow(page, terminal, request.getfixturevalue)


def test_links():
    pages = [*PAGES, *ROOT.glob("schemas/*.md")]
    assert not [f"{page.name}: {link}" for page in pages for link in broken_links(page)]


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text("utf-8")
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in index]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\ninterop info games.arrow --jsno\ntrue\n```", "No such option"),
        ("```sh\ncd nowhere && true\ntrue\n```", "expected status 0, got 1"),
        ("<!-- docs: status 1 -->\n```sh\ntrue\n```", "expected status 1, got 0"),
        ("<!-- docs: serves Ready -->\n```sh\necho No port\n```", "its program ended"),
        ("```\n$ echo 13,559 records\n3,559 records\n```", "the page shows\n3,559"),
        ("```sh\necho a b\n```\n```\nb\na\n```", "the page shows\na"),
        ("```python\nimport interop\ninterop.read_record\n```", "line 3.*no attribute"),
        ("```go\ntensorinterop.OpenArow()\n```", "page.md:2: undefined"),
        ("```\ninterop info games.arrow\n```", "the output of what"),
        ("```sh\necho ~/games.arrow\n```", "outside the scratch folder"),
        ("<!-- docs: skip -->\n```sh\ntrue\n```", "say why"),
    ],
)
def test_a_wrong_page_fails(text, complaint, terminal, request, tmp_path):
    (page := tmp_path / "page.md").write_text(text + "\n")
    with pytest.raises(AssertionError, match=f"(?s)page.md:\\d.*{complaint}"):
        follow(page, terminal, request.getfixturevalue)


def test_a_wrong_link_is_found(tmp_path):
    links = "[a](#what-diff-does) [b](page.md#diff) ![c](gone.png)"
    (page := tmp_path / "page.md").write_text(f"# What `diff` does\n\n| {links} |\n|---|\n")
    assert broken_links(page) == ["page.md#diff", "gone.png"]
