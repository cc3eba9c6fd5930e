"""What was said before the run, and how it was set up."""

import json
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from fixbench.report.document import Block, Section, Sentence, Table
from fixbench.report.figures import Judged, Prereg, Report, RunFigures
from fixbench.report.sections.shared import about, series
from fixbench.scrubbing import scrubbed
from fixbench.text import counted


def predictions(report: Report) -> Section:
    blocks: list[Block] = []
    for run in report.runs:
        if prereg := run.prereg:
            blocks.append(Sentence(about(report, run, _tally(prereg)), "plain" if prereg.intact else "warning"))
            header = ["Figure", "outcome", "predicted", "probability", "found"]
            blocks += [Table(header, list(map(_row, prereg.predictions)), 2)] if prereg.predictions else []
    return Section("Predictions", blocks)


def _tally(prereg: Prereg) -> str:
    if not prereg.intact:
        return "The stored predictions do not match their hash: they were changed, and none is marked."
    stored = f"{counted(len(prereg.predictions), 'prediction')} made beforehand (hash {prereg.hash[:12]})"
    if any(each.outcome == "open" for each in prereg.predictions):
        return f"{stored}, open until every attempt is graded."
    brier = "" if prereg.brier is None else f" Brier score {prereg.brier:.2f}."
    void = " Void: this run has no such figure." * any(each.outcome == "void" for each in prereg.predictions)
    return f"{stored}: {prereg.hits} hit, {prereg.misses} missed.{brier}{void}"


def _row(each: Judged) -> list[str]:
    low, high = _number(each.low), _number(each.high)
    bounds = f"at most {high}" if each.low is None else f"at least {low}" if each.high is None else f"{low} to {high}"
    name = f"{each.figure} ({each.note})" if each.note else each.figure
    return [name, each.outcome, bounds, f"{each.probability:g}", _number(each.value)]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.4f}".rstrip("0").rstrip(".")


def setup(report: Report) -> Section:
    fixed: dict[str, Callable[[RunFigures], Any]] = {
        "Run": lambda run: run.name,
        "Model": lambda run: run.model,
        "Arm": lambda run: run.arm,
        "Set": lambda run: f"{run.set if run.set.startswith('hf:') else PurePath(run.set).name} ({run.set_hash[:12]})",
        "Attempts per task": lambda run: run.attempts_per_task,
        "Sandbox": lambda run: run.sandbox,
        "Started": lambda run: run.started_at,
        "fixbench": lambda run: run.tool_version,
    }
    columns = [{name: cell(run) for name, cell in fixed.items()} | run.settings | run.sent for run in report.runs]
    names = dict.fromkeys(name for column in columns for name, value in column.items() if _cell(value) != "-")
    rows = [[name, *(_cell(column.get(name)) for column in columns)] for name in names]
    return Section("Set-up", [Table(["", *series(report)], rows, len(columns) + 1, detail=True)])


def _cell(value: Any) -> str:
    if value in (None, "", [], {}):
        return "-"
    return scrubbed(value if isinstance(value, str) else json.dumps(value))
