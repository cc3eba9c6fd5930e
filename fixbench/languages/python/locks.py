"""What lock files say of a package: its version, and where it came from."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from fixbench.languages.python.manifests import Project, dig, lines, table, tables
from fixbench.languages.python.requirements import parsed


def locked(project: Project) -> list[str]:
    """The versions in the project's lock file, or in that of the workspace at the top."""
    for holder in (project, Project(project.tree, ".")):
        pins = []
        for name in ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"):
            lock = holder.toml(name)
            packages = lock.get("package") or lock.get("packages")
            pins += [f"{dig(p, 'name')}=={dig(p, 'version')}" for p in packages] if isinstance(packages, list) else []
        with suppress(ValueError, RecursionError):
            lock = json.loads(holder.text("Pipfile.lock"))
            pins += [f"{n}{dig(p, 'version')}" for part in ("default", "develop") for n, p in table(lock, part).items()]
        if found := sorted({str(pin) for pin in parsed(pins) if pin.specifier and pin.name != project.name}):
            return found
    return []


def urls_by_name(indexes: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(index.get("name")).lower(): index.get("url") for index in reversed(indexes)}


def locked_sources(project: Project) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each locked package, with its source in the shape that `place_in` reads, or with its `registry`."""
    for package in tables(project.toml("uv.lock").get("package")):
        facts = table(package, "source")
        if git := re.fullmatch(r"([^?#]+)\??([^#]*)#?(.*)", str(facts.get("git", ""))):
            facts = dict(parse_qsl(git[2])) | {"git": git[1], "revision": git[3]}
        markers = " or ".join(f"({marker})" for marker in lines(package.get("resolution-markers")))
        yield str(package.get("name")), facts | {"marker": markers}
    for package in tables(project.toml("poetry.lock").get("package")):
        facts = table(package, "source")
        key = {"git": "git", "legacy": "registry"}.get(str(facts.get("type")), "url")
        commit = facts.get("resolved_reference") or facts.get("reference")
        yield (
            str(package.get("name")),
            {key: facts.get("url"), "rev": commit, "subdirectory": facts.get("subdirectory")},
        )
    for package in tables(project.toml("pdm.lock").get("package")):
        yield str(package.get("name")), package
    for package in tables(project.toml("pylock.toml").get("packages")):
        vcs = table(package, "vcs")
        facts = vcs | {"git": vcs.get("url")} | table(package, "directory") | table(package, "archive")
        yield str(package.get("name")), facts | {"registry": package.get("index"), "marker": package.get("marker")}
    with suppress(ValueError, RecursionError):
        lock = json.loads(project.text("Pipfile.lock"))
        indexes = urls_by_name(tables(dig(lock, "_meta", "sources")))
        for name, entry in (table(lock, "default") | table(lock, "develop")).items():
            yield name, table(entry) | {"registry": indexes.get(str(dig(entry, "index")).lower())}
