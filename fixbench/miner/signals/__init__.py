"""Signs that a task is unfair which can be read from its text, with no test run. Each returns its evidence."""

from collections.abc import Callable
from dataclasses import replace

from fixbench.miner.signals import feature, leak, vague
from fixbench.miner.signals.subject import Subject
from fixbench.tasks.records import Task

_ON_THE_STATEMENT: dict[str, Callable[[Subject], str]] = {
    "statement_leaks_fix": leak.leak,
    "vague_statement": vague.vagueness,
    "feature": feature.feature,
}


def flagged(subject: Subject) -> Task:
    """The task with these signals' flags and evidence brought up to date."""
    task = subject.task
    found = {flag: signal(replace(subject, task=task)) for flag, signal in _ON_THE_STATEMENT.items()}
    return task.with_findings(found)
