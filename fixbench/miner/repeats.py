"""Running a tree's tests several times, and no more of them than the repeats are about."""

from collections.abc import Sequence
from dataclasses import replace

from fixbench.grading.workspace import Workspace
from fixbench.languages.base import SuiteRun
from fixbench.miner.classify import unstable_in
from fixbench.tasks.tree import Tree


class Runs:
    """The runs of one tree's targets. The first is made at once, and the others when they are asked for."""

    def __init__(self, workspace: Workspace, tree: Tree, targets: Sequence[str], trial_seconds: float = 0) -> None:
        """With `trial_seconds`, the first run has no longer than that, and ends at the first limit."""
        self.targets, self._timeout = list(targets), workspace.timeout
        self._suite = workspace.build(tree, targets)
        self.first = self._suite(min(self._timeout, trial_seconds or self._timeout), lambda _: bool(trial_seconds))
        self._all = [self.first]

    def at_least(self, count: int, seconds: float = 0) -> list[SuiteRun]:
        while len(self._all) < count:
            self._all.append(self._suite(seconds or self._timeout, lambda _: False))
        return list(self._all)


def red_repeats(near: Runs, whole: Runs, green: SuiteRun, repeats: int, seconds: float) -> list[SuiteRun]:
    """Red is repeated to learn whether its failures last. Where the `near` targets hold them all, only those are.

    A test that passes in red is graded as one that passed all along, for which green's repeats are the evidence.
    """

    def agrees(part: SuiteRun) -> bool:
        red, units = whole.first, {outcome.unit for outcome in part.tests.values()} | part.broken
        there = {test: outcome.status for test, outcome in red.tests.items() if outcome.unit in units}
        return (
            not (part.limit or red.limit)
            and there == {test: outcome.status for test, outcome in part.tests.items()}
            and red.with_status("fail") & green.with_status("pass") <= there.keys()
            and red.broken - green.broken == part.broken - green.broken
        )

    if near is whole or near.first.limit:
        return whole.at_least(repeats, seconds)
    parts = near.at_least(repeats - 1)
    if all(map(agrees, parts)):
        return [whole.first] * repeats
    # To end otherwise alone than in the suite is no fault of a test. To end both ways alone is.
    wavering = unstable_in(parts) & whole.first.tests.keys()
    seen = ({test: part.tests[test] for test in wavering & part.tests.keys()} for part in parts if wavering)
    return whole.at_least(repeats, seconds) + [replace(whole.first, tests=whole.first.tests | each) for each in seen]
