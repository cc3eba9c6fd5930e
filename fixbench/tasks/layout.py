"""Where things are in a set's folder, and in a dataset, which holds a set per split."""

import re
from collections.abc import Iterable
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.records import digest

TASKS, REJECTED, MANIFEST = "tasks.jsonl", "rejected.jsonl", "manifest.json"
SOURCES = "sources"
"""A folder of git packs with the base trees, named by `pack_name`, in a set that carries its sources."""

CARD = "README.md"
DEFAULT_SPLIT = "test"
SPLIT_NAME = r"[A-Za-z0-9_]+(?:\.[A-Za-z0-9_]+)*"
_DATA_FILE = re.compile(rf"data/({SPLIT_NAME})-\d{{5}}-of-\d{{5}}[\w-]*\.parquet")


def pack_name(repo: str, trees: Iterable[str]) -> str:
    return f"{SOURCES}/{repo.replace('/', '__')}.{digest(sorted(set(trees)))[:12]}.pack"


def is_pack_of(repo: str, file_name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(repo.replace('/', '__'))}\.[\w-]+\.pack", file_name))


def data_file(split: str) -> str:
    return f"data/{split}-00000-of-00001.parquet"


def split_folder(split: str) -> str:
    """Holds all that a set's folder does, except its tasks."""
    return f"splits/{split}"


def data_files(names: Iterable[str]) -> dict[str, list[str]]:
    """The Parquet files among a dataset's files, by split."""
    by_split: dict[str, list[str]] = {}
    for name in sorted(names):
        if match := _DATA_FILE.fullmatch(name):
            by_split.setdefault(match[1], []).append(name)
    return by_split


def local_files(folder: Path) -> list[str]:
    """The names of the files of a dataset on disk that fixbench reads or writes."""
    found = [
        path for pattern in (CARD, "data/*", "splits/*/*", f"splits/*/{SOURCES}/*") for path in folder.glob(pattern)
    ]
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def choose_split(names: Iterable[str], asked: str, location: str) -> str:
    """The split that was asked for, else the only one, else the one that `upload` writes by default."""
    splits = list(data_files(names))
    if not splits:
        raise InputError(f"{location} is not a task set: it has no data/*.parquet.", "Name one that fixbench uploaded.")
    split = asked or (splits[0] if len(splits) == 1 else DEFAULT_SPLIT)
    if split not in splits:
        raise InputError(
            f"{location} has no split named {split}. It has: {', '.join(splits)}.",
            f"Name one, as in {location}#{splits[0]}",
        )
    return split
