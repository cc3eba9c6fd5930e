"""Patches from any agent -> a run."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fixbench.errors import FixbenchError, InputError
from fixbench.loop.arm_settings import ArmSettings
from fixbench.loop.run.attempt import Arm, AttemptContext, Decided, Submission
from fixbench.loop.run.filling import RunContext, RunPlan, choose, choose_one, fill_runs
from fixbench.loop.written_test import Reproduction, place_for, try_test
from fixbench.tasks.files import read_rows, read_text, validate
from fixbench.tasks.hunks import missing_context
from fixbench.tasks.records import Record, digest
from fixbench.tasks.sets import TaskSet
from fixbench.text import counted

_NAME_THE_TASK = "Add --task ID."


class Prediction(Record):
    instance_id: str
    model_patch: str | None
    model_name_or_path: str | None = None
    decision: Literal["patch", "already_resolved", "no_change_required", "needs_human"] | None = None
    reproduction: str | None = None
    """A test file's content. Like `decision`, it is read only where the set has `no_change` tasks."""
    reproduction_path: str | None = None

    @property
    def patch(self) -> str:
        """With the end that agents often strip, so that git takes the stored patch. Runs resume by its digest."""
        patch = self.model_patch or ""
        if "\nGIT binary patch\n" in patch.rpartition("diff --git ")[2]:
            return patch.rstrip("\n") + "\n\n"
        patch += "\n" if patch and not patch.endswith("\n") else ""
        return patch + " \n" * missing_context(patch)


class _Object(dict[str, Any]):
    """A JSON object that remembers every pair. `json` alone keeps only the last value of a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read_predictions(path: Path) -> list[tuple[str, Prediction]]:
    """SWE-bench's three shapes: JSON Lines, a list, or an object keyed by id. Each comes after its place."""
    found = [(where, _prediction(row, where)) for where, row in _rows(path)]
    if not found:
        raise InputError(f"{path} has no predictions.", 'Write one a line: {"instance_id": ..., "model_patch": ...}')
    return found


def _for_one_task(path: Path, name: str) -> list[tuple[str, Prediction]]:
    """A bare diff, or that task's rows of a predictions file."""
    text = read_text(path, keep_line_ends=True)
    if not text.lstrip().startswith(("{", "[")):
        return [(str(path), Prediction(instance_id=name, model_patch=text))]
    if not (rows := [(where, row) for where, row in read_predictions(path) if row.instance_id.strip() == name]):
        raise InputError(f"{path} has no patch for {name}.", "Check --task.")
    return rows


def _prediction(row: Any, where: str) -> Prediction:
    for key, value in row.pairs if isinstance(row, _Object) else []:
        if key in Prediction.model_fields and value != row[key]:
            raise InputError(f"{where}: {key} has two values.", "Give each patch a row of its own, under one id.")
    return validate(Prediction, row, where)


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path).strip()
    if text.startswith(("diff ", "--- ", "From ")):
        raise InputError(f"{path} is a diff, which does not say what task it is for.", _NAME_THE_TASK)
    try:
        whole = json.loads(text, object_pairs_hook=_Object)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and text.partition("\n")[0].strip() in ("[", "{"):
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).", "Mend that line.") from None
        yield from read_rows(path, object_pairs_hook=_Object)
        return
    if isinstance(whole, _Object) and "instance_id" not in whole and "model_patch" not in whole:
        for key, row in whole.pairs:
            fields = row.pairs if isinstance(row, _Object) else [("model_patch", row)]
            yield (
                f"{path}, key {key}",
                _Object(fields if "instance_id" in dict(fields) else [("instance_id", key), *fields]),
            )
    else:
        for number, row in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"{path}, item {number}", row


def grade_predictions(
    task_set: TaskSet, path: Path, output: Path, run_context: RunContext, only: str | None = None
) -> list[FixbenchError]:
    """A task with no prediction counts as `no_edit`, so that leaving out the hard ones cannot raise a score."""
    if path.resolve().parent == output.resolve() and path.match("predictions*.jsonl"):
        raise InputError(f"The run would overwrite {path}.", "Choose another -o.")
    tasks = choose(task_set) if only is None else [choose_one(task_set, only)]
    if reviews := [task.instance_id for task in tasks if task.is_review]:
        raise InputError(
            f"{reviews[0]} asks for a review, not a patch.",
            "Score saved reviews with --arm review --model replay/FILE.",
        )
    known = {task.instance_id for task in tasks}
    patches: dict[str, list[Prediction]] = {}
    predictions = read_predictions(path) if only is None else _for_one_task(path, tasks[0].instance_id)
    for where, prediction in predictions:
        if (name := prediction.instance_id.strip()) not in known:
            raise InputError(f"{where}: {task_set.location} has no task {name!r}.", "Check the set, or remove the row.")
        patches.setdefault(name, []).append(prediction)
    attempts = max(map(len, patches.values()))
    if uneven := [name for name, own in patches.items() if len(own) != attempts]:
        repeated = next(name for name, own in patches.items() if len(own) == attempts)
        raise InputError(
            f"{path} has {attempts} patches for {repeated} and {len(patches[uneven[0]])} for {uneven[0]}.",
            "Rows with one id are attempts: give every task the same number.",
        )
    if absent := len(known) - len(patches):
        run_context.progress.say(
            f"warning: no prediction for {counted(absent, 'task')} of {len(known)}; they count as no_edit"
        )
    models = Counter(prediction.model_name_or_path or path.stem for _, prediction in predictions)
    decides = any(task.expected == "no_change" for task in tasks)
    graded = {
        name: [[p.patch, p.decision, p.reproduction, p.reproduction_path] if decides else p.patch for p in own]
        for name, own in patches.items()
    }
    settings = {"predictions": digest(graded)[:20]} | ({"decides": True} if decides else {})
    arm = Arm(partial(_submit, patches), templates=(), forms=(), name="grade", settings=ArmSettings(decides=decides))
    plan = RunPlan(output, task_set, tasks, arm, attempts, beside=1)
    with run_context.grader(run_context.sources(task_set, tasks)) as grader:
        info = plan.info(grader, model=models.most_common(1)[0][0], settings=settings)
        return fill_runs([(plan, info)], grader, run_context.progress)


def _submit(patches: dict[str, list[Prediction]], context: AttemptContext) -> Submission:
    """An agent's word that it ran a test earns nothing: the test is run here. A patch outweighs any decision."""
    grader, task, own = context.grader, context.task, patches.get(context.task.instance_id)
    given = own[context.number] if own else Prediction(instance_id=task.instance_id, model_patch="")
    if not context.settings.decides:
        return Submission(given.patch)
    test = None
    if source := given.reproduction:
        path = place_for(grader, task, given.reproduction_path)
        test = Reproduction(path, source, grader.call(task, try_test, "", path, source, None))
    return Submission(given.patch, decided=Decided("patch" if given.patch.strip() else given.decision, test))
