"""Signs that a task is unfair which can be read from its text, with no test run. Each returns its evidence."""

from collections.abc import Callable

from fixbench.miner.signals import feature, leak, vague
from fixbench.miner.signals.subject import Subject
from fixbench.miner.signals.unstated import with_hints
from fixbench.tasks.records import Task

ONLY_CASE = "It shows the only case of the bug that the tests hold, so a patch for that case alone passes."
_ON_THE_STATEMENT: dict[str, Callable[[Subject], str]] = {
    "statement_leaks_fix": leak.leak,
    "vague_statement": vague.vagueness,
    "feature": feature.feature,
}


def flagged(subject: Subject) -> Task:
    """The task with these signals' flags and evidence brought up to date."""
    task = subject.task
    found = {flag: signal(subject) for flag, signal in _ON_THE_STATEMENT.items()}
    if task.statement_source == "failure":
        # It is a test and its output, so it names a symptom and no remedy. It gives away only the case that it shows.
        shows_all = task.audit.notes.get("statement_from_failure") == ONLY_CASE
        found |= {"statement_leaks_fix": ONLY_CASE if shows_all else "", "vague_statement": ""}
    return with_hints(subject).with_findings(found)
