"""Whether a task is sound: gold passes, no change fails, and gold passes in each edit form with no feedback."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fixbench.edits import FORMS, whole_files
from fixbench.edits.syntaxes import forms_for
from fixbench.errors import InfrastructureError, InputError
from fixbench.grading.control import ControlFailed
from fixbench.loop import review
from fixbench.loop.arm_settings import ArmSettings
from fixbench.loop.arms import edit_loop
from fixbench.loop.gold import Gold, gold_reply
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.attempt import AttemptContext
from fixbench.loop.run.filling import RunContext, get_ready
from fixbench.loop.run.grading import grade_submission
from fixbench.loop.run.journal import Journal, PricedModel
from fixbench.miner import recheck
from fixbench.miner.derived import no_change, reversals
from fixbench.models.budget import Budget
from fixbench.tasks.mirror import PatchError
from fixbench.tasks.records import Task
from fixbench.tasks.sets import TaskSet
from fixbench.workers.local import concurrently


@dataclass(frozen=True)
class Checked:
    task: Task
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: InfrastructureError | None = None
    reply_chars: dict[str, int] = field(default_factory=dict)
    """The size of gold's reply, by form."""
    needs_whole_file: bool = False

    @property
    def sound(self) -> bool:
        return not self.problems and self.error is None


def check(task_set: TaskSet, tasks: Sequence[Task], run_context: RunContext) -> list[Checked]:
    checked = []
    sources = run_context.sources(task_set, tasks)
    sources.mirror_for(task_set, (task for task in tasks if task.derived_as == "review"))
    with run_context.grader(sources, tasks) as grader, run_context.progress.counting("check", len(tasks)) as step:
        for one in concurrently(
            lambda task: _check(grader, task), tasks, grader.workers.slots, grader.workers.close, in_order=True
        ):
            checked.append(one)
            step(f"{one.task.instance_id} {'error' if one.error else 'sound' if one.sound else 'unsound'}")
    return checked


def _check(grader: CachingGrader, task: Task) -> Checked:
    try:
        if task.is_review:
            return Checked(task, list(_review_problems(grader, task)))
        _, warnings = grader.call(task, get_ready)
        if task.expected == "no_change":
            return Checked(task, grader.call(task, no_change.problems), warnings)
        problems = list(_problems(grader, task))
    except ControlFailed as error:
        return Checked(task, [f"gold fails: {error.summary}"])
    except InfrastructureError as error:
        return Checked(task, error=error)
    except (InputError, PatchError) as error:
        return Checked(task, [error.message])
    if "declaration" not in forms_for(task.language):
        return Checked(task, problems, warnings)
    replies = {form: gold_reply(grader.sources, task, form) for form in FORMS}
    sizes: dict[str, int] = {form: len(reply) for form, reply in replies.items()}
    return Checked(task, problems, warnings, None, sizes, bool(whole_files(replies["declaration"])))


def _review_problems(grader: CachingGrader, task: Task) -> Iterator[str]:
    yield from review.problems(task)
    if task.derived_as == "review":
        yield from reversals.problems(grader.sources.mirror(task.repo), task)


def _problems(grader: CachingGrader, task: Task) -> Iterator[str]:
    if not task.FAIL_TO_PASS:
        yield "FAIL_TO_PASS is empty"
    gold = grader.grade(task, task.patch)
    if not gold.resolved:
        yield f"gold fails: {gold.cause} {', '.join(gold.failed_tests[:3])}"
        return
    yield from grader.call(task, recheck.problems)
    for form in forms_for(task.language):
        settings = ArmSettings(form)
        gold_model = PricedModel(Gold(grader.sources, [task], settings))
        journal = Journal(None, task.instance_id, 0, Budget())
        context = AttemptContext(task, 0, settings, grader, journal, gold_model, gold_model)
        (only,) = grade_submission(context, edit_loop.solve(context)).rounds
        if only.status != "resolved":
            yield f"gold fails in the {form} form: {only.cause}"
        if only.feedback:
            yield f"gold raises an alarm in the {form} form: {' '.join(only.feedback.split())[:300]}"
