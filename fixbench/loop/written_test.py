"""The test that a model writes for `test-loop`. Only the starting tree decides whether it is kept."""

import os
import posixpath
from dataclasses import dataclass
from functools import partial

from fixbench.edits import blocks, display, fenced
from fixbench.edits.prompt import in_fence
from fixbench.environments.store import Prepared
from fixbench.grading.patching import allowed
from fixbench.grading.pool import SandboxPool
from fixbench.grading.verdict import controlled
from fixbench.languages.base import Language, SuiteRun
from fixbench.languages.registry import language_of
from fixbench.loop import prompts
from fixbench.loop.arms import Arm
from fixbench.loop.feedback import Feedback, errors, failures
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.journal import Journal
from fixbench.models.base import Model
from fixbench.tasks.records import Record, Task
from fixbench.tasks.results import Tokens, total
from fixbench.tasks.tree import Tree, edited
from fixbench.text import shortened

_EXAMPLE_CHARS = 6000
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
        # The base's test files that do not build would drown this test's verdict. The others may hold its helpers.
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


def write_test(grader: CachingGrader, task: Task, arm: Arm, writer: Model, journal: Journal, owner: str) -> OwnTest:
    """Ask for a test, once more if it does not build, and keep it if it is red on the starting tree."""
    start = grader.tree(task)
    beside, path = neighbour(task, start), own_test_path(task, start)
    example = ""
    if language_of(task).files.is_test_code(beside):
        example = fenced(beside, display(beside, start[beside].data)[:_EXAMPLE_CHARS].rpartition("\n")[0] + "\n")
    messages = prompts.opening("write_test.md", task, start, arm, path=path, example=example.rstrip())
    used = []
    for step in ("writer-0", "writer-1"):
        reply = journal.ask(step, writer, messages, "test")
        used.append(reply.tokens)
        found = blocks(reply.text) if reply.finish_reason == "stop" else []
        if not found:
            return OwnTest(path, reason="no_test", tokens=total(used))
        source = max(found, key=lambda block: (block.path == path, len(block.text))).text
        trial = journal.keep(f"{step}.trial", Trial, lambda s=source: grader.call(task, try_test, "", path, s, owner))  # type: ignore[misc]
        if not trial.errors:
            reason = "" if trial.failures else "not_red" if trial.ran else "no_test"
            return OwnTest(path, source, reason, total(used))
        if not journal.may_answer(f"{step}.trial", trial):
            break
        messages = prompts.followed_by(messages, reply.text, prompts.render("rewrite_test.md", feedback=trial.errors))
    return OwnTest(path, reason="does_not_build", tokens=total(used))


def written_test_feedback(grader: CachingGrader, task: Task, patch: str, test: OwnTest, owner: str | None) -> Feedback:
    trial = grader.call(task, try_test, patch, test.path, test.source, owner)
    if not (trial.failures or (trial.errors and not is_muted(task, test.path))):
        return Feedback()
    source = in_fence(task.language, shortened(test.source, _SHOWN_CHARS)).rstrip()
    text = f"A new test for this report fails:\n\n{source}\n\n{trial.failures or trial.errors}"
    return Feedback(kind="written_test", text=text)
