"""What every command that fills a run does: get the tasks ready, work through the attempts, and keep the records."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fixbench.errors import FixbenchError, InfrastructureError, InputError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.languages.registry import by_name
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.budget import Halted
from fixbench.loop.run.writer import RunWriter
from fixbench.progress import Progress
from fixbench.settings import cache_folder
from fixbench.tasks.files import claim
from fixbench.tasks.mirror import PatchError
from fixbench.tasks.records import Task
from fixbench.tasks.results import Result, RunInfo
from fixbench.tasks.sets import TaskSet, set_hash
from fixbench.tasks.sources import Sources
from fixbench.workers.local import NoWorkers, concurrently
from fixbench.workers.opening import open_workers

Work = Callable[[CachingGrader, Task, int], dict[str, Any]]
"""Makes one attempt, and returns its result's fields."""


@dataclass(frozen=True)
class RunContext:
    """Where a command runs code, finds repositories and shows progress."""

    pool: PoolOptions = field(default_factory=PoolOptions)
    repo_paths: Mapping[str, str] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    def sources(self, task_set: TaskSet, tasks: Sequence[Task]) -> Sources:
        sources = Sources(cache_folder(), self.repo_paths)
        sources.mirror_for(task_set, (task for task in tasks if not task.is_review))
        return sources

    @contextmanager
    def grader(self, sources: Sources, tasks: Sequence[Task] = ()) -> Iterator[CachingGrader]:
        """If `tasks` are all reviews, nothing runs, and the machine need have no sandbox."""
        if tasks and all(task.is_review for task in tasks):
            yield CachingGrader(NoWorkers(), sources)
            return
        with open_workers(self.pool, self.progress) as workers:
            yield CachingGrader(workers, sources)


def choose(task_set: TaskSet, ids: Sequence[str] = (), limit: int | None = None) -> list[Task]:
    known = {task.instance_id for task in task_set.tasks}
    if unknown := [name for name in ids if name not in known]:
        raise InputError(
            f"{task_set.location} has no task {unknown[0]}.", f"`fixbench show {task_set.location}` lists them."
        )
    if not known:
        raise InputError(f"{task_set.location} has no tasks.", "Its rejected.jsonl says why each candidate gave none.")
    wanted = set(ids) or known
    tasks = [task for task in task_set.tasks if task.instance_id in wanted][:limit]
    for language in {task.language for task in tasks if not task.is_review}:
        by_name(language)
    return tasks


def get_ready(pool: SandboxPool, task: Task) -> tuple[list[str], list[str]]:
    """Build the task's environment, and see that its patches apply. Returns the missing helpers, and warnings."""
    try:
        pool.mirror(task).starting_tree(task, task.test_patch, task.patch)
    except PatchError as error:
        raise InputError(f"The task {task.instance_id} is damaged. {error.message}", "Restore the set.") from None
    prepared = pool.prepared(task)
    recorded, actual = task.environment, prepared.environment
    pairs = ((recorded.toolchain, actual.toolchain), (recorded.architecture, actual.architecture))
    warnings = [f"Tasks verified with {task.language} on {was} ran on {now}." for was, now in pairs if was != now]
    return prepared.helpers_missing, warnings


def fill_run(
    output: Path,
    described: dict[str, Any],
    task_set: TaskSet,
    tasks: Sequence[Task],
    grader: CachingGrader,
    progress: Progress,
    work: Work,
    *,
    beside: int = 0,
    on_stop: Callable[[], None] = lambda: None,
) -> list[FixbenchError]:
    """Begin or resume the run that `described` describes, with `beside` more attempts under way than sandboxes.

    Returns the faults that left attempts unfinished.
    """
    location = task_set.location if task_set.location.startswith("hf:") else str(Path(task_set.location).absolute())
    facts = grader.workers.facts
    info = RunInfo(
        set=location, set_hash=set_hash(task_set.tasks), sandbox=facts.sandbox, limits=facts.limits, **described
    )
    faults: list[FixbenchError] = []
    with claim(output):
        writer = RunWriter(output, info, task_set.tasks, tasks)
        pending = writer.pending(tasks)
        if not pending:
            progress.say(f"Every attempt in {output} has its verdict already. To start over, choose another -o.")
        unready = _ready_all(grader, list({task.instance_id: task for task, _ in pending}.values()), writer, progress)

        def one(item: tuple[Task, int]) -> tuple[Result | None, FixbenchError | None]:
            task, number = item
            began, fault = time.monotonic(), unready.get(task.instance_id)
            try:
                fields = {} if fault else work(grader, task, number)
            except Halted as halted:
                return None, halted
            except InfrastructureError as error:
                fault = error
            fields = {"status": "error", "error": fault.message} if fault else fields
            seconds = round(time.monotonic() - began, 2)
            return Result(
                instance_id=task.instance_id, attempt=number, task_hash=task.hash, seconds=seconds, **fields
            ), fault

        def stop() -> None:
            on_stop()
            grader.workers.close()

        try:
            with progress.counting(info.model, len(pending)) as step:
                for result, fault in concurrently(one, pending, grader.workers.slots + beside, stop):
                    faults += [fault] if fault else []
                    if result:
                        writer.add(result)
                        step(f"{result.instance_id} {result.cause or result.status}")
        finally:
            writer.write_predictions()
    return faults


def _ready_all(
    grader: CachingGrader, tasks: list[Task], writer: RunWriter, progress: Progress
) -> dict[str, FixbenchError]:
    """Before the first paid call, so that a fault of the set-up costs nothing. Returns the tasks that are not ready."""

    def one(task: Task) -> tuple[str, tuple[list[str], list[str]] | FixbenchError]:
        try:
            return task.instance_id, grader.call(task, get_ready)
        except InfrastructureError as error:
            return task.instance_id, error

    outcomes = dict(
        concurrently(one, (task for task in tasks if not task.is_review), grader.workers.slots, grader.workers.close)
    )
    notes = [outcome for outcome in outcomes.values() if isinstance(outcome, tuple)]
    writer.note(
        [name for helpers, _ in notes for name in helpers], [text for _, warnings in notes for text in warnings]
    )
    for warning in [
        *writer.info.warnings,
        *(f"{name} is missing from the sandbox." for name in writer.info.helpers_missing),
    ]:
        progress.say(f"warning: {warning}")
    return {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, FixbenchError)}
