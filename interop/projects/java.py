"""A Maven project that trains in DL4J."""

import json
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

from interop.api.models import write_model
from interop.errors import InteropError
from interop.projects.java_network import default_network
from interop.projects.project import Project
from interop.projects.streams import Stream, read_model_for, streams_of
from interop.runtimes.runtime import ADAPTERS

COMMAND = "mvn -q compile exec:exec"

_LIBRARY = ADAPTERS / "jvm"
_SOURCES = "src/main/java"


def write(project: Project) -> None:
    inputs, targets = streams_of(project.layout)
    if not targets:
        raise InteropError("the data has no target to learn; name one with --targets")
    is_records = project.layout.kind == "records"
    iterator = f"{'Record' if is_records else 'Example'}Iterator(loader)"
    if project.model:
        iterator += ".timeFirst()" * _add_model(project, project.model, inputs, targets)
        network, settings, preparation = 'Network.load(folder.resolve("model.zip"))', "", ""
    else:
        layers, settings, preparation = default_network(inputs, targets)
        project.write(f"{_SOURCES}/Network.java", _template("Network.java"), layers=layers)
        network = "Network.create()"
    project.write(
        f"{_SOURCES}/Train.java",
        _template("Train.java"),
        network=network,
        iterator=iterator,
        settings=settings,
        preparation=preparation,
    )
    project.write("README.md", _template("README.md"), command=COMMAND)
    project.write("pom.xml", _pom())
    project.write("LICENSE.tensor-interop", (_LIBRARY / "LICENSE").read_text("utf-8"))
    project.copy(_LIBRARY / _SOURCES, _SOURCES, without=("Verif*.java",))


def _template(name: str) -> str:
    return (Path(__file__).parent / "templates/java" / name).read_text("utf-8")


def _add_model(project: Project, source: str, inputs: list[Stream], targets: list[Stream]) -> bool:
    """Tells whether it takes sequences with the time first."""
    model = read_model_for(source, project.layout, inputs, targets)
    losses = {
        output: "cross_entropy" if target.is_distribution else "mse"
        for output, target in zip(model.outputs, targets, strict=True)
        if not model.loss_of(output)
    }
    write_model(model.with_losses(losses), path := project.folder / "model.zip", "dl4j")
    with zipfile.ZipFile(path) as archive:
        is_chain = "confs" in json.loads(archive.read("configuration.json"))
    project.write(
        f"{_SOURCES}/Network.java",
        _template("LoadedNetwork.java"),
        restore="restoreMultiLayerNetwork(file.toFile()).toComputationGraph()"
        if is_chain
        else "restoreComputationGraph(file.toFile())",
    )
    return any(
        stream.timed and value.rank == 3 and value.shape[2] == stream.size != value.shape[1]
        for stream, value in zip(inputs, model.inputs, strict=True)
    )


def _pom() -> str:
    """The library's own, since its sources are compiled too, without what is for its makers."""
    text = (_LIBRARY / "pom.xml").read_text("utf-8")
    pom = ET.fromstring(text[text.index("<project") :].replace(' xmlns="', ' default="', 1))
    pom.attrib = {"xmlns": pom.attrib["default"]}
    for parent, unwanted in {
        ".": ("name", "description", "licenses"),
        "properties": ("maven.compiler.failOnWarning",),
        "dependencies": ("*[scope='test']",),
        "dependencies/dependency": ("optional",),
        "build/plugins": ("*[artifactId='maven-dependency-plugin']",),
        "build/plugins/*[artifactId='maven-compiler-plugin']": ("configuration",),
        "profiles": ("*[id='datavec']",),
    }.items():
        for element in pom.findall(parent):
            for child in (found for path in unwanted for found in element.findall(path)):
                element.remove(child)
    for key, value in {"groupId": "example", "artifactId": "train", "version": "1"}.items():
        pom.findall(key)[0].text = value
    ET.SubElement(pom.findall("properties")[0], "epochs").text = "5"
    pom.findall("build/plugins")[0].append(ET.fromstring(_template("exec.xml")))
    ET.indent(pom)
    return ET.tostring(pom, "unicode") + "\n"
