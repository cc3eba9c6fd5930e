"""Each folder here was written by a release of that format version, from the demo. None is ever edited."""

import json
from pathlib import Path

import pytest

from fixbench.tasks.records import FORMAT_VERSION
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench

pytestmark = pytest.mark.parametrize("sample", [Path(__file__).parent / str(n) for n in range(1, FORMAT_VERSION + 1)])


def holds(read, stored):
    """Whether all that was stored is in what was read. A later release may add fields."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_stored_set_opens_whole(sample):
    opened = open_set(sample / "set")
    assert holds([task.model_dump() for task in opened.tasks], rows(sample / "set/tasks.jsonl"))
    assert holds([row.model_dump() for row in opened.rejections()], rows(sample / "set/rejected.jsonl"))
    assert holds(opened.manifest.model_dump(), json.loads((sample / "set/manifest.json").read_text()))


def test_a_stored_run_opens_whole_and_still_belongs_to_its_set(sample):
    run = load_run(sample / "run")
    stored = sorted(rows(sample / "run/results.jsonl"), key=lambda row: row["instance_id"])
    assert holds([result.model_dump() for result in run.results], stored)
    assert holds(run.info.model_dump(), json.loads((sample / "run/run.json").read_text()))
    assert {result.task_hash for result in run.results} <= {task.hash for task in open_set(sample / "set").tasks}
    (reported,) = json.loads(fixbench("report", sample / "run", "--json").stdout)["runs"]
    assert (reported["tasks"], reported["errors"], reported["pass_at_1"]) == (6, 0, pytest.approx(4 / 6))
