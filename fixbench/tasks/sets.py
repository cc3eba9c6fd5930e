"""A task set on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.files import read_record, read_records, write_record, write_records
from fixbench.tasks.records import Manifest, Rejection, Task, digest
from fixbench.tasks.runs import is_run

TASKS, REJECTED, MANIFEST = "tasks.jsonl", "rejected.jsonl", "manifest.json"
SOURCES = "sources"
"""A folder of git packs with the base trees, named `owner__name.*.pack`, in a set that carries its sources."""


@dataclass(frozen=True)
class TaskSet:
    """A set's records, and where they were read."""

    location: str
    tasks: list[Task]
    manifest: Manifest = field(default_factory=Manifest)
    folder: Path | None = None

    def rejections(self) -> list[Rejection]:
        if self.folder is None or not (self.folder / REJECTED).exists():
            return []
        return list(read_records(Rejection, self.folder / REJECTED, torn_end=True))

    def packs(self, repo: str) -> list[Path]:
        return sorted((self.folder / SOURCES).glob(f"{repo.replace('/', '__')}.*.pack")) if self.folder else []


def set_hash(tasks: Iterable[Task]) -> str:
    return digest(sorted(task.hash for task in tasks))[:20]


def open_set(location: str | Path) -> TaskSet:
    """Read a folder or a `.jsonl` file."""
    path = Path(location)
    if path.is_file():
        return TaskSet(str(location), _distinct(read_records(Task, path), path))
    if is_run(path):
        raise InputError(f"{location} is a run, not a task set.", "Name the folder that `fixbench mine` wrote.")
    if not (path / TASKS).is_file():
        raise InputError(f"{location} is not a task set: it has no {TASKS}.", "Make one with `fixbench mine REPO`.")
    manifest = read_record(Manifest, path / MANIFEST) if (path / MANIFEST).exists() else Manifest()
    tasks = _distinct(read_records(Task, path / TASKS, torn_end=True), path)
    return TaskSet(str(location), tasks, manifest, path)


def write_set(folder: Path, tasks: Sequence[Task], manifest: Manifest) -> None:
    write_records(folder / TASKS, tasks)
    write_record(folder / MANIFEST, manifest)


def _distinct(tasks: Iterable[Task], where: Path) -> list[Task]:
    by_id: dict[str, Task] = {}
    for task in tasks:
        if by_id.setdefault(task.instance_id, task) != task:
            raise InputError(f"{where} holds two different tasks named {task.instance_id}.", "Remove one of them.")
    return list(by_id.values())
