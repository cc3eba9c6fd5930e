"""How agents worked: their steps, what stopped them, and whether they found the place."""

from collections.abc import Callable
from typing import get_args

from fixbench.report.document import Section, out_of
from fixbench.report.figures import Agents, Report
from fixbench.report.sections.shared import figures_section
from fixbench.tasks.results import AgentLimit
from fixbench.text import counted


def agents(report: Report) -> Section:
    rows: dict[str, Callable[[Agents], str]] = {
        "Steps in the median attempt": lambda x: f"{x.median_steps:g}",
        "Seconds of work in the median attempt": lambda x: f"{x.median_seconds:,.1f}",
        "Found the place, and failed": lambda x: out_of(x.found_and_failed, x.losses),
        "Never found the place": lambda x: out_of(x.never_found, x.losses),
        "Resolved in other files": lambda x: out_of(x.resolved_elsewhere, x.attempts - x.losses),
        **{f"Stopped by the {limit} limit": _stopped_by(limit) for limit in get_args(AgentLimit)},
    }
    return figures_section("Agent", report, [run.agent for run in report.runs], _words, rows)


def _stopped_by(limit: AgentLimit) -> Callable[[Agents], str]:
    return lambda x: out_of(x.stopped_by[limit], x.attempts) if limit in x.stopped_by else "-"


def _words(x: Agents) -> str:
    text = f"{x.median_steps:g} steps and {x.median_seconds:,.1f} s in the median attempt."
    if x.losses:
        text += (
            f" Of {counted(x.losses, 'failure')}, {x.found_and_failed:,} changed a file of the real fix"
            f" and {x.never_found:,} never found the place."
        )
    stops = ", ".join(f"{limit} {count:,}" for limit, count in x.stopped_by.items())
    return text + f" Stopped by a limit: {stops}." * bool(stops)
