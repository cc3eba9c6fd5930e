import random

import pytest

from fixbench.report import stats
from tests.support.runs import result, write_run


def contender(folder, name, passes, tasks=40, finished=None, cost=None):
    outcomes = ["resolved" if n in passes else "hidden_failed" for n in range(finished or tasks)]
    rows = [result(n, outcome, cost_usd=cost, working_seconds=n) for n, outcome in enumerate(outcomes)]
    return write_run(folder / name, tasks, rows, model=name if name in ("gold", "noop") else f"openai/{name}")


def test_a_folder_of_runs_is_ranked_with_costs_and_times(tmp_path, figures, words):
    contender(tmp_path, "a", range(10), cost=0.1)
    contender(tmp_path, "b", range(30), cost=1.5)
    rows = figures(tmp_path)["standings"]
    assert [(row["name"], row["resolved"], row["median_working_seconds"]) for row in rows] == [
        ("openai/b", 30, 19.5),
        ("openai/a", 10, 19.5),
    ]
    assert [row["cost_per_resolved_usd"] for row in rows] == pytest.approx([2, 0.4])
    assert "openai/b leads: it is 50.0 points ahead of openai/a" in words(tmp_path)
    assert "openai/a costs least, at $0.40 for each solved task" in words(tmp_path)


def test_a_missing_cost_is_explained(tmp_path, words):
    contender(tmp_path, "a", range(10), cost=0.1)
    contender(tmp_path, "b", range(30))
    contender(tmp_path, "gold", range(40))
    assert "The cost of openai/b is not known: it has no price" in words(tmp_path)


def test_a_stopped_comparison_counts_only_what_all_have_finished(tmp_path, figures, words):
    contender(tmp_path, "fast", range(0, 40, 2), finished=30)
    contender(tmp_path, "slow", range(40), finished=10)
    rows = figures(tmp_path)["standings"]
    assert [(row["name"], row["resolved"], row["tasks"]) for row in rows] == [
        ("openai/slow", 10, 10),
        ("openai/fast", 5, 10),
    ]
    assert "only the 10 tasks that every run has finished" in words(tmp_path)


def test_all_against_none_on_few_tasks_says_why_that_is_no_answer(tmp_path, words):
    contender(tmp_path, "a", range(3), tasks=3)
    contender(tmp_path, "b", (), tasks=3)
    assert "chance alone could give that gap. If it holds, about 3 more tasks would tell" in words(tmp_path)


def test_a_control_is_no_rival_to_two_models(tmp_path, figures, words):
    for name, passes in (("a", 5), ("b", 25), ("gold", 40)):
        contender(tmp_path, name, range(passes))
    assert [row["name"] for row in figures(tmp_path)["standings"]] == ["openai/b", "openai/a", "gold"]
    assert "openai/b leads" in words(tmp_path)


@pytest.mark.parametrize(("wins", "losses", "tasks"), [(5, 3, 51), (4, 0, 20), (8, 3, 30)])
def test_that_many_more_tasks_would_mostly_tell(wins, losses, tasks):
    seen, chance = [1] * wins + [-1] * losses + [0] * (tasks - wins - losses), random.Random(1)
    size = tasks + stats.more_tasks(seen, stats.ALPHA)
    told = [stats.sign_flip(chance.choices(seen, k=size)) < stats.ALPHA for _ in range(400)]
    assert 0.68 < sum(told) / len(told) < 0.92


def test_a_contender_that_never_began_does_not_hold_up_the_others(tmp_path, figures, cli):
    contender(tmp_path, "a", range(5))
    contender(tmp_path, "b", range(25))
    write_run(tmp_path / "typo", 40, [])
    assert [row["name"] for row in figures(tmp_path)["standings"]] == ["openai/b", "openai/a"]
    assert cli("report", tmp_path, "--html", tmp_path / "page.html").exit_code == 0
