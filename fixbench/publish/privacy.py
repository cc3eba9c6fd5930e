"""What must not leave the machine with a set: local paths, credentials and people's addresses."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fixbench.errors import InputError
from fixbench.scrubbing import ASSIGNMENT, recordable, scrubbed, secrets_in, without_assigned_secrets
from fixbench.settings import cache_folder
from fixbench.tasks.records import Manifest, Rejection, Task
from fixbench.tasks.sets import TaskSet

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+\[\]-]{1,64}@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?![\w-])")
_NOBODYS = re.compile(r"^git@|[@.]example\.(com|org|net)$")
_ANY_PATH = re.compile(r"(?:file://|(?<![\w.:/>\]-])(?:~|\.\.)?)/[\w.@+~-][^\s:,;'\"()]*")
_HOME_PATH = r"file:///|(?<![\w.])/(?:home|Users)/\w"
_URL_LOGIN = re.compile(r"://(?:[^/\s:@]*:)?([^/\s@]+)@")
_NO_SECRET = re.compile(r"|git|test|testing|dummy|fake|true|false|\d|\$\{?\w+\}?", re.I)


@dataclass(frozen=True)
class Public:
    """A set's records, fit to hand to others."""

    tasks: list[Task]
    manifest: Manifest
    rejections: list[Rejection]
    altered: list[str]
    """The tasks from whose statement or further fields something was removed."""


def made_public(task_set: TaskSet, repo_paths: Iterable[str] = ()) -> Public:
    """Patches stay as they are: they are the repository's own content, and must apply byte for byte."""
    known: list[str | Path] = [*task_set.manifest.repo_paths.values(), *repo_paths, cache_folder()]
    local = _any_of([*known, Path.home(), Path.cwd()])
    scrub = partial(_cleaned, clean=lambda text: _ANY_PATH.sub("[path]", _without_private(text, local)))
    for task in {repr(task.environment): task for task in task_set.tasks}.values():
        _require_clean_recipe(task, _any_of(known))  # a sandbox too may have a /root or a /tmp
    tasks = [_public_task(task, local) for task in task_set.tasks]
    altered = [new.instance_id for old, new in zip(task_set.tasks, tasks, strict=True) if _differ(old, new)]
    manifest = task_set.manifest.model_dump(exclude={"repo_paths", "funnel"})
    rejections = [Rejection(**scrub(row.model_dump())) for row in task_set.rejections()]
    return Public(tasks, Manifest(**scrub(manifest), funnel=task_set.manifest.funnel), rejections, altered)


def _any_of(places: list[str | Path]) -> re.Pattern[str]:
    roots = sorted({str(Path(place).absolute()) for place in places} - {"/"}, key=len, reverse=True)
    return re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, roots))})(?![\w-])")


def _public_task(task: Task, local: re.Pattern[str]) -> Task:
    def unless_in_the_code(address: re.Match[str]) -> str:
        return address[0] if address[0] in task.patch or address[0] in task.test_patch else _hidden(address)

    changes = _cleaned(task.model_extra or {}, partial(_without_private, local=local))
    without_addresses = partial(_ADDRESS.sub, unless_in_the_code)
    changes |= {name: without_addresses(getattr(task, name)) for name in ("problem_statement", "commit_message")}
    changes["earlier_statements"] = {name: without_addresses(text) for name, text in task.earlier_statements.items()}
    changes["repo_url"] = task.repo_url if task.repo_url.startswith("ssh://git@") else scrubbed(task.repo_url)
    return task.model_copy(update=changes)


def _differ(old: Task, new: Task) -> bool:
    return old.problem_statement != new.problem_statement or repr(old.model_extra) != repr(new.model_extra)


def _require_clean_recipe(task: Task, local: re.Pattern[str]) -> None:
    """A recipe with a part removed would build something that was never verified, so it is refused instead.

    The services' logins open only servers inside the sandbox, and the test variables are in the tree already.
    """
    for name, value in task.environment.model_dump(exclude={"workdir", "services", "test_variables"}).items():
        text = json.dumps(value, ensure_ascii=False)
        secrets = _URL_LOGIN.findall(text) + secrets_in({name: value})
        if name in ("setup", "before_tests"):
            secrets += secrets_in(dict(ASSIGNMENT.findall(" ".join(value))))
        if not all(map(_NO_SECRET.fullmatch, secrets)):
            raise InputError(
                f"environment.{name} of {task.instance_id} seems to hold a credential, so the set cannot be published.",
                "Mine again with it under credential_variables in fixbench.toml, or with the value `dummy`.",
            )
        if name != "files" and (path := local.search(text) or re.search(_HOME_PATH, text)):
            raise InputError(
                f"environment.{name} of {task.instance_id} names a local path ({path[0]}...), which others lack.",
                "Take it out of fixbench.toml, and mine again.",
            )


def _hidden(address: re.Match[str]) -> str:
    return address[0] if _NOBODYS.search(address[0]) else "[address]"


def _without_private(text: str, local: re.Pattern[str]) -> str:
    return _ADDRESS.sub(_hidden, local.sub("[path]", without_assigned_secrets(text)))


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {clean(name): _cleaned(item, clean) for name, item in recordable(value).items()}
    if isinstance(value, list):
        return [_cleaned(item, clean) for item in value]
    return clean(value) if isinstance(value, str) else value
