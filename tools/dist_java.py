"""Build the Java libraries as they would be published: jars, sources, javadoc and POMs."""

import argparse
import shutil
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from interop.runtimes.languages import Jvm
from interop.runtimes.process import run
from interop.runtimes.runtime import ADAPTERS
from interop.runtimes.toolchains import MAVEN

MODULES = ("jvm", "jvm-onnx")
GOALS = (
    "package",
    "org.apache.maven.plugins:maven-source-plugin:3.3.1:jar-no-fork",
    "org.apache.maven.plugins:maven-javadoc-plugin:3.11.2:jar",
)


def stage(folder: Path, group: str, repository: str) -> None:
    """A copy with these coordinates, whose jars carry the README and the licence."""
    shutil.copyfile(ADAPTERS / "pom.xml", folder / "pom.xml")
    for module in MODULES:
        shutil.copytree(ADAPTERS / module, folder / module, ignore=shutil.ignore_patterns("target"))
        (papers := folder / module / "src/main/resources/META-INF").mkdir(parents=True)
        for name in ("README.md", "LICENSE"):
            shutil.copyfile(ADAPTERS / module / name, papers / name)
    url = f"<url>{escape(repository)}</url>"
    address = f"\n  {url}\n  <scm>{url}</scm>" if repository else ""
    for pom in folder.rglob("pom.xml"):
        text = pom.read_text("utf-8").replace(">tensorinterop<", f">{escape(group)}<")
        pom.write_text(text.replace("</description>", f"</description>{address}"), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--group", default="")
    parser.add_argument("--repository", default="")
    settings, jvm = parser.parse_args(), Jvm()
    with tempfile.TemporaryDirectory() as scratch:
        stage(folder := Path(scratch), settings.group or "tensorinterop", settings.repository)
        options = ("--batch-mode", "--quiet", "-Dmaven.test.skip", "-Ddoclint=all,-missing")
        run([jvm.tools[MAVEN].program, *options, *GOALS], jvm.environment(), folder)
        settings.output.mkdir(parents=True, exist_ok=True)
        for module in MODULES:
            jars = sorted((folder / module / "target").glob("*.jar"), key=lambda jar: len(jar.name))
            for jar in jars:
                shutil.copy(jar, settings.output)
            shutil.copy(folder / module / "pom.xml", settings.output / f"{jars[0].stem}.pom")


if __name__ == "__main__":
    main()
