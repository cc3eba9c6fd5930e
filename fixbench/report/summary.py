"""The figures of one run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import TypeVar, get_args

from fixbench.report import derived, stats
from fixbench.report.figures import (
    Agents,
    Breakdowns,
    Estimate,
    FixLines,
    Group,
    Instrument,
    Loop,
    RunFigures,
    Third,
    Usage,
    WrittenTests,
)
from fixbench.report.reading import Attempt, RunFacts, TaskFacts
from fixbench.tasks.results import Cause, FeedbackKind

TOOL_CAUSES = ("malformed", "truncated", "context_overflow", "patch_failed")
"""Losses in which no test judged the fix, so that the parser, a limit or the edit form may be to blame."""

K = TypeVar("K", bound=str)


def summarise(run: RunFacts, label: str) -> RunFigures:
    info = run.info
    statuses = Counter(attempt.status for attempt in run.attempts)
    causes = Counter(attempt.cause for attempt in run.attempts if attempt.status == "unresolved")
    whole = group(run, list(run.tasks.values())) if run.tasks else None
    valid = [task for task in run.tasks.values() if task.validity == "valid"]
    validities = Counter(task.validity for task in run.tasks.values())
    return RunFigures(
        label=label,
        name=run.name,
        path=str(run.path),
        model=info.model,
        arm=info.arm,
        set=info.set,
        set_hash=info.set_hash,
        set_uses=info.set_uses,
        sandbox=info.sandbox,
        tool_version=info.tool_version,
        started_at=info.started_at,
        round_zero_from=info.round_zero_from,
        settings=info.settings,
        sent=info.sent,
        tasks=len(run.tasks),
        attempts_per_task=info.attempts,
        attempts=run.planned,
        resolved=statuses["resolved"],
        unresolved=statuses["unresolved"],
        errors=statuses["error"],
        unfinished=run.planned - len(run.attempts),
        pass_at_1=whole.pass_at_1 if whole else None,
        interval=whole.interval if whole else None,
        valid=group(run, valid) if valid else None,
        flagged_tasks=validities["flagged"],
        unaudited_tasks=validities["unaudited"],
        pass_at_k=_pass_at_k(run),
        points_per_task=100 / len(run.tasks) if run.tasks else None,
        causes={cause: causes[cause] for cause in get_args(Cause)},
        by=_breakdowns(run),
        median_fix_lines=FixLines(_median_fix(run, "resolved"), _median_fix(run, "unresolved")),
        tool_failure_rate=tool_failure_rate(run, run.tasks) if run.tasks else None,
        instrument=_instrument(run.attempts),
        loop=_loop(run),
        agent=_agents(run.attempts),
        written_tests=_written_tests(_fixes(run)),
        decisions=derived.decisions(run),
        reviews=derived.reviews(run),
        rule_cases=derived.rule_cases(run),
        usage=usage(run.attempts),
        warnings=[*run.warnings, *info.warnings, *_missing_helpers(run)],
    )


def group(run: RunFacts, tasks: Sequence[TaskFacts]) -> Group:
    """The score on some of a run's tasks."""
    each = run.info.attempts
    passes = [run.passes[task.instance_id] for task in tasks]
    sizes = [task.source_chars for task in tasks]
    interval = stats.interval_over_tasks([count / each for count in passes], each)
    attempts = len(tasks) * each
    return Group(len(tasks), attempts, sum(passes), sum(passes) / attempts, interval, min(sizes), max(sizes))


def tool_failure_rate(run: RunFacts, task_ids: Iterable[str]) -> float:
    """The share of the attempts at these tasks that are unfinished, errors, or lost to one of `TOOL_CAUSES`."""
    wanted = set(task_ids)
    sound = sum(each.instance_id in wanted and each.outcome not in ("error", *TOOL_CAUSES) for each in run.attempts)
    planned = len(wanted) * run.info.attempts
    return (planned - sound) / planned


def _missing_helpers(run: RunFacts) -> list[str]:
    missing = run.info.helpers_missing
    return [f"Edits were applied without {', '.join(missing)}, which can cost passes."] if missing else []


def _pass_at_k(run: RunFacts) -> dict[int, Estimate]:
    each = run.info.attempts
    estimates = {}
    for k in sorted({k for k in (*range(1, 11), 16, 20, 25, 32, 50, 64, 100, each) if k <= each and run.tasks}):
        chance = {passes: stats.pass_at_k(each, passes, k) for passes in {0, *run.passes.values()}}
        scores = [chance[run.passes[task_id]] for task_id in run.tasks]
        estimates[k] = Estimate(fmean(scores), stats.interval_over_tasks(scores, each / k))
    return estimates


def _breakdowns(run: RunFacts) -> Breakdowns:
    # A team's own cases have no date, language or failure.
    mined = [task for task in run.tasks.values() if task.derived_as != "rules"]

    def by(key: Callable[[TaskFacts], K]) -> dict[K, Group]:
        members = defaultdict(list)
        for task in mined:
            members[key(task)].append(task)
        return {name: group(run, members[name]) for name in sorted(members)}

    sizes = sorted(task.source_chars for task in mined)
    thirds = by(lambda task: _third(task.source_chars, sizes))
    return Breakdowns(
        size={name: thirds[name] for name in get_args(Third) if name in thirds},
        failure_kind=by(lambda task: task.failure_kind),
        new_symbols=by(lambda task: "with" if task.new_symbols else "without"),
        repo=by(lambda task: task.repo),
        language=by(lambda task: task.language),
        year=by(lambda task: task.created_at[:4]),
        quarter=by(_quarter),
    )


def _third(chars: int, sizes: Sequence[int]) -> Third:
    """Tasks of one size share a third, so that the order of the rows decides nothing."""
    if chars <= sizes[(len(sizes) - 1) // 3]:
        return "small"
    return "medium" if chars <= sizes[(2 * len(sizes) - 1) // 3] else "large"


def _quarter(task: TaskFacts) -> str:
    year, month = task.created_at[:4], task.created_at[5:7]
    return f"{year}-Q{(int(month) + 2) // 3}" if month.isdecimal() else year


def _fixes(run: RunFacts) -> list[Attempt]:
    """The attempts that set out to fix a real bug. What is said of a fix means nothing for the others."""
    decides = run.info.settings.get("decides")
    bugs = (each for each in run.attempts if run.tasks[each.instance_id].expected == "patch")
    return [each for each in bugs if each.decision == "patch" or not decides]


def _median(values: Sequence[float]) -> float | None:
    return median(values) if values else None


def _median_fix(run: RunFacts, status: str) -> float | None:
    return _median([run.tasks[each.instance_id].fix_lines for each in _fixes(run) if each.status == status])


def _instrument(attempts: Sequence[Attempt]) -> Instrument | None:
    # A prompt that did not fit was never answered.
    replies = [step for attempt in attempts for step in attempt.steps if step.refused != "context_overflow"]
    if not replies:
        return None
    malformed = sum(step.refused == "malformed" for step in replies)
    truncated = sum(step.cut for step in replies)
    lenient = sum(bool(step.leniencies) for step in replies)
    kinds = dict(Counter(kind for step in replies for kind in step.leniencies).most_common())
    total = len(replies)
    return Instrument(
        total, malformed, truncated, lenient, malformed / total, truncated / total, lenient / total, kinds
    )


def _loop(run: RunFacts) -> Loop | None:
    played = [each for each in _fixes(run) if each.steps and "error" not in (each.status, each.steps[0].status)]
    heard = [next((step.heard for step in each.steps if step.heard), None) for each in played]
    if not played or not run.info.settings.get("repairs", any(heard)):
        return None
    first_passed = [each for each in played if each.steps[0].status == "resolved"]
    first_failed = [each for each in played if each.steps[0].status != "resolved"]
    failures = [each for each in played if not each.resolved]
    bugs = sum(task.expected == "patch" for task in run.tasks.values())
    return Loop(
        attempts=len(played),
        round_zero_resolved=len(first_passed),
        resolved=len(played) - len(failures),
        round_zero_pass_at_1=len(first_passed) / (bugs * run.info.attempts),
        fired=sum(map(bool, heard)),
        fired_on={kind: heard.count(kind) for kind in get_args(FeedbackKind)},
        converted=sum(each.resolved for each in first_failed),
        broke=sum(not each.resolved for each in first_passed),
        broke_later=sum(not each.resolved and any(s.status == "resolved" for s in each.steps) for each in first_failed),
        false_alarms=sum(any(step.status == "resolved" and step.heard for step in each.steps) for each in played),
        failures=len(failures),
        silent_failures=sum(not each.steps[-1].heard and not each.steps[-1].refused for each in failures),
    )


def _agents(attempts: Sequence[Attempt]) -> Agents | None:
    if not (worked := [(attempt.agent, attempt.resolved) for attempt in attempts if attempt.agent]):
        return None
    ends = Counter((resolved, agent.found_place) for agent, resolved in worked)
    return Agents(
        attempts=len(worked),
        median_steps=median(agent.steps for agent, _ in worked),
        median_seconds=median(agent.seconds for agent, _ in worked),
        losses=ends[False, True] + ends[False, False],
        found_and_failed=ends[False, True],
        never_found=ends[False, False],
        resolved_elsewhere=ends[True, False],
        stopped_by=dict(Counter(agent.limit for agent, _ in worked if agent.limit).most_common()),
    )


def _written_tests(attempts: Sequence[Attempt]) -> WrittenTests | None:
    written = [attempt.written_test for attempt in attempts if attempt.written_test]
    valid = [test for test in written if test.valid]
    if not written:
        return None
    return WrittenTests(
        written=len(written),
        valid=len(valid),
        false_alarms=sum(test.false_alarm for test in valid),
        caught_wrong_fix=sum(test.caught_wrong_fix for test in valid),
        accused_right_fix=sum(test.accused_right_fix for test in valid),
        broke_right_fix=sum(test.broke_right_fix for test in valid),
        disputed=sum(test.disputed for test in valid),
    )


def usage(attempts: Sequence[Attempt]) -> Usage:
    tokens = [sum(attempt.tokens[kind] for attempt in attempts) for kind in range(4)]
    replies = [step.reply_chars for attempt in attempts for step in attempt.steps if step.refused != "context_overflow"]
    costs = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    resolved = sum(attempt.resolved for attempt in attempts)
    return Usage(
        input_tokens=tokens[0],
        cached_tokens=tokens[1],
        output_tokens=tokens[2],
        reasoning_tokens=tokens[3],
        output_chars=sum(replies),
        median_reply_chars=_median(replies),
        cost_usd=sum(costs) if costs else None,
        cost_per_resolved_usd=sum(costs) / resolved if costs and resolved else None,
        unpriced_attempts=sum(
            attempt.cost_usd is None and (any(attempt.tokens) or bool(costs and attempt.steps)) for attempt in attempts
        ),
        seconds=sum(attempt.seconds for attempt in attempts),
        median_seconds=_median([attempt.seconds for attempt in attempts]),
    )
