"""Runs ranked on the tasks that every one of them has finished, so that a stopped comparison is still a fair one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from fixbench.report.figures import Pair, Standing
from fixbench.report.pairs import compare_all
from fixbench.report.reading import RunFacts
from fixbench.report.summary import group, usage
from fixbench.tasks.runs import CONTROLS


def rank(runs: Mapping[str, RunFacts], pairs: Sequence[Pair]) -> tuple[list[Standing], list[Pair]]:
    """Best first, and the pairs on those tasks. Empty where there is no such task. A run with no result is left out."""
    named, runs = len(runs), {label: run for label, run in runs.items() if run.attempts}
    common = set.intersection(*map(_finished, runs.values())) if runs else set()
    if not common or len(runs) < min(named, 2):
        return [], []
    if len(runs) < named or any(len(run.tasks) > len(common) for run in runs.values()):
        runs = {label: _only(run, {name for name, _ in common}) for label, run in runs.items()}
        pairs = compare_all(runs)
    names = _names(runs)
    rows = [_standing(label, names[label], run) for label, run in runs.items()]
    aside = sets_controls_aside(rows)
    rows.sort(key=lambda row: (aside and row.control, -row.pass_at_1, _cost(row)))
    best = rows[0].label
    against = {pair.a if pair.b == best else pair.b: pair for pair in pairs if best in (pair.a, pair.b)}
    tested = [replace(row, p_adjusted=against[row.label].p_adjusted) for row in rows[1:]]
    return [rows[0], *tested], [against[row.label] for row in tested]


def sets_controls_aside(rows: Sequence[Standing]) -> bool:
    """Where there are models to choose between, the right answer is no rival to them."""
    return sum(not row.control for row in rows) > 1


def distinct(names: Mapping[str, str], folders: Mapping[str, str]) -> dict[str, str]:
    """All by label. Runs that would share a name go by their folders."""
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else folders[label] for label, name in names.items()}


def _cost(row: Standing) -> float:
    return float("inf") if row.cost_per_resolved_usd is None else row.cost_per_resolved_usd


def _finished(run: RunFacts) -> set[tuple[str, str]]:
    """An error counts: it stays in the denominator."""
    ended = Counter(attempt.instance_id for attempt in run.attempts)
    return {(name, task.task_hash) for name, task in run.tasks.items() if ended[name] == run.info.attempts}


def _only(run: RunFacts, names: set[str]) -> RunFacts:
    tasks = {name: task for name, task in run.tasks.items() if name in names}
    return replace(run, tasks=tasks, attempts=[each for each in run.attempts if each.instance_id in names])


def _names(runs: Mapping[str, RunFacts]) -> dict[str, str]:
    """The model, and the arm if the runs differ in that."""
    arms = {run.info.arm for run in runs.values()}
    names = {
        label: (run.info.short_name or run.info.model) + f" · {run.info.arm}" * (len(arms) > 1)
        for label, run in runs.items()
    }
    return distinct(names, {label: run.name for label, run in runs.items()})


def _standing(label: str, name: str, run: RunFacts) -> Standing:
    score, used = group(run, list(run.tasks.values())), usage(run.attempts)
    worked = [each.working_seconds for each in run.attempts if each.working_seconds is not None]
    is_priced = not used.unpriced_attempts
    return Standing(
        label=label,
        name=name,
        control=run.info.model in CONTROLS,
        tasks=score.tasks,
        attempts=score.attempts,
        resolved=score.resolved,
        errors=sum(each.status == "error" for each in run.attempts),
        pass_at_1=score.pass_at_1,
        interval=score.interval,
        cost_usd=used.cost_usd if is_priced else None,
        cost_per_resolved_usd=used.cost_per_resolved_usd if is_priced else None,
        median_working_seconds=median(worked) if worked else None,
    )
