"""Small histories of our own, with scripted replies to the tasks that they give."""

import shutil
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from fixbench.tasks.git import git


@dataclass(frozen=True)
class Sample:
    name: str
    path: Path
    replies: dict[str, list[str]]
    """By the fix's commit id."""


def build_sample(language: str, folder: Path) -> Sample:
    """Make the language's repository below `folder`. Its commit ids are the same every time."""
    script = tomllib.loads(files(__package__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
    path = folder / script["name"].partition("/")[2]
    if (path / ".git/fixbench-demo").exists():
        shutil.rmtree(path)
    path.mkdir(parents=True)
    git(path, "init", "--quiet", "--template=", "--initial-branch=main")
    (path / ".git/fixbench-demo").touch()
    replies = {}
    for day, commit in enumerate(script["commit"], 1):
        _edit(path, commit)
        who = {"NAME": "fixbench demo", "EMAIL": "demo@example.invalid", "DATE": f"2025-06-{day:02}T12:00:00Z"}
        env = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in who.items()}
        git(path, "add", "--all")
        git(path, "commit", "--quiet", "--message", commit["message"], env=env)
        replies[git(path, "rev-parse", "HEAD").decode().strip()] = commit.get("replies", [])
    return Sample(script["name"], path, replies)


def _edit(path: Path, commit: dict[str, Any]) -> None:
    for name, text in commit.get("write", {}).items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(text)
    for name, text in commit.get("append", {}).items():
        (path / name).write_text((path / name).read_text() + text)
    for name, old, new in commit.get("replace", []):
        (path / name).write_text((path / name).read_text().replace(old, new))
