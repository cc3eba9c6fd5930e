"""The one way to call git: bytes in and out, and deaf to the user's configuration and `GIT_*` variables."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fixbench import log
from fixbench.errors import InfrastructureError, SetupError

NEUTRAL = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "XDG_CONFIG_HOME": os.devnull,
    "LC_ALL": "C",
}
# What a fetch needs in order to reach a host and log in.
_TRANSPORT = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY", "GIT_HTTP", "GIT_CONFIG")


class GitError(InfrastructureError):
    """git exited with an error; the message is its own."""


def start(folder: Path, *args: str, env: Mapping[str, str] | None = None, as_user: bool = False) -> Any:
    """Start git in `folder`. `as_user` keeps the user's credential helpers, proxies and URL rewrites, for fetching."""
    try:
        from git import Git
    except ImportError as error:
        raise SetupError("git is not installed.", "Install git 2.32 or later.") from error

    unwanted = [name for name in os.environ if name.startswith("GIT_") and name != "GIT_EXEC_PATH"]
    # GitPython can add variables but not remove them, hence `env`.
    command = ["env", *(f"-u{name}" for name in unwanted if not (as_user and name.startswith(_TRANSPORT)))]
    variables = {"GIT_TERMINAL_PROMPT": "0", **({} if as_user else NEUTRAL), **(env or {})}
    command += [f"{name}={value}" for name, value in variables.items()]
    command += ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *args]
    # Only a fetch may need the terminal. The rest stay out of Ctrl-C's reach, lest their death read as an answer.
    options: Any = {"istream": subprocess.PIPE, "as_process": True, "start_new_session": not as_user}
    return Git(folder).execute(command, **options)


def git(
    folder: Path, *args: str, data: bytes = b"", env: Mapping[str, str] | None = None, as_user: bool = False
) -> bytes:
    """Run git to its end, and return what it printed."""
    ended = log.started(f"git {shlex.join(args)} (in {folder})")
    running = start(folder, *args, env=env, as_user=as_user)
    output, complaint = running.proc.communicate(data)
    ended(f"exit {running.proc.returncode}")
    if running.proc.returncode < 0:
        raise InfrastructureError("git was killed.", "Run the same command again.")
    if running.proc.returncode:
        raise GitError(complaint.decode(errors="replace").strip() or f"git {args[0]} failed.")
    return bytes(output)


def make_bare(folder: Path) -> None:
    """An empty bare repository, without the templates and the process that `git init` costs."""
    for name in ("objects/pack", "refs", "info"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "config").write_text("[core]\n\trepositoryformatversion = 0\n\tbare = true\n")
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
