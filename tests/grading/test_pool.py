"""Sandboxes and workers: what a sandbox can see, when one is used again, and what a fault becomes."""

import json
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from fixbench.errors import FetchError, InfrastructureError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import grade
from fixbench.languages.base import SuiteRun
from fixbench.loop.feedback import check_patch
from fixbench.loop.predictions import grade_predictions
from fixbench.loop.run.filling import RunContext
from fixbench.progress import Progress
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Limits, Settings
from fixbench.tasks import runs
from fixbench.tasks.sets import open_set
from fixbench.tasks.tree import EXECUTABLE, LINK, SUBMODULE, File
from fixbench.workers.local import LocalWorkers, Needs, concurrently
from tests.support import need
from tests.support.adder import FIX_MARK, TEST_MARK, add


def holders(sandbox):
    """The files, links followed, that hold something of the fix or of the hidden test."""
    return sandbox.run(
        ["grep", "-Rlsa", "-e", FIX_MARK, "-e", TEST_MARK, sandbox.env, sandbox.work, sandbox.tmp]
    ).text.split()


def test_nothing_of_the_fix_or_of_history_is_in_a_sandbox_after_mining_and_grading(adder, pool):
    task, mirror = adder.task, pool.mirror(adder.task)
    with pool.workspace(pool.prepared(task), "one attempt") as earlier:
        earlier.run(mirror.starting_tree(task, task.test_patch, task.patch), task.test_targets)
        assert any("/cache/" in path for path in holders(earlier.sandbox))
    with pool.workspace(pool.prepared(task), "another attempt") as later:
        assert later.run(mirror.starting_tree(task), task.test_targets).with_status("pass")
        assert holders(later.sandbox) == []
        assert later.sandbox.must(["find", later.sandbox.work, "-name", ".git"]) == b""


@pytest.mark.parametrize(("wrong_runs", "heard"), [(1, None), (2, "tests")])
def test_the_loop_hears_only_a_failure_that_comes_twice(adder, pool, wrong_runs, heard):
    counting = f"""path := os.Getenv("GOCACHE") + "/runs"
    runs, _ := os.ReadFile(path)
    os.WriteFile(path, append(runs, 0), 0o644)
    if len(runs) < {wrong_runs} {{ return 0 }}
    return a + b"""
    patch = adder.patch({"add.go": add(counting, "os")})
    assert check_patch(pool, adder.task, patch, [], f"wrong in {wrong_runs}", True)[1].kind == heard


def test_only_its_owner_gets_a_sandbox_again_and_never_a_dead_one(adder, pool):
    def used(owner):
        with pool.workspace(pool.prepared(adder.task), owner) as workspace:
            return workspace

    first = used("owner")
    assert used("owner") is first
    assert not used(None).sandbox.alive
    first.sandbox.close()
    assert used("owner").sandbox.alive


def test_a_sandbox_that_is_half_full_is_not_used_again(adder, sandbox):
    need(sandbox != "host", "a sandbox that bounds its disk")
    with closing(SandboxPool(PoolOptions(sandbox, settings=Settings(limits=Limits(disk_mb=32))))) as pool:
        with pool.workspace(pool.prepared(adder.task), "owner") as workspace:
            workspace.sandbox.script('head -c 17M /dev/zero >"$1/cache/more"', workspace.sandbox.work)
        assert not workspace.sandbox.alive


def test_each_run_finds_exactly_its_tree(adder, pool):
    trees = [
        {"a": File(b"1"), "b/c": File(b"2"), "link": File(b"b", LINK), "module": File(b"0" * 40, SUBMODULE)},
        {"a/x": File(b"3"), "b": File(b"4"), "link/c": File(b"5"), "module": File(b"0" * 40, SUBMODULE)},
        {"a": File(b"b", LINK), "b": File(b"6", EXECUTABLE), "module": File(b"7")},
    ]
    listings = [
        ["d b", "d module", "f a 644 1", "f b/c 644 2", "l link"],
        ["d a", "d link", "d module", "f a/x 644 3", "f b 644 4", "f link/c 644 5"],
        ["f b 755 6", "f module 644 7", "l a"],
    ]
    listing = r"""find . -mindepth 1 \( -type f -printf '\nf %P %m ' -exec cat {} \; \) -o -printf '\n%y %P'"""
    with pool.workspace(pool.prepared(adder.task)) as workspace:
        sandbox = workspace.sandbox
        for number in (0, 1, 2, 2, 0):
            workspace.run(trees[number], [])
            assert sorted(sandbox.must(["sh", "-c", listing]).decode().split("\n")[1:]) == listings[number]
            assert sandbox.must(["find", sandbox.home, "-mindepth", "1"]) == b""
            sandbox.must(["sh", "-c", 'mkdir -p left/over "$HOME/left" && chmod 0 left/over left'])


def test_each_suite_runs_on_its_own_build_output(adder, pool):
    def build(sandbox, *_):
        sandbox.must(["bash", "-c", "[ ! source -nt output ] || cp source output"])
        return lambda *_: SuiteRun(log=sandbox.run(["sh", "-c", "cat output; echo spoilt | tee source >output"]).text)

    with pool.workspace(pool.prepared(adder.task)) as workspace:
        workspace.language = replace(workspace.language, runner=replace(workspace.language.runner, build=build))
        red, green = (workspace.build({"source": File(text)}, []) for text in (b"red", b"green"))
        logs = [suite(60, bool).log for suite in (green, green, red, red, green)]
    assert logs == ["green", "green", "red", "red", "green"]


@pytest.fixture
def dying(monkeypatch):
    """Sandboxes end under the first `dying.times` test processes, as if the engine had gone."""
    real = Sandbox.run

    def run(sandbox, argv, **options):
        if "-test.paniconexit0" in argv[-1] and run.times > 0:
            run.times -= 1
            sandbox.close()
        return real(sandbox, argv, **options)

    run.times = 0
    monkeypatch.setattr(Sandbox, "run", run)
    monkeypatch.setattr(LocalWorkers, "_pause", lambda *_: None)
    return run


def test_a_sandbox_that_dies_is_an_error_and_the_same_command_tries_again(adder, sandbox, dying, tmp_path):
    predictions = tmp_path / "predictions.jsonl"
    predictions.write_text(json.dumps({"instance_id": adder.task.instance_id, "model_patch": adder.task.patch}))

    def graded():
        faults = grade_predictions(
            open_set(adder.folder), predictions, tmp_path / "run", RunContext(PoolOptions(sandbox))
        )
        return [fault.exit_code for fault in faults], [(r.status, r.cause) for r in runs.read_results(tmp_path / "run")]

    dying.times = 4
    assert graded() == ([3], [("error", None)])
    assert graded() == ([], [("resolved", None)])
    assert dying.times == 0


def test_an_environment_that_no_longer_builds_is_an_error_of_its_task(adder, pool):
    broken = adder.task.environment.model_copy(update={"files": {"go.mod": "not a go.mod"}})
    with pytest.raises(FetchError, match="Cannot build the environment of sample__adder"):
        grade(pool, adder.task.model_copy(update={"environment": broken}), adder.task.patch)


def test_a_failed_download_is_not_tried_again_at_once():
    calls = []

    def job(pool):
        calls.append(pool)
        raise FetchError("No network.")

    with closing(LocalWorkers(PoolOptions("host"), Progress())) as workers, pytest.raises(FetchError):
        workers.call(Needs("sample/any", ()), job)
    assert len(calls) == 1


def test_results_keep_their_order_and_items_are_read_only_as_needed():
    second_is_done, read = threading.Event(), []

    def work(number):
        if number == 0:
            second_is_done.wait(60)
        second_is_done.set()
        return number

    items = (read.append(number) or number for number in range(1000))
    with closing(concurrently(work, items, 2, lambda: None, in_order=True)) as results:
        assert [next(results) for _ in range(3)] == [0, 1, 2]
    assert len(read) < 30


def test_after_a_fault_the_other_jobs_are_stopped_and_awaited():
    stopped, ended = threading.Event(), []

    def work(number):
        if number:
            raise InfrastructureError("Gone.")
        ended.append(stopped.wait(60))

    with pytest.raises(InfrastructureError):
        list(concurrently(work, range(2), 2, stopped.set))
    assert ended == [True]
