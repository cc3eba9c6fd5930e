"""A set as one split of a dataset: the files that an upload writes, and the ones that it makes stale."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fixbench.errors import FixbenchError, InputError
from fixbench.publish.card import merged_card, shared_features
from fixbench.publish.features import features_for, write_parquet
from fixbench.publish.privacy import Public, made_public
from fixbench.settings import cache_folder
from fixbench.tasks import layout
from fixbench.tasks.files import claim, read_text, write_file, write_record, write_records
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.sets import TaskSet, open_set
from fixbench.tasks.sources import Sources
from fixbench.text import counted


@dataclass(frozen=True)
class Upload:
    """What is to be published, with every check made that needs no Hub."""

    hub_id: str
    split: str
    public: bool
    records: Public
    mirrors: Mapping[str, Mirror]
    """Empty unless the sources go too."""
    warn: Callable[[str], None]


def plan_upload(
    task_set: TaskSet,
    hub_id: str,
    *,
    split: str = layout.DEFAULT_SPLIT,
    public: bool = False,
    with_sources: bool = False,
    repo_paths: Mapping[str, str] | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> Upload:
    if not re.fullmatch(layout.SPLIT_NAME, split) or split == "all":
        raise InputError(f"{split!r} cannot name a split.", "Use letters, digits and _, and not the word `all`.")
    if not task_set.tasks:
        raise InputError(f"{task_set.location} has no tasks.", "Mine some first.")
    local = sorted({task.repo for task in task_set.tasks if not task.repo_url and task.derived_as != "rules"})
    if local and not with_sources:
        raise InputError(
            f"No URL is known for {', '.join(local)}, so nobody else could run these tasks.",
            "Add --with-sources, which uploads the code that the tasks start from.",
        )
    records = made_public(task_set, (repo_paths or {}).values())
    if records.altered:
        count = counted(len(records.altered), "task")
        warn(f"An address, path or credential is left out of {count}, such as {records.altered[0]}.")
    if public and (unlicensed := sorted({task.repo for task in task_set.tasks if not task.license})):
        warn(f"No licence was recognised for {', '.join(unlicensed)}. Make sure that you may publish their code.")
    mirrors = Sources(cache_folder(), repo_paths).mirror_for(task_set, task_set.tasks) if with_sources else {}
    return Upload(hub_id, split, public, records, mirrors, warn)


def files_to_merge(upload: Upload, names: Collection[str]) -> list[str]:
    """Those of a dataset's files that `stage` reads: the card, and the other splits' rows."""
    others = [name for split, group in layout.data_files(names).items() if split != upload.split for name in group]
    return [name for name in names if name == layout.CARD] + others


def stage(upload: Upload, folder: Path, existing: Mapping[str, Path]) -> list[str]:
    """Write the split's files and the merged card into the empty `folder`, and return their names."""
    tasks, beside = upload.records.tasks, folder / layout.split_folder(upload.split)
    data = {split: [existing[name] for name in names] for split, names in layout.data_files(existing).items()}
    rows = folder / layout.data_file(upload.split)
    write_parquet(rows, tasks, features_for(tasks, shared_features(data)))
    write_record(beside / layout.MANIFEST, upload.records.manifest)
    if upload.records.rejections:
        write_records(beside / layout.REJECTED, upload.records.rejections)
    for repo, mirror in upload.mirrors.items():
        trees = sorted({task.base_tree for task in tasks if task.repo == repo})
        write_file(beside / layout.pack_name(repo, trees), mirror.pack(trees))
    old = read_text(existing[layout.CARD]) if layout.CARD in existing else ""
    data = dict(sorted((data | {upload.split: [rows]}).items()))
    card = merged_card(old, upload.hub_id, upload.split, upload.records, bool(upload.mirrors), data)
    write_file(folder / layout.CARD, card)
    _require_readable(upload, folder)
    return layout.local_files(folder)


def stale_files(upload: Upload, before: Collection[str], staged: Collection[str]) -> list[str]:
    """What an earlier upload wrote for this split, and this one does not."""
    beside = layout.split_folder(upload.split)
    packs = [name for name in before if name.startswith(f"{beside}/{layout.SOURCES}/") and name.endswith(".pack")]
    if packs and not upload.mirrors:
        upload.warn(f"The split {upload.split} had its sources, and now has none. --with-sources puts them back.")
    ours = {*layout.data_files(before).get(upload.split, []), *packs, f"{beside}/{layout.REJECTED}"}
    return sorted(ours.intersection(before).difference(staged))


def write_dataset(upload: Upload, folder: Path) -> None:
    """Do to `folder` what a push does to the dataset on the Hub."""
    before = layout.local_files(folder)
    if not layout.data_files(before) and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} holds other files, and is not a dataset.", "Choose another -o.")
    with claim(folder), TemporaryDirectory(prefix=".staged-", dir=folder) as scratch:
        staged = stage(upload, Path(scratch), {name: folder / name for name in files_to_merge(upload, before)})
        for name in sorted(staged, key=lambda name: not name.startswith("data/")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).replace(folder / name)
        for name in stale_files(upload, before, staged):
            (folder / name).unlink()


def _require_readable(upload: Upload, folder: Path) -> None:
    """The reader's limits, and any loss on the way, are met here and not by whoever downloads the set."""
    written = open_set(folder)
    for repo in upload.mirrors:
        written.packs(repo)
    for ours, read in zip(upload.records.tasks, written.tasks, strict=True):
        # NaN is not equal to itself, but is spelt the same.
        if ours != read and repr(sorted(ours)) != repr(sorted(read)):
            raise FixbenchError(f"{ours.instance_id} does not survive as Parquet.", "Please report this, with its row.")
