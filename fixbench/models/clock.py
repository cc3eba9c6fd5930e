"""An agent's time limit. Waiting for our budget, and a provider's failed tries, are not the agent's time."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Clock:
    def __init__(self, limit: float = math.inf) -> None:
        self._limit, self._began = limit, time.monotonic()
        self._pauses, self._paused_at = 0, 0.0
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        with self._lock:
            return max(0, (self._paused_at if self._pauses else time.monotonic()) - self._began)

    @property
    def left(self) -> float:
        return self._limit - self.seconds

    def give_back(self, seconds: float) -> None:
        with self._lock:
            self._began += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            self._paused_at = self._paused_at if self._pauses else time.monotonic()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                self._began += 0 if self._pauses else time.monotonic() - self._paused_at

    @contextmanager
    def timing(self) -> Iterator[None]:
        """This thread's model calls report their delays to this clock."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Clock | None] = ContextVar("clock", default=None)


def current_clock() -> Clock:
    return _current.get() or Clock()
