"""The jobs of GitHub workflows, each as it runs for one entry of its matrix."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from fixbench.detection import servers
from fixbench.detection.expressions import filled, may_hold
from fixbench.detection.reading import Job, from_yaml, listed, mapping, text_at, texts
from fixbench.detection.shell import commands_in, may_run_tests, migrations_in
from fixbench.tasks.tree import Tree

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.I)
_MAX_PARTS = 100


def jobs(tree: Tree) -> Iterator[Job]:
    for path in sorted(filter(_WORKFLOW.fullmatch, tree)):
        workflow = from_yaml(text_at(tree, path))
        for name, job in list(mapping(workflow, "jobs").items())[:_MAX_PARTS]:
            if found := _job(tree, f"{path}: {name}", workflow, mapping(job)):
                yield found


def _job(tree: Tree, name: str, workflow: dict[str, Any], job: dict[str, Any]) -> Job | None:
    entry = _matrix_entry(mapping(job, "strategy", "matrix"))
    known = {f"matrix.{key}".lower(): value for key, value in entry.items()} | {"runner.os": "Linux"}
    if _OTHER_SYSTEM.search(filled(texts(job).get("runs-on", ""), known)):
        return None

    def exports(holder: Any) -> list[str]:
        values = {key: filled(text, known) for key, text in texts(holder, "env").items()}
        known.update({f"env.{key}".lower(): value for key, value in values.items()})
        return [f"export {shlex.quote(f'{key}={value}')}" for key, value in values.items()]

    def values(holder: Any, key: str) -> dict[str, str]:
        return {name: filled(text, known) for name, text in texts(holder, key).items()}

    commands = [*exports(workflow), *exports(job), *exports(job.get("container"))]
    found, migrations = [], []
    usual_folder = texts(job, "defaults", "run").get("working-directory", "")
    for host, container in list(mapping(job, "services").items())[:_MAX_PARTS]:
        image = container if isinstance(container, str) else texts(container).get("image", "")
        ports = [filled(port, known) for port in listed(mapping(container).get("ports")) if isinstance(port, str)]
        found += servers.from_image(filled(image, known), host, values(container, "env"), ports)
    for step in _steps(tree, job):
        if may_hold(texts(step).get("if", ""), known):
            found += servers.from_action(texts(step).get("uses", ""), values(step, "with"))
            if script := texts(step).get("run"):
                own, lines = exports(step), commands_in(filled(script, known))
                migrations += migrations_in(tree, texts(step).get("working-directory", usual_folder), lines)
                commands += [*own, *lines] if any(map(may_run_tests, lines)) else lines
    settings = [name, *entry.values(), *(line for line in commands if line.startswith("export "))]
    uses_sqlite = any("sqlite" in text.lower() for text in settings)
    return Job(name, commands, found, uses_sqlite, _versions(tree, job, known), list(dict.fromkeys(migrations)))


def _versions(tree: Tree, job: dict[str, Any], known: dict[str, str]) -> dict[str, list[str]]:
    """Those that its steps set up, in any entry of its matrix."""
    matrix, found = mapping(job, "strategy", "matrix"), {}
    for step in _steps(tree, job):
        for key, text in texts(step, "with").items():
            if key.endswith("-version"):
                axis = "".join(re.findall(r"matrix\.([\w-]+)", text)[:1])
                choices = [
                    *listed(matrix.get(axis)),
                    *(texts(each).get(axis) for each in listed(matrix.get("include"))),
                ]
                values = [each for each in choices if isinstance(each, str)] if axis else [filled(text, known)]
                found[key.removesuffix("-version")] = values
    return found


def _steps(tree: Tree, job: dict[str, Any]) -> Iterator[Any]:
    """With those of the repository's own actions."""
    for step in listed(job.get("steps"))[:_MAX_PARTS]:
        yield step
        if (uses := texts(step).get("uses", "")).startswith("./"):
            text = "".join(text_at(tree, f"{uses[2:].rstrip('/')}/action.{suffix}") for suffix in ("yml", "yaml"))
            yield from listed(mapping(from_yaml(text), "runs").get("steps"))[:_MAX_PARTS]


def _matrix_entry(matrix: dict[str, Any]) -> dict[str, str]:
    """The first on Linux, with SQLite if there is such a one, and else with PostgreSQL."""

    def rank(choice: Any) -> tuple[bool, ...]:
        text = " ".join(_flat("", choice).values()).lower()
        return bool(_OTHER_SYSTEM.search(text)), "sqlite" not in text, bool(re.search("mysql|maria|oracle|mssql", text))

    entry: dict[str, str] = {}
    for key, choices in list(matrix.items())[:_MAX_PARTS]:
        if key not in ("include", "exclude") and isinstance(choices, list) and choices:
            entry |= _flat(key, min(choices[:_MAX_PARTS], key=rank))
    included = [_flat("", each) for each in listed(matrix.get("include"))[:_MAX_PARTS]]
    if not entry:
        return min(included, key=rank, default={})
    fitting = [each for each in included if all(entry.get(key, value) == value for key, value in each.items())]
    return {key: value for each in (*fitting, entry) for key, value in each.items()}


def _flat(key: str, value: Any) -> dict[str, str]:
    if isinstance(value, str):
        return {key: value}
    return {f"{key}.{name}".lstrip("."): text for name, text in texts(value).items()}
