import json
import shutil
from pathlib import Path

import pytest

from fixbench.errors import InputError
from fixbench.miner.derived.rules import read_rules_folder
from fixbench.tasks.sets import open_set

EXAMPLE = Path(__file__).parents[2] / "examples/rules"
CASE = "cases/postage-as-float.diff"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "rules")


@pytest.fixture
def cases(cli, tmp_path):
    cli("derive", EXAMPLE, "--as", "review", "-o", tmp_path / "set")
    return tmp_path / "set"


def test_the_example_is_sound_and_gold_scores_in_full(cases, cli, tmp_path):
    assert "7 of 7 tasks sound" in cli("check", cases).stdout
    cli("evaluate", cases, "--arm", "review", "--model", "gold", "-o", tmp_path / "run")
    assert json.loads(cli("report", tmp_path / "run", "--json").stdout)["runs"][0]["rule_cases"]["score"] == 1
    prompt = next(tmp_path.glob("run/attempts/*postage*/0/round-0.prompt.txt")).read_text()
    assert "whole number of cents" in prompt
    assert "Postage is money" not in prompt


@pytest.mark.parametrize(
    ("decision", "rule", "evidence", "thirds", "cause"),
    [
        ("block", "money-in-cents", "Postage float64", 3, None),
        ("block", "no-secrets-in-logs", "Postage float64", 2, "wrong_rule"),
        ("block", "money-in-cents", "Price float32", 2, "no_evidence"),
        ("block", "money-in-cents", None, 2, "no_evidence"),
        ("approve", "none", None, 0, "missed"),
    ],
)
def test_a_case_scores_in_thirds(cases, play, decision, rule, evidence, thirds, cause):
    task = next(task for task in open_set(cases).tasks if "postage" in task.instance_id)
    findings = [{"file": "shipping/parcel.go", "line": 4, "severity": "low", "evidence": evidence}] * bool(evidence)
    reply = json.dumps({"decision": decision, "rule_id": rule, "findings": findings})
    run = play(cases, [(task, [reply])], "--arm", "review")
    assert (run.figures["rule_cases"]["score"], run.results[0].cause) == (thirds / 3, cause)


def test_the_baseline_is_what_the_commonest_answer_really_scores(cases, play):
    def approval(task):
        quote = {"file": "x", "line": 1, "severity": "low", "evidence": task.patch.partition("@@\n")[2]}
        return json.dumps({"decision": "approve", "rule_id": "none", "findings": [quote]})

    run = play(cases, [(task, [approval(task)]) for task in open_set(cases).tasks], "--arm", "review")
    found = run.figures["rule_cases"]
    assert found["score"] == pytest.approx(found["commonest_answer_score"]) == pytest.approx(5 / 7)
    assert "It blocks nothing" in run.words


def test_always_blocking_is_named(cases, play):
    reply = json.dumps({"decision": "block", "rule_id": "money-in-cents", "findings": []})
    run = play(cases, [(task, [reply]) for task in open_set(cases).tasks], "--arm", "review")
    assert "It blocks whatever it is given: 4 of 4" in run.words


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("decision: block", "decision: maybe", "line 1: the decision must be"),
        ("decision: block", "decision: approve", "line 2: an approved change breaks no rule"),
        ("rule: money-in-cents\n", "", "line 1: a blocked change must name its rule"),
        ("money-in-cents", "money-in-cent", "line 2: there is no rule named.*\nDid you mean money-in-cents"),
        ("why:", "rule:", "line 3: 'rule' is said twice"),
        ("why:", "note:", "line 3: 'note' is not understood"),
        ("+1,5", "+1,9", "line 7: the lines of this hunk do not match"),
        ("-1,4 +1,5", "-1,2 +1,2", "line 10: this line is outside any hunk"),
        ("@@ -1,4 +1,5 @@", "@@", "line 7: a hunk must begin"),
        ("+++ b/shipping/parcel.go\n", "", "line 6: this hunk has no"),
        ("b/shipping", "b/../shipping", "line 5: source_files"),
    ],
)
def test_a_malformed_case_is_refused_with_its_file_and_line(folder, old, new, message):
    (folder / CASE).write_text((folder / CASE).read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{CASE}, {message}"):
        read_rules_folder(folder)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rules/empty.md", "\n", "empty.md, line 1: the rule is empty"),
        ("rules/none.md", "A rule.", "is the answer for an approved change"),
        ("cases/other.json", "{}", "other.json does not belong"),
        ("cases/bare.diff", "decision: approve\n", "bare.diff, line 2: no diff"),
    ],
)
def test_a_malformed_folder_is_refused(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_rules_folder(folder)


def test_files_saved_on_windows_give_the_same_tasks(folder):
    for path in folder.glob("*/*"):
        path.write_text(path.read_text().replace("\n \n", "\n\n"), "utf-8-sig", newline="\r\n")
    assert read_rules_folder(folder) == read_rules_folder(EXAMPLE)


def test_an_edited_rule_does_not_mix_with_the_old_set(folder, cases, cli):
    (folder / "rules/money-in-cents.md").write_text("Money is kept in pence.")
    with pytest.raises(InputError, match="other versions of these rules"):
        cli("derive", folder, "--as", "review", "-o", cases)
