"""What the tests share."""

import os
import subprocess
import sys

import pytest

from fixbench.errors import SetupError
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import Snapshot
from fixbench.settings import Settings, cache_folder


def fixbench(*args, cwd=None, env=None):
    """Run the real command in a process of its own."""
    command = [sys.executable, "-m", "fixbench", *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=600)


def need(present, what):
    """Skip for want of a tool. In CI everything is installed, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def sandbox_is_usable(name):
    """Docker counts only with the base images at hand: a test pulls nothing."""

    try:
        backend = open_backend(name, cache_folder(), Settings())
    except SetupError:
        return False

    return name != "docker" or all(backend.exists(Snapshot(image)) for image in ("golang:1.26", "python:3.11"))


def need_sandbox(name):
    need(sandbox_is_usable(name), "Docker with the golang:1.26 and python:3.11 images" if name == "docker" else name)
