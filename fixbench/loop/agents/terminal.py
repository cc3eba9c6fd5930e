"""A session, joined to this process's own input and output."""

import os
import select
import shutil
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fixbench.errors import InfrastructureError
from fixbench.loop.agents.session import TaskSession
from fixbench.sandbox.sandbox import Completed, Listener

_POLL_SECONDS = 0.1


def run_shown(session: TaskSession, command: str) -> Completed:
    """With no input and no time limit, and its output shown as it comes."""
    return session.sandbox.talk(["bash", "-c", f"exec </dev/null\n{command}"], Listener(_show, lambda: False))


def interact(session: TaskSession) -> Completed:
    """`script` gives the shell a terminal inside the sandbox."""
    columns, rows = shutil.get_terminal_size()
    shell = rf"stty rows {rows} columns {columns}; PS1='(task) \W\$ ' exec bash --norc -i"
    variables = {"TERM": "xterm-256color"}
    running, ended = threading.Event(), threading.Event()

    def show(output: bytes) -> None:
        running.set()
        with suppress(OSError):
            _show(output)

    def forward_keys() -> None:
        """A terminal that goes away ends the shell, and the work so far is saved."""
        with suppress(InfrastructureError, OSError):
            while not ended.is_set():
                if running.wait(_POLL_SECONDS) and select.select([0], [], [], _POLL_SECONDS)[0] and not ended.is_set():
                    if not (typed := os.read(0, 2**12)):
                        break
                    session.sandbox.feed(typed)
        ended.set()

    keys = threading.Thread(target=forward_keys, daemon=True)
    with _raw():
        keys.start()
        try:
            return session.sandbox.talk(
                ["script", "-qefc", shell, "/dev/null"], Listener(show, ended.is_set), variables
            )
        finally:
            ended.set()
            keys.join()


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


@contextmanager
def _raw() -> Iterator[None]:
    """Every key goes to the sandbox, Ctrl-C too."""
    usual, on_hangup = termios.tcgetattr(0), signal.signal(signal.SIGHUP, lambda *_: None)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, on_hangup)
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, usual)
