"""The figures of no-change and review tasks. Unless said otherwise, a share is of graded attempts."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import get_args

from fixbench.report import stats
from fixbench.report.figures import Decisions, Findings, Reviews, RuleCases, Share
from fixbench.report.reading import Attempt, RunFacts, TaskFacts
from fixbench.tasks.records import NO_RULE
from fixbench.tasks.results import ABSTENTIONS, Nearness, Review, Severity

_NO_REVIEW = Review(problem="There is none.")


def decisions(run: RunFacts) -> Decisions | None:
    if not run.info.settings.get("decides"):
        return None
    bugs = _graded(run, lambda task: task.expected == "patch")
    sound = _graded(run, lambda task: task.expected == "no_change")
    planned_bugs = sum(task.expected == "patch" for task in run.tasks.values())
    by_kind: dict[str, Counter[str]] = {}
    for each in (*bugs, *sound):
        by_kind.setdefault(run.tasks[each.instance_id].derived_as or "bug", Counter())[each.decision or "none"] += 1
    return Decisions(
        false_modifications=_share(sound, lambda each: each.cause == "false_modification"),
        broke_tests=_share(sound, lambda each: each.cause == "false_modification" and each.failed_tests > 0),
        earned_abstentions=_share(sound, lambda each: each.resolved),
        unearned_abstentions=_share(sound, lambda each: each.decision in ABSTENTIONS and not each.resolved),
        telling_reproductions=_share([each for each in sound if each.resolved], lambda each: each.tells_apart),
        wrong_abstentions=_share(bugs, lambda each: each.decision in ABSTENTIONS),
        needs_human=_share([*bugs, *sound], lambda each: each.decision == "needs_human"),
        no_decision=_share([*bugs, *sound], lambda each: each.decision is None),
        fixed=_counted(sum(each.resolved for each in bugs), planned_bugs * run.info.attempts, planned_bugs),
        fixed_of_attempted=_share([each for each in bugs if each.decision == "patch"], lambda each: each.resolved),
        by_kind={kind: dict(counts) for kind, counts in by_kind.items()},
    )


def reviews(run: RunFacts) -> Reviews | None:
    if not (graded := _graded(run, lambda task: task.derived_as == "review")):
        return None
    tasks = [run.tasks[each.instance_id] for each in graded]
    bugs, controls = _to_block(run, graded, True), _to_block(run, graded, False)
    commonest = "block" if len(bugs) > len(controls) else "approve"
    marks = [mark for each in graded for mark in _review(each).findings]
    return Reviews(
        schema=_share(graded, _is_valid),
        right_decisions=_share(graded, lambda each: each.decision == run.tasks[each.instance_id].expected),
        blocked=_share(bugs, lambda each: each.decision == "block"),
        located=_share(bugs, lambda each: each.resolved),
        false_blocks=_share(controls, lambda each: each.decision == "block"),
        too_many_findings=_share(graded, lambda each: each.cause == "too_many_findings"),
        quoted_findings=_counted(sum(mark.quoted for mark in marks), len(marks), len(graded)),
        on_bugs=_findings(bugs),
        on_controls=_findings(controls),
        commonest_answer=commonest,
        commonest_answer_rate=max(len(bugs), len(controls)) / len(graded),
        by_size_rate=fmean((task.net_lines < 0) == (task.expected == "block") for task in tasks),
    )


def rule_cases(run: RunFacts) -> RuleCases | None:
    if not (graded := _graded(run, lambda task: task.derived_as == "rules")):
        return None
    rules = [run.tasks[each.instance_id].rule_id for each in graded]
    commonest = max(sorted(set(rules)), key=lambda rule: (rules.count(rule), rule == NO_RULE))
    # A constant answer gets the third for evidence too, since any line of the diff can be quoted.
    constant = fmean((((rule == NO_RULE) == (commonest == NO_RULE)) + (rule == commonest) + 1) / 3 for rule in rules)
    return RuleCases(
        schema=_share(graded, _is_valid),
        score=fmean((r.right_decision + r.right_rule + r.real_evidence) / 3 for r in map(_review, graded)),
        decision=_share(graded, lambda each: _review(each).right_decision),
        rule=_share(graded, lambda each: _review(each).right_rule),
        evidence=_share(graded, lambda each: _review(each).real_evidence),
        blocked=_share(_to_block(run, graded, True), lambda each: each.decision == "block"),
        false_blocks=_share(_to_block(run, graded, False), lambda each: each.decision == "block"),
        too_many_findings=_share(graded, lambda each: each.cause == "too_many_findings"),
        by_rule={
            rule: _share([e for e in graded if run.tasks[e.instance_id].rule_id == rule], lambda each: each.resolved)
            for rule in sorted(set(rules))
        },
        commonest_answer="approve" if commonest == NO_RULE else f"block ({commonest})",
        commonest_answer_score=constant,
    )


def _graded(run: RunFacts, wanted: Callable[[TaskFacts], bool]) -> list[Attempt]:
    return [each for each in run.attempts if each.status != "error" and wanted(run.tasks[each.instance_id])]


def _to_block(run: RunFacts, attempts: Sequence[Attempt], wanted: bool) -> list[Attempt]:
    return [each for each in attempts if (run.tasks[each.instance_id].expected == "block") == wanted]


def _review(attempt: Attempt) -> Review:
    return attempt.review or _NO_REVIEW


def _is_valid(attempt: Attempt) -> bool:
    return not _review(attempt).problem


def _share(attempts: Sequence[Attempt], counts: Callable[[Attempt], bool]) -> Share:
    return _counted(sum(map(counts, attempts)), len(attempts), len({each.instance_id for each in attempts}))


def _counted(count: int, total: int, tasks: int) -> Share:
    """The interval takes a task's attempts as one draw, since they are not independent."""
    return Share(count, total, count / total, stats.wilson(count / total, tasks)) if total else Share(0, 0, None, None)


def _findings(attempts: Sequence[Attempt]) -> Findings:
    valid = list(filter(_is_valid, attempts))
    marks = [mark for each in valid for mark in _review(each).findings]
    places, pairs = Counter(mark.nearness for mark in marks), Counter((mark.severity, mark.nearness) for mark in marks)
    per_review = {place: places[place] / len(valid) for place in get_args(Nearness) if valid}
    return Findings(
        reviews=len(valid),
        located=places["located"],
        near=places["near"],
        noise=places["noise"],
        located_per_review=per_review.get("located"),
        near_per_review=per_review.get("near"),
        noise_per_review=per_review.get("noise"),
        by_severity={
            level: {place: pairs[level, place] for place in get_args(Nearness)} for level in get_args(Severity)
        },
    )
