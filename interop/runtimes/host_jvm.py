"""The process that runs the Java adapter: CLASSPATH ROUTE PATH TRACE REPORT."""

import os
import sys
from pathlib import Path

import jpype


def main(classpath: str, route: str, path: str, trace: str, report: str) -> None:
    jpype.startJVM(
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "--enable-native-access=ALL-UNNAMED",
        "-Dslf4j.internal.verbosity=ERROR",
        "-XX:+UseSerialGC",  # The verifier has one thread, and this keeps the heap small.
        "-Xmn64m",
        classpath=classpath.split(os.pathsep),
    )
    try:
        result = jpype.JClass("tensorinterop.Verifier").verify(route, path, trace)
    except jpype.JException as error:
        sys.exit(str(error))
    Path(report).write_text(str(result), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
