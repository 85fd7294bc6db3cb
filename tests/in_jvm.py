"""Cases that need a JVM in their own process. A JVM never ends, so that is a second pytest."""

import re
import sys

from interop.runtimes.process import run


def run_cases(file, runtime):
    """Run the class `Cases` of this test file, whose name keeps the first pytest from it."""
    options = ["-p", "no:faulthandler", "-p", "no:cacheprovider"]  # The JVM handles SIGSEGV itself.
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-o", "python_classes=Cases"]
    printed = run(
        [*command, *options, f"{file}::Cases"], runtime.environment() | {"PYTEST_ADDOPTS": ""}
    )
    assert re.search(r"^[1-9]\d* passed in", printed, re.MULTILINE), printed


def java(name, loader=None):
    import jpype

    return jpype.JClass(name, loader)


def longs(*values):
    import jpype

    return jpype.JLong[:](values)
