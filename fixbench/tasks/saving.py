"""Writing tasks that came from other sets, with what they need of those sets."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fixbench.errors import InputError
from fixbench.tasks import layout
from fixbench.tasks.files import claim, write_file, write_records
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Funnel, Manifest, Task
from fixbench.tasks.runs import is_run
from fixbench.tasks.sets import TaskSet, open_set, write_set


def united(sets: Iterable[TaskSet]) -> list[Task]:
    """The tasks of `sets`, each once. Two that share a name must be the same task, and an audited copy stands."""
    found: dict[str, tuple[Task, str]] = {}
    for task_set in sets:
        for task in task_set.tasks:
            first, where = found.setdefault(task.instance_id, (task, task_set.location))
            if first is not task and first.hash != task.hash:
                raise InputError(
                    f"{where} and {task_set.location} hold different tasks named {task.instance_id}.",
                    "Keep the two sets apart, or leave one version out with `fixbench select --exclude`.",
                )
            if task.is_audited and not first.is_audited:
                found[task.instance_id] = task, task_set.location
    return [task for task, _ in found.values()]


def save_tasks(folder: Path, tasks: Sequence[Task], origins: Sequence[TaskSet]) -> int:
    """Add `tasks` to the set in `folder`, which need not exist yet. Returns how many were new.

    From `origins` come the paths, funnels and rejections of the tasks' repositories, and the base trees they need.
    """
    if is_run(folder) or layout.data_files(layout.local_files(folder)):
        raise InputError(f"{folder} is a run or a dataset, and tasks cannot be added to it.", "Choose another -o.")
    with claim(folder):
        existing = [open_set(folder.absolute())] if (folder / layout.TASKS).exists() else []
        merged = united([*existing, TaskSet(" + ".join(origin.location for origin in origins), list(tasks))])
        repos = {task.repo for task in merged}
        for repo in sorted({task.repo for task in tasks}):
            _carry_sources(folder, repo, {task.base_tree for task in tasks if task.repo == repo}, origins)
        _carry_rejections(folder, merged, existing, origins)
        write_set(folder, merged, _manifest(repos, existing, origins))
        return len(merged) - sum(len(old.tasks) for old in existing)


def _manifest(repos: set[str], existing: list[TaskSet], origins: Sequence[TaskSet]) -> Manifest:
    """It names no repository that was left out, since that one may be private."""
    manifests = [task_set.manifest for task_set in [*existing, *origins]] or [Manifest()]
    base = manifests[0]
    if existing:
        repos = repos | base.funnel.keys() | base.repo_paths.keys()
    settings = {k: v for k, v in base.settings.items() if existing or all(m.settings.get(k) == v for m in manifests)}
    settings.pop("repos", None)
    funnels: dict[str, Funnel] = {}
    paths: dict[str, str] = {}
    for manifest in manifests:
        paths |= _of(repos, manifest.repo_paths)
        if mined := _of(repos, manifest.settings.get("repos")):
            settings["repos"] = mined | settings.get("repos", {})
        for repo, funnel in _of(repos, manifest.funnel).items():
            # Two sets may be parts of one mining, so their counts cannot be added. The wider one stands.
            funnels[repo] = max(funnel, funnels.get(repo, funnel), key=lambda f: f.candidates)
    return base.model_copy(update={"settings": settings, "funnel": funnels, "repo_paths": paths})


def _of(repos: set[str], by_repo: object) -> dict[str, Any]:
    return {repo: value for repo, value in by_repo.items() if repo in repos} if isinstance(by_repo, dict) else {}


def _carry_rejections(folder: Path, tasks: list[Task], existing: list[TaskSet], origins: Sequence[TaskSet]) -> None:
    repos, accepted = {task.repo for task in tasks}, {(task.repo, task.fix_commit) for task in tasks}
    rows = [row for old in existing for row in old.rejections()]
    rows += [row for origin in origins for row in origin.rejections() if row.repo in repos]
    if rows:
        distinct = {(row.repo, row.commit): row for row in rows}
        write_records(folder / layout.REJECTED, (row for key, row in distinct.items() if key not in accepted))


def _carry_sources(folder: Path, repo: str, trees: set[str], origins: Sequence[TaskSet]) -> None:
    """Packed anew: a tree that was left out may be later than one that was kept, and so hold its fix."""
    offered = [pack for origin in origins for pack in origin.packs(repo)]
    if not offered:
        return
    with TemporaryDirectory(prefix="fixbench-") as scratch:
        mirror = Mirror(Path(scratch), repo)
        _unpack(mirror, TaskSet("", [], folder=folder).packs(repo))
        lacking = set(mirror.missing(trees))
        _unpack(mirror, offered)
        if gained := sorted(lacking - set(mirror.missing(lacking))):
            write_file(folder / layout.pack_name(repo, gained), mirror.pack(gained))


def _unpack(mirror: Mirror, packs: Iterable[Path]) -> None:
    for pack in packs:
        try:
            mirror.unpack(pack.read_bytes())
        except GitError as error:
            raise InputError(f"{pack} is damaged: {error.message}", "Download or copy it again.") from None
