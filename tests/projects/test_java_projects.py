"""`interop new java`. That its networks learn is tested with the rest of real DL4J."""

import os

import pytest
from conftest import ready
from java_projects import losses_in, table

from interop.projects.creation import create
from interop.runtimes.process import run
from interop.runtimes.toolchains import MAVEN


@pytest.mark.skipif(not os.environ.get("INTEROP_TEST_LONG"), reason="needs INTEROP_TEST_LONG=1")
def test_maven_builds_and_trains_it(tmp_path):
    command = create("java", tmp_path / "a", str(table(tmp_path)), None, targets="species")
    jvm = ready("jvm")
    arguments = [jvm.tools[MAVEN].program, *command.split()[1:]]
    losses = losses_in(run(arguments, jvm.environment() | {"OMP_NUM_THREADS": "1"}, tmp_path / "a"))
    assert losses[4] < losses[0] and (tmp_path / "a/trained.zip").exists()


def test_a_folder_appears_whole_or_not_at_all(tmp_path, cli):
    data, project = table(tmp_path), tmp_path / "project"
    refused = cli("new", "java", project, "--data", data, "--targets", "none")
    assert "no target" in refused.err and list(tmp_path.iterdir()) == [data]
    assert "mvn" in cli("new", "java", project, "--data", data, "--targets", "species").out
    assert "already exists" in cli("new", "java", project, "--data", data).err
