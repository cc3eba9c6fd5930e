"""Statements made from a failing test."""

from fixbench.audit.describing import Found, Source
from fixbench.miner.failure import failure_report
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.workers.local import Needs, Workers


def failure_source(workers: Workers) -> Source:
    def find(task: Task, mirror: Mirror) -> Found:
        if task.statement_source == "failure":
            return Found(task.problem_statement)
        if (report := workers.call(Needs.of(task), failure_report, task)) is None:
            return Found(reason="its failing tests show no values")
        if not report.hides_a_case and {"statement_leaks_fix", "vague_statement"}.isdisjoint(
            flagged(Subject.of(mirror, task)).flags
        ):
            return Found(reason="its statement has no flag, and a report would show the only failing case")
        return Found(report.text, note=report.note)

    return Source(find, workers.slots, workers.close)
