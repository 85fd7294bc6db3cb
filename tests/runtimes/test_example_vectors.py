"""Python and every adapter give the frozen results for examples and bucketed sequences."""

import json

import pytest
from support import VECTORS

from interop.runtimes.verify_tasks import Trial, judge, table_batches

FOLDER = VECTORS / "examples"
CASES = json.loads((FOLDER / "tasks.json").read_bytes())


@pytest.mark.parametrize("case", [case for case in CASES if case["task"]["task"] == "batches"])
def test_python_still_gives_them(case):
    settings = {k: v for k, v in case["task"].items() if k not in ("task", "route", "path")}
    for key in ("result", "dl4j"):
        trial = table_batches(FOLDER / case["task"]["path"], key == "dl4j", **settings)
        assert json.loads(json.dumps(trial.expected)) == case[key]["batches"]


def test_every_adapter_gives_them(runtime):
    trials = []
    for case in (each for each in CASES if each["task"]["route"] in ("arrow", runtime.export)):
        task = case["task"] | {"path": FOLDER / case["task"]["path"]}
        result = case.get(runtime.export, case["result"])
        batches, count = result.get("batches", []), result.get("records", 1)
        trials.append(Trial(task["route"], task, batches, count, columns=result.get("columns")))
    verdicts = judge(runtime, trials)
    assert [(x.status, x.detail) for x in verdicts] == [("equal", None)] * len(trials)


@pytest.mark.parametrize("name", ["several", "ragged"])
def test_verify_covers_the_store_the_export_and_the_loader(name, runtime, cli):
    report = cli("verify", FOLDER / f"{name}.arrow", "--runtimes", runtime.name, "--json").json
    found = [(each["route"], each["status"]) for each in report["results"]]
    assert found == [(route, "equal") for route in ("arrow", runtime.export, "batches")], report
