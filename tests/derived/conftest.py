import json
import shutil
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from fixbench.cli import app
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support import need
from tests.support.history import History

MODULE = "module example.com/shop\n\ngo 1.19\n"
SOURCE = "package shop\n\n// Half halves an amount.\nfunc Half(cents int) int {\n%s\n}\n"
TEST = """package shop

import "testing"

func TestHalf(t *testing.T) {
	if got := Half(5); got != %d {
		t.Errorf("Half(5) = %%d", got)
	}
}
"""


def run(*args):
    """A command, in this process. An expected fault is raised, not printed."""
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(scope="session")
def cli():
    return run


@pytest.fixture(scope="session")
def sets(sandbox, tmp_path_factory):
    """One bug, whose fix overrules an old test; each kind of task made from it; and `mixed`, with all but review."""
    need(shutil.which("go"), "Go")
    root = tmp_path_factory.mktemp("derived")
    history = History(root / "shop")
    history.commit("Start", {"go.mod": MODULE, "half.go": SOURCE % "\treturn cents / 2", "half_test.go": TEST % 2})
    fixed = SOURCE % "\t// Fixes the lost cent.\n\treturn (cents + 1) / 2"
    history.commit("Fix Half rounding down", {"half.go": fixed, "half_test.go": TEST % 3, "CHANGELOG.md": "Mended.\n"})
    assert run("mine", history.path, "--name", "demo/shop", "--repeats", 1, "-o", root / "bugs").exit_code == 0
    for kind in ("already-fixed", "as-intended", "review"):
        assert run("derive", root / "bugs", "--as", kind, "-o", root / kind).exit_code == 0
    run("select", root / "bugs", root / "already-fixed", root / "as-intended", "-o", root / "mixed")
    bug, fixed, intended = open_set(root / "mixed").tasks
    return SimpleNamespace(root=root, history=history, mixed=root / "mixed", bug=bug, fixed=fixed, intended=intended)


@pytest.fixture
def play(tmp_path):
    """Evaluate scripted replies, given by task, and return the results in that order with the report."""

    def evaluate(task_set, scripts, *flags, name="run"):
        rows = [json.dumps({"instance_id": task.instance_id, "replies": replies}) for task, replies in scripts]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(rows))
        chosen = [word for task, _ in scripts for word in ("--task", task.instance_id)]
        folder = tmp_path / name
        done = run("evaluate", task_set, "--model", f"replay/{tmp_path / name}.jsonl", "-o", folder, *chosen, *flags)
        assert done.exit_code == 0, done.output
        by_id = {result.instance_id: result for result in load_run(folder).results}
        return SimpleNamespace(
            folder=folder,
            results=[by_id[task.instance_id] for task, _ in scripts],
            words=" ".join(done.stdout.split()),
            figures=json.loads(run("report", folder, "--json").stdout)["runs"][0],
        )

    return evaluate
