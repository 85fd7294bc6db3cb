"""The process that runs the cases of `model_runners` in DL4J: CLASSPATH FOLDER."""

import os
import sys
from pathlib import Path
from typing import Any

import jpype

from interop.runtimes.host_jvm import OPTIONS
from interop.storage import zips


def main(classpath: str, folder: str) -> None:
    jars = classpath.split(os.pathsep)
    jpype.startJVM(
        *OPTIONS,
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",  # The arithmetic is native; more compiling only costs time.
        classpath=jars,
    )
    for case in sorted(Path(folder).glob("case*")):
        try:
            run_case(case)
        except jpype.JException as error:
            sys.exit(f"{case.name}: {error}")
    jar = next(Path(jar) for jar in jars if Path(jar).name.startswith("deeplearning4j-nn-"))
    Path(folder, "library").write_text(f"DL4J {jar.stem.removeprefix('deeplearning4j-nn-')}")


def run_case(case: Path) -> None:
    nd4j, file = jpype.JClass("org.nd4j.linalg.factory.Nd4j"), jpype.JClass("java.io.File")
    serializer = jpype.JClass("org.deeplearning4j.util.ModelSerializer")
    arrays = jpype.JClass("org.nd4j.linalg.api.ndarray.INDArray")[:]
    floats = jpype.JClass("org.nd4j.linalg.api.buffer.DataType").FLOAT
    with zips.opened(case / "model") as archive:
        is_graph = b'"vertexInputs":' in zips.read_description(archive, "configuration.json")
    restore = (
        serializer.restoreComputationGraph if is_graph else serializer.restoreMultiLayerNetwork
    )
    net = restore(file(str(case / "model")))

    def load(role: str) -> Any:
        """Anew for each use, since some layers overwrite their input."""
        paths = (case / f"{role}_{i}" for i in range(len(list(case.glob(f"{role}_*")))))
        loaded = arrays([nd4j.readBinary(file(str(path))).castTo(floats) for path in paths])
        return loaded if is_graph else loaded[0]

    def save_outputs(role: str) -> None:
        outputs = net.output(load("input"))
        for i, output in enumerate(outputs if is_graph else [outputs]):
            nd4j.saveBinary(output, file(str(case / f"{role}_{i}")))

    save_outputs("output")
    if (case / "label_0").exists():
        net.fit(load("input"), load("label"))
        serializer.writeModel(net, file(str(case / "trained")), True)
        save_outputs("trained_output")


if __name__ == "__main__":
    main(*sys.argv[1:])
