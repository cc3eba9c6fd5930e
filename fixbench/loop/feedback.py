"""What a model is shown after an edit: compiler errors, and failures of the base's tests that the real fix passes."""

import re
from collections.abc import Collection, Sequence

from fixbench.edits import display
from fixbench.environments.store import Prepared
from fixbench.grading.patching import allowed
from fixbench.grading.pool import SandboxPool
from fixbench.grading.verdict import controlled
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import Decisive, Diagnostic, Language, SuiteRun
from fixbench.miner.classify import ancestors
from fixbench.tasks.patches import diff
from fixbench.tasks.records import Record, Task
from fixbench.tasks.results import FeedbackKind
from fixbench.tasks.tree import Tree, edited
from fixbench.text import counted, shortened

_MOST_ERRORS = 6
_MOST_TESTS = 3
_ITEM_CHARS = 1500
# What differs between two runs of the same code. `rescore` compares feedback, and a model gains nothing from it.
# Each pattern is narrow, since an assertion's own values may be hex numbers or times.
_VARYING = re.compile(
    r" \(\d+\.\d+s\)$|(?<=\d) \+0x[0-9a-f]+( fp=.*)?$|(?<=goroutine )\d+|^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d "
    r"|(?<=0x)(c[0-9a-f]{9}|[1-7][0-9a-f]{10,11})\b(?=[,}>)?])|(?<=\w)\d{8,}(?=/\d{3}\b)",
    re.MULTILINE,
)


class Feedback(Record):
    kind: FeedbackKind | None = None
    """None when nothing is wrong."""
    text: str = ""


def check_patch(
    pool: SandboxPool, task: Task, patch: str, paths: Sequence[str], owner: str, run_tests: bool
) -> tuple[str, Feedback]:
    """Mend the imports of the edited `paths` and, if asked, build and test. Hidden tests never enter this sandbox."""
    mirror = pool.mirror(task)
    start, patched = mirror.starting_tree(task), mirror.starting_tree(task, patch)
    tree, dropped = allowed(task, start, patched)

    def trial(prepared: Prepared) -> tuple[str, Feedback]:
        # Tidying alone runs none of the model's code, so those sandboxes can be shared.
        with pool.workspace(prepared, owner if run_tests else f"tidying {task.repo}") as workspace:
            tidied = workspace.tidy(tree, [path for path in paths if path in tree and path not in dropped])
            feedback = _feedback(workspace, task, edited(tree, tidied)) if run_tests else Feedback()
            return diff(start, edited(patched, tidied)) if tidied else patch, feedback

    return controlled(pool, task, trial, lambda result: result[1].kind is not None)


def unmuted(task: Task, language: Language) -> Decisive:
    """Muting goes by id. A muted test with no muted subtest stands for all of its subtests."""
    muted = {*task.muted_tests, *task.unstable_tests}
    whole = muted - {ancestor for test in muted for ancestor in ancestors(test, language)}
    return lambda test: test not in muted and whole.isdisjoint(ancestors(test, language))


def _feedback(workspace: Workspace, task: Task, tree: Tree) -> Feedback:
    is_shown = unmuted(task, workspace.language)
    suite = workspace.build(tree, task.test_targets, task.muted_targets)
    run = suite(workspace.timeout, is_shown)
    if run.diagnostics:
        return Feedback(kind="compiler", text=f"It does not build:\n\n{errors(workspace, tree, run.diagnostics)}")
    failed = set(filter(is_shown, run.with_status("fail")))
    if failed and not run.limit:
        # A rare flake that mining did not see must not send the model after a fault that it did not make.
        passed = suite(workspace.timeout, is_shown).with_status("pass")
        failed = {test for test in failed if passed.isdisjoint([test, *ancestors(test, workspace.language)])}
    if failed:
        return Feedback(kind="tests", text=f"Existing tests fail:\n\n{failures(workspace, run, failed)}")
    return Feedback()


def errors(workspace: Workspace, tree: Tree, diagnostics: Sequence[Diagnostic]) -> str:
    """The first errors, each with its source line. One in a package is repeated by all that import it."""
    items = []
    for path, line, message in dict.fromkeys((d.path, d.line, d.message) for d in diagnostics):
        lines = display(path, tree[path].data).split("\n") if path in tree else []
        source = f"\n    {lines[line - 1].strip()[:200]}" if 0 < line <= len(lines) else ""
        items.append(
            f"{f'{workspace.relative(path)}:{line}: ' if path else ''}{shortened(_steady(workspace, message), _ITEM_CHARS)}{source}"
        )
    return _listed(items, _MOST_ERRORS, "error")


def failures(workspace: Workspace, run: SuiteRun, failed: Collection[str]) -> str:
    """A test that fails because its subtest does adds nothing, unless a crash left its trace there."""
    parents = {ancestor for test in failed for ancestor in ancestors(test, workspace.language)}
    items = []
    for test in sorted(set(failed) - parents):
        family = [test, *(name for name in ancestors(test, workspace.language) if name in run.tests)]
        output = "".join(run.tests[name].output for name in family)
        items.append(f"{test}\n{shortened(_steady(workspace, output).rstrip(), _ITEM_CHARS)}")
    return _listed(items, _MOST_TESTS, "failing test")


def _listed(items: list[str], most: int, noun: str) -> str:
    more = [f"... and {counted(len(items) - most, f'more {noun}')}."] if len(items) > most else []
    return "\n\n".join(items[:most] + more)


def _steady(workspace: Workspace, text: str) -> str:
    return without_noise(workspace.relative(text))


def without_noise(text: str) -> str:
    return _VARYING.sub("", text)
