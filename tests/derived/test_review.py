import json
from pathlib import Path

import pytest

from fixbench.errors import InputError
from fixbench.loop.review import score
from fixbench.tasks.results import Reply
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support.sets import make_set, make_task

DIFF = "--- a/cart.go\n+++ b/cart.go\n@@ -19,2 +19,2 @@\n \ttotal := 0\n-\tfor i <= last {\n+\tfor i < last {\n"
PLANT = make_task(
    1, expected="block", derived_as="review", patch=DIFF, planted_lines=["cart.go:20"], rule_id="correctness"
)


def finding(line=20, file="cart.go", evidence="for i < last {", **fields):
    return {"file": file, "line": line, "severity": "high", "evidence": evidence} | fields


def block(*findings, **fields):
    return json.dumps({"decision": "block", "rule_id": "correctness", "findings": findings} | fields)


def scored(text, **fields):
    return score(PLANT, Reply(text=text, **fields))


@pytest.fixture
def pair(sets):
    return open_set(sets.root / "review").tasks


@pytest.mark.parametrize(
    ("file", "line", "nearness"),
    [
        ("cart.go", 16, "located"),
        ("b/cart.go", 24, "located"),
        ("cart.go", 15, "near"),
        ("cart.go", 25, "near"),
        ("other/cart.go", 20, "noise"),
    ],
)
def test_a_finding_locates_the_plant_within_four_lines(file, line, nearness):
    result = scored(block(finding(line, file)))
    assert result.review.findings[0].nearness == nearness
    assert result.cause == (None if nearness == "located" else "not_located")


@pytest.mark.parametrize(
    "text",
    [
        "I would block this.",
        "[]",
        json.dumps({"decision": "block", "findings": [finding()]}),
        json.dumps({"decision": "block", "rule_id": "correctness"}),
        block(finding(), decision="Block"),
        block(finding(), rule_id=None),
        block(finding("20")),
        block(finding(True)),
        block(finding(), finding(severity="blocker")),
        block(finding())[:-1] + ', "decision": "block"}',
        f"```json\n{block(finding())}\n```\nOr:\n```json\n{block(decision='approve')}\n```",
        '{"a":' * 100_000,
    ],
    ids=lambda text: text[-30:],
)
def test_a_reply_that_breaks_the_schema_earns_nothing(text):
    result = scored(text)
    review = result.review
    assert (result.cause, result.decision, review.findings) == ("malformed", None, [])
    assert review.problem
    assert not (review.right_decision or review.right_rule or review.real_evidence)


def test_reasoning_fences_and_prose_may_surround_the_object():
    fenced = f"```json\n{block(finding(message='off by one'))}\n```"
    assert scored(f"<think>{block(decision='approve')}</think>{fenced}").rounds[0].leniencies == []
    with_prose = scored(f"Here it is:\n{fenced}")
    assert (with_prose.status, with_prose.rounds[0].leniencies) == ("resolved", ["prose_around_json"])
    assert scored(fenced, finish_reason="length").cause == "truncated"


@pytest.mark.parametrize(
    ("evidence", "quoted"),
    [
        ("i < last", True),
        ("   20 -\tfor i <= last {\n   20 +\tfor i < last {", True),
        ("total := 0\nfor i > last {", False),
        ("i", False),
        ("+", False),
        ("", False),
    ],
)
def test_evidence_must_be_a_real_quote(evidence, quoted):
    assert scored(block(finding(evidence=evidence))).review.real_evidence is quoted


def test_a_plant_and_its_control_look_alike_and_hold_no_word_of_the_fix(sets, pair, cli):
    prompts = [
        cli("evaluate", sets.root / "review", "--arm", "review", "--model", "noop", "--dry-run", "--task", task.instance_id)
        .stdout.partition("That is the first")[0]
        for task in pair
    ]  # fmt: skip
    assert [task.expected for task in pair] == ["block", "approve"]
    assert "5 +\treturn cents / 2" in prompts[0]
    assert "5 -\treturn cents / 2" in prompts[1]
    assert prompts[0].split("```")[::2] == prompts[1].split("```")[::2]
    for prompt in prompts:
        assert "// Half halves an amount." in prompt
        assert not any(word in prompt for word in ("lost cent", "rounding", "Mended", "TestHalf"))


def test_review_needs_no_sandbox_and_no_repository(sets, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    monkeypatch.setenv("FIXBENCH_SANDBOX", "docker")
    assert "2 of 2 tasks sound" in cli("check", sets.root / "review").stdout
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    cli("evaluate", sets.root / "review/tasks.jsonl", "--arm", "review", "--model", "gold", "-o", tmp_path / "run")
    cli("rescore", tmp_path / "run", "-o", tmp_path / "again")
    run = load_run(tmp_path / "again")
    assert (run.info.sandbox, [result.status for result in run.results]) == ("none", ["resolved"] * 2)


def test_always_blocking_does_no_better_than_the_commonest_answer(sets, pair, play):
    run = play(sets.root / "review", [(task, [block(finding(5, "half.go"))]) for task in pair], "--arm", "review")
    assert [result.cause for result in run.results] == [None, "false_block"]
    reviews = run.figures["reviews"]
    assert reviews["right_decisions"]["rate"] == reviews["commonest_answer_rate"] == 0.5
    assert reviews["false_blocks"]["rate"] == 1
    assert reviews["on_bugs"]["by_severity"]["high"] == {"located": 1, "near": 0, "noise": 0}
    assert reviews["on_controls"]["noise_per_review"] == 1


def test_flagging_every_line_earns_nothing(sets, pair, play):
    flood = block(*(finding(line, "half.go") for line in range(1, 7)))
    run = play(sets.root / "review", [(task, [flood]) for task in pair], "--arm", "review")
    assert (run.figures["pass_at_1"], run.figures["reviews"]["located"]["count"]) == (0, 0)
    assert "It floods 2 of 2" in run.words


def test_never_answering_is_not_an_approval(sets, pair, play):
    run = play(sets.root / "review", [(task, [""]) for task in pair], "--arm", "review")
    assert (run.figures["pass_at_1"], run.figures["reviews"]["schema"]["rate"]) == (0, 0)
    assert "shows no restraint" in run.words


def test_check_finds_a_control_that_is_labelled_as_a_plant(pair, cli, tmp_path):
    wrong = pair[1].model_copy(update=pair[0].model_dump(include={"expected", "rule_id", "planted_lines"}))
    done = cli("check", make_set(tmp_path, [wrong]))
    assert done.exit_code == 1
    assert "is not the code of half.go before the fix" in done.stdout


def test_an_arm_refuses_tasks_of_the_other_sort(sets, cli, tmp_path):
    with pytest.raises(InputError, match="Use --arm review"):
        cli("evaluate", sets.root / "review", "--model", "gold", "-o", tmp_path)
    with pytest.raises(InputError, match="is not a review task"):
        cli("evaluate", sets.mixed, "--arm", "review", "--model", "gold", "-o", tmp_path)
    with pytest.raises(InputError, match="asks for a review"):
        cli("grade", sets.root / "review", tmp_path / "p.jsonl", "-o", tmp_path)


def test_derived_tasks_travel_in_a_dataset_with_its_sources(sets, cli, tmp_path, monkeypatch):
    cli("derive", Path(__file__).parents[2] / "examples/rules", "--as", "review", "-o", tmp_path / "rules")
    cli("select", sets.mixed, sets.root / "review", tmp_path / "rules", "-o", tmp_path / "all")
    cli("upload", tmp_path / "all", "demo/shop", "--with-sources", "--dry-run", "-o", tmp_path / "dataset")
    assert open_set(tmp_path / "dataset").tasks == open_set(tmp_path / "all").tasks
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    cli("checkout", tmp_path / "dataset", sets.fixed.instance_id, tmp_path / "tree")
    assert "cents + 1" in (tmp_path / "tree/half.go").read_text()
