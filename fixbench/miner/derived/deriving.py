"""A set of verified bugs -> tasks of another kind, with no model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from fixbench.errors import FixbenchError, InfrastructureError, InputError, Rejected
from fixbench.grading.pool import PoolOptions
from fixbench.miner.derived.no_change import already_fixed, as_intended
from fixbench.miner.derived.reversals import review_pair
from fixbench.progress import Progress
from fixbench.tasks.mirror import PatchError
from fixbench.tasks.records import Task
from fixbench.tasks.saving import save_tasks
from fixbench.tasks.sets import TASKS, TaskSet, open_set
from fixbench.tasks.sources import Sources
from fixbench.workers.local import Needs, concurrently
from fixbench.workers.opening import open_workers

Kind = Literal["already-fixed", "as-intended", "review"]
_Outcome = tuple[Task, list[Task] | FixbenchError]


@dataclass
class Derived:
    tasks: list[Task] = field(default_factory=list)
    earlier: int = 0
    """The tasks that the output had already."""
    passed_over: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """By reason: each parent that gave no task, and why."""
    faults: list[FixbenchError] = field(default_factory=list)


def derive(
    task_set: TaskSet, kind: Kind, output: Path, sources: Sources, pool: PoolOptions, progress: Progress
) -> Derived:
    """Add to the set in `output` what it still lacks. Whatever is verified is saved, also after an interruption."""
    parents = [task for task in task_set.tasks if task.expected == "patch"]
    if not parents:
        why = "all of its tasks are derived ones" if task_set.tasks else "it has no tasks"
        raise InputError(
            f"Nothing to derive from {task_set.location}: {why}.", "Name a set that `fixbench mine` wrote."
        )
    held = open_set(output).tasks if (output / TASKS).exists() else []
    done, names = [task for task in held if task.derived_as == kind], {parent.instance_id for parent in parents}
    derived = Derived(earlier=sum(task.derived_from in names for task in done))
    finished = {task.derived_from for task in done}
    parents = [parent for parent in parents if parent.instance_id not in finished]
    mirrors = sources.mirror_for(task_set, parents)
    try:
        if kind == "review":
            pairs = (_tried(lambda task: review_pair(mirrors[task.repo], task), parent) for parent in parents)
            _collect(derived, pairs, len(parents), progress)
        elif parents:
            job = already_fixed if kind == "already-fixed" else as_intended
            with open_workers(pool, progress) as workers:
                one = partial(_tried, lambda task: [workers.call(Needs.of(task), job, task)])
                outcomes = concurrently(one, parents, workers.slots, workers.close, in_order=True)
                _collect(derived, outcomes, len(parents), progress)
    finally:
        if derived.tasks:
            save_tasks(output, derived.tasks, [task_set])
    return derived


def _tried(make: Callable[[Task], list[Task]], parent: Task) -> _Outcome:
    try:
        return parent, make(parent)
    except PatchError as error:
        return parent, InputError(f"The task {parent.instance_id} is damaged. {error.message}", "Restore the set.")
    except (Rejected, InfrastructureError) as error:
        return parent, error


def _collect(derived: Derived, outcomes: Iterable[_Outcome], total: int, progress: Progress) -> None:
    with progress.counting("derive", total) as step:
        for parent, outcome in outcomes:
            if isinstance(outcome, Rejected):
                derived.passed_over.setdefault(outcome.reason, []).append((parent.instance_id, outcome.message))
                step(f"{parent.instance_id} {outcome.reason}")
            elif isinstance(outcome, FixbenchError):
                derived.faults.append(outcome)
                step(f"{parent.instance_id} error")
            else:
                derived.tasks += outcome
                step(f"{parent.instance_id} derived")
