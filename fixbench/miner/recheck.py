"""Today's rules on which tests are graded, held against a task that is already stored."""

from collections.abc import Iterator

from fixbench.errors import Rejected
from fixbench.grading.pool import SandboxPool
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import BUILD, Change
from fixbench.miner.importers import IMPORTER_SECONDS, within_time
from fixbench.miner.names import following_the_clock, made_by_the_fix
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Task
from fixbench.tasks.tree import Tree, changed_paths

# Well below what mining allows, so that a target which mining left out for its time is not held against the task.
_QUICK_SECONDS = IMPORTER_SECONDS / 4


def problems(pool: SandboxPool, task: Task) -> list[str]:
    mirror = pool.mirror(task)
    start, red = mirror.starting_tree(task), mirror.starting_tree(task, task.test_patch)
    green = mirror.starting_tree(task, task.test_patch, task.patch)
    change = Change(
        task.repo, task.repo_url, task.created_at, start, green, task.source_files, changed_paths(start, red)
    )
    # No model's code runs here, so one repository's tasks may share a sandbox and its build cache.
    with pool.workspace(pool.prepared(task), owner=f"checking {task.repo}") as workspace:
        return list(_problems(workspace, task, change, red))


def _problems(workspace: Workspace, task: Task, change: Change, red_tree: Tree) -> Iterator[str]:
    tested = [target for target in task.test_targets if not target.startswith(BUILD)]
    red, graded = workspace.run(red_tree, tested), {*task.FAIL_TO_PASS, *task.PASS_TO_PASS}
    if passing := sorted(red.with_status("pass").intersection(task.FAIL_TO_PASS)):
        yield f"passes with no change: {', '.join(passing[:3])}"
    green = workspace.run(change.green, tested)
    for fault, tests in (
        ("follow the clock", following_the_clock(workspace, change, green, certain=True)),
        ("only the real fix creates", made_by_the_fix(workspace, change, red, green)),
    ):
        if unfair := sorted(tests & graded):
            yield f"grades ids that {fault}: {', '.join(unfair[:3])}"
    try:
        importers = workspace.language.builder.plan(change, RepoSettings(tags=task.environment.tags), "near").importers
    except Rejected:
        return
    if not set(importers).isdisjoint(task.test_targets):
        return  # Mining went through them in order, and its time ran out before the rest.
    if quick := within_time(workspace, change.green, importers, _QUICK_SECONDS):
        yield f"does not grade the tests of packages that import the fix: {', '.join(list(quick)[:3])}"
