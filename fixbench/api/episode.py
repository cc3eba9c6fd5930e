"""An agent's session under the caller's own control, for training."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from fixbench.api.grader import Grader, shared_grader, to_attempt
from fixbench.api.loading import TaskLike
from fixbench.errors import InputError
from fixbench.loop.agents.session import TaskSession, enter_session
from fixbench.loop.arm_settings import Hints
from fixbench.loop.prompts import agent_statement
from fixbench.tasks.results import Verdict
from fixbench.text import decoded, shortened
from fixbench.workers.local import LocalWorkers


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    output: str
    """Both streams."""
    limit: str | None = None
    """`time`, `memory`, `processes`, `disk` or `output`, if the command met one."""


class Episode:
    """One try at a task in a live sandbox. Any number may be open, and any thread may call any of them."""

    def __init__(self, task: TaskLike, grader: Grader | None = None, *, hints: Hints = "signatures") -> None:
        """Without a `grader`, it uses one that the process shares."""
        self.task = to_attempt(task)
        self.statement = agent_statement(self.task, hints)
        self._grader, self._hints = grader or shared_grader(), hints
        self._stack, self._lock = ExitStack(), threading.RLock()
        self._session: TaskSession | None = None
        self._ended = False
        self._submitted: str | None = None

    def start(self) -> Self:
        """Start the sandbox, unless that is done. The other methods call this."""
        self._started()
        return self

    @property
    def test_command(self) -> str:
        return self._started().test_command

    def run(self, command: str, *, timeout: float | None = None, max_chars: int = 16_000) -> CommandResult:
        """In a new bash, at the top of the tree. Longer output loses its middle. `timeout` defaults to the grader's."""
        with self._lock:
            session = self._started()
            done = session.run(command, timeout or session.workspace.timeout)
        return CommandResult(done.code, shortened(decoded(done.output), max_chars), done.limit)

    def patch(self) -> str:
        """What has changed in the tree so far, or what was submitted."""
        with self._lock:
            return self._started().patch()[0] if self._submitted is None else self._submitted

    def submit(self) -> Verdict:
        """End the episode, and grade its patch in a fresh sandbox. After an `InfrastructureError`, call it again."""
        with self._lock:
            self._submitted = patch = self.patch()
            self.close()
        return self._grader.grade(self.task, patch)

    def close(self) -> None:
        """End the sandbox. A command that another thread is running raises `InfrastructureError`."""
        if self._lock.acquire(blocking=False):
            self._lock.release()
        elif self._session:
            self._session.sandbox.close()
        with self._lock:
            self._ended = True
            self._stack.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _started(self) -> TaskSession:
        with self._lock:
            if self._ended:
                raise InputError("This Episode has ended.", "Make another.")
            if self._session is None:
                if not isinstance(workers := self._grader._open_grader().workers, LocalWorkers):
                    raise InputError("An Episode runs on this machine.", "Give it a Grader with no cluster.")
                self._session = enter_session(self._stack, workers, self.task, self._hints)
            return self._session
