import json

import pytest

from fixbench.errors import InputError
from tests.support.runs import result, task_id, write_run

KNOWN = result(1, "hidden_failed", failed_tests=["shop::TestA", "shop::TestB"])
GAP = {"task": task_id(1), "reason": "needs a new lexer", "tests": ["shop::TestA", "shop::TestB"]}
PASS = result(0, "resolved")


@pytest.fixture
def gate(tmp_path, cli):
    def run(results, gaps, tasks=2, **info):
        tables = ["[[gap]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in g.items()) for g in gaps]
        (tmp_path / "gaps.toml").write_text("".join(tables))
        return cli("gate", write_run(tmp_path / "run", tasks, results, **info), "--known-gaps", tmp_path / "gaps.toml")

    return run


@pytest.mark.parametrize(
    ("results", "gaps", "said"),
    [
        ([PASS, KNOWN], [GAP], "1 task resolved, 1 known gap"),
        ([PASS, result(1, "resolved")], [], "2 tasks resolved"),
        ([PASS, result(1, "hidden_failed", failed_tests=["shop::TestA"])], [GAP], "no longer fail"),
        ([PASS, result(1, "compile_error")], [GAP | {"cause": "compile_error"}], "1 known gap"),
        ([PASS, result(1, "no_edit")], [GAP | {"tests": []}], "1 known gap"),
    ],
)
def test_a_run_that_fails_only_where_listed_passes(gate, results, gaps, said):
    done = gate(results, gaps)
    assert (done.exit_code, said in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("results", "gaps", "finding"),
    [
        ([PASS, KNOWN], [], f"new failure: {task_id(1)}"),
        ([PASS, KNOWN], [GAP | {"tests": ["shop::TestA", "shop::*"]}], "does not list.\n    shop::TestB"),
        ([PASS, result(1, "compile_error")], [GAP], "worse"),
        ([PASS, result(1, "timeout")], [GAP | {"tests": [], "cause": "no_edit"}], "worse"),
        ([PASS, result(1, "tampered")], [GAP | {"tests": []}], "worse"),
        ([PASS, result(1, "resolved")], [GAP], "now passes"),
        ([PASS, KNOWN], [GAP, GAP | {"task": task_id(1)[:-1]}], "no such task"),
        ([PASS], [GAP], f"missing: {task_id(1)}"),
        ([PASS, result(1, "error", error="the engine stopped")], [GAP], "the engine stopped"),
    ],
)
def test_any_other_run_fails(gate, results, gaps, finding):
    done = gate(results, gaps)
    assert (done.exit_code, finding in done.stdout) == (1, True)
    assert "1 finding;" in done.stdout


def test_one_failed_attempt_of_several_is_a_failure(gate):
    results = [result(1, "resolved", attempt=1), KNOWN, PASS, result(0, "resolved", attempt=1)]
    assert gate(results, [GAP], attempts=2).exit_code == 0
    assert gate(results, [], attempts=2).exit_code == 1


def test_a_run_with_no_tasks_proves_nothing(gate):
    assert gate([], [], tasks=0).exit_code == 1


@pytest.mark.parametrize(
    ("gaps", "complaint"),
    [
        ([GAP | {"task": "sample__*"}], "no wildcards"),
        ([GAP | {"reason": "  "}], "gap 1: reason"),
        ([{"task": "x", "reason": "y"}], "gap 1: tests"),
        ([GAP, GAP], "gap 2: .* listed twice"),
    ],
)
def test_a_faulty_list_is_refused(gate, gaps, complaint):
    with pytest.raises(InputError, match=complaint):
        gate([PASS, KNOWN], gaps)
