"""Patches from any agent -> a run."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fixbench.errors import FixbenchError, InputError
from fixbench.loop.lab import Lab
from fixbench.loop.running import Place, choose, fill_run
from fixbench.tasks.files import read_rows, read_text, validate, write_file
from fixbench.tasks.records import Record, Task, digest
from fixbench.tasks.runs import attempt_folder
from fixbench.tasks.sets import TaskSet
from fixbench.text import counted


class Prediction(Record):
    instance_id: str
    model_patch: str | None
    model_name_or_path: str | None = None

    @property
    def patch(self) -> str:
        """Agents often strip the last line end, which git then takes for a corrupt patch."""
        patch = self.model_patch or ""
        if "\nGIT binary patch\n" in patch.rpartition("diff --git ")[2]:
            return patch.rstrip("\n") + "\n\n"
        return patch if patch.endswith("\n") or not patch else patch + "\n"


def read_predictions(path: Path) -> list[tuple[str, Prediction]]:
    """SWE-bench's three shapes: JSON Lines, a list, or an object keyed by id. Each comes after its place."""
    found = [(where, validate(Prediction, row, where)) for where, row in _rows(path)]
    if not found:
        raise InputError(f"{path} has no predictions.", 'Write one a line: {"instance_id": ..., "model_patch": ...}')
    return found


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path).strip()
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and text.partition("\n")[0].strip() in ("[", "{"):
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).", "Mend that line.") from None
        yield from read_rows(path)
        return
    if isinstance(whole, dict) and "instance_id" not in whole and "model_patch" not in whole:
        for key, row in whole.items():
            yield f"{path}, key {key}", {"instance_id": key} | (row if isinstance(row, dict) else {"model_patch": row})
    else:
        for number, row in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"{path}, item {number}", row


def grade_predictions(task_set: TaskSet, path: Path, output: Path, place: Place) -> list[FixbenchError]:
    """A task with no prediction counts as `no_edit`, so that leaving out the hard ones cannot raise a score."""
    tasks = choose(task_set)
    known = {task.instance_id for task in tasks}
    patches: dict[str, list[str]] = {}
    predictions = read_predictions(path)
    for where, prediction in predictions:
        if (name := prediction.instance_id.strip()) not in known:
            raise InputError(f"{where}: {task_set.location} has no task {name!r}.", "Check the set, or remove the row.")
        patches.setdefault(name, []).append(prediction.patch)
    attempts = max(map(len, patches.values()))
    if uneven := [name for name, own in patches.items() if len(own) != attempts]:
        repeated = next(name for name, own in patches.items() if len(own) == attempts)
        raise InputError(
            f"{path} has {attempts} patches for {repeated} and {len(patches[uneven[0]])} for {uneven[0]}.",
            "Rows with one id are attempts: give every task the same number.",
        )
    if absent := len(known) - len(patches):
        place.progress.say(
            f"warning: no prediction for {counted(absent, 'task')} of {len(known)}; they count as no_edit"
        )
    models = Counter(prediction.model_name_or_path or path.stem for _, prediction in predictions)
    described = {
        "arm": "grade",
        "model": models.most_common(1)[0][0],
        "attempts": attempts,
        "settings": {"predictions": digest(patches)[:20]},
    }

    def work(lab: Lab, task: Task, number: int) -> dict[str, Any]:
        patch = patches[task.instance_id][number] if task.instance_id in patches else ""
        verdict = lab.grade(task, patch)
        write_file(attempt_folder(output, task.instance_id, number) / "round-0.test.log", verdict.log)
        return verdict.model_dump(exclude={"log"}) | {"patch": patch}

    with place.lab(place.sources(task_set, tasks)) as lab:
        return fill_run(output, described, task_set, tasks, lab, place.progress, work, beside=1)
