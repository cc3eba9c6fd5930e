"""A loss is charged only once the real fix has passed in the same environment."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from cachetools import TTLCache

from fixbench.environments.store import Prepared
from fixbench.errors import FetchError
from fixbench.tasks.records import Task
from fixbench.tasks.results import Verdict

SHARED_SECONDS = 300
_REMEMBERED = 4096


class ControlFailed(FetchError):
    """The real fix does not pass here, even in a rebuilt environment. No patch's failure then says anything."""

    def __init__(self, instance_id: str, verdict: Verdict) -> None:
        self.summary = f"{verdict.cause} {', '.join(verdict.failed_tests[:3])}".strip()
        super().__init__(
            f"The real fix of {instance_id} does not pass here, even in a rebuilt environment: {self.summary}",
            "Lower -j, or raise --timeout or [limits]. If that does not help, `fixbench check -o` leaves the task out.",
        )
        self.args = (instance_id, verdict.model_copy(update={"log": ""}))


@dataclass(frozen=True)
class _Control:
    began: float = field(default_factory=time.monotonic)
    passed: Future[bool] = field(default_factory=Future)


class Controls:
    """The recent runs of real fixes. One serves all the rounds and attempts of its task that end near it."""

    def __init__(self) -> None:
        self._recent: TTLCache[tuple[str, str], _Control] = TTLCache(_REMEMBERED, SHARED_SECONDS)
        self._lock = threading.Lock()

    def passes(self, task: Task, prepared: Prepared, run: Callable[[], bool], *, after: float = 0) -> bool:
        """The result of a control that began `after` that moment. Only a pass is kept for later."""
        key, mine = (task.hash, prepared.snapshot.id), _Control()
        with self._lock:
            control = self._recent.get(key)
            if control is None or control.began < after or (control.passed.done() and not _passed(control)):
                control = self._recent[key] = mine
        if control is mine:
            try:
                mine.passed.set_result(run())
            except BaseException as error:
                mine.passed.set_exception(error)
        return control.passed.result()


def _passed(control: _Control) -> bool:
    return control.passed.exception() is None and control.passed.result()
