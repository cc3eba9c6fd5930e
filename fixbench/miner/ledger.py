"""A set that is being mined: each verdict is on disk as soon as it is known, and the counts are derived from them."""

from collections import Counter
from pathlib import Path
from typing import Any

from fixbench.errors import InputError
from fixbench.miner.origin import Origin
from fixbench.tasks.files import append_record, write_record, write_records
from fixbench.tasks.records import Funnel, Manifest, Rejection, Task, digest
from fixbench.tasks.runs import is_run
from fixbench.tasks.sets import MANIFEST, REJECTED, TASKS, open_set


class Ledger:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        """`settings` decide what a task is, so a set holds only one choice of them."""
        self._folder = folder
        stored = open_set(folder) if (folder / TASKS).exists() or is_run(folder) else None
        self.manifest = stored.manifest if stored else Manifest()
        self._tasks: dict[str, list[Task]] = {}
        for task in stored.tasks if stored else []:
            self._tasks.setdefault(task.repo, []).append(task)
        self._rejections = stored.rejections() if stored else []
        for name, value in settings.items():
            if (was := self.manifest.settings.get(name, value)) != value:
                raise InputError(
                    f"{folder} was mined with --{name} {was}, not {value}.",
                    f"Use --{name} {was}, or choose another -o.",
                )
        self._update(settings=self.manifest.settings | settings)
        for name in (TASKS, REJECTED):
            (folder / name).touch()

    def tasks(self, repo: str) -> list[Task]:
        return self._tasks.setdefault(repo, [])

    def begin(self, origin: Origin, settings: list[Any], filters: dict[str, Any]) -> set[str]:
        """The commits that are decided already. Once the settings or limits change, its rejections no longer are."""
        repos = self.manifest.settings.get("repos", {})
        now = digest(settings)[:12]
        if repos.get(origin.name, {}).get("settings_hash", now) != now:
            self._rejections = [rejection for rejection in self._rejections if rejection.repo != origin.name]
            write_records(self._folder / REJECTED, self._rejections)
        self._update(
            settings=self.manifest.settings | {"repos": repos | {origin.name: filters | {"settings_hash": now}}},
            repo_paths=self.manifest.repo_paths | ({origin.name: origin.path} if origin.path else {}),
        )
        return self.decided(origin.name)

    def rejections(self, repo: str) -> list[Rejection]:
        return [rejection for rejection in self._rejections if rejection.repo == repo]

    def decided(self, repo: str) -> set[str]:
        return {rejection.commit for rejection in self.rejections(repo)} | {
            task.fix_commit for task in self.tasks(repo)
        }

    def add(self, verdict: Task | Rejection) -> Task | Rejection:
        """Store a verdict. A task that repeats a stored one becomes a rejection."""
        if isinstance(verdict, Task):
            twin = next((t for t in self.tasks(verdict.repo) if t.patch_id and t.patch_id == verdict.patch_id), None)
            if twin is None:
                append_record(self._folder / TASKS, verdict)
                self.tasks(verdict.repo).append(verdict)
                return verdict
            detail = f"It makes the same change as {twin.instance_id}."
            verdict = Rejection(repo=verdict.repo, commit=verdict.fix_commit, reason="duplicate", detail=detail)
        append_record(self._folder / REJECTED, verdict)
        self._rejections.append(verdict)
        return verdict

    def end(self, repo: str, commits: int, candidates: set[str], errors: int) -> Funnel:
        rejections, decided = self.rejections(repo), self.decided(repo)
        funnel = Funnel(
            commits=max(commits, len(candidates | decided), self.manifest.funnel.get(repo, Funnel()).commits),
            candidates=len(candidates | decided),
            tasks=dict(sorted(Counter(task.failure_kind for task in self.tasks(repo)).items())),
            rejections=dict(sorted(Counter(rejection.reason for rejection in rejections).items())),
            errors=errors,
        )
        self._update(funnel=self.manifest.funnel | {repo: funnel})
        return funnel

    def _update(self, **changes: Any) -> None:
        self.manifest = self.manifest.model_copy(update=changes)
        write_record(self._folder / MANIFEST, self.manifest)
