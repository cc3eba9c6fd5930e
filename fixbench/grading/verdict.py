"""Task + patch -> verdict."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from fixbench import log
from fixbench.environments.store import Prepared
from fixbench.errors import InputError
from fixbench.grading.control import ControlFailed
from fixbench.grading.patching import is_mixed, patched
from fixbench.grading.pool import SandboxPool
from fixbench.languages.base import SuiteRun
from fixbench.languages.registry import language_of
from fixbench.tasks.mirror import Mirror, PatchError, TreeError
from fixbench.tasks.records import Task
from fixbench.tasks.results import Cause, Verdict
from fixbench.tasks.tree import Tree, changed_paths, overlay
from fixbench.text import shortened

R = TypeVar("R")
_LOG_CHARS = 200_000


def with_hidden_tests(mirror: Mirror, task: Task, start: Tree, tree: Tree) -> Tree:
    """The hidden files go in last, by content, so nothing in a patch can collide with them."""
    hidden = mirror.starting_tree(task, task.test_patch)
    files, changed = language_of(task).files, changed_paths(start, hidden)
    whole = [path for path in changed if not is_mixed(task, path)]
    return overlay(tree, hidden, whole) | files.with_tests_of(tree, hidden, set(changed).difference(whole))


def grade(pool: SandboxPool, task: Task, patch: str) -> Verdict:
    """Grade in a fresh sandbox. A fault of the engine raises, and so never becomes a verdict."""
    if task.is_review:
        raise InputError(f"{task.instance_id} asks for a review, not a patch.", "Use `fixbench evaluate --arm review`.")
    verdict = _tested(pool, task, patch)
    if task.expected == "patch":
        return verdict
    # No patch resolves a `no_change` task. The tests say only what else an edit broke.
    cause = "false_modification" if patch.strip() else "unearned_abstention"
    return verdict.model_copy(update={"status": "unresolved", "cause": cause})


def _tested(pool: SandboxPool, task: Task, patch: str) -> Verdict:
    mirror = pool.mirror(task)
    start = mirror.starting_tree(task)
    try:
        tree, dropped = patched(mirror, task, patch)
    except (PatchError, TreeError) as error:
        return Verdict(status="unresolved", cause="patch_failed", log=error.message)
    if tree == start:
        return Verdict(status="unresolved", cause="no_edit", dropped_paths=dropped)
    trial = partial(judge, pool, task, tree)
    # No machine is to blame where the task lets no patch pass.
    winnable = task.expected == "patch" and bool(task.FAIL_TO_PASS)
    verdict = controlled(
        pool, task, trial, lambda v: winnable and not v.resolved, lambda v: v.cause in ("timeout", "resource_limit")
    )
    return verdict.model_copy(update={"dropped_paths": dropped})


def controlled(
    pool: SandboxPool,
    task: Task,
    trial: Callable[[Prepared], R],
    is_loss: Callable[[R], bool],
    met_a_limit: Callable[[R], bool] = lambda _: False,
) -> R:
    """`trial` in the task's environment. A loss stands only where the real fix passes; else the environment is rebuilt.

    Load comes and goes, so after a limit an earlier control is not enough.
    """
    prepared = pool.prepared(task)
    result = trial(prepared)
    if not is_loss(result):
        return result

    def control(where: Prepared) -> Verdict:
        ended = log.started(f"control: the real fix of {task.instance_id}")
        verdict = judge(pool, task, patched(pool.mirror(task), task, task.patch)[0], where)
        ended("passed" if verdict.resolved else f"failed ({verdict.cause})")
        return verdict

    after = time.monotonic() if met_a_limit(result) else 0
    if pool.controls.passes(task, prepared, lambda: control(prepared).resolved, after=after):
        return result
    copy = pool.prepared(task, rebuilt=True)
    if not (verdict := control(copy)).resolved:
        raise ControlFailed(task.instance_id, verdict)
    pool.environments.adopt(prepared, copy)
    return trial(copy)


def judge(pool: SandboxPool, task: Task, tree: Tree, prepared: Prepared) -> Verdict:
    """One run of the graded tests on `tree`, with no control."""
    mirror, expected = pool.mirror(task), {*task.FAIL_TO_PASS, *task.PASS_TO_PASS}
    tree = with_hidden_tests(mirror, task, mirror.starting_tree(task), tree)
    with pool.workspace(prepared) as workspace:
        run = workspace.run(tree, task.test_targets, (), expected.__contains__)
        log = shortened(workspace.relative(run.log), _LOG_CHARS)
    cause = cause_of(task, run)
    failed = sorted(expected - run.with_status("pass"))
    return Verdict(status="unresolved" if cause else "resolved", cause=cause, failed_tests=failed, log=log)


def cause_of(task: Task, run: SuiteRun) -> Cause | None:
    """Only an explicit pass of every expected test resolves a task. No exit code has a say."""
    # Tests that passed all along cannot show that a bug is fixed.
    expected = [*task.FAIL_TO_PASS, *task.PASS_TO_PASS] if task.FAIL_TO_PASS or task.expected != "patch" else []
    passed = run.with_status("pass")
    unbuilt = run.broken.intersection(task.test_targets)
    if expected and not unbuilt and passed.issuperset(expected):
        return None if all(run.tests[test].canary_failed for test in expected) else "tampered"
    if run.limit:
        return "timeout" if run.limit == "time" else "resource_limit"
    if unbuilt or (run.diagnostics and not run.tests.keys() >= set(expected)):
        return "compile_error"
    return "regression" if expected and passed.issuperset(task.FAIL_TO_PASS) else "hidden_failed"
