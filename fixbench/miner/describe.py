"""What the history adds to a verified task: its statement, the methods that it changes, and warnings about both."""

import threading
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from fixbench.miner.history import Commit
from fixbench.miner.messages import commits_in, statement, without_trailers
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.tasks.git import NEUTRAL
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task


class Describer:
    """PyDriller writes to a repository's configuration when it opens it, so it opens our mirror, once, under its lock."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._lock = threading.Lock()

    @cached_property
    def _driller(self) -> Any:
        from pydriller import Git

        path = self._mirror.path
        with self._mirror.lock:
            (path / "config.lock").unlink(missing_ok=True)
            driller = Git(str(path))
        driller.repo.git.update_environment(
            **NEUTRAL, GIT_DIR=str(path), GIT_COMMON_DIR=str(path), GIT_OBJECT_DIRECTORY=str(path / "objects")
        )
        return driller

    def describe(self, task: Task, commit: Commit) -> Task:
        text = statement(commit.message, task.repo_url, partial(commits_in, self._mirror))
        update = {"problem_statement": text, "commit_message": without_trailers(commit.message)}
        task = task.model_copy(update=update | {"changed_methods": self._changed_methods(task)})
        return flagged(Subject.of(self._mirror, task))

    def _changed_methods(self, task: Task) -> list[str]:
        with self._lock:
            driller = self._driller
            # No verdict or prompt depends on these names, so a commit that PyDriller cannot read is still a task.
            with suppress(Exception):
                files = driller.diff(task.base_commit, task.fix_commit)
                sources = [file for file in files if (file.new_path or file.old_path) in task.source_files]
                return sorted({method.name for file in sources for method in file.changed_methods if method.name})
        return []
