"""One hard history, mined once. Each fix has a package of its own, so that only its tests run."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest
from filelock import FileLock

from fixbench.tasks.sets import open_set
from tests.support import fixbench, need
from tests.support.gocode import case, expects, returns, source
from tests.support.history import History

FIXED = expects("Fixed", "F()", 1)
# True in one process alone. The build cache is the one thing that a candidate's runs share.
COIN = """
func coin(name string, turn int) bool {
    path := os.Getenv("GOCACHE") + "/coin-" + name
    before, _ := os.ReadFile(path)
    os.WriteFile(path, append(before, 0), 0o644)
    return len(before)+1 == turn
}
"""
OLD = case("Old")
# name -> the source before, the source after, the tests before, the tests after
FIXES = {
    "panics": ("func F() int { panic(1) }", returns("F", 1), OLD, FIXED + OLD),
    "exits": ("func F() int { os.Exit(3); return 0 }", returns("F", 1), OLD, FIXED + OLD),
    "hangs": ("func F() int { time.Sleep(time.Hour); return 0 }", returns("F", 1), OLD, FIXED + OLD),
    "parallel": (
        "func F() int { time.Sleep(time.Second / 10); panic(1) }",
        returns("F", 1),
        OLD,
        FIXED.replace("{\n", "{\nt.Parallel()\n", 1) + case("Old", "t.Parallel(); time.Sleep(time.Second / 3)"),
    ),
    "skips": (returns("G", 0), returns("F", 1), OLD, OLD + case("Fixed", "t.Skip(F)")),
    "symbol": (returns("G", 0), returns("G", 0) + returns("F", 1), OLD, OLD + FIXED),
    "signature": (
        "func F(int) int { return 0 }",
        returns("F", 1),
        OLD + expects("Fixed", "F(0)", 0),
        OLD + FIXED,
    ),
    "overruled": (returns("F", 0), returns("F", 1), OLD + expects("Fixed", "F()", 0), OLD + FIXED),
    "flaky": (
        returns("F", 0),
        returns("F", 1),
        OLD,
        FIXED
        + COIN
        + case("Flaky", 'if coin("a", 4) { t.Fail() }')
        + case("Names", "t.Run(fmt.Sprint(time.Now().UnixNano()), func(*testing.T) {})")
        + case("Steady", 't.Run("a b[1]", func(*testing.T) {})')
        + case("Skipped", "t.Skip()")
        + case("Broken", "t.Fail()")
        + 'func ExampleF() { fmt.Printf("%d", "vet objects") }',
    ),
    "unstable": (
        returns("F", 0),
        returns("F", 1),
        OLD,
        COIN + case("Fixed", 'if F() == 0 || coin("b", 2) { t.Fail() }'),
    ),
    "passes": (returns("F", 1), returns("F", "0 + 1"), OLD, OLD + FIXED),
    "fails": (returns("F", 0), returns("F", 2), OLD, OLD + FIXED),
    "unbuilt": (returns("F", 0), returns("F", "missing"), OLD, OLD + FIXED),
}


def files(name, code, tests):
    return {f"{name}/a.go": source(code, name), f"{name}/a_test.go": source(tests, name)}


def build_history(path):
    history = History(path)
    start = {"go.mod": "module example.com/shop\n\ngo 1.21\n"}
    for name, (before, _, tests, _) in FIXES.items():
        start |= files(name, before, tests)
    start["user/a.go"] = source("var _ = symbol.G", "user", ['"example.com/shop/symbol"'])
    history.commit("Start", start)
    commits = {
        name: history.commit(f"Fix {name} (#1)", files(name, after, tests))
        for name, (_, after, _, tests) in FIXES.items()
    }
    before, after, old_tests, tests = FIXES["overruled"]
    history.commit("Undo", files("overruled", before, old_tests))
    commits["again"] = history.commit("Fix it again", files("overruled", after, tests))
    return commits


@pytest.fixture(scope="module")
def mined(sandbox, tmp_path_factory):
    need(shutil.which("go"), "Go")
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "hard-history"
    command = ["mine", folder / "repo", "--repeats", 2, "--timeout", 4, "-o", folder / "set"]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            (folder / "commits.json").write_text(json.dumps(build_history(folder / "repo")))
            done = fixbench(*command)
            assert done.returncode == 0, done.stderr
    task_set = open_set(folder / "set")
    verdicts = {task.fix_commit: task for task in task_set.tasks} | {r.commit: r for r in task_set.rejections()}
    commits = json.loads((folder / "commits.json").read_text())
    return SimpleNamespace(folder=folder, set=task_set, **{name: verdicts[id] for name, id in commits.items()})


def names(tests):
    return [test.partition("::")[2] for test in tests]


@pytest.mark.parametrize("name", ["panics", "exits", "hangs", "parallel"])
def test_a_test_behind_a_crash_is_run_again_before_it_is_classed(mined, name):
    task = getattr(mined, name)
    assert (task.FAIL_TO_PASS, names(task.PASS_TO_PASS)) == ([f"example.com/shop/{name}::TestFixed"], ["TestOld"])
    assert (task.failure_kind, task.problem_statement, task.changed_methods) == ("assertion", f"Fix {name}", ["F"])


def test_where_red_does_not_build_only_the_new_tests_must_turn_green(mined):
    task = mined.symbol
    assert (task.failure_kind, names(task.FAIL_TO_PASS), names(task.PASS_TO_PASS)) == (
        "compile",
        ["TestFixed"],
        ["TestOld"],
    )
    assert "needs_new_symbols" in task.flags
    assert [symbol.partition(" //")[0] for symbol in task.new_symbols] == ["func F() int"]
    assert task.test_targets == ["./symbol", "build:./user"]


def test_what_the_fix_overrules_is_muted(mined):
    assert (names(mined.again.muted_tests), mined.again.muted_targets) == (["TestFixed"], [])
    assert mined.signature.muted_targets == ["./signature"]
    assert "loop_tests_muted" in set(mined.again.flags) & set(mined.signature.flags) - set(mined.panics.flags)


def test_only_tests_that_always_pass_under_one_name_are_expected(mined):
    assert names(mined.flaky.PASS_TO_PASS) == ["TestNames", "TestSteady", "TestSteady/a_b[1]"]
    assert names(mined.flaky.unstable_tests) == ["TestFlaky"]


def test_each_rejection_has_its_reason(mined):
    reasons = {name: getattr(mined, name).reason for name in ("passes", "fails", "unbuilt", "overruled")}
    assert reasons == {"passes": "not_red", "fails": "not_green", "unbuilt": "does_not_build", "overruled": "duplicate"}
    assert (mined.unstable.reason, mined.skips.reason) == ("unstable", "not_red")
    assert "unbuilt/a.go:4: undefined: missing" in mined.unbuilt.detail
    funnel = mined.set.manifest.funnel["local/repo"]
    assert (funnel.commits, funnel.candidates, funnel.tasks) == (16, 14, {"assertion": 6, "compile": 2})


def test_muting_keeps_gold_quiet(mined, tmp_path):
    chosen = [word for task in (mined.again, mined.signature) for word in ("--task", task.instance_id)]
    done = fixbench("evaluate", mined.folder / "set", "--model", "gold", *chosen, "-o", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    rows = map(json.loads, (tmp_path / "run/results.jsonl").read_text().splitlines())
    assert [(row["status"], [r["feedback"] for r in row["rounds"]]) for row in rows] == [("resolved", [""])] * 2


def test_mining_again_does_only_the_new_commits_and_refuses_other_settings(mined, tmp_path):
    shutil.copytree(mined.folder, tmp_path, dirs_exist_ok=True)
    history = History(tmp_path / "repo")
    history.commit("Fix more", files("passes", returns("F", 2), expects("Two", "F()", 2)), date="2025-04-01T00:00:00Z")
    refused = fixbench("mine", history.path, "-o", tmp_path / "set")
    assert (refused.returncode, "--repeats 2, not 3" in refused.stderr) == (2, True)
    done = fixbench("mine", history.path, "--repeats", 2, "--timeout", 4, "-o", tmp_path / "set")
    assert "[1/1]" in done.stderr
    assert open_set(tmp_path / "set").tasks[:-1] == mined.set.tasks
