"""Runs set against each other, on the tasks they share."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import Any

from fixbench.report import stats
from fixbench.report.figures import Flip, Pair, Rescored
from fixbench.report.reading import RunFacts
from fixbench.report.summary import tool_failure_rate
from fixbench.tasks.results import RunInfo
from fixbench.tasks.runs import CONTROLS
from fixbench.text import counted

_TOOL_GAP = 0.05
_NO_BEARING = ("price", "listed_price", "max_cost")


def compare_all(runs: Mapping[str, RunFacts]) -> list[Pair]:
    """Every pair of the labelled runs. Those with a control are corrected apart, so that it hides no gap between models."""
    every = list(combinations(runs, 2))
    with_control = [pair for pair in every if any(runs[label].info.model in CONTROLS for label in pair)]
    families = (with_control, [pair for pair in every if pair not in with_control])
    found = {(pair.a, pair.b): pair for family in families for pair in _corrected(runs, family)}
    return [found[pair] for pair in every]


def _corrected(runs: Mapping[str, RunFacts], family: Sequence[tuple[str, str]]) -> list[Pair]:
    """One is called better only if the gap outlives the correction and the errors."""
    pairs = [_compare(a, runs[a], b, runs[b], stats.ALPHA / len(family)) for a, b in family]
    adjusted = iter(stats.holm([pair.p_value for pair in pairs if pair.tasks]))
    decided = [replace(pair, p_adjusted=next(adjusted)) if pair.tasks else pair for pair in pairs]
    return [
        replace(pair, more_tasks=None) if pair.p_adjusted < stats.ALPHA else replace(pair, better=None)
        for pair in decided
    ]


def shared_tasks(a: RunFacts, b: RunFacts) -> list[str]:
    return [name for name, task in a.tasks.items() if name in b.tasks and b.tasks[name].task_hash == task.task_hash]


def flips(before: RunFacts, after: RunFacts) -> Rescored:
    """The attempts whose verdict, or its cause, differs in a rescored run."""
    shared = set(shared_tasks(before, after))
    old = {(each.instance_id, each.attempt): each.outcome for each in before.attempts if each.instance_id in shared}
    new = {(each.instance_id, each.attempt): each.outcome for each in after.attempts}
    compared = sorted(old.keys() & new.keys())
    changed = [Flip(*key, old[key], new[key]) for key in compared if old[key] != new[key]]
    return Rescored(
        source=str(before.path),
        compared=len(compared),
        gained=sum(flip.after == "resolved" for flip in changed),
        lost=sum(flip.before == "resolved" for flip in changed),
        stopped_early=sum(each.stopped for each in after.attempts),
        flips=sorted(changed, key=lambda flip: "resolved" not in (flip.before, flip.after)),
    )


def _compare(label_a: str, a: RunFacts, label_b: str, b: RunFacts, alpha: float) -> Pair:
    shared = shared_tasks(a, b)
    each_a, each_b = a.info.attempts, b.info.attempts
    # Whole numbers, so that the permutation test can count equal sums exactly.
    gaps = {name: a.passes[name] * each_b - b.passes[name] * each_a for name in shared}
    graded = [gap for name, gap in gaps.items() if a.graded[name] == each_a and b.graded[name] == each_b]
    differences = [gap / (each_a * each_b) for gap in gaps.values()]
    cells = Counter((a.passes[name] > 0, b.passes[name] > 0) for name in shared)
    p_value, p_graded = stats.sign_flip(list(gaps.values())), stats.sign_flip(graded)
    holds = p_graded < stats.ALPHA and sum(graded) * sum(gaps.values()) > 0
    return Pair(
        a=label_a,
        b=label_b,
        tasks=len(shared),
        both=cells[True, True],
        only_a=cells[True, False],
        only_b=cells[False, True],
        neither=cells[False, False],
        union=len(shared) - cells[False, False],
        pass_at_1_a=fmean(a.passes[name] for name in shared) / each_a if shared else None,
        pass_at_1_b=fmean(b.passes[name] for name in shared) / each_b if shared else None,
        difference=sum(gaps.values()) / (each_a * each_b * len(shared)) if shared else None,
        interval=stats.paired_interval(differences) if shared else None,
        test="mcnemar" if each_a == each_b == 1 else "permutation",
        p_value=p_value,
        p_adjusted=p_value,
        p_graded=p_graded,
        better=(label_a if sum(graded) > 0 else label_b) if holds else None,
        warnings=[*_task_warnings(a, b, shared), *(_setup_warnings(a, b, shared) if shared else ())],
        more_tasks=stats.more_tasks(differences, alpha) if sum(gaps.values()) else None,
    )


def _task_warnings(a: RunFacts, b: RunFacts, shared: Sequence[str]) -> Iterator[str]:
    if changed := len(a.tasks.keys() & b.tasks.keys()) - len(shared):
        yield f"Left out: {counted(changed, 'task')} with the same id but other content."
    if shared and not len(a.tasks) == len(b.tasks) == len(shared):
        yield f"They have {len(a.tasks):,} and {len(b.tasks):,} tasks, and are compared on the {len(shared):,} shared."


def _setup_warnings(a: RunFacts, b: RunFacts, shared: Sequence[str]) -> Iterator[str]:
    lost_a, lost_b = tool_failure_rate(a, shared), tool_failure_rate(b, shared)
    gap = fmean(a.passes[name] / a.info.attempts - b.passes[name] / b.info.attempts for name in shared)
    # Either a large gap in the tool's failures, or one that alone would account for the lead.
    if round(abs(lost_a - lost_b), 9) >= _TOOL_GAP or (gap and round((lost_b - lost_a) / gap, 9) >= 1):
        yield (
            f"The tool's own failure rate differs, {lost_a:.1%} against {lost_b:.1%} (errors, unfinished, and replies "
            "that were cut or could not be applied): the scores may reflect that, and not skill."
        )
    if a.info.sandbox != b.info.sandbox:
        yield f"The sandbox differs: {a.info.sandbox} against {b.info.sandbox}."
    if a.info.model != b.info.model and a.info.arm != b.info.arm:
        yield "Both the model and the arm differ, so a difference cannot be put down to either."
    if differing := _differing(a.info, b.info):
        yield f"Settings differ: {'; '.join(differing)}."


def _differing(a: RunInfo, b: RunInfo) -> list[str]:
    ours, theirs = _conditions(a), _conditions(b)
    expected = (*_NO_BEARING, *["base_url"] * (a.model != b.model))
    names = [name for name in ours | theirs if ours.get(name) != theirs.get(name) and name not in expected]
    differing = [f"{name} {_shown(ours.get(name))} against {_shown(theirs.get(name))}" for name in names]
    if a.arm == b.arm and a.prompt_hash != b.prompt_hash:
        differing.append("the prompt's wording")
    return differing


def _conditions(info: RunInfo) -> dict[str, Any]:
    limits = {f"{name} limit": limit for name, limit in info.limits.items()}
    others = {"attempts": info.attempts, "fixbench": info.tool_version, "missing helpers": info.helpers_missing or None}
    return info.settings | {name: value for name, value in info.sent.items() if name != "model"} | limits | others


def _shown(value: Any) -> str:
    return "unset" if value is None else value if isinstance(value, str) else json.dumps(value)
