"""Finding the repositories that a set's tasks start from."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cachetools import LRUCache

from fixbench.errors import InputError
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.tasks.sets import TaskSet
from fixbench.text import last_words

# Each holds recent files in memory, and a long job may visit thousands of repositories.
_KEPT_MIRRORS = 4


class Sources:
    """The mirrors in one cache. `repo_paths` says where repositories are now, by name."""

    def __init__(self, cache: Path, repo_paths: Mapping[str, str] | None = None) -> None:
        self._cache = cache
        self._repo_paths = dict(repo_paths or {})
        self._mirrors: LRUCache[str, Mirror] = LRUCache(_KEPT_MIRRORS)
        self._lock = threading.Lock()

    def mirror(self, repo: str) -> Mirror:
        with self._lock:
            if repo not in self._mirrors:
                self._mirrors[repo] = Mirror(self._cache, repo)
            return self._mirrors[repo]

    def mirror_for(self, task_set: TaskSet, tasks: Iterable[Task]) -> dict[str, Mirror]:
        """A mirror per repository, holding the base tree of each of `tasks`."""
        by_repo: dict[str, list[Task]] = {}
        for task in tasks:
            by_repo.setdefault(task.repo, []).append(task)
        return {repo: self._filled(self.mirror(repo), task_set, group) for repo, group in by_repo.items()}

    def _filled(self, mirror: Mirror, task_set: TaskSet, tasks: list[Task]) -> Mirror:
        trees = {task.base_tree for task in tasks}
        faults = self._fetched(mirror, trees, self._places(mirror.name, task_set, tasks))
        if mirror.missing(trees) and mirror.mend():
            faults = self._fetched(mirror, trees, self._places(mirror.name, task_set, tasks))
        if missing := mirror.missing(trees):
            commit = next(task.base_commit for task in tasks if task.base_tree == missing[0])
            raise InputError(
                f"Cannot find commit {commit[:12]} of {mirror.name}.{''.join(faults)}",
                f"Say where a full clone is: --repo-path {mirror.name}=PATH",
            )
        return mirror

    def _fetched(self, mirror: Mirror, trees: set[str], places: Iterable[Path | str]) -> list[str]:
        """Returns what went wrong."""
        faults = []
        for place in places:
            if not mirror.missing(trees):
                break
            try:
                if isinstance(place, Path):
                    mirror.unpack(place.read_bytes())
                else:
                    mirror.fetch(place)
            except GitError as error:
                faults.append(f"\n{place}: {last_words(error.message, 3)}")
        return faults

    def _places(self, repo: str, task_set: TaskSet, tasks: list[Task]) -> Iterator[Path | str]:
        """Nearest first: packs are paths, and what git can fetch from is text."""
        yield from task_set.packs(repo)
        if repo in self._repo_paths:
            named = Path(self._repo_paths[repo]).expanduser()
            yield str(named.absolute()) if named.exists() else self._repo_paths[repo]
        remembered = Path(task_set.manifest.repo_paths.get(repo, ""))
        if remembered.is_absolute() and remembered.is_dir():
            yield str(remembered)
        yield from sorted({task.repo_url for task in tasks if task.repo_url})
