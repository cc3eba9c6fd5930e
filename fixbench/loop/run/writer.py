"""A run that is being written: begun or resumed, a row per attempt, and the predictions derived from the rows."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fixbench.errors import InputError
from fixbench.settings import cache_folder
from fixbench.tasks import runs, sets
from fixbench.tasks.files import append_record, read_records, write_file, write_record, write_records
from fixbench.tasks.records import Task, digest
from fixbench.tasks.results import Result, RunInfo, TaskSummary
from fixbench.tasks.validity import validity

_FIXED = ("arm", "model", "attempts", "sandbox", "prompt_hash", "rescored_from", "round_zero_from")
_WRITTEN = (runs.RESULTS, "predictions*.jsonl", "attempts")


class RunWriter:
    """The caller holds the folder's lock."""

    def __init__(
        self,
        folder: Path,
        info: RunInfo,
        whole_set: Sequence[Task],
        chosen: Sequence[Task],
        prompt_hash: Callable[[Iterable[str]], str],
    ) -> None:
        """`prompt_hash` is given the languages of the run's tasks, which a resumed run may add to."""
        self.folder = folder
        summaries = {task.instance_id: _summary(task) for task in chosen}
        self._statuses: dict[tuple[str, int], str] = {}
        if not runs.is_run(folder) and any((folder / name).exists() for name in (sets.TASKS, sets.MANIFEST)):
            raise InputError(f"{folder} holds a task set, not a run.", "Choose another -o.")
        if not runs.is_run(folder) and (found := [path for name in _WRITTEN for path in folder.glob(name)]):
            raise InputError(f"{folder} is not a run, but holds {found[0].name}.", "Choose another -o.")
        if runs.is_run(folder) and _has_work(folder):
            stored = runs.read_info(folder)
            earlier = {row.instance_id: row for row in read_records(TaskSummary, folder / runs.TASKS)}
            # An audit since then changes what is known of a task, and not its hash.
            refreshed = {task.instance_id: _summary(task) for task in whole_set if task.instance_id in earlier}
            summaries = earlier | refreshed | summaries
            # run.json is written before tasks.jsonl, so after a kill it may cover the added languages already.
            hashes = [prompt_hash(row.language for row in rows.values()) for rows in (earlier, summaries)]
            asked = info.model_copy(update={"prompt_hash": hashes[stored.prompt_hash == hashes[1]]})
            _require_same_settings(folder, stored, asked)
            _require_same_tasks(folder, earlier, whole_set)
            self._statuses = {(row.instance_id, row.attempt): row.status for row in runs.read_results(folder)}
            info = stored.model_copy(update={"set": info.set, "set_hash": info.set_hash})
        else:
            (folder / runs.RESULTS).unlink(missing_ok=True)
            info = info.model_copy(update={"started_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")})
        self.info = info.model_copy(update={"prompt_hash": prompt_hash(row.language for row in summaries.values())})
        self._hashes = [summary.task_hash for summary in summaries.values()]
        self.note()
        write_records(folder / runs.TASKS, summaries.values())
        (folder / runs.RESULTS).touch()

    def pending(self, tasks: Sequence[Task]) -> list[tuple[Task, int]]:
        """The attempts with no verdict yet. An error is none."""
        attempts = ((task, number) for task in tasks for number in range(self.info.attempts))
        return [(t, n) for t, n in attempts if self._statuses.get((t.instance_id, n), "error") == "error"]

    def note(self, helpers_missing: Sequence[str] = (), warnings: Sequence[str] = ()) -> None:
        info = self.info
        changes = {
            "helpers_missing": sorted({*info.helpers_missing, *helpers_missing}),
            "warnings": sorted({*info.warnings, *warnings}),
        }
        self.info = info.model_copy(update=changes)
        write_record(self.folder / runs.INFO, self.info)

    def add(self, result: Result) -> None:
        if result.status != "error" and not self.info.set_uses and self._spends_the_set():
            self.info = self.info.model_copy(update={"set_uses": self._count_use()})
            self.note()
        append_record(self.folder / runs.RESULTS, result)

    def write_predictions(self) -> None:
        for attempt in range(self.info.attempts):
            patches = {r.instance_id: r for r in runs.read_results(self.folder) if r.attempt == attempt}
            rows = (
                {"instance_id": name, "model_name_or_path": self.info.model, "model_patch": patches[name].patch}
                | _decided(patches[name])
                for name in sorted(patches)
                if patches[name].status != "error"
            )
            name = f"predictions-{attempt + 1}.jsonl" if attempt else "predictions.jsonl"
            write_file(self.folder / name, (json.dumps(row).encode() + b"\n" for row in rows))

    def _spends_the_set(self) -> bool:
        return self.info.model not in runs.CONTROLS and not self.info.rescored_from

    def _count_use(self) -> int:
        """A held-out set is spent by use, and so is a selection from it: any run that shares a task counts."""
        uses = cache_folder() / "uses"
        write_file(uses / digest([str(self.folder.absolute()), self.info.started_at])[:20], "\n".join(self._hashes))
        ours = set(self._hashes)
        return sum(not ours.isdisjoint(path.read_text().split()) for path in uses.glob("[0-9a-f]*"))


def _decided(result: Result) -> dict[str, str]:
    """What `grade` needs beside the patch to give an abstention the same verdict."""
    said = {"decision": result.decision} if result.decision and not result.review else {}
    test = result.evidence
    return {**said, **({"reproduction": test.source, "reproduction_path": test.path} if test else {})}


def _summary(task: Task) -> TaskSummary:
    copied = task.model_dump(include=set(TaskSummary.model_fields))
    return TaskSummary.model_validate(copied | {"task_hash": task.hash, "validity": validity(task)})


def _has_work(folder: Path) -> bool:
    """A run that never got a reply, as after a mistyped address, may begin again with other settings."""
    return any(row.status != "error" for row in runs.read_results(folder)) or any(
        folder.glob("attempts/*/*/*.reply.json")
    )


def _named_settings(info: RunInfo) -> Iterator[tuple[str, Any]]:
    yield from ((name, getattr(info, name)) for name in _FIXED)
    for group in (info.settings, info.sent, info.limits):
        yield from json.loads(json.dumps(group)).items()
    yield "prereg", digest(info.prereg)[:12] if info.prereg else None


def _require_same_settings(folder: Path, stored: RunInfo, asked: RunInfo) -> None:
    """A listed price is none: the list changes with fixbench's version, and each attempt keeps what it cost."""
    was, now = (dict(_named_settings(info)) | {"listed_price": None} for info in (stored, asked))
    if changed := [
        f"{name} ({was.get(name)}, now {now.get(name)})" for name in was | now if was.get(name) != now.get(name)
    ]:
        raise InputError(
            f"{folder} was begun with other settings: {'; '.join(changed)}.", "Use the same ones, or choose another -o."
        )


def _require_same_tasks(folder: Path, earlier: dict[str, TaskSummary], whole_set: Sequence[Task]) -> None:
    """The set may have grown, but what the run has tried must still be in it, unchanged."""
    hashes = {task.instance_id: task.hash for task in whole_set if task.instance_id in earlier}
    if changed := [name for name, summary in earlier.items() if hashes.get(name) != summary.task_hash]:
        raise InputError(
            f"{folder} was begun on another set: {changed[0]} is changed or gone.",
            "Use that set, or choose another -o.",
        )
