import json
import sys

import pytest

from fixbench.tasks.sets import open_set
from tests.support import fixbench
from tests.support.described import FIX, REPORT, make_fixes

LEAK = f"The total is too high when there is a coupon. Write `{FIX}` there."
PROGRAM = """
import json, pathlib, sys
messages = json.load(sys.stdin)["messages"]
with open("calls", "a") as calls:
    print(json.dumps(messages), file=calls)
if "cart2.py" in messages[0]["content"] and not pathlib.Path("mended").exists():
    sys.exit(1)
print({leak!r} if len(messages) == 1 or "cart1.py" in messages[0]["content"] else {report!r})
"""


def test_a_leak_is_sent_back_and_no_finished_task_is_paid_for_twice(tmp_path):
    folder = make_fixes(tmp_path, ["Fix the coupon", "Fix it", "Fix that"])
    (tmp_path / "writer.py").write_text(PROGRAM.format(leak=LEAK, report=REPORT))
    model = f"command/{sys.executable} {tmp_path / 'writer.py'}"
    command = ("describe", "set", "--from", "model", "--model", model, "--model-jobs", 1, "-o", "set")
    done = fixbench(*command, cwd=tmp_path)
    assert done.returncode == 3
    assert "1 the report gave the fix away" in done.stdout and "1 met an error" in done.stdout
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert [len(call) for call in calls] == [1, 3, 1, 3, 5, 1]
    assert all(part in calls[0][0]["content"] for part in ("Fix the coupon", FIX, "def test_coupon"))
    assert "gives the fix away" in calls[1][2]["content"]

    (tmp_path / "mended").touch()
    done = fixbench(*command, cwd=tmp_path)
    assert (done.returncode, len((tmp_path / "calls").read_text().splitlines())) == (0, 8)
    assert "Described 2 of 3" in done.stdout and "1 the report gave the fix away" in done.stdout
    tasks = open_set(folder).tasks
    assert [task.problem_statement for task in tasks] == [REPORT, "Fix it", REPORT]
    assert [task.statement_source for task in tasks] == ["model", "commit", "model"]
    note = tasks[0].audit.notes["statement_from_model"]
    assert "Written by the model command/" in note and "writer.py" in note and str(tmp_path) not in note


def test_only_a_whole_report_is_stored(tmp_path):
    scripts = [
        ["", "<think>Hm.</think>", "..."],
        [{"text": REPORT, "finish_reason": "length"}] * 3,
        [{"text": REPORT, "finish_reason": "refusal"}],
        ["I'm sorry, but I can't help with that."],
        [" ", f"<think>{FIX}</think>Here is the report:\n```markdown\n{REPORT}\n```"],
    ]
    folder = make_fixes(tmp_path, ["Fix it"] * len(scripts))
    rows = zip(open_set(folder).tasks, scripts, strict=True)
    lines = (json.dumps({"instance_id": task.instance_id, "replies": replies}) + "\n" for task, replies in rows)
    (tmp_path / "replies").write_text("".join(lines))
    done = fixbench("describe", "set", "--from", "model", "--model", "replay/replies", "-o", "set", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [task.problem_statement for task in open_set(folder).tasks] == ["Fix it"] * 4 + [REPORT]
    assert "2 the model refused" in done.stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [(["model"], "needs --model"), (["commit", "--model", "noop"], "does not use --model")],
)
def test_flags_must_fit_the_source(flags, complaint):
    done = fixbench("describe", "set", "--from", *flags)
    assert done.returncode == 2 and complaint in done.stderr
