"""Real git repositories, made from a list of commits."""

import os
import subprocess
from pathlib import Path

from fixbench import mine


class History:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.commits = 0
        self.git("init", "-q", "-b", "main")

    def git(self, *args, date="2024-01-01T00:00:00Z"):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Sample", f"GIT_{role}_EMAIL": "sample@example.invalid"}
            env[f"GIT_{role}_DATE"] = date
        return (
            subprocess.run(["git", *args], cwd=self.path, env=env, check=True, capture_output=True)
            .stdout.decode()
            .strip()
        )

    def commit(self, message, files, date=None):
        """`files` maps a path to text, bytes, a Path (a link to it) or None (deleted). Returns the commit's id."""
        for name, content in files.items():
            path = self.path / name
            path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    path.symlink_to(content)
                else:
                    path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.commits += 1
        self.git("add", "-A", "-f")
        date = date or f"2025-03-01T{self.commits // 60:02}:{self.commits % 60:02}:00Z"
        self.git("commit", "-q", "--allow-empty", "-m", message, date=date)
        return self.git("rev-parse", "HEAD")


def mined(folder, commits, name="demo/bill"):
    """The folder of the set that a first commit and its fix give."""
    history = History(folder / "bill")
    history.commit("Start", commits[0])
    history.commit("Fix shares that add up to less than the bill", commits[1])
    mine(history.path, name=name, repeats=1, output=folder / "set")
    return folder / "set"
