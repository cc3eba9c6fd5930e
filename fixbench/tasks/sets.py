"""A task set: our folder, a file of rows, or a split of a dataset, on disk or on the Hub."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from fixbench.errors import InputError
from fixbench.tasks import layout
from fixbench.tasks.files import read_record, read_records, validate, write_record, write_records
from fixbench.tasks.layout import MANIFEST as MANIFEST
from fixbench.tasks.layout import REJECTED as REJECTED
from fixbench.tasks.layout import SOURCES as SOURCES
from fixbench.tasks.layout import TASKS as TASKS
from fixbench.tasks.records import Manifest, Rejection, Task, digest
from fixbench.tasks.runs import is_run

if TYPE_CHECKING:
    from fixbench.tasks.hub import Snapshot

MAX_PACK_BYTES = 2 * 2**30


@dataclass(frozen=True)
class TaskSet:
    """A set's records, and where they were read."""

    location: str
    tasks: list[Task]
    manifest: Manifest = field(default_factory=Manifest)
    folder: Path | None = None
    hub_sources: "Snapshot | None" = None
    """The packs of a set on the Hub. They are downloaded only when they are needed."""

    def rejections(self) -> list[Rejection]:
        if self.folder is None or not (self.folder / REJECTED).is_file():
            return []
        return list(read_records(Rejection, self.folder / REJECTED, torn_end=True))

    def packs(self, repo: str) -> list[Path]:
        """The git packs in which the set carries base trees of `repo`."""
        if self.hub_sources:
            names = [name for name in self.hub_sources.sizes if layout.is_pack_of(repo, Path(name).name)]
            packs = list(self.hub_sources.download(names).values())
        else:
            found = (self.folder / SOURCES).glob("*.pack") if self.folder else []
            packs = [path for path in found if layout.is_pack_of(repo, path.name) and path.is_file()]
        if large := [path for path in packs if path.stat().st_size > MAX_PACK_BYTES]:
            raise InputError(f"{large[0]} is over the limit of {MAX_PACK_BYTES >> 30} GB.", "Split the set.")
        return sorted(packs)


def set_hash(tasks: Iterable[Task]) -> str:
    return digest(sorted(task.hash for task in tasks))[:20]


def open_set(location: str | Path) -> TaskSet:
    """Read a folder, a `.jsonl` or `.parquet` file, or `hf:OWNER/NAME[@REVISION]`. `#SPLIT` chooses in a dataset."""
    location, path = str(location), Path(location)
    if location.startswith("hf:"):
        return _open_on_hub(location)
    if path.is_file():
        tasks = _read_parquet([path]) if path.suffix.lower() == ".parquet" else read_records(Task, path)
        return TaskSet(location, _distinct(tasks, location))
    if is_run(path):
        raise InputError(f"{location} is a run, not a task set.", "Name the folder that `fixbench mine` wrote.")
    if (path / TASKS).is_file():
        tasks = read_records(Task, path / TASKS, torn_end=True)
        return TaskSet(location, _distinct(tasks, location), _read_manifest(path), path)
    return _open_dataset(location)


def write_set(folder: Path, tasks: Sequence[Task], manifest: Manifest) -> None:
    write_records(folder / TASKS, tasks)
    write_record(folder / MANIFEST, manifest)


def _open_dataset(location: str) -> TaskSet:
    place, _, asked = (
        location.rpartition("#") if "#" in location and not Path(location).exists() else (location, "", "")
    )
    names = layout.local_files(Path(place))
    if not layout.data_files(names):
        if (Path(place) / TASKS).is_file():
            raise InputError(f"{place} has no splits.", f"Leave out #{asked}.")
        if Path(place, "cases").is_dir():
            raise InputError(f"{place} is a folder of rules.", f"Make a set of it: fixbench derive {place} --as review")
        raise InputError(
            f"{location} is not a task set: it has no {TASKS}.",
            "Make one with `fixbench mine REPO`. For a set on the Hub, write hf:OWNER/NAME.",
        )
    split = layout.choose_split(names, asked, place)
    return _read_split(location, split, [Path(place, name) for name in layout.data_files(names)[split]])


def _open_on_hub(location: str) -> TaskSet:
    from fixbench.tasks.hub import Snapshot, look_at

    place, _, asked = location.partition("#")
    hub_id, _, revision = place.removeprefix("hf://datasets/").removeprefix("hf:").partition("@")
    snapshot = look_at(hub_id, revision or None)
    split = layout.choose_split(snapshot.sizes, asked, place)
    folder = layout.split_folder(split)
    data = snapshot.download(layout.data_files(snapshot.sizes)[split])
    snapshot.download(snapshot.sizes.keys() & {f"{folder}/{MANIFEST}", f"{folder}/{REJECTED}"})
    packs = {name: size for name, size in snapshot.sizes.items() if name.startswith(f"{folder}/{SOURCES}/")}
    return _read_split(location, split, list(data.values()), Snapshot(hub_id, snapshot.commit, snapshot.private, packs))


def _read_split(location: str, split: str, data: list[Path], hub_sources: "Snapshot | None" = None) -> TaskSet:
    folder = data[0].parent.parent / layout.split_folder(split)
    # A stranger's manifest may not point fixbench at folders of this machine.
    manifest = _read_manifest(folder).model_copy(update={"repo_paths": {}})
    return TaskSet(location, _distinct(_read_parquet(data), location), manifest, folder, hub_sources)


def _read_parquet(paths: Sequence[Path]) -> Iterable[Task]:
    from fixbench.tasks.parquet import read_rows

    return (validate(Task, row, where) for where, row in read_rows(paths))


def _read_manifest(folder: Path) -> Manifest:
    return read_record(Manifest, folder / MANIFEST) if (folder / MANIFEST).is_file() else Manifest()


def _distinct(tasks: Iterable[Task], where: str) -> list[Task]:
    by_id: dict[str, Task] = {}
    for task in tasks:
        if by_id.setdefault(task.instance_id, task) != task:
            raise InputError(f"{where} holds two different tasks named {task.instance_id}.", "Remove one of them.")
    return list(by_id.values())
