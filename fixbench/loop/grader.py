"""A run's means to try and grade patches. Identical patches are tried once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

from cachetools import LRUCache

from fixbench.grading.pool import SandboxPool
from fixbench.grading.verdict import grade
from fixbench.loop.feedback import Feedback, check_patch
from fixbench.tasks.records import Task, digest
from fixbench.tasks.results import Verdict
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import Tree
from fixbench.workers.local import Needs, Workers

P = ParamSpec("P")
R = TypeVar("R")
# A task's attempts run one after another, so a short memory is enough.
_REMEMBERED = 512


class CachingGrader:
    def __init__(self, workers: Workers, sources: Sources) -> None:
        self.workers, self.sources = workers, sources
        self._answers: LRUCache[str, Future[Any]] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def tree(self, task: Task, *patches: str) -> Tree:
        return self.sources.mirror(task.repo).starting_tree(task, *patches)

    def call(
        self, task: Task, job: Callable[Concatenate[SandboxPool, Task, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return self.workers.call(Needs.of(task), job, task, *args, **kwargs)

    def grade(self, task: Task, patch: str) -> Verdict:
        return self._once(["grade", task.hash, patch], lambda: self.call(task, grade, patch))

    def check_patch(
        self, task: Task, patch: str, paths: Sequence[str], owner: str, run_tests: bool
    ) -> tuple[str, Feedback]:
        key = ["check", task.hash, patch, sorted(paths), run_tests]
        return self._once(key, lambda: self.call(task, check_patch, patch, paths, owner, run_tests))

    def mend_imports(self, task: Task, patch: str, paths: Sequence[str]) -> str:
        return self.check_patch(task, patch, paths, "", run_tests=False)[0] if paths else patch

    def _once(self, question: list[Any], work: Callable[[], R]) -> R:
        """The task's hash covers its environment, and a grader has one set of limits. A fault is never remembered."""
        key = digest(question)
        mine: Future[R] = Future()
        with self._lock:
            answer: Future[R] = self._answers.setdefault(key, mine)
        if answer is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                with self._lock:
                    self._answers.pop(key, None)
                mine.set_exception(error)
        return answer.result()
