"""Running a test that a model wrote: a reproduction, or the test of `test-loop`."""

import os
import posixpath
from dataclasses import dataclass
from functools import partial

from fixbench.edits.prompt import in_fence
from fixbench.environments.store import Prepared
from fixbench.grading.patching import allowed
from fixbench.grading.pool import SandboxPool
from fixbench.grading.verdict import controlled
from fixbench.languages.base import Language, SuiteRun
from fixbench.languages.registry import language_of
from fixbench.loop.feedback import Feedback, errors, failures
from fixbench.loop.grader import CachingGrader
from fixbench.tasks.records import Record, Task, is_inside
from fixbench.tasks.results import ReproductionOutcome, Tokens
from fixbench.tasks.tree import Tree, edited
from fixbench.text import shortened

_SHOWN_CHARS = 4000


class Trial(Record):
    """What a model's test did on one tree."""

    errors: str = ""
    """Why it does not build."""
    failures: str = ""
    ran: int = 0
    passed: list[str] = []
    failed: list[str] = []


@dataclass(frozen=True)
class OwnTest:
    path: str
    source: str = ""
    reason: str = ""
    """Why it is not kept, if it is not."""
    tokens: Tokens = Tokens()  # noqa: RUF009 (frozen)


@dataclass(frozen=True)
class Reproduction:
    """A test that a model sent before it decided, and what it did on the starting tree."""

    path: str
    source: str
    trial: Trial

    @property
    def outcome(self) -> ReproductionOutcome:
        trial = self.trial
        return "does_not_build" if trial.errors else "failed" if trial.failed else "passed" if trial.ran else "no_test"


def try_test(pool: SandboxPool, task: Task, patch: str, path: str, source: str, owner: str | None) -> Trial:
    """Run a model's test on the starting tree with `patch`, apart from the run of the base's tests."""
    trial = partial(observe_test, pool, task, patch, path, source, owner)
    return controlled(pool, task, trial, lambda result: bool(result.errors) or not result.ran)


def observe_test(
    pool: SandboxPool,
    task: Task,
    patch: str,
    path: str,
    source: str,
    owner: str | None,
    prepared: Prepared | None = None,
) -> Trial:
    """The same with no control, for what only the report reads."""
    mirror, language = pool.mirror(task), language_of(task)
    start = mirror.starting_tree(task)
    tree = edited(allowed(task, start, mirror.starting_tree(task, patch))[0], {path: source.encode(errors="replace")})
    with pool.workspace(prepared or pool.prepared(task), owner) as workspace:
        tree = edited(tree, workspace.tidy(tree, [path]))
        run = workspace.run(tree, [language.runner.target_of(path)])
        # The base's test files that do not build would hide this test's verdict. The others may hold its helpers.
        while is_muted(task, path) and (unbuilt := _other_tests(run, tree, path, language)):
            tree = edited(tree, dict.fromkeys(unbuilt))
            run = workspace.run(tree, [language.runner.target_of(path)])
        own = language.runner.tests_in(path, tree[path].data, run.tests)
        failed = own & run.with_status("fail")
        return Trial(
            errors=errors(workspace, tree, run.diagnostics),
            failures=failures(workspace, run, failed),
            ran=len(own - run.with_status("skip")),
            passed=sorted(own & run.with_status("pass")),
            failed=sorted(failed),
        )


def is_muted(task: Task, path: str) -> bool:
    return language_of(task).runner.target_of(path) in task.muted_targets


def _other_tests(run: SuiteRun, tree: Tree, own: str, language: Language) -> set[str]:
    return {d.path for d in run.diagnostics if d.path != own and d.path in tree and language.files.is_test_code(d.path)}


def neighbour(task: Task, start: Tree) -> str:
    """The base's test file that is most like the first source file; failing any, that source file."""
    language = language_of(task)
    source = next(filter(language.files.owns, task.source_files), task.source_files[0])
    folder, stem = posixpath.dirname(source), posixpath.splitext(posixpath.basename(source))[0].strip("_")

    def likeness(path: str) -> tuple[bool, bool, int, int]:
        shared = len(os.path.commonprefix([path.split("/"), source.split("/")]))  # noqa: RUF071 (of lists)
        return posixpath.dirname(path) == folder, stem in posixpath.basename(path), shared, -len(path)

    return max(sorted(filter(language.files.is_test_code, start)), key=likeness, default=source)


def own_test_path(task: Task, start: Tree) -> str:
    return language_of(task).runner.new_test_path(neighbour(task, start))


def place_for(grader: CachingGrader, task: Task, named: str | None) -> str:
    """Where a reproduction goes: in the test file that it names, or else in the one that the prompt did."""
    if named and is_inside(named) and language_of(task).files.is_test_code(named):
        return named
    return own_test_path(task, grader.tree(task))


def written_test_feedback(grader: CachingGrader, task: Task, patch: str, test: OwnTest, owner: str | None) -> Feedback:
    trial = grader.call(task, try_test, patch, test.path, test.source, owner)
    if not (trial.failures or (trial.errors and not is_muted(task, test.path))):
        return Feedback()
    source = in_fence(task.language, shortened(test.source, _SHOWN_CHARS)).rstrip()
    text = f"A new test for this report fails:\n\n{source}\n\n{trial.failures or trial.errors}"
    return Feedback(kind="written_test", text=text)
