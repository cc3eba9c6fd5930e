from fixbench.loop.run.writer import RunWriter
from fixbench.tasks.results import RunInfo
from tests.support.runs import result, task, write_run
from tests.support.sets import audited, make_task


def test_the_score_on_valid_tasks_stands_beside_the_score_on_all(tmp_path, figures, words, cli):
    tasks = [task(n, validity=v) for n, v in enumerate(["valid", "valid", "flagged", "unaudited"])]
    run = write_run(tmp_path / "run", tasks, [result(n, "resolved") for n in (0, 2, 3)])
    found = figures(run)["runs"][0]
    assert (found["valid"]["tasks"], found["valid"]["pass_at_1"], found["pass_at_1"]) == (2, 0.5, 0.75)
    assert (found["flagged_tasks"], found["unaudited_tasks"]) == (1, 1)
    assert "75.0% (30.1 to 95.4%) of 4 50.0% (9.5 to 90.5%) of 2" in words(run)
    assert "not counted as valid: 1 task" in words(run)


def test_a_run_of_unaudited_tasks_claims_nothing(tmp_path, figures, words):
    run = write_run(tmp_path, 2, [result(0, "resolved")])
    assert figures(run)["runs"][0]["valid"] is None
    assert " valid" not in words(run)


def test_a_run_resumed_on_the_audited_set_learns_which_tasks_are_valid(tmp_path, figures):
    tasks = [make_task(0), make_task(1)]
    info = RunInfo(set="set", set_hash="0", arm="edit", model="gold", sandbox="host")
    RunWriter(tmp_path, info, tasks, tasks, lambda _: "").add(result(0, "resolved", task_hash=tasks[0].hash))
    tasks = [audited(tasks[0]), audited(tasks[1], feature="Add")]
    assert RunWriter(tmp_path, info, tasks, tasks[1:], lambda _: "").pending(tasks) == [(tasks[1], 0)]
    found = figures(tmp_path)["runs"][0]
    assert (found["valid"]["pass_at_1"], found["flagged_tasks"]) == (1, 1)
