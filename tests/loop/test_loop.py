import json

import pytest

from fixbench.loop.feedback import without_noise
from fixbench.tasks.runs import load_run
from tests.support import fixbench
from tests.support.replies import (
    BREAKS_A_TEST,
    DOES_NOT_BUILD,
    RIGHT,
    RIGHT_WITHOUT_ITS_IMPORT,
    WRONG_UNHEARD,
    written_test,
)


def story(result):
    return [(turn.cause or turn.status, turn.feedback_kind) for turn in result.rounds]


def test_the_model_is_shown_errors_of_the_applier_the_compiler_and_the_tests(play):
    played = play(["No idea.", DOES_NOT_BUILD, BREAKS_A_TEST, RIGHT_WITHOUT_ITS_IMPORT], "--repairs", 5)
    assert story(played.result) == [
        ("no_edit", "applier"),
        ("compile_error", "compiler"),
        ("hidden_failed", "tests"),
        ("resolved", None),
    ]
    assert (played.result.submitted_round, '"math"' in played.result.patch) == (3, True)
    _, compiler, tests, _ = (turn.feedback for turn in played.result.rounds)
    assert "undefined: persons\n    shares[i] = cents / persons" in compiler
    assert "got [301 301 301], want [300 300 300]" in tests
    assert "/work/" not in "".join(played.prompts)
    prediction = json.loads((played.folder / "predictions.jsonl").read_text())
    assert prediction["model_patch"] == played.result.patch


def test_the_last_round_is_submitted_and_a_cut_reply_is_never_applied(play):
    played = play([BREAKS_A_TEST, {"text": RIGHT, "finish_reason": "length"}], "--repairs", 1)
    assert story(played.result) == [("hidden_failed", "tests"), ("hidden_failed", "applier")]
    assert played.result.rounds[1].refused == "truncated"


@pytest.mark.parametrize("arm", ["whole-file", "edit", "edit-loop", "test-loop"])
def test_hidden_tests_reach_no_prompt_and_do_not_steer_the_loop(play, go_set, arm):
    def whole(reply):
        start = (go_set.parent / "shop/money.go").read_text().partition("// Split")[0]
        return reply.replace("money.go\n", f"money.go\n{start}") if arm == "whole-file" else reply

    first = {"edit-loop": [BREAKS_A_TEST], "test-loop": ["No test.", BREAKS_A_TEST]}.get(arm, [])
    right, wrong = (
        play([*first, whole(reply), "unused"], "--arm", arm, name=name)
        for name, reply in (("right", RIGHT), ("wrong", WRONG_UNHEARD))
    )
    assert (right.result.status, wrong.result.cause) == ("resolved", "hidden_failed")
    assert right.prompts == wrong.prompts
    assert [turn.feedback for turn in right.result.rounds] == [turn.feedback for turn in wrong.result.rounds]
    for hidden in ("KeepsEveryCent", "1001", "334", "benchmark"):
        assert hidden not in "".join(right.prompts)


def test_a_written_test_gets_one_retry_and_catches_a_wrong_fix(play):
    good = written_test(4, "[2 1 1]")
    played = play([good.replace("Split", "Splat"), good, WRONG_UNHEARD, RIGHT], "--arm", "test-loop")
    assert story(played.result) == [("hidden_failed", "written_test"), ("resolved", None)]
    test = played.result.written_test
    assert (test.valid, test.false_alarm, test.caught_wrong_fix, test.accused_right_fix) == (True, False, True, False)
    assert "func TestFormat(" in (played.kept / "writer-0.prompt.txt").read_text()
    assert "undefined: Splat" in (played.kept / "writer-1.prompt.txt").read_text()
    assert "Reported" not in played.result.patch


@pytest.mark.parametrize(
    ("answer", "broke"), [(WRONG_UNHEARD, True), (f"DISPUTE\nThe test wants this:\n{WRONG_UNHEARD}", False)]
)
def test_a_wrong_written_test_is_not_filtered_by_the_real_fix(play, answer, broke):
    played = play([written_test(4, "[1 1 2]"), RIGHT, answer], "--arm", "test-loop")
    test = played.result.written_test
    assert (test.valid, test.false_alarm, test.accused_right_fix) == (True, True, True)
    assert (test.broke_right_fix, test.disputed, played.result.status == "resolved") == (broke, not broke, not broke)


def test_a_written_test_that_passes_on_the_bug_is_not_kept(play):
    played = play([written_test(4, "[1 1 1]"), RIGHT], "--arm", "test-loop")
    assert (played.result.written_test.reason, story(played.result)) == ("not_red", [("resolved", None)])


def test_round_zero_is_shared_between_arms(play):
    one_shot = play([BREAKS_A_TEST], "--arm", "edit", name="one-shot")
    assert story(one_shot.result) == [("hidden_failed", None)]
    looped = play(["never asked", RIGHT], "--from", one_shot.folder)
    assert story(looped.result) == [("hidden_failed", "tests"), ("resolved", None)]
    assert "another form" in play([], "--from", one_shot.folder, "--form", "diff", name="other", code=2)


def test_rescoring_repeats_a_run_and_stops_where_the_feedback_differs(play, tmp_path):
    played = play([BREAKS_A_TEST, RIGHT])
    (tmp_path / "run.jsonl").unlink()

    def rescored(name):
        done = fixbench("rescore", played.folder, "-o", tmp_path / name)
        assert done.returncode == 0, done.stderr
        return load_run(tmp_path / name).results[0]

    same = rescored("same")
    assert (same.rounds, same.patch, same.stopped_at_round) == (played.result.rounds, played.result.patch, None)
    (played.kept / "round-0.heard.json").write_text('{"kind": "applier", "text": "An older parser refused it."}')
    changed = rescored("changed")
    assert (story(changed), changed.stopped_at_round) == ([("hidden_failed", "tests")], 0)
    (played.kept / "round-0.heard.json").unlink()
    assert fixbench("rescore", played.folder, "-o", tmp_path / "unfinished").returncode == 3


def test_a_file_name_that_git_refuses_is_the_replys_fault(play):
    played = play(["```go\n// file: git~1/x.go (new)\npackage x\n```"], "--arm", "edit")
    assert played.result.cause == "malformed"


def test_feedback_loses_what_varies_and_keeps_an_assertions_values():
    values = "got 0xdeadbeef at 2020/01/02 15:04:05, want 0xc0ffee1234 +0x10 (1.5s) of 12345678/9"
    assert without_noise(values) == values
    noisy = "--- FAIL: TestA (0.01s)\ngoroutine 7 [running]:\nf(0xc000012345)\n\ta.go:3 +0x1d\n"
    assert without_noise(noisy) == "--- FAIL: TestA\ngoroutine  [running]:\nf(0x)\n\ta.go:3\n"
