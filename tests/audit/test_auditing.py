"""`audit`, and statements from a failure, on one Go and one Python history that hold a task of each kind."""

import json
import shutil
from types import SimpleNamespace

import pytest
from filelock import FileLock

import fixbench as api
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need
from tests.support.gocode import case, source
from tests.support.history import History

RANGE = "Fix values that are out of range being accepted"
GO_TABLE = """tests := []struct{ in, want int }{
    {5, 5},
    // The first of two.
    {-31, 0},
    {-47, 0},
}
for _, test := range tests {
    if got := F(test.in); got != test.want {
        t.Errorf("F(%d) = %d, want %d", test.in, got, test.want)
    }
}"""
PYTHON_TABLE = """
@pytest.mark.parametrize("n, want", [(5, 5), (-31, 0), (-47, 0)])
def test_new(n, want):
    '''The first of two.'''
    assert f(n) == want
"""
# name -> the message, the body after the fix, the hidden test
FIXES = {
    "go": {
        "sound": ("Fixes #12", "// Never below.\nif n < 0 { return 0 }\nreturn n", GO_TABLE),
        "weak": (RANGE, "if n < 0 || n > 99 { return 0 }\nreturn n", "if F(-31) != 0 || F(5) != 5 { t.Fatal(F(-31)) }"),
        "narrow": (
            "Fix negative values being accepted without a panic",
            'if n < 0 { panic(fmt.Sprintf("%d is below the floor", n)) }\nreturn n',
            'F(1)\ndefer func() { if recover() != "-1 is below the floor" { t.Fatal("no panic at all") } }()\nF(-1)',
        ),
    },
    "python": {
        "sound": ("Fixes #12", "# Never below.\n    if n < 0:\n        return 0\n    return n", PYTHON_TABLE),
        "weak": (RANGE, "return 0 if n < 0 or n > 99 else n", "def test_new():\n    assert (f(-31), f(5)) == (0, 5)\n"),
        "narrow": (
            "Fix negative values being accepted without an error",
            'if n < 0:\n        raise ValueError(f"{n} is below the floor")\n    return n',
            'def test_new():\n    f(1)\n    with pytest.raises(ValueError, match="below the floor"):\n        f(-1)\n',
        ),
    },
}


def files(language, name, body, test=""):
    if language == "go":
        code = {f"{name}/a.go": source(f"func F(n int) int {{\n{body}\n}}", name)}
        return code | {f"{name}/a_test.go": source(case("Old") + case("New", test) * bool(test), name)}
    tests = f"import pytest\nfrom {name} import f\n\ndef test_old():\n    pass\n\n{test}"
    return {f"{name}.py": f"def f(n):\n    {body}\n", f"test_{name}.py": tests}


def run(*args):
    done = fixbench(*args)
    assert done.returncode == 0, done.stderr
    return done


def by_name(folder):
    return SimpleNamespace(
        **{t.source_files[0].replace(".py", "").partition("/")[0]: t for t in open_set(folder).tasks}
    )


@pytest.fixture(scope="module", params=FIXES)
def folder(request, sandbox, tmp_path_factory):
    need(shutil.which("go"), "Go")
    language, root = request.param, tmp_path_factory.getbasetemp()
    folder = (root.parent if hasattr(request.config, "workerinput") else root) / f"audited-{language}"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            history = History(folder / "repo")
            start = {"go.mod": "module example.com/a\n\ngo 1.21\n"} if language == "go" else {".python-version": "3.11"}
            for name in FIXES[language]:
                start |= files(language, name, "return n")
            history.commit("Start", start)
            for name, (message, body, test) in FIXES[language].items():
                history.commit(message, files(language, name, body, test))
            run("mine", history.path, "--repeats", 1, "-o", folder / "mined")
            run("audit", folder / "mined", "-o", folder / "audited")
    return folder


def test_only_a_fix_with_an_untested_part_is_weak_and_its_evidence_passes(folder, sandbox):
    tasks = by_name(folder / "audited")
    assert [task.is_valid for task in (tasks.sound, tasks.weak, tasks.narrow)] == [True, False, True]
    wrong = tasks.weak.audit.evidence["weak_tests"]
    assert "(n > 99))" in wrong
    with api.Grader() as grader:
        assert grader.grade(api.load_tasks(folder / "audited")[1], wrong).resolved
    assert not any(task.is_valid for task in open_set(folder / "mined").tasks)


def test_a_message_that_the_tests_demand_joins_the_hints_once(folder):
    for name in ("mined", "audited"):
        flagged = [task for task in api.load_tasks(folder / name) if "unstated_text" in task.flags]
        assert [task.instance_id for task in flagged] == [by_name(folder / name).narrow.instance_id]
        assert api.prompt(flagged[0])[1]["content"].count("is below the floor") == 1
        assert "floor" not in api.prompt(flagged[0], hints="none")[1]["content"]


def test_an_empty_message_gives_way_to_one_failing_case(folder):
    task = by_name(folder / "mined").sound
    assert (task.statement_source, task.commit_message, task.flags) == ("failure", "Fixes #12", [])
    hidden_case, shown_case = sorted(task.problem_statement.count(case) for case in ("-31", "-47"))
    assert hidden_case == 0 and shown_case >= 2
    assert not any(hidden in task.problem_statement for hidden in ("first of two", "5, 5"))


def test_a_report_of_the_only_case_is_flagged_and_replaces_no_fair_statement(folder, tmp_path):
    shutil.copytree(folder / "audited", tmp_path / "set")
    before = by_name(tmp_path / "set")
    rows = [before.weak.model_copy(update={"problem_statement": "Fix"}), before.narrow]
    (tmp_path / "set/tasks.jsonl").write_text("".join(row.model_dump_json() + "\n" for row in rows))
    run("describe", tmp_path / "set", "--from", "failure", "-o", tmp_path / "set")
    after = by_name(tmp_path / "set")
    assert ("-31" in after.weak.problem_statement, after.weak.earlier_statements) == (True, {"commit": "Fix"})
    assert after.weak.flags == ["statement_leaks_fix", "weak_tests"]
    assert after.narrow == before.narrow


def test_a_set_of_the_first_release_is_audited_in_place_and_no_test_runs_twice(folder, tmp_path):
    shutil.copytree(folder / "mined", tmp_path / "set")
    task, new = by_name(folder / "mined").narrow, {"audit", "statement_source", "commit_message", "earlier_statements"}
    old = task.model_dump(exclude=new) | {"new_symbols": [], "flags": ["vague_statement"]}
    (tmp_path / "set/tasks.jsonl").write_text(json.dumps(old) + "\n")
    command = ["--verbose", "audit", tmp_path / "set", "-o", tmp_path / "set"]
    first, second = run(*command), run(*command)
    (audited,) = open_set(tmp_path / "set").tasks
    assert (audited.flags, audited.hash, "1 of 1 task valid" in first.stdout) == (["unstated_text"], task.hash, True)
    assert ["cksum" in done.stderr for done in (first, second)] == [True, False]
