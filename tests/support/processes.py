"""Processes that a test starts, watches and kills."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

FIXBENCH = [sys.executable, "-m", "fixbench"]


def wait_for(condition, what, seconds=300):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, log, env=None):
    """In a process group of its own, as under a shell, with its output in `log`. It is killed at the end."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def processes_with(word):
    """The ids of this machine's processes that have `word` as an argument."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if word.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found
