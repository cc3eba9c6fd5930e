"""The packages that a project takes from somewhere other than the public index, by any of its manifests.

Anyone can register such a name there, so one mention of a source holds for every mention of the name.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any

from packaging.markers import Marker
from packaging.utils import canonicalize_name, is_normalized_name

from fixbench.languages.paths import is_below, join
from fixbench.languages.python.locations import (
    ARCHIVE,
    Located,
    address,
    bare,
    is_public,
    located,
    place_in,
    relative_path,
)
from fixbench.languages.python.locks import locked, locked_sources, urls_by_name
from fixbench.languages.python.manifests import Project, dig, lines, table, tables
from fixbench.languages.python.recipe import EVERY_NAME, Sources
from fixbench.languages.python.requirements import file_lines, folder_at, groups_of, marker_facts, parsed, tox_of

_FILE = re.compile(r"([^/]+/)?[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/.+\.(txt|in)")
# These try public packages ahead of their release, or serve something other than the tests.
_ASIDE = {"doc", "docs", "example", "examples", "upstream", "nightly", "master", "edge", "latest", "head", "future"}
_OPTION = re.compile(r"(?:^|\s)(-i|-f|--index-url|--extra-index-url|--find-links)[ =]*['\"]?([^\s'\"]+)")
_VARIABLE = re.compile(r"(?:PIP|UV)_(?:EXTRA_|DEFAULT_)?INDEX(?:_URL)?\W+(?:env:\w+:)?(https?://[^\s'\"}\\]+)")


def sources_of(projects: Sequence[Project], wanted: Collection[str], python: str) -> Sources:
    """`wanted` names the groups in use, and `python` is a version. Lock files come first, as they have the commits."""
    folders = [folder for project in projects for folder in _upwards(project.folder)]
    holders = [Project(projects[0].tree, folder) for folder in dict.fromkeys(folders)]
    reader = _Reader(set(wanted), marker_facts(python))
    for read in (reader.locks, reader.uv, reader.poetry, reader.pipenv, reader.pdm, reader.requirement_lists):
        for holder in holders:
            read(holder)
    found = reader.found
    found.indexes = list(dict.fromkeys([*found.indexes, *(i for i in reader.locked if i not in reader.explicit)]))
    found.pages, found.closed = list(dict.fromkeys(found.pages)), sorted(set(found.closed))
    return found


def _upwards(folder: str) -> list[str]:
    return [folder] if folder == "." else [folder, *_upwards(posixpath.dirname(folder) or ".")]


class _Reader:
    def __init__(self, wanted: set[str], facts: Mapping[str, str]) -> None:
        self.found, self._aside, self._facts = Sources(), _ASIDE - wanted, dict(facts)
        self.locked: list[str] = []
        self.explicit: set[str] = set()
        """Indexes that are asked only for the names pinned to them."""

    def _is_new(self, name: str) -> bool:
        return is_normalized_name(name) and name not in self.found.names

    def _place(self, project: Project, name: str, place: str) -> None:
        if place and self._is_new(name := canonicalize_name(name)):
            if url := address(place):
                self.found.urls[name] = url
            else:
                self.found.paths[name] = folder_at(project, place)

    def _pin(self, name: str, index: object) -> None:
        url = address(str(index)).rstrip("/")
        if self._is_new(name := canonicalize_name(name)) and not is_public(url):
            if url:
                self.found.pinned[name] = url
            else:
                self.found.paths[name] = None

    def _search(self, project: Project, index: object, *, flat: bool = False, only: bool = False) -> None:
        """Have an index asked before the public one, or with `only` in its stead."""
        url = address(str(index))
        if not index or is_public(url):
            return
        self.found.closed += [EVERY_NAME] if only else []
        folder = join(project.folder, relative_path(str(index)) or "..")
        if url:
            (self.found.pages if flat else self.found.indexes).append(url if flat else url.rstrip("/"))
        elif inside := [path for path in project.tree if is_below(path, folder)]:
            for path in inside:
                if re.search(ARCHIVE, path):
                    self._pin(Located("", path).likely_name, "")
        else:
            self.found.unusable_index = True

    def _choose(self, project: Project, name: str, choices: Any, indexes: Mapping[str, Any]) -> None:
        """One entry of a table of dependencies or sources."""
        for choice in filter(self._applies, tables(choices)):
            self._place(project, name, place_in(choice))
            if choice.get("workspace"):
                self._pin(name, "")
            index = str(choice.get("index") or choice.get("source") or "").lower()
            if index and (indexes.get(index) or index != "pypi"):
                self._pin(name, indexes.get(index))

    def _applies(self, choice: dict[str, Any]) -> bool:
        with suppress(ValueError, LookupError):
            marker = str(choice.get("marker") or choice.get("markers") or "extra")
            return "extra" in marker or Marker(marker).evaluate(self._facts)
        return True

    def locks(self, project: Project) -> None:
        for name, facts in locked_sources(project):
            if self._applies(facts):
                self._place(project, name, place_in(facts))
                if index := facts.get("registry"):
                    self._pin(name, index)
                    url = address(str(index)).rstrip("/")
                    self.locked += [url] if url and not is_public(url) else []

    def uv(self, project: Project) -> None:
        tool, own = table(project.pyproject, "tool", "uv"), project.toml("uv.toml")
        indexes = [*tables(own.get("index")), *tables(tool.get("index"))]
        searched = [index for index in indexes if not index.get("explicit")]
        settings = [own, table(own, "pip"), tool, table(tool, "pip")]
        extra = [url for each in settings for url in lines(each.get("extra-index-url"))]
        alone = not any(map(is_public, [*extra, *(str(index.get("url")) for index in searched)]))
        for index in sorted(searched, key=lambda index: bool(index.get("default"))):
            flat, only = index.get("format") == "flat", alone and bool(index.get("default"))
            self._search(project, index.get("url"), flat=flat, only=only)
        for url in extra:
            self._search(project, url)
        for each in settings:
            self._search(project, each.get("index-url"), only=alone)
            self.found.closed += [EVERY_NAME] if each.get("no-index") else []
            for page in lines(each.get("find-links")):
                self._search(project, page, flat=True)
        for index in (index for index in indexes if index.get("explicit")):
            self.explicit.add(address(str(index.get("url"))).rstrip("/"))
            self.found.closed += [EVERY_NAME] if index.get("default") and alone else []
        for name, choices in table(tool, "sources").items():
            self._choose(project, name, choices, urls_by_name(indexes))

    def poetry(self, project: Project) -> None:
        tool = table(project.pyproject, "tool", "poetry")
        indexes = tables(tool.get("source"))
        # Whether a primary source shuts out the public index depends on Poetry's version. Its lock file shows that.
        packages = tables(project.toml("poetry.lock").get("package"))
        alone = "pypi" not in urls_by_name(indexes) and all("source" in package for package in packages)
        for index in sorted(indexes, key=lambda index: index.get("priority") in ("supplemental", "secondary")):
            if index.get("priority") == "explicit":
                self.explicit.add(address(str(index.get("url"))).rstrip("/"))
            else:
                first = index.get("priority") in ("primary", "default") or bool(index.get("default"))
                self._search(project, index.get("url"), only=alone and first)
        groups = (table(group, "dependencies") for name, group in table(tool, "group").items() if self._counts(name))
        for group in (table(tool, "dependencies"), table(tool, "dev-dependencies"), *groups):
            for name, choices in group.items():
                self._choose(project, name, choices, urls_by_name(indexes))

    def pipenv(self, project: Project) -> None:
        pipfile = project.toml("Pipfile")
        indexes = tables(pipfile.get("source"))
        for index in indexes:
            self._search(project, index.get("url"), only=not any(is_public(str(i.get("url"))) for i in indexes))
        for part in ("packages", "dev-packages"):
            for name, choice in table(pipfile, part).items():
                self._choose(project, name, choice, urls_by_name(indexes))

    def pdm(self, project: Project) -> None:
        for index in tables(dig(project.pyproject, "tool", "pdm", "source")):
            flat = index.get("type") == "find_links"
            self._search(project, index.get("url", "?"), flat=flat, only=index.get("name") == "pypi")
            if patterns := lines(index.get("include_packages")):
                for each in parsed([*(t for texts in self._lists(project) for t in texts), *locked(project)]):
                    if any(fnmatch(each.name, canonicalize_name(pattern)) for pattern in patterns):
                        self._pin(each.name, index.get("url"))

    def requirement_lists(self, project: Project) -> None:
        for texts in self._lists(project):
            for line in filter(None, map(located, texts)):
                folder = folder_at(project, line.place)
                name = Project(project.tree, folder).name if folder else ""
                self._place(project, name or line.likely_name, line.place)
            self._options(project, texts)
        for link in lines(project.field("dependency_links")):
            line = located(link) or Located("", link)
            if line.name or re.search(r"^git|\.(whl|zip|gz|git)$", line.place):
                self._place(project, line.likely_name, line.place)
            else:
                self._search(project, link, flat=True)
        tools = [dig(project.pyproject, "tool", tool) for tool in ("tox", "hatch")]
        settings = [dig(project.ini("tox.ini"), "testenv"), project.toml("tox.toml"), project.toml("hatch.toml"), tools]
        for url in _VARIABLE.findall(repr(settings)):
            self._search(project, url)
        self._options(project, lines(dig(project.ini("tox.ini"), "testenv", "install_command")))

    def _options(self, project: Project, texts: list[str]) -> None:
        """Those of a requirements file hold for the names in it, and in the files that it includes."""
        text = "\n".join(map(bare, texts))
        options = _OPTION.findall(text)
        for option, url in options:
            self._search(project, url, flat=option in ("-f", "--find-links"))
        replaced = "--no-index" in text or any(option in ("-i", "--index-url") for option, _ in options)
        if replaced and not any(is_public(url) for _, url in options):
            for requirement in parsed(texts):
                self.found.closed.append(requirement.name)
                if len(options) == 1 and "--no-index" not in text and address(options[0][1]):
                    self._pin(requirement.name, options[0][1])

    def _counts(self, name: str) -> bool:
        words = set(re.split(r"[\W_]", name.lower()))
        # `tests-dev` holds the tests' requirements at their development versions.
        return self._aside.isdisjoint(words) and not {"tests", "dev"} <= words

    def _lists(self, project: Project) -> Iterator[list[str]]:
        yield project.dependencies
        for name, texts in (*project.extras.items(), *groups_of(project, files=False).items()):
            yield texts if self._counts(name) else []
        yield tox_of(project, constraints=True)[0]
        yield lines(dig(project.pyproject, "build-system", "requires"))
        for kind in ("override", "constraint"):
            yield lines(dig(project.pyproject, "tool", "uv", f"{kind}-dependencies"))
        for path in sorted(path for path in project.tree if path.endswith((".txt", ".in"))):
            name = path.removeprefix(f"{project.folder}/")
            if is_below(path, project.folder) and _FILE.fullmatch(name) and self._counts(name):
                yield file_lines(project, name, constraints=True)
