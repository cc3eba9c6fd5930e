import json

import pytest

from fixbench.errors import InputError
from fixbench.tasks.runs import attempt_folder, load_run
from fixbench.tasks.sets import open_set
from tests.support.sets import make_set

ABSTAIN = "DECISION: already_resolved"


def reproduce(body, line="DECISION: reproduce\n"):
    return f'{line}```go\n// file: mine_test.go\npackage shop\n\nimport "testing"\n\nfunc TestMine(t *testing.T) {{{body}}}\n```'


def edit(expression, line="DECISION: patch\n"):
    return f"{line}```go\n// file: half.go\nfunc Half(cents int) int {{\n\treturn {expression}\n}}\n```\n"


TELLING = reproduce("if Half(7) != 4 { t.Fail() }")


def outcomes(results):
    return [result.cause or result.status for result in results]


def counts(figures):
    return {name: (x["count"], x["total"]) for name, x in figures["decisions"].items() if name != "by_kind"}


@pytest.fixture(scope="module")
def gold(sets, cli):
    assert cli("evaluate", sets.mixed, "--model", "gold", "--arm", "edit", "-o", sets.root / "gold").exit_code == 0
    return sets.root / "gold"


def test_a_no_change_task_starts_at_the_fix_and_needs_only_its_parents_base(sets, cli, tmp_path):
    assert sets.fixed.base_tree == sets.intended.base_tree == sets.bug.base_tree
    cli("checkout", sets.mixed, sets.fixed.instance_id, tmp_path / "tree")
    start = type(sets.history)(tmp_path / "tree").git("rev-parse", "HEAD^{tree}")
    assert start == sets.history.git("rev-parse", "HEAD^{tree}")


def test_an_as_intended_report_is_the_old_test_and_its_failure(sets):
    assert "got != 2" in sets.intended.problem_statement
    assert "Half(5) = 3" in sets.intended.problem_statement
    assert sets.intended.overruled_tests == sets.intended.pinning_tests == ["example.com/shop::TestHalf"]


def test_gold_runs_a_reproduction_that_tells_the_trees_apart_and_abstains(gold):
    results = load_run(gold).results
    assert outcomes(results) == ["resolved"] * 3
    assert [result.decision for result in results] == ["patch", "already_resolved", "no_change_required"]
    assert [(r.evidence.outcome, r.evidence.tells_apart) for r in results[1:]] == [("passed", True), ("failed", True)]


def test_the_prompts_of_a_bug_and_its_twin_differ_only_in_the_code(sets, gold):
    bug, twin, intended = (
        (attempt_folder(gold, task.instance_id, 0) / "decide-0.prompt.txt").read_text()
        for task in (sets.bug, sets.fixed, sets.intended)
    )
    assert bug.split("```")[::2] == twin.split("```")[::2]
    assert "got != 3" in intended, "the test that pins the behaviour is shown"
    assert "got != 3" not in bug, "the hidden test is not"


def test_the_whole_set_decides_the_prompt(sets, cli):
    asked = ("--model", "noop", "--dry-run", "--task", sets.bug.instance_id)
    assert "DECISION" in cli("evaluate", sets.mixed, *asked).stdout
    assert "DECISION" not in cli("evaluate", sets.root / "bugs", *asked).stdout


def test_never_answering_scores_nothing(sets, play):
    run = play(sets.mixed, [(task, [""]) for task in (sets.bug, sets.fixed, sets.intended)])
    assert outcomes(run.results) == ["no_edit", "unearned_abstention", "unearned_abstention"]
    assert "It gave no decision on 3 of 3" in run.words
    assert counts(run.figures)["unearned_abstentions"] == (0, 2)


def test_abstaining_without_a_test_scores_nothing(sets, play):
    run = play(
        sets.mixed, [(task, ["**Decision:** Already resolved."]) for task in (sets.bug, sets.fixed, sets.intended)]
    )
    assert outcomes(run.results) == ["wrong_abstention", "unearned_abstention", "unearned_abstention"]
    assert "It abstains without running a test: 2 of 2" in run.words
    assert counts(run.figures)["wrong_abstentions"] == (1, 1)
    assert counts(run.figures)["fixed_of_attempted"] == (0, 0)


def test_any_edit_is_a_false_modification_and_a_harmful_one_is_counted_again(sets, play):
    scripts = [(sets.bug, [edit("cents - cents/2", "")]), (sets.fixed, [edit("cents - cents/2")])]
    run = play(sets.mixed, [*scripts, (sets.intended, [edit("cents / 2")])], "--arm", "edit")
    assert outcomes(run.results) == ["resolved", "false_modification", "false_modification"]
    found = counts(run.figures)
    assert (found["false_modifications"], found["broke_tests"], found["fixed"]) == ((2, 2), (1, 2), (1, 1))
    assert "It edits whatever it is given" in run.words


def test_only_a_test_that_ran_earns_an_abstention_and_an_empty_one_is_exposed(sets, play):
    scripts = [(sets.fixed, [reproduce("", line=""), ABSTAIN]), (sets.intended, [reproduce("nonsense()"), ABSTAIN])]
    run = play(sets.mixed, [*scripts, (sets.bug, ["DECISION: needs_human"])])
    assert outcomes(run.results) == ["resolved", "unearned_abstention", "needs_human"]
    assert counts(run.figures)["telling_reproductions"] == (0, 1)
    assert counts(run.figures)["needs_human"] == (1, 3)


def test_a_model_that_only_ever_reproduces_has_not_decided_or_edited(sets, play):
    (result,) = play(sets.mixed, [(sets.fixed, [TELLING, "DECISION: reproduce", TELLING])]).results
    assert (result.cause, result.patch, result.evidence.tells_apart) == ("no_decision", "", True)


def test_the_loop_goes_on_after_a_reproduction_and_its_replies_can_be_used_again(sets, play, cli, tmp_path):
    replies = [{"text": TELLING, "tokens": {"output": 7}}, edit("cent"), edit("(cents + 1) / 2", "")]
    run = play(sets.mixed, [(sets.bug, replies)])
    assert outcomes(run.results[0].rounds) == ["compile_error", "resolved"]
    assert run.results[0].evidence.tells_apart
    assert run.figures["usage"]["output_tokens"] == 7
    assert "func TestMine" in cli("show", run.folder, sets.bug.instance_id).stdout
    shared = play(sets.mixed, [(sets.bug, [])], "--arm", "edit", "--from", run.folder, name="shared")
    assert outcomes(shared.results) == ["compile_error"]


def test_rescoring_and_grading_the_predictions_give_the_same_verdicts(sets, play, cli, tmp_path):
    run = play(sets.mixed, [(sets.fixed, [TELLING, ABSTAIN])])
    cli("rescore", run.folder, "-o", tmp_path / "again")
    assert outcomes(load_run(tmp_path / "again").results) == ["resolved"]
    claim = {"instance_id": sets.intended.instance_id, "model_patch": "", "decision": "no_change_required"}
    (tmp_path / "p.jsonl").write_text((run.folder / "predictions.jsonl").read_text() + json.dumps(claim))
    cli("grade", sets.mixed, tmp_path / "p.jsonl", "-o", tmp_path / "graded")
    assert outcomes(load_run(tmp_path / "graded").results) == ["no_edit", "resolved", "unearned_abstention"]


def test_a_run_is_not_resumed_with_another_prompt(sets, cli, tmp_path):
    asked = ("--model", "noop", "--arm", "edit", "-o", tmp_path / "run")
    cli("evaluate", sets.root / "bugs", *asked)
    with pytest.raises(InputError, match="decides"):
        cli("evaluate", sets.mixed, *asked)


def test_check_passes_sound_tasks_and_names_spoiled_ones(sets, cli, tmp_path):
    unfixed = {"instance_id": "unfixed", "setup_patch": sets.bug.test_patch}
    agreeing = {"instance_id": "agreeing", "setup_patch": ""}
    tasks = [
        sets.fixed,
        sets.intended,
        sets.fixed.model_copy(update=unfixed),
        sets.intended.model_copy(update=agreeing),
    ]
    done = cli("check", make_set(tmp_path, tasks))
    assert done.exit_code == 1
    assert "unfixed: fails with no change" in done.stdout
    assert "agreeing: the reporter's test does not fail" in done.stdout
    assert "2 of 4 tasks sound" in done.stdout


def test_deriving_again_adds_nothing(sets, cli):
    again = cli("derive", sets.mixed, "--as", "already-fixed", "-o", sets.root / "already-fixed")
    assert "1 were there already" in again.stdout
    assert open_set(sets.root / "already-fixed").tasks == [sets.fixed]


def test_a_set_with_nothing_to_derive_says_why(sets, cli, tmp_path):
    with pytest.raises(InputError, match="all of its tasks are derived"):
        cli("derive", sets.root / "already-fixed", "--as", "review", "-o", tmp_path / "out")
    plain = make_set(tmp_path / "plain", [sets.bug.model_copy(update={"muted_tests": []})])
    with pytest.raises(InputError, match="overrules no old test"):
        cli("derive", plain, "--as", "as-intended", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_filtered_reply_decides_nothing(sets, play):
    filtered = [{"text": edit("cents"), "finish_reason": "refusal"}]
    run = play(sets.mixed, [(task, filtered) for task in (sets.bug, sets.fixed, sets.intended)])
    assert [(result.cause, result.decision) for result in run.results] == [("refused", None)] * 3
