"""A set -> the same tasks, revised one by one. The output may be the set itself, and a killed command resumes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from fixbench.errors import FixbenchError, InfrastructureError, InputError
from fixbench.progress import Progress
from fixbench.tasks.files import append_record, claim, read_records, write_records
from fixbench.tasks.mirror import PatchError
from fixbench.tasks.records import Task, digest
from fixbench.tasks.saving import save_tasks
from fixbench.tasks.sets import TASKS, TaskSet, open_set
from fixbench.workers.local import concurrently

_JOURNAL = "revised.jsonl"
_THE_TASK_ITSELF = {"base_tree", "patch", "test_patch", "setup_patch", "FAIL_TO_PASS", "PASS_TO_PASS", "test_targets"}

Revise = Callable[[Task, Task], tuple[Task, str]]
"""Takes a task, and what the output holds of it from an earlier try (else the task again). Returns it, and a remark."""


@dataclass
class Revised:
    tasks: list[Task] = field(default_factory=list)
    faults: list[FixbenchError] = field(default_factory=list)


def revise_set(
    task_set: TaskSet, output: Path, revise: Revise, progress: Progress, width: int, stop: Callable[[], None]
) -> Revised:
    """Derived tasks are carried over as they are. So is one that meets a fault, until the same command is run again."""
    held = {task.instance_id: task for task in open_set(output).tasks} if (output / TASKS).exists() else {}
    for task in task_set.tasks:
        if _identity(held.get(task.instance_id, task)) != _identity(task):
            raise InputError(f"{output} holds another task named {task.instance_id}.", "Choose another -o.")
    if new := [task for task in task_set.tasks if task.instance_id not in held]:
        save_tasks(output, new, [task_set])
    revised, journal = Revised(), output / _JOURNAL

    def one(task: Task) -> tuple[Task, str, FixbenchError | None]:
        try:
            result, remark = revise(task, held[task.instance_id])
        except PatchError as error:
            damaged = InputError(f"The task {task.instance_id} is damaged. {error.message}", "Restore the set.")
            return task, "error", damaged
        except InfrastructureError as error:
            return task, "error", error
        # Saved here, so that work which ends while the command is stopping is kept too.
        if result != held[task.instance_id]:
            append_record(journal, result)
            held[task.instance_id] = result
        return result, remark, None

    with claim(output):
        held = {task.instance_id: task for task in open_set(output).tasks}
        held |= {row.instance_id: row for row in read_records(Task, journal, torn_end=True)} if journal.exists() else {}
        mined = [task for task in task_set.tasks if task.expected == "patch"]
        try:
            results = concurrently(one, mined, width, stop)
            with progress.counting(output.name, len(mined)) as step, closing(results):
                for task, remark, fault in results:
                    revised.faults += [fault] if fault else []
                    step(f"{task.instance_id} {remark}")
        finally:
            write_records(output / TASKS, held.values())
            journal.unlink(missing_ok=True)
    revised.tasks = [held[task.instance_id] for task in mined]
    return revised


def _identity(task: Task) -> str:
    return digest(task.model_dump(include=_THE_TASK_ITSELF))
