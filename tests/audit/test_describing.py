import json
import threading

import pytest

from fixbench import prompt
from fixbench.audit.from_file import read_statements
from fixbench.audit.revising import revise_set
from fixbench.errors import InputError
from fixbench.progress import Progress
from fixbench.tasks.sets import TaskSet, open_set
from tests.support import fixbench
from tests.support.described import FIX, REPORT, make_fixes
from tests.support.sets import make_set, make_task

TASKS = [make_task(0), make_task(1), make_task(2, expected="no_change")]
A, B, DERIVED = (task.instance_id for task in TASKS)
TEXT = 'One, "two";\nthree'


def rows(*pairs):
    return [{"instance_id": name, "problem_statement": text} for name, text in pairs]


def read(tmp_path, content):
    (tmp_path / "texts").write_text(content, newline="")
    return read_statements(tmp_path / "texts", TaskSet("set", TASKS))


def test_a_file_replaces_statements_and_the_commit_brings_them_back(tmp_path):
    folder = make_fixes(tmp_path, ["Fix it", "Fix the total", "Fixes #3"])
    before = open_set(folder).tasks
    (tmp_path / "texts.json").write_text(json.dumps({A: REPORT, B: f"Write `{FIX}`."}))
    done = fixbench("describe", "set", "--from", "file", "--file", "texts.json", cwd=tmp_path)
    assert "Described 2 of 3 tasks from file" in done.stdout and "1 not in texts.json" in done.stdout
    assert "Next: fixbench audit sets/set-file" in done.stderr
    assert open_set(folder).tasks == before
    output = tmp_path / "sets/set-file"
    fair, leaky, kept = open_set(output).tasks
    assert (fair.problem_statement, fair.statement_source, fair.flags) == (REPORT, "file", [])
    assert (fair.earlier_statements, kept) == ({"commit": "Fix it"}, before[2])
    assert "statement_leaks_fix" in leaky.flags

    done = fixbench("describe", output, "--from", "commit", "-o", output)
    assert "1 the commit's message says nothing" in done.stdout
    after = open_set(output).tasks
    assert [task.hash for task in after] == [task.hash for task in before]
    assert (after[0].flags, after[0].earlier_statements) == (["vague_statement"], {"file": REPORT})


@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(map(json.dumps, rows((A, TEXT), (B, "b"), (B, "b ")))),
        json.dumps(rows((A, TEXT), (B, "b")), indent=1),
        json.dumps({A: TEXT, B: {"problem_statement": "b"}}),
        f'\ufeffinstance_id,problem_statement\r\n{A},"One, ""two"";\r\nthree"\r\n{B},b\r\n',
        f'Our texts;;\n\nProblem Statement;Instance ID;By\n"One, ""two"";\nthree";{A};me\n;;\nb; {B}\n',
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == {A: TEXT, B: "b"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (json.dumps(rows(("other", "a"))), "item 1: set has no task other"),
        (json.dumps(rows((A, " \n"))), f"of {A} is empty"),
        (json.dumps({A: None}), f"of {A} is empty"),
        (json.dumps({DERIVED: "a"}), f"{DERIVED} is a derived task"),
        (f'{{"{A}": "a", "{A}": "b"}}', f"{A} is given twice"),
        (f"instance_id,problem_statement,\n{A},one, two,\n", "line 2: the row has more cells"),
        (f'instance_id,problem_statement\n{A},"one\n{B},two\n', "line 2: not CSV"),
        (f"id,text\n{A},a\n", "no header"),
        ("[]", "no rows"),
    ],
)
def test_a_bad_row_is_refused_by_name(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, content)


def test_work_that_ends_while_the_command_stops_is_saved(tmp_path):
    folder, stopping = make_set(tmp_path / "set", TASKS), threading.Event()

    def revise(task, _):
        if task.instance_id == B:
            raise KeyboardInterrupt
        stopping.wait()
        return task.with_statement("Paid for", "model"), ""

    with pytest.raises(KeyboardInterrupt):
        revise_set(open_set(folder), folder, revise, Progress(), 2, stopping.set)
    assert [task.problem_statement for task in open_set(folder).tasks] == ["Paid for", "Fix bug 1", "Fix bug 2"]


def test_no_model_is_sent_an_empty_statement(tmp_path):
    folder = make_fixes(tmp_path, ["Fix it", "Fix the total"])
    empty, stated = open_set(folder).tasks
    empty = empty.model_copy(update={"problem_statement": " \n"})
    (folder / "tasks.jsonl").write_text(f"{empty.model_dump_json()}\n{stated.model_dump_json()}\n")
    done = fixbench("evaluate", folder, "--model", "noop", "--limit", 1, "--dry-run")
    assert stated.problem_statement in done.stdout
    assert "left out 1 task with no statement" in done.stderr and "--from failure" in done.stderr
    done = fixbench("evaluate", folder, "--model", "noop", "--task", empty.instance_id)
    assert done.returncode == 2 and "--from failure" in done.stderr
    with pytest.raises(InputError, match="no statement"):
        prompt(empty)
