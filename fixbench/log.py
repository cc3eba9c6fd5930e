"""The log that `--verbose` shows: the standard logger `fixbench`, at level DEBUG."""

import logging
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fixbench.scrubbing import loggable
from fixbench.text import printable, shortened

_LONGEST = 600
_logger = logging.getLogger("fixbench")


def note(message: str, error: BaseException | None = None) -> None:
    """Secrets are removed here rather than by a handler, so that a program's own handlers get none either."""
    if _logger.isEnabledFor(logging.DEBUG):
        text = shortened(loggable(message), _LONGEST).replace("\n", "\\n")
        trace = loggable("".join(["\n", *traceback.format_exception(error)])).rstrip() if error else ""
        _logger.debug(printable(text + trace))


def started(what: str) -> Callable[[str], None]:
    """Note that `what` begins, so that a hang shows. Call the result with how it ended."""
    note(f"start: {what}")
    began = time.monotonic()
    return lambda ending: note(f"{ending} after {time.monotonic() - began:.2f} s: {what}")


@contextmanager
def step(name: str) -> Iterator[None]:
    """A part of a job, whose time a reader of the log can add up."""
    ended = started(f"step: {name}")
    try:
        yield
    finally:
        ended("ended")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"{self.format(record)}\n")  # Looked up each time: a progress bar replaces the stream.


def show_on_stderr() -> None:
    """Only our own logger: those of libraries print headers and bodies, which nobody scrubs."""
    if not any(isinstance(handler, _Stderr) for handler in _logger.handlers):
        handler = _Stderr()
        handler.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d [%(threadName)s] %(message)s", "%H:%M:%S"))
        _logger.addHandler(handler)
        _logger.setLevel(logging.DEBUG)
        _logger.propagate = False
