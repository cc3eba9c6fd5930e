"""What an evaluation would send and receive, if each reply were as long as the real fix."""

from collections.abc import Sequence
from dataclasses import dataclass

from fixbench.loop import prompts
from fixbench.loop.evaluation import Evaluation, fitted, require_fit
from fixbench.loop.gold import Gold
from fixbench.loop.run.filling import RunContext
from fixbench.models import split_spec
from fixbench.tasks.records import Task
from fixbench.tasks.results import Tokens
from fixbench.tasks.sets import TaskSet

_CHARS_PER_TOKEN = 3.5
_FEEDBACK_TOKENS = 800
# Gold's reproduction is a whole file of the repository, and a model's is one test.
_TEST_CHARS = 1500


@dataclass(frozen=True)
class Estimate:
    prompt: str
    attempts: int
    longest: int
    least: list[Tokens]
    most: list[Tokens]
    """By call, since a long prompt can have a higher rate."""


def estimate(task_set: TaskSet, tasks: Sequence[Task], asked: Evaluation, run_context: RunContext) -> Estimate:
    for spec in (asked.fixer, asked.writer):
        if spec and isinstance(spec.model, str) and spec.model != "gold":
            split_spec(spec.model)
    require_fit(asked, run_context)
    arm = fitted(asked.arm, task_set.tasks, tasks)
    sources = run_context.sources(task_set, tasks)
    gold = Gold(sources, tasks, arm.settings)
    first, longest, least, most = "", 0, [], []
    for task in tasks:
        text = prompts.transcript(arm.first_prompt(sources, task, arm.settings))
        reply = gold.first(task)[: _TEST_CHARS if task.expected == "no_change" else None]
        sent, received = (int(len(part) / _CHARS_PER_TOKEN) for part in (text, reply))
        first, longest = first or text, max(longest, sent)
        replies = 1 + arm.settings.repairs + prompts.REPRODUCTIONS * arm.settings.decides
        calls = [Tokens(input=sent + n * (received + _FEEDBACK_TOKENS), output=received) for n in range(replies)]
        least += calls[:1] * (1 + arm.takes_writer) * asked.attempts
        most += (calls + calls[:1] * 2 * arm.takes_writer) * asked.attempts
    return Estimate(first, len(tasks) * asked.attempts, longest, least, most)
