"""What the history adds to a verified task: its statement, the methods that it changes, and warnings about both."""

import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

from fixbench.miner.flags import is_vague, leaks_fix
from fixbench.miner.history import Commit
from fixbench.miner.messages import statement
from fixbench.tasks.git import NEUTRAL
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import FLAGS, Task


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
        text = statement(commit.message, task.repo_url, self._commits_among)
        methods = self._changed_methods(task)
        base = self._mirror.tree(task.base_tree)
        shown = "\n".join(base[path].data.decode(errors="replace") for path in task.source_files if path in base)
        raised = set(task.flags)
        if is_vague(text):
            raised.add("vague_statement")
        if leaks_fix(text, task.patch, "\n".join([shown, *task.new_symbols])):
            raised.add("statement_leaks_fix")
        flags = [flag for flag in FLAGS if flag in raised]
        return task.model_copy(update={"problem_statement": text, "changed_methods": methods, "flags": flags})

    def _changed_methods(self, task: Task) -> list[str]:
        with self._lock:
            driller = self._driller
            # No verdict or prompt depends on these names, so a commit that PyDriller cannot read is still a task.
            with suppress(Exception):
                files = driller.diff(task.base_commit, task.fix_commit)
                sources = [file for file in files if (file.new_path or file.old_path) in task.source_files]
                return sorted({method.name for file in sources for method in file.changed_methods if method.name})
        return []

    def _commits_among(self, words: set[str]) -> set[str]:
        if not words:
            return set()
        asked = sorted(words)
        kinds = self._mirror.git("cat-file", "--batch-check=%(objecttype)", data="\n".join(asked).encode() + b"\n")
        return {word for word, kind in zip(asked, kinds.splitlines(), strict=True) if kind == b"commit"}
