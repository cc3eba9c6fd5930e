"""The tests of the packages that import a fix. They are graded too, as far as they fit in a stated time."""

import time
from collections.abc import Sequence

from fixbench.grading.workspace import Workspace
from fixbench.languages.base import SuiteRun
from fixbench.tasks.tree import Tree

IMPORTER_SECONDS = 60
_SHARE = 2


def within_time(workspace: Workspace, green: Tree, targets: Sequence[str], seconds: float) -> dict[str, SuiteRun]:
    """The run of each target that has a passing test, until `seconds` are spent. No one target may take over half."""
    runs = {}
    deadline = time.monotonic() + seconds
    for target in targets:
        if (left := deadline - time.monotonic()) <= 0:
            break
        run = workspace.build(green, [target])(min(workspace.timeout, left, seconds / _SHARE), lambda _: True)
        if run.with_status("pass") and not (run.limit or run.diagnostics):
            runs[target] = run
    return runs


def joined(*runs: SuiteRun) -> SuiteRun:
    """Runs of different targets, as one."""
    return SuiteRun(
        {test: outcome for run in runs for test, outcome in run.tests.items()},
        [diagnostic for run in runs for diagnostic in run.diagnostics],
        next((run.limit for run in runs if run.limit), None),
        "".join(run.log for run in runs),
        sum(run.seconds for run in runs),
    )
