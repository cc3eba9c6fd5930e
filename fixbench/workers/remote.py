"""A cluster worker's side. It keeps a pool for each driver, for as long as that driver is heard from.

What travels is pickled here, since Dask would take apart any tuple or dataclass that it was handed.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fixbench.errors import FetchError, FixbenchError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.workers.local import Facts, Needs, facts_of


@dataclass(frozen=True)
class Driver:
    id: str
    options: PoolOptions
    lease: float
    """After this many seconds of silence the driver is taken for dead, and its sandboxes are ended."""


@dataclass(frozen=True)
class Greeting:
    facts: Facts
    environments: set[str]


@dataclass(frozen=True)
class Pack:
    data: bytes
    beyond: tuple[str, ...]
    """It leaves out the files of these trees."""


@dataclass(frozen=True)
class Request:
    driver: Driver
    needs: Needs
    job: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    pack: Pack | None = None


@dataclass(frozen=True)
class Answer:
    value: Any = None
    error: FixbenchError | None = None
    lacks: list[str] = field(default_factory=list)
    """The trees for want of which the job was not begun."""


class _Session:
    def __init__(self, driver: Driver) -> None:
        self.notes: list[str] = []
        self.pool = SandboxPool(driver.options, self.notes.append)
        self.heard, self.left = threading.Event(), False
        threading.Thread(target=self._expire, args=(driver,), daemon=True).start()

    def _expire(self, driver: Driver) -> None:
        while self.heard.wait(driver.lease) and not self.left:
            self.heard.clear()
        with _lock:
            del _sessions[driver.id]
        self.pool.close()


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()


def _pool(driver: Driver) -> SandboxPool:
    with _lock:
        if driver.id not in _sessions:
            _sessions[driver.id] = _Session(driver)
        return _sessions[driver.id].pool


async def greet(told: bytes, dask_worker: Any) -> bytes:
    """Off the worker's event loop, since an engine can be slow to answer."""
    driver: Driver = pickle.loads(told)
    driver = replace(driver, options=replace(driver.options, jobs=dask_worker.state.nthreads))

    def look() -> Answer:
        pool = _pool(driver)
        return Answer(Greeting(facts_of(pool), pool.environments.keys()))

    return await asyncio.to_thread(_answered, look)


def renew(driver_id: str, *, leaving: bool = False) -> list[str]:
    """Returns what the pool has announced since the last time."""
    if (session := _sessions.get(driver_id)) is None:
        return []
    session.left |= leaving
    session.heard.set()
    return [session.notes.pop(0) for _ in range(len(session.notes))]


def work(told: bytes) -> bytes:
    request: Request = pickle.loads(told)

    def run() -> Answer:
        pool = _pool(request.driver)
        mirror = pool.sources.mirror(request.needs.repo)
        if request.pack and not mirror.missing(request.pack.beyond):
            mirror.unpack(request.pack.data)
        if lacks := mirror.missing(request.needs.trees):
            return Answer(lacks=lacks)
        return Answer(request.job(pool, *request.args, **request.kwargs))

    return _answered(run)


def _answered(ask: Callable[[], Answer]) -> bytes:
    try:
        answer = ask()
    except FixbenchError as error:
        answer = Answer(error=error)
    except OSError as error:
        answer = Answer(error=FetchError(f"{error.strerror or error}.", "Check that machine's disk and cache."))
    return pickle.dumps(answer)
