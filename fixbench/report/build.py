"""All the figures of a report."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from string import ascii_uppercase

from fixbench.errors import InputError
from fixbench.report.figures import REPORT_VERSION, Report, RunFigures
from fixbench.report.pairs import compare_all, flips
from fixbench.report.prereg import judge
from fixbench.report.reading import RunFacts, read_run
from fixbench.report.standings import rank
from fixbench.report.summary import summarise
from fixbench.tasks.runs import is_run
from fixbench.version import __version__


def build_report(runs: Sequence[RunFacts]) -> Report:
    labelled = {_label(index): run for index, run in enumerate(runs)}
    figures = [_figures(run, label) for label, run in labelled.items()]
    pairs = compare_all(labelled)
    return Report(REPORT_VERSION, __version__, figures, pairs, *rank(labelled, pairs))


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), indent=2)


def _label(index: int) -> str:
    """A to Z, then AA."""
    more, letter = divmod(index, 26)
    return (_label(more - 1) if more else "") + ascii_uppercase[letter]


def _figures(run: RunFacts, label: str) -> RunFigures:
    figures = summarise(run, label)
    if run.info.prereg is not None:
        figures = replace(figures, prereg=judge(run.info.prereg, figures))
    if run.info.rescored_from is None:
        return figures
    source = Path(run.info.rescored_from)
    beside = run.path.resolve().parent / source.name  # the two may have been moved together
    try:
        return replace(figures, rescored=flips(read_run(source if is_run(source) else beside), run))
    except InputError:
        warning = f"Flipped verdicts are not shown: {source.name}, which this run rescored, is gone or damaged."
        return replace(figures, warnings=[*figures.warnings, warning])
