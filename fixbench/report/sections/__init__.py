"""The report in words. A section is a function of the figures; one with no blocks is left out."""

from collections.abc import Callable

from fixbench.report.document import Document, Section
from fixbench.report.figures import Report
from fixbench.report.sections import agents, comparison, judgement, losses, process, provenance, score
from fixbench.text import counted

SECTIONS: tuple[Callable[[Report], Section], ...] = (
    score.score,
    judgement.decisions,
    judgement.reviews,
    judgement.rule_cases,
    comparison.comparison,
    comparison.rescored,
    provenance.predictions,
    losses.causes,
    losses.breakdowns,
    process.instrument,
    process.loop,
    agents.agents,
    process.written_tests,
    process.usage,
    provenance.setup,
)


def compose(report: Report) -> Document:
    return Document(_title(report), [section(report) for section in SECTIONS])


def _title(report: Report) -> str:
    first, *others = report.runs
    if not others:
        return f"{first.model} · {first.arm} · {counted(first.tasks, 'task')}"
    same_tasks = all(pair.tasks == run.tasks for pair in report.pairs for run in report.runs)
    return counted(len(report.runs), "run") + (f" on {counted(first.tasks, 'task')}" if same_tasks else "")
