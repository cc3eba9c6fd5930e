import dataclasses
import re
from pathlib import Path

import pytest

from fixbench.errors import InputError
from fixbench.report import figures as shapes
from fixbench.report import print_report
from fixbench.report.reading import changed_lines
from tests.support import fixbench
from tests.support.runs import diff, played, result, run_passing, task, write_run


def test_the_answer_comes_first_and_the_report_fits_a_screen(tmp_path, capsys):
    tasks = [task(n, repo=f"sample/r{n % 20}", created_at=f"{2010 + n % 15}-01-01") for n in range(51)]
    outcomes = ["resolved"] * 11 + ["hidden_failed", "regression", "compile_error", "malformed"] * 10
    run = write_run(tmp_path, tasks, map(result, range(51), outcomes), settings={"repairs": 2}, set_uses=4)
    print_report([run])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "Resolved 11 of 51 tasks: pass@1 is 21.6%."
    assert "12.5 to 34.6%" in lines[2]
    assert "One task is worth 1.96 points" in lines[3]
    assert "evaluated 4 times" in lines[4]
    assert len(lines) <= 32


def test_errors_and_unfinished_attempts_stay_in_the_denominator(tmp_path, figures, words):
    run = write_run(tmp_path, 5, [result(0, "resolved"), result(1, "error"), result(2, "timeout")])
    found = figures(run)["runs"][0]
    assert [found[key] for key in ("tasks", "resolved", "unresolved", "errors", "unfinished")] == [5, 1, 1, 1, 2]
    assert found["pass_at_1"] == 0.2
    assert "1 of 5 tasks, with 1 error and 2 unfinished" in words(run)
    assert "may yet reach 80.0%" in words(run)


def test_the_last_row_of_an_attempt_stands(tmp_path, figures):
    found = figures(write_run(tmp_path, 1, [result(0, "error"), result(0, "resolved")]))["runs"][0]
    assert (found["errors"], found["pass_at_1"]) == (0, 1)


def test_results_that_the_run_did_not_ask_for_are_left_out_with_a_warning(tmp_path, figures, words):
    strays = [result(7, "resolved"), result(0, "resolved", attempt=1), result(1, "resolved", task_hash="older")]
    run = write_run(tmp_path, 2, strays)
    assert figures(run)["runs"][0]["resolved"] == 0
    assert "Left out: 3 results" in words(run)


def test_several_attempts_give_pass_at_k(tmp_path, figures, words):
    results = [result(n, "resolved" if a < n else "no_edit", attempt=a) for n in range(4) for a in range(3)]
    run = write_run(tmp_path, 4, results, attempts=3)
    found = figures(run)["runs"][0]
    assert {k: each["rate"] for k, each in found["pass_at_k"].items()} == pytest.approx(
        {"1": 0.5, "2": 2 / 3, "3": 0.75}
    )
    assert found["pass_at_k"]["1"]["interval"] == found["interval"]
    assert "pass@3 75.0%" in words(run)


def test_losses_are_broken_down(tmp_path, figures, words):
    hard = {"failure_kind": "compile", "new_symbols": ["f()"], "language": "python", "repo": "sample/big"}
    tasks = [task(n, patch=diff(n + 1)) for n in range(4)]
    tasks += [task(n, patch=diff(30), created_at="2024-12-31T23:00:00Z", **hard) for n in (4, 5)]
    outcomes = ["resolved"] * 3 + ["regression", "compile_error", "compile_error"]
    run = write_run(tmp_path, tasks, map(result, range(6), outcomes))
    found = figures(run)["runs"][0]
    assert {
        by: {name: (g["resolved"], g["tasks"]) for name, g in each.items()} for by, each in found["by"].items()
    } == {
        "size": {"small": (2, 2), "medium": (1, 2), "large": (0, 2)},
        "failure_kind": {"assertion": (3, 4), "compile": (0, 2)},
        "new_symbols": {"without": (3, 4), "with": (0, 2)},
        "repo": {"sample/shop": (3, 4), "sample/big": (0, 2)},
        "language": {"go": (3, 4), "python": (0, 2)},
        "year": {"2025": (3, 4), "2024": (0, 2)},
        "quarter": {"2025-Q1": (3, 4), "2024-Q4": (0, 2)},
    }
    assert {cause: n for cause, n in found["causes"].items() if n} == {"regression": 1, "compile_error": 2}
    assert found["median_fix_lines"] == {"resolved": 2, "unresolved": 30}
    assert all(
        text in words(run, "--full") for text in ("5.0k to 6.0k chars", "sample/big", "2024-Q4", "did not build")
    )


def test_tasks_of_one_size_share_a_third(tmp_path, figures):
    run = write_run(tmp_path, [task(n, source_chars=size) for n, size in enumerate([5, 5, 5, 5, 5, 9])], [])
    assert {name: g["tasks"] for name, g in figures(run)["runs"][0]["by"]["size"].items()} == {"small": 5, "large": 1}


def test_the_size_of_a_fix_counts_lines_that_look_like_headers():
    patch = "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1,2 +1,2 @@\n--- a comment\n+++i\n same\n" + diff(3)
    assert changed_lines(patch) == 5


def test_the_instrument_counts_every_reply(tmp_path, figures):
    rounds = [
        played("malformed", "applier", refused="malformed"),
        played("truncated", "applier", refused="truncated", finish_reason="length"),
        played("resolved", leniencies=["fence", "fence", "path"]),
    ]
    unanswered = [played("context_overflow", refused="context_overflow")]
    results = [result(0, "resolved", rounds=rounds), result(1, "regression")]
    found = figures(write_run(tmp_path, 3, [*results, result(2, "context_overflow", rounds=unanswered)]))["runs"][0]
    assert [found["instrument"][f"{kind}_rate"] for kind in ("malformed", "truncated", "lenient")] == [0.25] * 3
    assert found["instrument"]["leniencies"] == {"fence": 1, "path": 1}
    assert found["tool_failure_rate"] == pytest.approx(1 / 3)


def test_the_loop_is_accounted_for(tmp_path, figures, words):
    stories = [
        [played("resolved")],
        [played("compile_error", "compiler"), played("regression", "tests"), played("resolved")],
        [played("resolved", "tests"), played("regression", "tests")],
        [played("malformed", "applier"), played("resolved", "written_test"), played("hidden_failed")],
        [played("hidden_failed")],
        [played("context_overflow", refused="context_overflow")],
        [played("error")],
    ]
    results = [result(n, each[-1].cause or each[-1].status, rounds=each) for n, each in enumerate(stories)]
    run = write_run(tmp_path, 7, results, settings={"repairs": 2})
    assert figures(run)["runs"][0]["loop"] == {
        "attempts": 6,
        "round_zero_resolved": 2,
        "resolved": 2,
        "round_zero_pass_at_1": 2 / 7,
        "fired": 3,
        "fired_on": {"applier": 1, "compiler": 1, "tests": 1, "written_test": 0},
        "converted": 1,
        "broke": 1,
        "broke_later": 1,
        "false_alarms": 2,
        "failures": 4,
        "silent_failures": 2,
    }
    assert "saved 1 and broke 1. It saw nothing wrong in 2 of 4 failures" in words(run)


def test_a_one_shot_arm_has_no_loop_and_a_graded_patch_no_replies(tmp_path, figures, words):
    one_shot = run_passing(tmp_path / "a", 2, {0}, settings={"repairs": 0})
    graded = write_run(
        tmp_path / "b", 1, [result(0, "resolved", rounds=[])], arm="grade", settings={"predictions": "a"}
    )
    first, second = figures(one_shot, graded)["runs"]
    assert first["loop"] is second["loop"] is second["instrument"] is None
    assert "silence" not in words(one_shot)


def test_written_tests_and_what_everything_cost(tmp_path, figures, words):
    call = {"input": 100, "cached": 40, "output": 10, "reasoning": 4}
    rounds = [played("resolved", tokens=call, reply_chars=50)]
    tests = [{"valid": True, "false_alarm": True}, {"valid": True, "caught_wrong_fix": True}, {"valid": False}]
    results = [
        result(n, "timeout" if n else "resolved", rounds=rounds, written_test=test | {"tokens": call}, cost_usd=cost)
        for n, (test, cost) in enumerate(zip(tests, [0.5, 0.25, None], strict=True))
    ]
    run = write_run(tmp_path, 3, results)
    found = figures(run)["runs"][0]
    assert [found["written_tests"][key] for key in ("written", "valid", "false_alarms")] == [3, 2, 1]
    assert [found["usage"][f"{kind}_tokens"] for kind in call] == [600, 240, 60, 24]
    assert found["usage"]["output_chars"] == 150
    assert "$0.75 ($0.75 per resolved), and 1 attempt with no price" in words(run)


def test_scripted_replies_and_controls_are_labelled(tmp_path, words):
    assert "replies are scripted" in words(run_passing(tmp_path / "a", 1, {0}, model="replay/replies.jsonl"))
    assert "not a model" in words(run_passing(tmp_path / "b", 1, {0}, model="gold"))


@pytest.mark.parametrize(("tasks", "said"), [(0, "no tasks"), (3, "No score yet")])
def test_an_empty_run_says_so_in_every_format(tmp_path, cli, words, tasks, said):
    run, other = write_run(tmp_path / "run", tasks, []), run_passing(tmp_path / "other", 3, {0})
    (run / "results.jsonl").unlink()
    assert said in words(run)
    assert said in cli("report", run, "--markdown", "--html", tmp_path / "page.html").stdout
    assert said in (tmp_path / "page.html").read_text()
    assert cli("report", run, other, "--full", "--html", tmp_path / "page.html").exit_code == 0


def test_a_row_cut_by_a_crash_is_unfinished(tmp_path, figures):
    results = run_passing(tmp_path, 3, {0, 1, 2}) / "results.jsonl"
    results.write_bytes(results.read_bytes()[:-40])
    assert figures(tmp_path)["runs"][0]["unfinished"] == 1


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("results.jsonl", lambda text: "{oops\n" + text, r"results.jsonl, line 1: not JSON"),
        ("results.jsonl", lambda text: text.replace("resolved", "fine"), r"line 1: status"),
        ("tasks.jsonl", lambda text: text[:-30], r"tasks.jsonl, line 2"),
        ("run.json", lambda text: "", r"run.json, line 1: not JSON"),
        ("run.json", lambda text: text.replace('"attempts": 1', '"attempts": 0'), r"attempts is 0"),
        ("run.json", lambda text: text.replace('"format_version": 1', '"format_version": 99'), r"99 is newer"),
    ],
)
def test_a_damaged_run_is_refused_with_the_place(tmp_path, cli, name, damage, cause):
    path = run_passing(tmp_path, 2, {0}) / name
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        cli("report", tmp_path)


def test_the_real_command_exits_2_on_a_folder_that_is_no_run_and_survives_an_ascii_terminal(tmp_path):
    refused = fixbench("report", tmp_path)
    assert (refused.returncode, "is not a run" in refused.stderr) == (2, True)
    done = fixbench("report", run_passing(tmp_path, 2, {0}), env={"PYTHONIOENCODING": "ascii", "COLUMNS": "60"})
    assert (done.returncode, "###" in done.stdout) == (0, True)


def test_the_manual_defines_every_json_key():
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text()
    records = [each for each in vars(shapes).values() if dataclasses.is_dataclass(each)]
    keys = {field.name for record in records for field in dataclasses.fields(record)}
    assert keys - set(re.findall(r"`(\w+)`", manual)) == set()
