"""What every command that fills a run does: get the tasks ready, work through the attempts, and keep the records."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fixbench.errors import FixbenchError, InfrastructureError, InputError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.languages.registry import by_name
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.attempt import Arm, AttemptContext
from fixbench.loop.run.grading import grade_submission
from fixbench.loop.run.journal import Journal, PricedModel
from fixbench.loop.run.writer import RunWriter
from fixbench.models import ModelOptions, open_model
from fixbench.models.budget import Budget, Halted
from fixbench.progress import Progress
from fixbench.settings import cache_folder
from fixbench.tasks.files import claim
from fixbench.tasks.mirror import PatchError
from fixbench.tasks.records import Task
from fixbench.tasks.results import Result, RunInfo
from fixbench.tasks.runs import COMPARISON, attempt_folder
from fixbench.tasks.selection import find_task
from fixbench.tasks.sets import TaskSet, set_hash
from fixbench.tasks.sources import Sources
from fixbench.text import counted
from fixbench.workers.local import NoWorkers, concurrently
from fixbench.workers.opening import open_workers

NO_MODEL = PricedModel(open_model("noop", ModelOptions()))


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


def choose(task_set: TaskSet, ids: Sequence[str] = ()) -> list[Task]:
    known = {task.instance_id for task in task_set.tasks}
    if unknown := [name for name in ids if name not in known]:
        raise InputError(
            f"{task_set.location} has no task {unknown[0]}.", f"`fixbench show {task_set.location}` lists them."
        )
    if not known:
        raise InputError(f"{task_set.location} has no tasks.", "Its rejected.jsonl says why each candidate gave none.")
    wanted = set(ids) or known
    tasks = [task for task in task_set.tasks if task.instance_id in wanted]
    for language in {task.language for task in tasks if not task.is_review}:
        by_name(language)
    return tasks


def choose_one(task_set: TaskSet, part_of_id: str) -> Task:
    name = find_task(part_of_id, {task.instance_id for task in task_set.tasks}, task_set.location)
    return choose(task_set, [name])[0]


def choose_stated(task_set: TaskSet, ids: Sequence[str], limit: int | None, progress: Progress) -> list[Task]:
    """For a model, which is never sent an empty statement. A set from an earlier release may hold some."""
    chosen = choose(task_set, ids)
    tasks = [task for task in chosen if task.is_stated]
    remedy = f"`fixbench describe {task_set.location} --from failure` makes one from a failing test."
    if not tasks:
        raise InputError("No chosen task has a statement, so a model could only guess.", remedy)
    if left_out := len(chosen) - len(tasks):
        progress.say(f"warning: left out {counted(left_out, 'task')} with no statement. {remedy}")
    return tasks[:limit]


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


@dataclass(frozen=True)
class RunPlan:
    """Who attempts which tasks, and where the records go."""

    output: Path
    task_set: TaskSet
    tasks: Sequence[Task]
    arm: Arm
    attempts: int
    fixer: PricedModel = NO_MODEL
    writer: PricedModel = NO_MODEL
    budget: Budget = field(default_factory=Budget)
    earlier: Path | None = None
    """A run whose replies this one takes: those of round 0, or all if the journal is `Rescoring`."""
    journal: type[Journal] = Journal
    beside: int = 0
    """How many more attempts are under way than there are sandboxes."""

    def info(self, grader: CachingGrader, **more: Any) -> RunInfo:
        where, facts = self.task_set.location, grader.workers.facts
        return RunInfo(
            set=where if where.startswith("hf:") else str(Path(where).absolute()),
            set_hash=set_hash(self.task_set.tasks), arm=self.arm.name, attempts=self.attempts,
            sandbox=facts.sandbox, limits=facts.limits, **more,
        )  # fmt: skip


def fill_runs(
    runs: Sequence[tuple[RunPlan, RunInfo]], grader: CachingGrader, progress: Progress
) -> list[FixbenchError]:
    """Begin or resume runs that have the same tasks and one budget. Returns the faults that left attempts unfinished.

    They advance together, task by task, so that they can be compared wherever they are stopped.
    """
    faults: list[FixbenchError] = []
    first, title = runs[0][0], runs[0][1].model if len(runs) == 1 else counted(len(runs), "contender")
    with ExitStack() as stack:
        begun = [(plan, stack.enter_context(_begun(plan, info))) for plan, info in runs]
        if len(runs) > 1:
            (first.output.parent / COMPARISON).touch()
        pending = [
            (plan, writer, *attempt)
            for task in first.tasks
            for plan, writer in begun
            for attempt in writer.pending([task])
        ]
        if not pending:
            folder = first.output if len(runs) == 1 else first.output.parent
            progress.say(f"Every attempt in {folder} has its verdict already. To start over, choose another -o.")
        waiting = {task.instance_id: task for _, _, task, _ in pending}
        unready = _ready_all(grader, list(waiting.values()), [writer for _, writer in begun], progress)

        def one(item: tuple[RunPlan, RunWriter, Task, int]) -> tuple[RunWriter, Result | None, FixbenchError | None]:
            plan, writer, task, number = item
            began, fault = time.monotonic(), unready.get(task.instance_id)
            try:
                result, fault = (_error(task, fault), fault) if fault else _attempt(plan, grader, task, number)
            except Halted as halted:
                return writer, None, halted
            seconds = round(time.monotonic() - began, 2)
            return writer, result.model_copy(update={"attempt": number, "seconds": seconds}), fault

        def stop() -> None:
            first.budget.halt("Stopped.")
            grader.workers.close()

        for _, writer in begun:
            stack.callback(writer.write_predictions)
        with progress.counting(title, len(pending)) as step:
            for writer, result, fault in concurrently(one, pending, grader.workers.slots + first.beside, stop):
                faults += [fault] if fault else []
                if result:
                    writer.add(result)
                    whose = f"{writer.folder.name}: " * (len(runs) > 1)
                    step(f"{whose}{result.instance_id} {result.cause or result.status}")
    return faults


@contextmanager
def _begun(plan: RunPlan, info: RunInfo) -> Iterator[RunWriter]:
    with claim(plan.output):
        # A rescored run's replies answer the prompts of the earlier run.
        prompt_hash = (lambda _: info.prompt_hash) if info.rescored_from else plan.arm.prompt_hash
        yield RunWriter(plan.output, info, plan.task_set.tasks, plan.tasks, prompt_hash)


def _attempt(plan: RunPlan, grader: CachingGrader, task: Task, number: int) -> tuple[Result, FixbenchError | None]:
    folder, earlier = (run and attempt_folder(run, task.instance_id, number) for run in (plan.output, plan.earlier))
    journal = plan.journal(folder, task.instance_id, number, plan.budget, earlier)
    context = AttemptContext(task, number, plan.arm.settings, grader, journal, plan.fixer, plan.writer)
    try:
        result = grade_submission(context, plan.arm.solve(context))
    except InfrastructureError as error:
        return _error(task, error).model_copy(update={"cost_usd": journal.cost}), error
    if result.agent:
        return result.model_copy(update={"working_seconds": result.agent.seconds}), None
    return result.model_copy(update={"cost_usd": journal.cost, "working_seconds": journal.seconds}), None


def _error(task: Task, fault: FixbenchError) -> Result:
    return Result(instance_id=task.instance_id, task_hash=task.hash, status="error", error=fault.message)


def _ready_all(
    grader: CachingGrader, tasks: list[Task], writers: Sequence[RunWriter], progress: Progress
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
    said: list[str] = []
    for writer in writers:
        writer.note([name for helpers, _ in notes for name in helpers], [text for _, texts in notes for text in texts])
        said += [
            *writer.info.warnings,
            *(f"{name} is missing from the sandbox." for name in writer.info.helpers_missing),
        ]
    for warning in dict.fromkeys(said):
        progress.say(f"warning: {warning}")
    return {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, FixbenchError)}
