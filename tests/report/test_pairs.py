import shutil

import pytest

from tests.support.runs import result, run_passing, task, task_id, write_run


def test_eleven_against_nine_of_51_cannot_be_told_apart(tmp_path, figures, words):
    runs = run_passing(tmp_path / "a", 51, range(11)), run_passing(tmp_path / "b", 51, range(5, 14))
    (pair,) = figures(*runs)["pairs"]
    assert [pair[key] for key in ("tasks", "both", "only_a", "only_b", "union")] == [51, 6, 5, 3, 14]
    assert (round(pair["p_value"], 2), pair["better"], pair["warnings"]) == (0.73, None, [])
    assert pair["interval"][0] < 0 < pair["difference"] == 2 / 51 < pair["interval"][1]
    assert "A and B cannot be told apart on 51 shared tasks (p = 0.73)" in words("--full", *runs)


def test_a_real_difference_names_the_better_run(tmp_path, words):
    runs = run_passing(tmp_path / "a", 50, range(5)), run_passing(tmp_path / "b", 50, range(15))
    assert "B is better than A by 20.0 points on 50 shared tasks (p = 0.002)" in words("--full", *runs)


def test_a_gap_made_of_errors_and_unfinished_attempts_is_no_win(tmp_path, figures, words):
    cut_short = write_run(tmp_path / "b", 30, [result(n, "resolved" if n < 10 else "error") for n in range(20)])
    runs = run_passing(tmp_path / "a", 30, range(30)), cut_short
    (pair,) = figures(*runs)["pairs"]
    assert (pair["p_value"] < 0.001, pair["p_graded"], pair["better"]) == (True, 1, None)
    assert "The gap rests on errors or unfinished attempts" in words(*runs)


def test_many_pairs_are_corrected_for_their_number(tmp_path, figures, words):
    runs = [run_passing(tmp_path / str(n), 40, range(passes)) for n, passes in enumerate([6, 0, 3])]
    assert figures(*runs[:2])["pairs"][0]["better"] == "A"
    first = figures(*runs)["pairs"][0]
    assert (first["p_adjusted"], first["better"]) == (pytest.approx(3 * first["p_value"]), None)
    assert "d leads: it is 85.0 points ahead of 0" in words(*runs, run_passing(tmp_path / "d", 40, range(40)))


def test_a_control_hides_no_gap_between_models(tmp_path, figures):
    models = [run_passing(tmp_path / str(n), 40, range(passes)) for n, passes in enumerate([6, 0])]
    gold = run_passing(tmp_path / "gold", 40, range(40), model="gold")
    assert figures(*models, gold)["pairs"][0] == figures(*models)["pairs"][0]


def test_runs_pair_only_on_the_same_version_of_a_task(tmp_path, figures, words):
    a = run_passing(tmp_path / "a", 4, {0, 1, 3})
    b = write_run(tmp_path / "b", [task(0), task(1, task_hash="mined again"), task(2)], [result(0, "resolved")])
    (pair,) = figures(a, b)["pairs"]
    assert (pair["tasks"], pair["both"], pair["only_a"], pair["pass_at_1_a"]) == (2, 1, 0, 0.5)
    assert "1 task with the same id but other content" in words(a, b)
    assert "share no task" in words(a, write_run(tmp_path / "c", [task(9)], []))


def test_a_run_named_twice_is_reported_once(tmp_path, figures):
    run = run_passing(tmp_path / "a", 2, {0})
    assert figures(run, run / ".." / "a")["pairs"] == []


def test_several_attempts_are_compared_by_each_tasks_rate(tmp_path, figures):
    results = [result(n, "no_edit" if a else "resolved", attempt=a) for n in range(8) for a in range(4)]
    runs = write_run(tmp_path / "a", 8, results, attempts=4), run_passing(tmp_path / "b", 8, range(8))
    (pair,) = figures(*runs)["pairs"]
    assert (pair["test"], pair["both"], pair["difference"], pair["better"]) == ("permutation", 8, -0.75, "B")


@pytest.mark.parametrize(
    ("info", "warning"),
    [
        ({"sandbox": "host"}, "The sandbox differs: docker against host"),
        ({"sent": {"temperature": 0.7}}, "temperature unset against 0.7"),
        ({"settings": {"hints": "none"}}, "hints unset against none"),
        ({"limits": {"seconds": 60}}, "seconds limit unset against 60"),
        ({"prompt_hash": "reworded"}, "the prompt's wording"),
        ({"helpers_missing": ["goimports"]}, "goimports"),
        ({"model": "openai/other", "arm": "edit-loop"}, "Both the model and the arm differ"),
    ],
)
def test_other_conditions_are_warned_of(tmp_path, words, info, warning):
    assert warning in words(run_passing(tmp_path / "a", 3, {0}), run_passing(tmp_path / "b", 3, {0}, **info))


def test_another_model_at_another_price_is_no_cause_for_a_warning(tmp_path, figures):
    other = run_passing(tmp_path / "b", 3, {1}, model="openai/other", settings={"price": [1, 2]})
    assert figures(run_passing(tmp_path / "a", 3, {0}), other)["pairs"][0]["warnings"] == []


@pytest.mark.parametrize(
    ("unread", "passes", "warned"), [(10, 50, True), (2, 48, True), (2, 30, False), (1, 50, False)]
)
def test_a_parser_that_fails_one_run_more_is_warned_of(tmp_path, words, unread, passes, warned):
    outcomes = ["resolved"] * passes + ["hidden_failed"] * (100 - passes - unread) + ["malformed"] * unread
    runs = (
        run_passing(tmp_path / "a", 100, range(50)),
        write_run(tmp_path / "b", 100, map(result, range(100), outcomes)),
    )
    assert ("own failure rate differs" in words(*runs)) is warned


def test_a_rescored_run_lists_its_flips_even_after_a_move(tmp_path, figures, words):
    before = write_run(tmp_path / "here/old", 4, map(result, range(4), ["malformed"] * 2 + ["resolved"] * 2))
    again = [result(0, "regression"), result(1, "resolved"), result(2, "no_edit", stopped_at_round=0)]
    write_run(tmp_path / "here/new", 4, [*again, result(3, "resolved")], rescored_from=str(before))
    moved = (tmp_path / "here").rename(tmp_path / "there")
    found = figures(moved / "new")["runs"][0]["rescored"]
    assert [found[key] for key in ("compared", "gained", "lost", "stopped_early")] == [4, 1, 1, 1]
    assert f"{task_id(1)} malformed reply resolved" in words(moved / "new")
    shutil.rmtree(moved / "old")
    assert "Flipped verdicts are not shown" in words(moved / "new")
