"""The Java adapter's process: CLASSPATH, then ROUTE PATH TRACE REPORT or TASKS REPORT."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import jpype

from interop.runtimes.cache import is_writable, moved_from_home
from interop.runtimes.serving import requests


def _native_options() -> list[str]:
    """ND4J unpacks libraries and runs them. Without a home, it would use a name anyone can take."""
    if not (folder := moved_from_home(".javacpp")):
        return []
    if not is_writable(folder):
        folder = Path(tempfile.mkdtemp(prefix="interop-javacpp-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return [f"-Dorg.bytedeco.javacpp.cachedir={folder}"]


OPTIONS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "-Dslf4j.internal.verbosity=ERROR",
    *_native_options(),
)


def main(classpath: str, *arguments: str) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # ND4J's threads would only spin beside the adapter's.
    jpype.startJVM(
        *OPTIONS,
        "-XX:+UseSerialGC",  # The adapter has one thread, and this keeps the heap small.
        "-Xmn64m",
        *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),  # As NumPy does.
        classpath=classpath.split(os.pathsep),
    )
    for *request, report in requests(arguments):
        Path(report).write_text(_result(request), "utf-8")


def _result(request: list[str]) -> str:
    try:
        if len(request) == 1:
            result = _call("VerifyTasks", "perform", Path(*request).read_text("utf-8"))
        else:
            result = _call("Verifier", "verify", *request)
    except jpype.JException as error:
        sys.exit(str(error.getCause() or error))  # Reflection wraps what the method throws.
    return str(result)


def _call(owner: str, name: str, *texts: str) -> object:
    """Call a static method that is no part of the library's public API."""
    types = [jpype.JString.class_] * len(texts)
    method = jpype.JClass(f"tensorinterop.{owner}").class_.getDeclaredMethod(name, *types)
    method.setAccessible(True)
    return method.invoke(None, *texts)


if __name__ == "__main__":
    main(*sys.argv[1:])
