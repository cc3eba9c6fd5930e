"""The page around its data: the answer, the figures, the terms, and the styles and scripts."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

import jinja2

from fixbench.report.document import Block, Chart, Section, Sentence, Table, percent, span
from fixbench.report.figures import Report
from fixbench.report.page.names import run_names, title
from fixbench.report.page.plot import plot
from fixbench.report.page.terms import Glossary
from fixbench.report.reading import RunFacts
from fixbench.report.sections import compose
from fixbench.report.sections.comparison import comparison
from fixbench.text import printable

_STYLES = ("base", "figures", "plot", "tasks", "attempt", "phone", "print")
_SCRIPTS = ("data", "address", "filters", "grid", "attempt", "pair", "print", "main")
_DATA = "<!-- data -->"
_HALF_WIDTH_COLUMNS = 4


def frame(report: Report, runs: Sequence[RunFacts]) -> tuple[str, str]:
    """What comes before the data, and what after."""
    lead, *sections = compose(report).full().sections
    every_pair, drawn, glossary = comparison(report), plot(report.standings), Glossary()
    script = '"use strict";\n' + _joined("scripts", _SCRIPTS, "js")
    page = _templates().get_template("page.html")
    head, tail = page.render(
        title=title(report, runs),
        report=report,
        names=run_names(report),
        series={run.label: index for index, run in enumerate(report.runs)},
        answers=[block for block in lead.blocks if _has_tone(block, "answer")],
        lead=[
            block for block in lead.blocks if not _has_tone(block, "answer", "note") and not isinstance(block, Chart)
        ],
        bars=_score_bars(report, lead, has_plot=drawn is not None),
        notes=[block for block in lead.blocks if _has_tone(block, "note")],
        plot=drawn,
        only_fixes=not any(task.derived_as for run in runs for task in run.tasks.values()),
        # The chosen pair has its own warnings.
        every_pair=[block for block in every_pair.blocks if len(report.pairs) > 1 and not _has_tone(block, "warning")],
        sections=[section for section in sections if section.title != every_pair.title],
        glossary=glossary,
        style=_joined("styles", _STYLES, "css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    ).split(_DATA)
    return head, tail


def _score_bars(report: Report, lead: Section, *, has_plot: bool) -> list[Chart]:
    """The plot takes their place, unless they count tasks that it leaves out."""
    charts = [block for block in lead.blocks if isinstance(block, Chart)]
    if report.pairs and report.standings and any(run.tasks > report.standings[0].tasks for run in report.runs):
        return [replace(chart, title=f"{chart.title} on all of each run's tasks, finished or not") for chart in charts]
    return [] if has_plot else charts


def _joined(folder: str, names: Sequence[str], suffix: str) -> str:
    return "\n".join(files(__package__).joinpath(folder, f"{name}.{suffix}").read_text("utf-8") for name in names)


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__)),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(
        percent=percent,
        span=span,
        css_percent=lambda share: f"{share * 100:.2f}%",
        kind=lambda block: type(block).__name__,
        is_wide=_is_wide,
    )
    return environment


def _has_tone(block: Block, *tones: str) -> bool:
    return isinstance(block, Sentence) and block.tone in tones


def _is_wide(section: Section) -> bool:
    columns = max((len(block.header) for block in section.blocks if isinstance(block, Table)), default=0)
    return columns > _HALF_WIDTH_COLUMNS or sum(isinstance(block, Chart) for block in section.blocks) > 1
