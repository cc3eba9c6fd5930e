"""Wording that several sections use."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from fixbench.report.document import Block, Section, Sentence, Table
from fixbench.report.figures import Report, RunFigures

T = TypeVar("T")

OUTCOMES = {
    "resolved": "resolved",
    "hidden_failed": "hidden tests failed",
    "regression": "broke other tests",
    "compile_error": "did not build",
    "no_edit": "no edit",
    "malformed": "malformed reply",
    "truncated": "truncated reply",
    "context_overflow": "prompt too long",
    "refused": "refused or filtered",
    "patch_failed": "patch did not apply",
    "timeout": "tests timed out",
    "resource_limit": "hit a resource limit",
    "tampered": "tampered with tests",
    "false_modification": "edited working code",
    "unearned_abstention": "no change, no test run",
    "wrong_abstention": "dismissed a real bug",
    "needs_human": "left to a human",
    "no_decision": "gave no decision",
    "missed": "approved a bad change",
    "not_located": "blocked, not located",
    "false_block": "blocked a sound change",
    "too_many_findings": "too many findings",
    "wrong_rule": "named the wrong rule",
    "no_evidence": "evidence not in the diff",
    "error": "error (not graded)",
}


def outcome_words(outcome: str) -> str:
    return OUTCOMES.get(outcome, outcome.replace("_", " "))


def about(report: Report, run: RunFigures, text: str) -> str:
    """`text`, after the run's letter if there are several."""
    return f"{run.label}: {text}" if len(report.runs) > 1 else text


def series(report: Report) -> list[str]:
    return [run.label if len(report.runs) > 1 else "" for run in report.runs]


def side_by_side(report: Report, figures: Sequence[T | None], rows: Mapping[str, Callable[[T], str]]) -> list[Table]:
    """A detail table with a column for each run that has these figures, if any has."""
    columns = [(label, each) for label, each in zip(series(report), figures, strict=True) if each]
    cells = [[name, *(cell(each) for _, each in columns)] for name, cell in rows.items()]
    filled = [row for row in cells if set(row[1:]) - {"-"}]
    return [Table(["", *(label for label, _ in columns)], filled, detail=True)] if filled else []


def figures_section(
    title: str,
    report: Report,
    figures: Sequence[T | None],
    words: Callable[[T], str],
    rows: Mapping[str, Callable[[T], str]],
) -> Section:
    """A sentence on each run that has these figures, and a table of them all."""
    said = [about(report, run, words(each)) for run, each in zip(report.runs, figures, strict=True) if each]
    blocks: list[Block] = [Sentence(text, detail=len(said) > 3, digest=True) for text in said]
    return Section(title, [*blocks, *side_by_side(report, figures, rows)])


def dollars(value: float | None) -> str:
    return "-" if value is None else f"${value:,.{4 if 0 < value < 0.1 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
