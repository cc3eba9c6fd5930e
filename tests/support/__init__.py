"""What the tests share."""

import os
import subprocess
import sys

import pytest


def fixbench(*args, cwd=None, env=None):
    """Run the real command in a process of its own."""
    command = [sys.executable, "-m", "fixbench", *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=600)


def need(present, what):
    """Skip for want of a tool. In CI everything is installed, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
