"""Where the losses went."""

from collections.abc import Mapping
from typing import Any

from fixbench.report.document import Bar, Block, Chart, Section, Sentence
from fixbench.report.figures import Group, Report, RunFigures
from fixbench.report.sections.shared import about, outcome_words, series

_BRIEF_ROWS = 9
_UNGRADED = 0.25
_DIMENSIONS = {
    "size": "Source size",
    "failure_kind": "Failure kind",
    "new_symbols": "New symbols",
    "language": "Language",
    "repo": "Repository",
    "year": "Date",
}


def causes(report: Report) -> Section:
    losses = [_losses(run) for run in report.runs]
    names = sorted(dict.fromkeys(name for each in losses for name in each), key=lambda n: -sum(x[n] for x in losses))
    rows = [
        (outcome_words(name), [Bar(losses[i][name], run.attempts, series=i) for i, run in enumerate(report.runs)])
        for name in names
        if any(each[name] for each in losses)
    ]
    return Section("Losses", [Chart("Cause", series(report), rows)] if rows else [])


def _losses(run: RunFigures) -> dict[str, int]:
    others = {
        "unresolved": run.unresolved - sum(run.causes.values()),
        "error": run.errors,
        "unfinished": run.unfinished,
    }
    return {str(cause): count for cause, count in run.causes.items()} | others


def breakdowns(report: Report) -> Section:
    """A chart for each way in which the tasks differ. The terminal gets those that fit a screen."""
    blocks: list[Block] = []
    room = _BRIEF_ROWS if len(report.runs) == 1 else 3
    if not any(run.resolved + run.unresolved for run in report.runs):
        return Section("Pass rates", [])
    uniform = all(run.resolved in (0, run.attempts) for run in report.runs)
    # What is not graded counts as lost, and so can draw a pattern that is only the order of the work.
    partial = any(run.errors + run.unfinished > _UNGRADED * run.attempts for run in report.runs)
    years = {year for run in report.runs for year in run.by.year}
    for field, title in _DIMENSIONS.items():
        groups = [getattr(run.by, "quarter" if field == "year" and len(years) < 3 else field) for run in report.runs]
        rows = _rows(field, groups)
        # In a very small set, two ranges of size can round to the same words.
        if len(dict(rows)) == len(rows) > 1:
            fits = len(rows) <= room and not uniform and not partial
            room -= len(rows) * fits
            blocks.append(Chart(title, series(report), rows, detail=not fits))
    if partial and blocks:
        blocks.insert(
            0, Sentence("Errors and unfinished attempts count as losses in these rates.", "note", detail=True)
        )
    medians = [
        about(report, run, f"{lines.resolved:,g} among passes, {lines.unresolved:,g} among losses.")
        for run in report.runs
        if (lines := run.median_fix_lines).resolved is not None and lines.unresolved is not None
    ]
    if medians:
        blocks.append(Sentence(f"Lines in the real fix (median), {' '.join(medians)}", detail=len(report.runs) > 1))
    return Section("Pass rates", blocks)


def _rows(field: str, groups: list[Mapping[Any, Group]]) -> list[tuple[str, list[Bar | None]]]:
    names = sorted({name for each in groups for name in each}, reverse=field in ("size", "new_symbols"))
    rows = []
    for name in names:
        found = [each.get(name) for each in groups]
        ranges = {f"{_chars(group.min_chars)} to {_chars(group.max_chars)} chars" for group in found if group}
        label = name if field != "size" else ranges.pop() if len(ranges) == 1 else f"{name} third of each"
        bars = [Bar(each.resolved, each.attempts, each.interval, i) if each else None for i, each in enumerate(found)]
        rows.append((label, bars))
    return rows


def _chars(count: int) -> str:
    return f"{count / 1000:,.{1 if count < 10_000 else 0}f}k" if count >= 1000 else str(count)
