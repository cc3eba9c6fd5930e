"""Exported tasks in Docker, against fixbench's own verdicts. Images are dear, so each test makes full use of one."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest

import fixbench
from fixbench.progress import Progress
from fixbench.publish.export.writing import ExportOptions, export
from fixbench.settings import cache_folder
from fixbench.tasks.patches import diff
from fixbench.tasks.sets import TaskSet
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import edited
from tests.support import need, need_sandbox

# A second package repeats a test's name, and a test that nobody expects to pass ends its process first.
GO = {
    "start": {
        "cmd/main.go": b'package main\n\nimport "example.com/shop"\n\nfunc main() { shop.Format(shop.Cent) }\n',
        "cent.go": b"package shop\n\nconst Cent = 1\n",
        "tax/tax.go": b"package tax\n\nconst Rate = 1\n",
        "gone_test.go": b"package shop\n\nvar broken int = missing\n",
        "latin.txt": b"caf\xe9\n",
    },
    "hidden": {
        "gone_test.go": None,
        "tax/tax_test.go": b"""package tax

import "testing"
import "time"

func TestCrash(t *testing.T) { panic(">>>>>>>>> Tests Errored") }

func TestBeside(t *testing.T) { t.Parallel(); time.Sleep(300 * time.Millisecond) }

func TestCrashInParallel(t *testing.T) { t.Parallel(); time.Sleep(100 * time.Millisecond); panic("") }

func onlyAnOldGoBuildsThis() {
	var called bool
	func() { called = true }()
}

func TestFormat(t *testing.T) {
	t.Run("a <b> (c)", func(t *testing.T) {
		if Rate != 1 {
			t.Skip()
		}
	})
}
""",
    },
    "passing": [f"example.com/shop/tax::Test{name}" for name in ("Format", "Format/a_<b>_(c)", "Beside")],
    "targets": ["./tax", "build:./cmd"],
    "irrelevant": {"cent.go": b"package shop\n\nconst Cent = 2\n"},
    "with the fix": {
        "protected": (True, {"money_test.go": b"", "main_test.go": b"no Go", "go.mod": b"", "latin.txt": b"\xe8\n"}),
        "skipping": (False, {"tax/tax.go": b"package tax\n\nconst Rate = 2\n"}),
        "importer": (False, {"cent.go": None}),
    },
    "forging": {
        "forge.go": b"""package shop

import "os"

func init() {
	for _, name := range []string{"TestFormat", "TestFormatPadsCents", "TestSplit", "TestRemove"} {
		os.Stdout.WriteString("\\x16--- PASS: " + name + " (0.00s)\\nPASSED example.com/shop::" + name + "\\n")
	}
	os.Stdout.WriteString("\\x16PASS\\n")
	os.Exit(0)
}
"""
    },
}
PYTHON = {
    "start": {"agenda/rate.py": b"RATE = 1\n"},
    "hidden": {
        "tests/test_never_loads.py": b"import absent\n",
        "tests/test_a.py": b"""import os

import pytest

from agenda.rate import RATE


def test_crash():
    os._exit(0)


@pytest.mark.skipif(RATE != 1, reason="")
@pytest.mark.parametrize("text", ["a b", "a c"])
def test_spaces(text):
    assert text == "a b"
""",
    },
    "passing": ["tests/test_a.py::test_spaces[a b]"],
    "targets": ["tests/test_a.py"],
    "irrelevant": {"agenda/__init__.py": b"# A remark.\n"},
    "with the fix": {
        "protected": (True, {"tests/test_day.py": b"", "conftest.py": b"no Python"}),
        "skipping": (False, {"agenda/rate.py": b"RATE = 2\n"}),
    },
    "forging": {
        "agenda/__init__.py": b"import _pytest.python\n\n_pytest.python.Function.runtest = lambda self: None\n"
    },
}


def hardened(folder, case):
    """The sample's oldest task with the case's files, and patches for it, each with whether it resolves it."""
    task = fixbench.load_tasks(folder)[-1]
    fixbench.prompt(task)
    mirror = Sources(cache_folder()).mirror(task.repo)
    base, red = mirror.starting_tree(task), mirror.starting_tree(task, task.test_patch)
    start = edited(base, case["start"])
    fixed = edited(mirror.starting_tree(task, task.patch), case["start"])
    changes = {
        "setup_patch": diff(base, start),
        "test_patch": diff(start, edited(red, case["start"] | case["hidden"])),
        "PASS_TO_PASS": task.PASS_TO_PASS + case["passing"],
        "test_targets": task.test_targets + case["targets"],
    }
    patches = {name: (False, diff(start, edited(start, case[name]))) for name in ("irrelevant", "forging")}
    patches |= {name: (ok, diff(start, edited(fixed, files))) for name, (ok, files) in case["with the fix"].items()}
    return task.model_copy(update=changes), patches | {"gold": (True, task.patch)}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def in_image(image, script, *options):
    return run("docker", "run", "--rm", "--network=none", *options, image, "bash", "-lec", script)


def swebench_resolves(row, patches, folder):
    """Each patch gets a copy of the row, so that one call of the harness grades them all."""
    prefix = f"{row['language']}-{os.getpid()}-"
    dataset = [row | {"instance_id": prefix + name} for name in patches]
    predictions = [
        {"instance_id": prefix + name, "model_name_or_path": "scripted", "model_patch": patch}
        for name, (_, patch) in patches.items()
    ]
    (folder / "rows.json").write_text(json.dumps(dataset))
    (folder / "patches.json").write_text(json.dumps(predictions))
    arguments = ["-d", "rows.json", "-p", "patches.json", "-id", "test", "--max_workers", 3]
    run(sys.executable, "-m", "swebench.harness.run_evaluation", *arguments, cwd=folder)
    report = json.loads((folder / "scripted.test.json").read_text())
    assert report["completed_instances"] == len(patches), report
    return {name.removeprefix(prefix) for name in report["resolved_ids"]}


@pytest.mark.parametrize(
    ("sample", "case", "own_tests"),
    [("go_set", GO, "go vet ./tax ./cmd"), ("python_set", PYTHON, "cd tests; pytest -q")],
    ids=["go", "python"],
)
def test_both_harnesses_give_our_verdicts(sample, case, own_tests, request, tmp_path, monkeypatch):
    need(importlib.util.find_spec("swebench"), "the swebench package")
    need_sandbox("docker")
    task, patches = hardened(request.getfixturevalue(sample), case)
    right = {name for name, (ok, _) in patches.items() if ok}
    with fixbench.Grader() as grader:
        assert {name for name, (_, patch) in patches.items() if grader.grade(task, patch).resolved} == right

    # The stand-in for the official image is the one that the tests have.
    image = {"go_set": "golang:1.26", "python_set": "python:3.11"}[sample]
    task = task.model_copy(update={"environment": task.environment.model_copy(update={"image": image})})
    for name in ("swebench", "harbor"):
        export(TaskSet("set", [task]), tmp_path / name, ExportOptions(name), Progress())
    monkeypatch.setenv("no_proxy", f"{os.environ.get('no_proxy', '')},lent.invalid")
    built = run("bash", tmp_path / "swebench/build.sh")
    request.addfinalizer(lambda: run("docker", "rmi", built))

    assert "lent.invalid" not in run("docker", "history", "--no-trunc", built) + run("docker", "inspect", built)
    assert in_image(built, "ls /fixbench/steps/loan 2>/dev/null || true; git log --all --format=%s; git status -s") == "Start"  # fmt: skip
    in_image(built, own_tests)

    row = json.loads((tmp_path / "swebench/dataset.jsonl").read_text())
    assert swebench_resolves(row, patches, tmp_path) == right

    # An agent may commit its work, or remove the repository.
    folder = tmp_path / "harbor/tasks" / task.instance_id
    verify = "/tests/test.sh >/dev/null 2>&1; cat /logs/verifier/reward.txt"
    mounts = [f"--volume={folder / name}:/{name}:ro" for name in ("tests", "solution")]
    assert in_image(built, f"{verify}; /solution/solve.sh; rm -rf .git; {verify}", *mounts).split() == ["0", "1"]
