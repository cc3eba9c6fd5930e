"""Tasks that know where their code can be found, and look for it only when it is needed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import PrivateAttr

from fixbench.api.arguments import StrPath, places
from fixbench.settings import cache_folder
from fixbench.tasks.files import validate
from fixbench.tasks.records import Task
from fixbench.tasks.sets import TaskSet, open_set
from fixbench.tasks.sources import Sources

TaskLike = Task | Mapping[str, Any]


@dataclass(frozen=True)
class _Origin:
    """A set without its tasks, so that a pickled task stays small."""

    task_set: TaskSet = field(default_factory=lambda: TaskSet("", []))
    repo_paths: Mapping[str, str] = field(default_factory=dict)


class LoadedTask(Task):
    _origin: _Origin = PrivateAttr(default_factory=_Origin)

    def __eq__(self, other: object) -> bool:
        """Where a task was read is no part of it."""
        return isinstance(other, Task) and dict(self) == dict(other)


def load_tasks(task_set: StrPath, *, repo_path: Mapping[str, StrPath] | None = None) -> list[Task]:
    """Read a folder, a `.jsonl` or `.parquet` file, or `hf:OWNER/NAME[@REVISION][#SPLIT]`. No repository is touched.

    `repo_path` says where repositories are now, by name.
    """
    opened = open_set(os.fspath(task_set))
    origin = _Origin(replace(opened, tasks=[], folder=opened.folder and opened.folder.absolute()), places(repo_path))
    tasks: list[Task] = []
    for task in opened.tasks:
        loaded = LoadedTask.model_construct(task.model_fields_set, **dict(task))
        loaded._origin = origin
        tasks.append(loaded)
    return tasks


def with_code(task: TaskLike) -> Task:
    """The task, or the task that a row holds, once its base tree is in the cache."""
    if not isinstance(task, Task):
        task = validate(Task, dict(task) if isinstance(task, Mapping) else task, "The task")
    origin = task._origin if isinstance(task, LoadedTask) else _Origin()
    Sources(cache_folder(), origin.repo_paths).mirror_for(origin.task_set, [task])
    return task
