"""Runs on disk, made from records with no model and no sandbox."""

from pathlib import Path

from fixbench.tasks.files import write_record, write_records
from fixbench.tasks.results import Result, Round, RunInfo, TaskSummary
from fixbench.tasks.runs import INFO, RESULTS, TASKS, attempt_folder


def task_id(number):
    return f"sample__shop-{number:012x}"


def diff(lines=1, path="cart.go"):
    """A patch that adds `lines` lines."""
    added = "".join(f"+line {number}\n" for number in range(lines))
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1,{lines + 1} @@\n package shop\n{added}"


def task(number, **fields):
    defaults = {
        "instance_id": task_id(number),
        "task_hash": f"hash{number}",
        "repo": "sample/shop",
        "language": "go",
        "created_at": "2025-03-01T00:00:00Z",
        "failure_kind": "assertion",
        "source_chars": 1000 * (number + 1),
        "problem_statement": f"Fix bug {number}",
        "patch": diff(),
    }
    return TaskSummary(**defaults | fields)


def _grade(outcome):
    return {"status": outcome} if outcome in ("resolved", "error") else {"status": "unresolved", "cause": outcome}


def played(outcome, heard=None, **fields):
    """A round. `outcome` is `resolved`, `error` or a cause."""
    return Round(**_grade(outcome) | {"feedback_kind": heard, "feedback": f"{heard} said no" if heard else ""} | fields)


def result(number, outcome, **fields):
    """The result of task `number`, with one round unless `rounds` says otherwise."""
    rounds = fields.pop("rounds", [played(outcome)])
    defaults = {"instance_id": task_id(number), "task_hash": f"hash{number}", "patch": diff(), "rounds": rounds}
    return Result(**defaults | {"submitted_round": len(rounds) - 1 if rounds else None} | _grade(outcome) | fields)


def write_run(path, tasks, results, **info):
    """`tasks` is their records, or a number of plain ones."""
    path = Path(path)
    defaults = {"set": "set", "set_hash": "0" * 20, "arm": "edit", "model": "openai/sample", "sandbox": "docker"}
    write_record(path / INFO, RunInfo(**defaults | info))
    write_records(path / TASKS, map(task, range(tasks)) if isinstance(tasks, int) else tasks)
    write_records(path / RESULTS, results)
    return path


def run_passing(path, tasks, passes, **info):
    """A finished run in which the tasks numbered in `passes` are resolved."""
    results = [result(number, "resolved" if number in passes else "hidden_failed") for number in range(tasks)]
    return write_run(path, tasks, results, **info)


def save_text(run, number, name, text, attempt=0):
    """Keep a prompt, reply or log, such as `round-0.reply.txt`."""
    path = attempt_folder(run, task_id(number), attempt) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
