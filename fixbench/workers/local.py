"""Where job functions run. A job takes a `SandboxPool` and plain values, so it can run here or on another machine."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from fixbench.errors import FetchError, InfrastructureError
from fixbench.grading.jobs import cores, default_jobs
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.progress import Progress
from fixbench.tasks.records import Environment, Task

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
_READ_AHEAD = 8


@dataclass(frozen=True)
class Needs:
    """What a job must find where it runs."""

    repo: str
    trees: tuple[str, ...]
    environment: Environment | None = None

    @classmethod
    def of(cls, task: Task) -> "Needs":
        return cls(task.repo, (task.base_tree,), task.environment)


@dataclass(frozen=True)
class Facts:
    """What a run records of its sandbox."""

    sandbox: str
    limits: dict[str, float | None]


def facts_of(pool: SandboxPool) -> Facts:
    return Facts(pool.backend.name, {"timeout_s": pool.options.timeout, **pool.backend.enforced()})


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs run at once."""
        ...

    @property
    def facts(self) -> Facts: ...

    def call(
        self, needs: Needs, job: Callable[Concatenate[SandboxPool, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Wait for a free sandbox, and for the job's result."""
        ...

    def close(self) -> None: ...


def _is_retryable(error: BaseException) -> bool:
    return isinstance(error, InfrastructureError) and not isinstance(error, FetchError)


def retrying(when: Callable[[BaseException], bool], pause: Callable[[float], Any]) -> Retrying:
    """A sandbox that died, or an engine that restarts, is worth two more tries before it counts as an error."""
    stop, waits = stop_after_attempt(3), wait_exponential(exp_base=15)
    return Retrying(retry=retry_if_exception(when), stop=stop, wait=waits, sleep=pause, reraise=True)


class LocalWorkers:
    def __init__(self, options: PoolOptions, progress: Progress) -> None:
        self.pool = SandboxPool(replace(options, jobs=options.jobs or cores()), progress.say)
        self.slots = options.jobs or default_jobs(self.pool.backend.memory_mb(), options.settings.limits, progress.say)
        self.facts = facts_of(self.pool)
        self._free = threading.Semaphore(self.slots)
        self._closed = threading.Event()
        self._down = False

    def call(
        self, needs: Needs, job: Callable[Concatenate[SandboxPool, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        def once() -> R:
            self.pool.require_open()
            return job(self.pool, *args, **kwargs)

        with self._free:
            try:
                result = retrying(_is_retryable, self._pause)(once)
            except InfrastructureError as error:
                self._down |= _is_retryable(error)
                raise
        self._down = False
        return result

    def _pause(self, seconds: float) -> None:
        """Once waiting has not brought the engine back, the remaining jobs do not each wait for it again."""
        self._closed.wait(0 if self._down else seconds)

    def close(self) -> None:
        self._closed.set()
        self.pool.close()


class NoWorkers:
    """For work that runs no code."""

    slots = 1
    facts = Facts("none", {})

    def call(
        self, needs: Needs, job: Callable[Concatenate[SandboxPool, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        raise RuntimeError("No sandbox was opened.")

    def close(self) -> None:
        pass


def concurrently(
    work: Callable[[T], R], items: Iterable[T], width: int, stop: Callable[[], None], *, in_order: bool = False
) -> Generator[R, None, None]:
    """Results as they come, or `in_order`, with at most `width` items under way. `items` is read only as needed.

    If one raises or the caller leaves, `stop` is called and the threads are awaited: a reply that is on its
    way is paid for, and must still be saved.
    """
    waiting = iter(items)
    running: list[Future[R]] = []
    with ThreadPoolExecutor(width) as pool:
        try:
            while True:
                unfinished = [future for future in running if not future.done()]
                room = min(width - len(unfinished), _READ_AHEAD * width - len(running))
                for item in islice(waiting, room):
                    running.append(pool.submit(work, item))
                    unfinished.append(running[-1])
                if not running:
                    return
                if ready := [future for future in (running[:1] if in_order else running) if future.done()]:
                    for future in ready:
                        running.remove(future)
                        yield future.result()
                else:
                    wait(unfinished, return_when=FIRST_COMPLETED)
        except BaseException:
            stop()
            raise
