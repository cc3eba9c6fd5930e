"""The three steps of the `edit` arm, one at a time: task -> prompt, reply -> patch, patch -> verdict."""

import atexit
import os
import threading
from contextlib import ExitStack
from typing import Self

from fixbench.api.arguments import StrPath
from fixbench.api.loading import TaskLike, with_code
from fixbench.api.machine import TIMEOUT, pool_options
from fixbench.edits import Form
from fixbench.errors import InputError
from fixbench.loop.arm_settings import Hints
from fixbench.loop.arms import make_arm
from fixbench.loop.editing import apply
from fixbench.loop.grader import CachingGrader
from fixbench.loop.predictions import Prediction
from fixbench.loop.run.filling import RunContext
from fixbench.models.base import Message
from fixbench.settings import cache_folder
from fixbench.tasks.files import validate
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply, Verdict
from fixbench.tasks.sources import Sources

_shared: dict[int, "Grader"] = {}
"""By process id: a forked child must not talk to its parent's sandboxes."""
_shared_lock = threading.Lock()


class Grader:
    """Sandboxes in which to grade patches. Any number of threads may share one; `jobs` of them run at once."""

    def __init__(
        self,
        *,
        sandbox: str | None = None,
        jobs: int | None = None,
        timeout: float = TIMEOUT,
        cluster: str | None = None,
        config: StrPath | None = None,
    ) -> None:
        self._process = os.getpid()
        self._stack = ExitStack()
        run_context = RunContext(pool_options(sandbox, jobs, timeout, config, cluster))
        self._grader: CachingGrader | None = self._stack.enter_context(run_context.grader(Sources(cache_folder())))
        atexit.register(self.close)

    def grade(self, task: TaskLike, patch: str) -> Verdict:
        """The verdict of `fixbench grade`. A fault of the engine or the network raises, and is never a verdict."""
        grader, task = self._open_grader(), _to_fix(task)
        prediction = validate(Prediction, {"instance_id": task.instance_id, "model_patch": patch}, "The patch")
        # The grader remembers its verdicts, and their lists can be changed.
        return grader.grade(task, prediction.patch).model_copy(deep=True)

    def to_patch(self, task: TaskLike, reply: str | Reply, *, form: Form | None = None) -> str:
        """The patch that `evaluate` would grade, imports mended. It is empty if the reply holds no usable edit."""
        grader, task = self._open_grader(), _to_fix(task)
        if not isinstance(reply, Reply):
            reply = validate(Reply, {"text": reply}, "The reply")
        applied = apply(grader, task, "", reply, make_arm("edit", form).for_tasks([task]).settings.form)
        return grader.mend_imports(task, applied.patch, applied.paths)

    def close(self) -> None:
        """End the sandboxes. Calls that are under way raise `InfrastructureError`."""
        atexit.unregister(self.close)
        self._grader = None
        if os.getpid() == self._process:
            self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_grader(self) -> CachingGrader:
        if os.getpid() != self._process:
            raise InputError("This Grader belongs to another process.", "Make one in each process.")
        if (grader := self._grader) is None:
            raise InputError("This Grader is closed.", "Use it inside its `with` block, or make another.")
        return grader


def prompt(task: TaskLike, *, form: Form | None = None, hints: Hints = "signatures") -> list[Message]:
    """The conversation with which `evaluate` opens. It needs the repository, and no sandbox."""
    arm, task = make_arm("edit", form, hints=hints), to_attempt(task)
    return arm.first_prompt(Sources(cache_folder()), task, arm.for_tasks([task]).settings)


def to_patch(task: TaskLike, reply: str | Reply, *, form: Form | None = None) -> str:
    """`Grader.to_patch`, on a `Grader()` that the process shares: the tools that mend imports run in a sandbox."""
    return shared_grader().to_patch(task, reply, form=form)


def shared_grader() -> Grader:
    with _shared_lock:
        if os.getpid() not in _shared:
            _shared[os.getpid()] = Grader()
        return _shared[os.getpid()]


def to_attempt(task: TaskLike) -> Task:
    if not (task := _to_fix(task)).is_stated:
        raise InputError(
            f"{task.instance_id} has no statement.", "Give it one with `fixbench describe --from failure`."
        )
    return task


def _to_fix(task: TaskLike) -> Task:
    task = with_code(task)
    if task.expected != "patch":
        raise InputError(
            f"The right answer to {task.instance_id} is {task.expected}, not a patch.", "Use `evaluate` for it."
        )
    # Verdicts are remembered by hash, and the caller may have changed one of the task's lists since it was taken.
    return task.model_copy()
