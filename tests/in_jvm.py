"""Cases that need a JVM in their own process. A JVM never ends, so that is a second pytest."""

import re
import sys

from interop.runtimes.process import run


def run_cases(file, runtime):
    """Run the class `Cases` of this test file, whose name keeps the first pytest from it."""
    options = ["-p", "no:faulthandler", "-p", "no:cacheprovider"]  # The JVM handles SIGSEGV itself.
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-o", "python_classes=Cases"]
    # ND4J's threads spin while they wait, which is ruinous beside other tests.
    environment = runtime.environment() | {"OMP_NUM_THREADS": "1"}
    printed = run([*command, *options, f"{file}::Cases"], environment)
    assert re.search(r"^[1-9]\d* passed in", printed, re.MULTILINE), printed


def java(name, loader=None):
    import jpype

    return jpype.JClass(name, loader)


def longs(*values):
    import jpype

    return jpype.JLong[:](values)
