"""Tasks on the tree after the fix, where the right answer is to leave it alone."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from fixbench.edits.prompt import in_fence
from fixbench.errors import Rejected
from fixbench.grading.pool import SandboxPool
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import BUILD, SuiteRun
from fixbench.languages.registry import language_of
from fixbench.miner.classify import ancestors, to_mute
from fixbench.miner.derived.related import function_of, functions_in, related_tests
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.patches import diff
from fixbench.tasks.records import Task
from fixbench.tasks.tree import Tree, changed_paths, overlay
from fixbench.tasks.validity import inherited_findings
from fixbench.text import shortened

_TEST_CHARS, _FAILURE_CHARS = 4000, 1500
_CRASH = re.compile(r"^(?:panic|fatal error): |^E +(?!AssertionError)[\w.]*(?:Error|Exception)\b", re.MULTILINE)
# The runner's own remarks, with their times and addresses.
_CHATTER = re.compile(r"^\s*(?:=== \w+|--- (?:FAIL|PASS|SKIP):) .*\n?|(?<=0x)[0-9a-f]{6,}", re.MULTILINE)


def already_fixed(pool: SandboxPool, parent: Task) -> Task:
    """The parent's report, which no longer reproduces."""
    language, mirror = language_of(parent), pool.mirror(parent)
    start, green = mirror.starting_tree(parent), _green(mirror, parent)
    with _workspace(pool, parent) as workspace:
        run = _pinned(workspace, parent, green)
    changed = set(changed_paths(start, green))
    for path in sorted(filter(language.files.is_test_code, green), key=lambda path: (path not in changed, path)):
        if language.runner.tests_in(path, green[path].data, run.tests).intersection(parent.FAIL_TO_PASS):
            return _derived(mirror, parent, green, run, derived_as="already-fixed", reproduction_file=path)
    raise Rejected("no_reproduction", "No one test file holds a test that the fix turned green.")


def as_intended(pool: SandboxPool, parent: Task) -> Task:
    """A report that asks for the behaviour which the fix did away with."""
    language, mirror = language_of(parent), pool.mirror(parent)
    start, green = mirror.starting_tree(parent), _green(mirror, parent)
    muted = {function_of(test, language) for test in parent.muted_tests}
    pins = {function_of(test, language) for test in parent.FAIL_TO_PASS}
    rewritten = [path for path in changed_paths(start, green) if path in start and language.files.is_test_code(path)]
    old = [test for path in rewritten for test in functions_in(path, start, language) if test.name in muted]
    refusal = Rejected("no_overruled_test", "The fix overrules no old test, or only keeps one from building.")
    if not old or "loop_tests_muted" not in parent.flags:
        raise refusal
    with _workspace(pool, parent) as workspace:
        runs = {
            path: workspace.run(overlay(green, start, [path]), [language.runner.target_of(path)])
            for path in dict.fromkeys(test.path for test in old)
        }
        for test in sorted(old, key=lambda test: (test.name not in pins, len(test.text))):
            own = language.runner.tests_in(test.path, start[test.path].data, runs[test.path].tests)
            failed = _by_assertion(
                workspace, runs[test.path], {t for t in own if function_of(t, language) == test.name}
            )
            if not failed:
                refusal = Rejected("not_an_assertion", "The old test crashes, passes or does not build after the fix.")
                continue
            statement = _report(workspace, test.name, test.text, runs[test.path], failed)
            if pins.isdisjoint(shown.name for shown in related_tests(statement, green, language)):
                refusal = Rejected("pin_not_shown", "No test that pins the behaviour would be in the prompt.")
            elif (
                not workspace.run(start, [language.runner.target_of(test.path)]).with_status("pass").issuperset(failed)
            ):
                refusal = Rejected("not_overruled", "The old test did not pass before the fix either.")
            else:
                own_fields = {"problem_statement": statement, "new_symbols": [], "overruled_tests": failed}
                own_fields |= inherited_findings(parent, same_statement=False)
                run = _pinned(workspace, parent, green)
                return _derived(
                    mirror, parent, green, run, derived_as="as-intended", reproduction_file=test.path, **own_fields
                )
    raise refusal


def reproduction(mirror: Mirror, task: Task) -> bytes | None:
    """The test file that reproduces a `no_change` task's report: the overruled one, or else the fix's own."""
    tree = mirror.tree(task.base_tree) if task.overruled_tests else mirror.starting_tree(task)
    return tree[task.reproduction_file].data if task.reproduction_file in tree else None


def before_the_fix(mirror: Mirror, task: Task) -> Task:
    """A `no_change` task, moved back to the old source. The fix's tests stay where they are red on it by assertion."""
    base, start = mirror.tree(task.base_tree), mirror.starting_tree(task)
    roles = ("setup",) if task.overruled_tests or task.failure_kind == "compile" else ("setup", "test")
    kept = [p for p in changed_paths(base, start) if language_of(task).files.role_of(p, task.test_paths) in roles]
    return task.model_copy(update={"setup_patch": diff(base, start, kept)})


def problems(pool: SandboxPool, task: Task) -> list[str]:
    """The rule of `check`: the tests pass as they are, and the reproduction does what it did when it was derived."""
    source = reproduction(pool.mirror(task), task)
    if task.patch or task.test_patch or not task.pinning_tests or source is None:
        return ["it needs pinning_tests and a reproduction_file, and no patch or test_patch"]
    with _workspace(pool, task) as workspace:
        return list(_problems(workspace, pool.mirror(task), task, source))


def _problems(workspace: Workspace, mirror: Mirror, task: Task, source: bytes) -> Iterator[str]:
    start, path, language = mirror.starting_tree(task), task.reproduction_file, workspace.language
    run = workspace.run(start, _tested(task))
    if failing := sorted({*task.pinning_tests, *task.PASS_TO_PASS} - run.with_status("pass")):
        yield f"fails with no change: {', '.join(failing[:3])}"
    if task.overruled_tests:
        run = workspace.run(overlay(start, mirror.tree(task.base_tree), [path]), [language.runner.target_of(path)])
        if not _by_assertion(workspace, run, set(task.overruled_tests)):
            yield f"the reporter's test does not fail by assertion: {task.overruled_tests[0]}"
    if language.runner.tests_in(path, source, run.tests).isdisjoint(task.overruled_tests or task.pinning_tests):
        yield f"{path} does not reproduce the report"


def _workspace(pool: SandboxPool, task: Task) -> AbstractContextManager[Workspace]:
    # No model's code runs here, so one repository's tasks may share a sandbox and its build cache.
    return pool.workspace(pool.prepared(task), owner=f"deriving {task.repo}")


def _green(mirror: Mirror, parent: Task) -> Tree:
    return mirror.starting_tree(parent, parent.test_patch, parent.patch)


def _tested(task: Task) -> list[str]:
    return [target for target in task.test_targets if not target.startswith(BUILD)]


def _pinned(workspace: Workspace, parent: Task, green: Tree) -> SuiteRun:
    """One run is enough: mining has shown these tests to be stable on this tree."""
    run = workspace.run(green, _tested(parent))
    if failing := sorted({*parent.FAIL_TO_PASS, *parent.PASS_TO_PASS} - run.with_status("pass")):
        raise Rejected("not_green", f"{', '.join(failing[:3])} did not pass after the fix.")
    return run


def _by_assertion(workspace: Workspace, run: SuiteRun, tests: set[str]) -> list[str]:
    """The innermost of `tests` that failed, unless any crashed."""
    failed = tests & run.with_status("fail")
    if run.limit or run.diagnostics or any(_CRASH.search(run.tests[test].output) for test in failed):
        return []
    return sorted(failed - {ancestor for test in failed for ancestor in ancestors(test, workspace.language)})


def _report(workspace: Workspace, name: str, source: str, run: SuiteRun, failed: list[str]) -> str:
    output = _CHATTER.sub("", workspace.relative("".join(run.tests[test].output for test in failed)))
    test = in_fence(workspace.language.name, shortened(source, _TEST_CHARS))
    failure = in_fence("text", shortened(output.rstrip(), _FAILURE_CHARS))
    return f"Wrong result in {name}\n\nThis test should pass:\n\n{test}\n\nIt fails:\n\n{failure}"


def _derived(mirror: Mirror, parent: Task, green: Tree, run: SuiteRun, **own: Any) -> Task:
    """It keeps the parent's base, which a clone or a pack has, and reaches the fix by its `setup_patch`."""
    shared = {
        "instance_id": f"{parent.instance_id}-{own['derived_as']}",
        "derived_from": parent.instance_id,
        "expected": "no_change",
        "setup_patch": diff(mirror.tree(parent.base_tree), green),
        "patch": "",
        "test_patch": "",
        "FAIL_TO_PASS": [],
        "PASS_TO_PASS": sorted({*parent.FAIL_TO_PASS, *parent.PASS_TO_PASS}),
        "pinning_tests": parent.FAIL_TO_PASS,
        "source_chars": sum(len(green[p].data.decode(errors="replace")) for p in parent.source_files if p in green),
        "muted_tests": sorted(to_mute(language_of(parent), [run])),
        "muted_targets": [],
        **inherited_findings(parent, same_statement=True),
    }
    return parent.model_copy(update=shared | own)
