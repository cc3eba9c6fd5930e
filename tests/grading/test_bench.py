"""Boxes and workers: what a box can see, when one is used again, and what a fault becomes."""

import json
import threading
from contextlib import closing

import pytest

from fixbench.errors import FetchError, InfrastructureError
from fixbench.grading.bench import Bench, BenchOptions
from fixbench.grading.verdict import grade
from fixbench.grading.workers import LocalWorkers, Needs, concurrently
from fixbench.loop.feedback import settle
from fixbench.loop.predictions import grade_predictions
from fixbench.loop.running import Place
from fixbench.progress import Progress
from fixbench.sandbox.box import Box
from fixbench.settings import Limits, Settings
from fixbench.tasks import runs
from fixbench.tasks.sets import open_set
from fixbench.tasks.tree import EXECUTABLE, LINK, SUBMODULE, File
from tests.support import need
from tests.support.adder import FIX_MARK, TEST_MARK, add


def holders(box):
    """The files, links followed, that hold something of the fix or of the hidden test."""
    return box.run(["grep", "-Rlsa", "-e", FIX_MARK, "-e", TEST_MARK, box.env, box.work, box.tmp]).text.split()


def test_nothing_of_the_fix_or_of_history_is_in_a_box_after_mining_and_grading(adder, bench):
    task, mirror = adder.task, bench.mirror(adder.task)
    with bench.workspace(bench.prepared(task), "one attempt") as earlier:
        earlier.run(mirror.starting_tree(task, task.test_patch, task.patch), task.test_targets)
        assert any("/cache/" in path for path in holders(earlier.box))
    with bench.workspace(bench.prepared(task), "another attempt") as later:
        assert later.run(mirror.starting_tree(task), task.test_targets).with_status("pass")
        assert holders(later.box) == []
        assert later.box.must(["find", later.box.work, "-name", ".git"]) == b""


@pytest.mark.parametrize(("wrong_runs", "heard"), [(1, None), (2, "tests")])
def test_the_loop_hears_only_a_failure_that_comes_twice(adder, bench, wrong_runs, heard):
    counting = f"""path := os.Getenv("GOCACHE") + "/runs"
    runs, _ := os.ReadFile(path)
    os.WriteFile(path, append(runs, 0), 0o644)
    if len(runs) < {wrong_runs} {{ return 0 }}
    return a + b"""
    patch = adder.patch({"add.go": add(counting, "os")})
    assert settle(bench, adder.task, patch, [], f"wrong in {wrong_runs}", True)[1].kind == heard


def test_only_its_owner_gets_a_box_again_and_never_a_dead_one(adder, bench):
    def used(owner):
        with bench.workspace(bench.prepared(adder.task), owner) as workspace:
            return workspace

    first = used("owner")
    assert used("owner") is first
    assert not used(None).box.alive
    first.box.close()
    assert used("owner").box.alive


def test_a_box_that_is_half_full_is_not_used_again(adder, sandbox):
    need(sandbox != "host", "a sandbox that bounds its disk")
    with closing(Bench(BenchOptions(sandbox, settings=Settings(limits=Limits(disk_mb=32))))) as bench:
        with bench.workspace(bench.prepared(adder.task), "owner") as workspace:
            workspace.box.script('head -c 17M /dev/zero >"$1/cache/more"', workspace.box.work)
        assert not workspace.box.alive


def test_each_run_finds_exactly_its_tree(adder, bench):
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
    with bench.workspace(bench.prepared(adder.task)) as workspace:
        box = workspace.box
        for number in (0, 1, 2, 2, 0):
            workspace.run(trees[number], [])
            assert sorted(box.must(["sh", "-c", listing]).decode().split("\n")[1:]) == listings[number]
            assert box.must(["find", box.home, "-mindepth", "1"]) == b""
            box.must(["sh", "-c", 'mkdir -p left/over "$HOME/left" && chmod 0 left/over left'])


@pytest.fixture
def dying(monkeypatch):
    """Boxes end under the first `dying.times` test processes, as if the engine had gone."""
    real = Box.run

    def run(box, argv, **options):
        if "-test.paniconexit0" in argv[-1] and run.times > 0:
            run.times -= 1
            box.close()
        return real(box, argv, **options)

    run.times = 0
    monkeypatch.setattr(Box, "run", run)
    monkeypatch.setattr(LocalWorkers, "_pause", lambda *_: None)
    return run


def test_a_box_that_dies_is_an_error_and_the_same_command_tries_again(adder, sandbox, dying, tmp_path):
    predictions = tmp_path / "predictions.jsonl"
    predictions.write_text(json.dumps({"instance_id": adder.task.instance_id, "model_patch": adder.task.patch}))

    def graded():
        faults = grade_predictions(open_set(adder.folder), predictions, tmp_path / "run", Place(BenchOptions(sandbox)))
        return [fault.exit_code for fault in faults], [(r.status, r.cause) for r in runs.read_results(tmp_path / "run")]

    dying.times = 4
    assert graded() == ([3], [("error", None)])
    assert graded() == ([], [("resolved", None)])
    assert dying.times == 0


def test_an_environment_that_no_longer_builds_is_an_error_of_its_task(adder, bench):
    broken = adder.task.environment.model_copy(update={"files": {"go.mod": "not a go.mod"}})
    with pytest.raises(FetchError, match="Cannot build the environment of sample__adder"):
        grade(bench, adder.task.model_copy(update={"environment": broken}), adder.task.patch)


def test_a_failed_download_is_not_tried_again_at_once():
    calls = []

    def job(bench):
        calls.append(bench)
        raise FetchError("No network.")

    with closing(LocalWorkers(BenchOptions("host"), Progress())) as workers, pytest.raises(FetchError):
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
