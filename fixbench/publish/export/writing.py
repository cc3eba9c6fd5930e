"""A set -> an export folder. It is written aside, and appears whole or not at all."""

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fixbench.errors import InputError, Rejected
from fixbench.languages.registry import by_name
from fixbench.loop.prompts import agent_statement
from fixbench.progress import Progress
from fixbench.publish.export import images
from fixbench.publish.export.formats import Exported, harbor_files, swebench_row
from fixbench.publish.export.grading import grading_files
from fixbench.publish.privacy import made_public
from fixbench.settings import cache_folder
from fixbench.tasks.mirror import PatchError, TreeError
from fixbench.tasks.records import Task
from fixbench.tasks.sets import TaskSet
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import EXECUTABLE, File, Tree

DATASET, REFUSED = "dataset.jsonl", "refused.jsonl"
_REPOSITORY = re.compile(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*")
_TAG_CHARS = 110


@dataclass(frozen=True)
class ExportOptions:
    format: Literal["swebench", "harbor"]
    image_repository: str | None = None
    hints: Literal["signatures", "none"] = "signatures"
    timeout: int = 300
    repo_paths: Mapping[str, str] = field(default_factory=dict)


def export(task_set: TaskSet, output: Path, options: ExportOptions, progress: Progress) -> dict[str, str]:
    """Returns why each task that was left out was."""
    _check(task_set, output, options)
    public = made_public(task_set, options.repo_paths.values())
    if public.altered:
        progress.say(f"warning: an address, path or credential is left out of {', '.join(public.altered[:3])}")
    refused = {task.instance_id: reason for task in public.tasks if (reason := _unfit(task))}
    tasks = [task for task in public.tasks if task.instance_id not in refused]
    sources = Sources(cache_folder(), options.repo_paths)
    sources.mirror_for(task_set, tasks)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as aside:
        writer = _Writer(Path(aside, "export"), options, sources)
        with progress.counting("export", len(tasks)) as step:
            for task in tasks:
                try:
                    writer.add(task)
                except Rejected as error:
                    refused[task.instance_id] = error.message
                except (PatchError, TreeError) as error:
                    refused[task.instance_id] = f"it is damaged: {error.message}"
                step(task.instance_id)
        if len(refused) == len(public.tasks):
            name, reason = next(iter(refused.items()))
            raise InputError(f"No task can be exported. Of {name}: {reason}.", "Run these with `fixbench evaluate`.")
        writer.end([task for task in tasks if task.instance_id not in refused], refused)
        writer.folder.rename(output)
    return refused


def _check(task_set: TaskSet, output: Path, options: ExportOptions) -> None:
    if not task_set.tasks:
        raise InputError(f"{task_set.location} has no tasks.", "Mine some first.")
    if output.exists() and (not output.is_dir() or any(output.iterdir()) or output.samefile(".")):
        raise InputError(f"{output} is not empty.", "Name a new folder with -o, or remove that one.")
    if options.image_repository is not None and not _REPOSITORY.fullmatch(options.image_repository):
        raise InputError(
            f"{options.image_repository!r} cannot name images.", "Write it like HOST/OWNER/NAME: lower case, no tag."
        )
    for language in {task.language for task in task_set.tasks}:
        by_name(language)


def _unfit(task: Task) -> str:
    """Both harnesses call a task resolved when its tests pass, and can say nothing else."""
    if task.expected != "patch":
        return f"its right answer is {task.expected}, and the format grades only patches"
    if not task.is_stated:
        return "it has no statement; `fixbench describe --from failure` makes one"
    if not task.FAIL_TO_PASS:
        return "it has no FAIL_TO_PASS test, so any patch would resolve it"
    if task.environment.is_draft or task.environment.language != task.language:
        return "its environment was never built"
    if odd := [test for test in (*task.FAIL_TO_PASS, *task.PASS_TO_PASS) if re.search("[\n\0]|^$", test)]:
        return f"the name of the test {odd[0]!r} does not fit on a line"
    return ""


class _Writer:
    def __init__(self, folder: Path, options: ExportOptions, sources: Sources) -> None:
        self.folder, self._options, self._sources = folder, options, sources
        self._layers: dict[tuple[str, str], images.Layers] = {}

    def add(self, task: Task) -> None:
        options, environment, mirror = self._options, task.environment, self._sources.mirror(task.repo)
        start, red = mirror.starting_tree(task), mirror.starting_tree(task, task.test_patch)
        green = mirror.starting_tree(task, task.test_patch, task.patch)
        owner = task.instance_id if by_name(task.language).builder.prepares_with_code else task.repo
        if (key := (owner, environment.key)) not in self._layers:
            self._layers[key] = images.shared_layers(environment, start)
        layers = self._layers[key]
        context = images.context(environment, layers, start)
        tag = f"{task.instance_id[:_TAG_CHARS]}-{images.fingerprint('', context)[:8]}"
        image = f"{options.image_repository or 'fixbench-task'}:{tag}"
        grading = grading_files(task, start, red, green, options.timeout)
        exported = Exported(task, agent_statement(task, options.hints), image, grading)
        files = images.below("environment", context) | images.below("tests", grading)
        if options.format == "harbor":
            files |= harbor_files(exported, options.timeout, prebuilt=options.image_repository is not None)
        self._write(images.below(f"tasks/{task.instance_id}", files))
        columns = (task.instance_id, image, environment.image, layers.tools, layers.dependencies)
        self._append("images.tsv", "\t".join(columns))
        if options.format == "swebench":
            self._append(DATASET, json.dumps(swebench_row(exported)))

    def end(self, tasks: list[Task], refused: Mapping[str, str]) -> None:
        self._write({"build.sh": File(images.script("build.sh"), EXECUTABLE)})
        for language in sorted({task.language for task in tasks}):
            self._append("mirror-variables.txt", "\n".join(by_name(language).builder.mirror_variables))
        for name, reason in refused.items():
            self._append(REFUSED, json.dumps({"instance_id": name, "reason": reason}))

    def _write(self, files: Tree) -> None:
        """Their names are ours. A repository's own files stay in archives, where no link of theirs can lead anywhere."""
        for name, file in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as handle:
                handle.write(file.data)
            path.chmod(file.mode & 0o777)

    def _append(self, name: str, line: str) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(f"{line}\n".encode())
