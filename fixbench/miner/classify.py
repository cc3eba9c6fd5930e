"""Repeated runs -> which tests a task may rely on."""

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from fixbench.languages.base import Change, Language, Outcome, SuiteRun
from fixbench.tasks.records import FailureKind


@dataclass(frozen=True)
class Classes:
    failure_kind: FailureKind
    fail_to_pass: list[str]
    pass_to_pass: list[str]
    unstable: list[str]


def ancestors(test: str, language: Language) -> Iterator[str]:
    parent = language.runner.parent(test)
    while parent:
        yield parent
        parent = language.runner.parent(parent)


def classify(
    change: Change,
    language: Language,
    reds: Sequence[SuiteRun],
    greens: Sequence[SuiteRun],
    unfair: Set[str] = frozenset(),
) -> Classes:
    """`unfair` ids are never graded, and neither is one that red would have listed if it had it."""
    broken = set.intersection(*(run.broken for run in reds))
    seen = {test for run in reds for test in run.tests}
    unfair = {*unfair, *(t for t, outcome in greens[0].tests.items() if t not in seen and outcome.unit not in broken)}
    stands_in = _stand_ins(language, greens, reds)
    unstable = unstable_in(reds) | unstable_in(greens)
    unstable = {test for test in unstable if not stands_in.intersection(ancestors(test, language))}
    green = {
        test: outcome
        for test, outcome in greens[0].tests.items()
        if outcome.status == "pass"
        and test not in unstable
        and test not in unfair
        and not stands_in.intersection(ancestors(test, language))
        and not _may_be_renamed(test, language)
        and all(run.tests[test].canary_failed for run in greens)
    }
    unbuilt = _needing_the_fix(change, language, greens[0].tests, broken) & green.keys()
    unbuilt -= reds[0].with_status("pass")  # A file can fail to load in part.
    failing = (reds[0].with_status("fail") & green.keys()) | unbuilt
    return Classes(
        "compile" if unbuilt else "assertion", sorted(failing), sorted(green.keys() - failing), sorted(unstable)
    )


def to_mute(language: Language, runs: Sequence[SuiteRun]) -> set[str]:
    """The tests that do not always pass."""
    stands_in = _stand_ins(language, runs)
    troubled = unstable_in(runs) | {test for run in runs for test in run.tests.keys() - run.with_status("pass")}
    return {test for test in troubled if not stands_in.intersection(ancestors(test, language))}


def _may_be_renamed(test: str, language: Language) -> bool:
    """The repeats all run today, so they cannot show that a name holds the date."""
    days = (datetime.now(UTC).date() + timedelta(offset) for offset in (-1, 0, 1))
    return language.runner.has_unstable_name(test) or any(str(day) in test for day in days)


def unstable_in(runs: Sequence[SuiteRun]) -> set[str]:
    views = [{(test, outcome.status) for test, outcome in run.tests.items()} for run in runs]
    return {test for test, _ in set.union(*views) - set.intersection(*views)}


def _stand_ins(language: Language, runs: Sequence[SuiteRun], others: Sequence[SuiteRun] = ()) -> set[str]:
    """Tests that stand for their subtests, whose names cannot be counted on: they vary, or follow from the code.

    `others` may have stopped early, so there only a name that `runs` lack counts.
    """
    always = set.intersection(*(set(run.tests) for run in runs))
    seen = {test for run in (*runs, *others) for test in run.tests}
    doubtful = (test for test in seen if test not in always or _may_be_renamed(test, language))
    nearest = (next((a for a in ancestors(test, language) if a in always), None) for test in doubtful)
    return {test for test in nearest if test}


def _needing_the_fix(
    change: Change, language: Language, green: dict[str, Outcome], broken: Collection[str]
) -> set[str]:
    """Where red does not build, the tests that the commit adds or changes; all, if it changes only their helpers."""
    blocked = {test: outcome for test, outcome in green.items() if outcome.unit in broken}
    return language.runner.changed_tests(change, blocked) or set(blocked)
