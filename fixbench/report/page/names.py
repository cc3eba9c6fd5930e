"""What the page calls itself and its runs. It is made to be forwarded, so a model is not named by a local path."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fixbench.report.figures import Report
from fixbench.report.reading import RunFacts
from fixbench.report.standings import distinct
from fixbench.text import counted

_FOLDERS = re.compile(r"(?<![^\s='\"])[^\s='\"]*[/\\](?=[^\s/\\])")
_NAMED_RUNS, _NAMED_REPOS, _NAMES_CHARS = 3, 2, 80


def without_local_paths(report: Report) -> Report:
    models = {run.label: run.model for run in report.runs}
    folders = {run.label: run.name for run in report.runs}
    short = {row.label: row.name.replace(models[row.label], _short(models[row.label])) for row in report.standings}
    names = distinct(short, folders)
    return replace(
        report,
        runs=[replace(run, model=_short(run.model)) for run in report.runs],
        standings=[replace(row, name=names[row.label]) for row in report.standings],
    )


def _short(model: str) -> str:
    provider, _, rest = model.partition("/")
    if not rest or (provider not in ("replay", "command", "", "~", ".", "..") and not rest.startswith(("/", "~"))):
        return model
    name = _FOLDERS.sub("", rest) if provider == "command" else re.split(r"[/\\]", rest.rstrip("/"))[-1]
    return f"{provider}/{name}" if provider.isalpha() else name


def run_names(report: Report) -> dict[str, str]:
    """By label, as the standings have them."""
    plain = {run.label: f"{run.model} · {run.arm}" for run in report.runs}
    names = distinct(plain, {run.label: run.name for run in report.runs})
    return names | {row.label: row.name for row in report.standings}


def title(report: Report, runs: Sequence[RunFacts]) -> str:
    """Who was measured, and on what."""
    names = list(run_names(report).values())
    too_many = len(names) > _NAMED_RUNS or (len(names) > 1 and sum(map(len, names)) > _NAMES_CHARS)
    who = counted(len(names), "run") if too_many else _listed(names)
    tasks = {name: task.repo for run in runs for name, task in run.tasks.items()}
    repos = sorted(set(tasks.values()))
    where = f"{len(repos):,} repositories" if len(repos) > _NAMED_REPOS else _listed(repos)
    return f"{who} on {counted(len(tasks), 'task')}" + f" from {where}" * bool(where)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
