import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import fixbench
from fixbench.grading.pool import SandboxPool
from fixbench.loop.grader import CachingGrader
from fixbench.tasks.sources import Sources
from fixbench.workers.local import LocalWorkers
from tests.support.sets import make_local_set, make_set, make_task

# It uses a package that it does not import.
REPLY = """```go
// file: money.go
func Format(cents int) string {
	return "$" + strconv.Itoa(cents/100) + fmt.Sprintf(".%02d", cents%100)
}
```"""


@pytest.fixture
def grader(sandbox):
    with fixbench.Grader(jobs=2) as opened:
        yield opened


def test_the_prompt_and_the_patch_are_those_of_evaluate(go_set, tasks, tmp_path):
    class Listener:
        name = "listener"

        def reply(self, messages, call):
            self.heard = messages
            return fixbench.Reply(text=REPLY)

    task, model = tasks[-1], Listener()
    run = fixbench.evaluate(go_set, model=model, arm="edit", task=task.instance_id, output=tmp_path)
    assert fixbench.prompt(task) == model.heard
    assert fixbench.to_patch(task, REPLY) == run.results[0].patch
    assert '"strconv"' in run.results[0].patch
    assert run.results[0].status == "resolved"
    assert fixbench.load_run(tmp_path) == run


def test_threads_share_a_grader_and_each_gets_its_own_verdict(grader, tasks):
    task = tasks[-1]
    patches = [task.patch, task.patch.replace("%02d", "%03d"), task.patch.rstrip("\n"), "", "no patch"] * 3
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda patch: grader.grade(task, patch), patches))
    assert [verdict.cause for verdict in verdicts] == [None, "hidden_failed", None, "no_edit", "patch_failed"] * 3
    verdicts[1].failed_tests.clear()
    assert grader.grade(task.model_dump(), patches[1]).failed_tests


def test_an_unusable_reply_gives_an_empty_patch(grader, tasks):
    assert grader.to_patch(tasks[-1], "I cannot.") == ""
    assert grader.to_patch(tasks[-1], fixbench.Reply(text=REPLY, finish_reason="length")) == ""


def test_a_task_changed_in_place_is_graded_anew(grader, tasks, monkeypatch):
    monkeypatch.setattr(
        CachingGrader, "call", lambda _, task, *__: fixbench.Verdict(status="resolved", log=task.PASS_TO_PASS[-1])
    )
    task = tasks[-1].model_copy(deep=True)
    for name in ("first", "second"):
        task.PASS_TO_PASS.append(name)
        assert grader.grade(task, task.patch).log == name


def test_a_fault_raises_and_is_not_remembered(grader, tasks, monkeypatch):
    def broken(*_):
        raise fixbench.InfrastructureError("The engine went away.")

    with monkeypatch.context() as patch:
        patch.setattr(SandboxPool, "prepared", broken)
        patch.setattr(LocalWorkers, "_pause", lambda *_: None)
        with pytest.raises(fixbench.InfrastructureError, match="went away"):
            grader.grade(tasks[-1], tasks[-1].patch)
    assert grader.grade(tasks[-1], tasks[-1].patch).resolved


def test_misuse_is_named(grader, tasks, monkeypatch):
    task = tasks[0]
    for call, words in [
        (lambda: grader.grade(task, 7), "The patch"),
        (lambda: grader.grade({"instance_id": "x"}, ""), "The task"),
        (lambda: grader.to_patch(task, None), "The reply"),
        (lambda: grader.to_patch(task, "", form="prose"), "no form named"),
        (lambda: fixbench.prompt(task.model_copy(update={"expected": "block"})), "not a patch"),
        (lambda: fixbench.Grader(jobs=0), "jobs=0"),
    ]:
        with pytest.raises(fixbench.InputError, match=words):
            call()
    with monkeypatch.context() as patch, pytest.raises(fixbench.InputError, match="another process"):
        patch.setattr(os, "getpid", lambda: 0)
        grader.grade(task, "")
    grader.close()
    with pytest.raises(fixbench.InputError, match="closed"):
        grader.grade(task, "")


def test_a_repository_is_needed_only_when_a_task_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    folder = make_local_set(tmp_path / "set", tmp_path / "repo")
    (tmp_path / "repo").rename(tmp_path / "moved")
    lost, found = fixbench.load_tasks(folder)[0], fixbench.load_tasks(folder, repo_path={"sample/shop": "moved"})[0]
    assert not (tmp_path / "cache").exists()
    with pytest.raises(fixbench.InputError, match="Cannot find commit"):
        fixbench.prompt(lost)
    monkeypatch.chdir(folder)
    assert "Fix bug 0" in fixbench.prompt(pickle.loads(pickle.dumps(found)))[-1]["content"]


def test_a_loaded_task_is_its_row(tmp_path):
    task = make_task(1, note="kept")
    [loaded] = fixbench.load_tasks(make_set(tmp_path, [task]))
    assert (loaded, loaded.hash, loaded.model_dump()) == (task, task.hash, task.model_dump())
    assert loaded != make_task(1, note="other")


def test_only_the_recent_repositories_keep_their_files_in_memory(tmp_path):
    sources = Sources(tmp_path)
    busy, idle = sources.mirror("sample/busy"), sources.mirror("sample/idle")
    for number in range(20):
        sources.mirror(f"sample/{number}")
        assert sources.mirror("sample/busy") is busy
    assert sources.mirror("sample/idle") is not idle
