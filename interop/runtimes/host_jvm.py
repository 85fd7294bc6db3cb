"""The Java adapter's process: CLASSPATH, then ROUTE PATH TRACE REPORT or TASKS REPORT."""

import os
import sys
from pathlib import Path

import jpype

OPTIONS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "-Dslf4j.internal.verbosity=ERROR",
)


def main(classpath: str, *arguments: str) -> None:
    *request, report = arguments
    jpype.startJVM(
        *OPTIONS,
        "-XX:+UseSerialGC",  # The adapter has one thread, and this keeps the heap small.
        "-Xmn64m",
        *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),  # As NumPy does.
        classpath=classpath.split(os.pathsep),
    )
    try:
        if len(request) == 1:
            result = jpype.JClass("tensorinterop.Tasks").perform(Path(*request).read_text("utf-8"))
        else:
            result = jpype.JClass("tensorinterop.Verifier").verify(*request)
    except jpype.JException as error:
        sys.exit(str(error))
    Path(report).write_text(str(result), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
