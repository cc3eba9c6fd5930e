"""`audit`: the signals that are read from text, and whether the tests tell the real fix from wrong ones."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fixbench.audit.mutants import Mutant, mutants
from fixbench.audit.revising import Revised, revise_set
from fixbench.environments.store import Prepared
from fixbench.errors import InfrastructureError, InputError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import cause_of, controlled
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import BUILD
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.progress import Progress
from fixbench.tasks.patches import diff
from fixbench.tasks.records import INVALIDATING, Task
from fixbench.tasks.sets import TaskSet
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import Tree, edited
from fixbench.workers.local import Needs
from fixbench.workers.opening import open_workers

MOST_MUTANTS = 10
_KINDS = (
    "left out",
    "line left out",
    "half a condition",
    "never taken",
    "always taken",
    "off by one",
    "statement left out",
)
# A mutant may loop for ever.
_LEAST_SECONDS, _PATIENCE = 5, 5


def audit(task_set: TaskSet, output: Path, sources: Sources, options: PoolOptions, progress: Progress) -> Revised:
    tasks = [task for task in task_set.tasks if task.expected == "patch"]
    if not tasks:
        raise InputError(f"{task_set.location} has no mined task to audit.", "Name a set that `fixbench mine` wrote.")
    mirrors = sources.mirror_for(task_set, tasks)
    with open_workers(options, progress) as workers:

        def revise(task: Task, earlier: Task) -> tuple[Task, str]:
            # The tests are the same in both, so what was measured of them holds.
            if done := next((each.audit for each in (earlier, task) if "weak_tests" in each.audit.checks), None):
                survivor, note = done.evidence.get("weak_tests", ""), done.notes.get("weak_tests", "")
            else:
                survivor, note = workers.call(Needs.of(task), weak_tests, task)
            task = flagged(Subject.of(mirrors[task.repo], task)).with_findings(
                {"weak_tests": survivor}, {"weak_tests": note}
            )
            return task, ", ".join(flag for flag in task.flags if flag in INVALIDATING) or "valid"

        return revise_set(task_set, output, revise, progress, workers.slots, workers.close)


def weak_tests(pool: SandboxPool, task: Task) -> tuple[str, str]:
    """A wrong patch that passes the graded tests, if one is found, and what was tried."""
    subject = Subject.of(pool.mirror(task), task)

    def trial(prepared: Prepared) -> tuple[str, str] | None:
        # No model's code runs here, so one repository's tasks may share a sandbox and its build cache.
        with pool.workspace(prepared, owner=f"auditing {task.repo}") as workspace:
            return _search(workspace, subject)

    if (found := controlled(pool, task, trial, lambda found: found is None)) is None:
        raise InfrastructureError(
            f"The real fix of {task.instance_id} passed only some of its runs.", "Try a lower -j."
        )
    return found


def _search(workspace: Workspace, subject: Subject) -> tuple[str, str] | None:
    """None if the real fix does not pass, since then every mutant would fail for nothing."""
    task, runner = subject.task, workspace.language.runner
    # Nearly every mutant is caught by the commit's own tests, so those run first and alone.
    changed = {runner.target_of(path) for path in subject.hidden if workspace.language.files.is_test_code(path)}
    near = [t for t in task.test_targets if t in changed] or [t for t in task.test_targets if not t.startswith(BUILD)]
    green = workspace.run(subject.green, near)
    expected = green.with_status("pass").intersection([*task.FAIL_TO_PASS, *task.PASS_TO_PASS])
    if green.limit or not expected or not green.with_status("fail").isdisjoint(task.FAIL_TO_PASS):
        return None
    seconds = min(workspace.timeout, max(_LEAST_SECONDS, _PATIENCE * green.seconds))
    ends: Counter[str] = Counter()
    for path, mutant in islice(_in_order(subject), MOST_MUTANTS):
        tree = edited(subject.green, {path: mutant.data})
        run = workspace.build(tree, near)(seconds, expected.__contains__)
        if run.with_status("pass") >= expected and not cause_of(task, workspace.run(tree, task.test_targets)):
            patch = diff(subject.start, tree, task.source_files)
            return patch, f"This wrong fix passes ({mutant.kind}, at {path}:{mutant.line} of the real one)."
        ends["unbuilt" if run.diagnostics else "caught"] += 1
        if run.limit and run.limit != "time":
            break  # The sandbox may be full.
    return "", f"No wrong fix passed: the tests caught {ends['caught']}, and {ends['unbuilt']} did not build."


def _in_order(subject: Subject) -> Iterator[tuple[str, Mutant]]:
    start, green, found = subject.start, subject.green, []
    for path in subject.task.source_files:
        if path in green and subject.language.files.owns(path):
            before, after = start[path].data if path in start else b"", green[path].data
            found += [(path, mutant) for mutant in mutants(before, after, subject.grammar)]
    seen = set()
    for path, mutant in sorted(found, key=lambda pair: _KINDS.index(pair[1].kind)):
        is_the_bug = all(
            (mutant.data if p == path else _data(green, p)) == _data(start, p) for p in subject.task.source_files
        )
        if not is_the_bug and (path, mutant.data) not in seen:
            seen.add((path, mutant.data))
            yield path, mutant


def _data(tree: Tree, path: str) -> bytes:
    return tree[path].data if path in tree else b""
