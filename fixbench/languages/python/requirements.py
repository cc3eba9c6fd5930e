"""What a project's tests need installed, from wherever it keeps that."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from fixbench.languages.paths import is_below, join
from fixbench.languages.python import paths
from fixbench.languages.python.locations import NOWHERE, address, bare, located, relative_path
from fixbench.languages.python.manifests import Project, dig, lines, poetry_requirements, table

_FOR_TESTS = ("test", "tests", "testing", "pytest", "unit-tests")
_FOR_DEVELOPERS = ("dev", "devel", "develop", "development", "ci", "default", "local")
_FILE = re.compile(r"requirements[-_./](.+)\.txt|(.+)[-_./]requirements\.txt")
# Tools that judge, document or release a project. They are slow to install, and their verdicts are not tests.
_CHORES = re.compile(
    r"mypy|pytest-mypy-plugins|pyright|ruff|black|isort|pylint|flake8(-.*)?|types-.*|pre-commit.*|tox(-.*)?|nox"
    r"|twine|codecov|coveralls|.*sphinx.*|mkdocs.*|furo|towncrier|bump.*version|pip-tools|ipdb"
)
_PLUGINS = {
    r"--cov\b|--no-cov": "pytest-cov",
    r"(?<![\w-])-n[ =]?(auto|logical|\d)|--numprocesses|--dist\b": "pytest-xdist",
    r"--timeout|'timeout'": "pytest-timeout",
    r"--benchmark-": "pytest-benchmark",
    r"asyncio[-_]mode": "pytest-asyncio",
    r"--reruns": "pytest-rerunfailures",
    r"--flake8": "pytest-flake8",
    r"--mypy\b(?!-)": "pytest-mypy",
    r"--mypy-": "pytest-mypy-plugins",
    r"--ds\b|(?i:django_settings_module)": "pytest-django",
}
INSTALLERS = {"poetry", "pdm", "uv", "hatch", "pipenv", "pip", "setuptools", "wheel"}
# Only these are inferred from an import: in general a module's name may be a stranger's package.
_HELPERS = re.compile(rb"^(?:import|from) (mock|hypothesis|freezegun|parameterized|pytest_asyncio|pytest_mock)\b", re.M)


@dataclass(frozen=True)
class Needs:
    requirements: list[str]
    extras: list[str]
    """The project's own, which only its built metadata lists for certain."""
    folders: list[str]
    """Projects of the tree that are required by their path."""
    unnamed: list[str]
    """Addresses that are required without a name."""


def parsed(texts: Iterable[str]) -> Iterator[Requirement]:
    """Without options and logins. A package at a path is said to be `NOWHERE`, so that no index is asked for it."""
    for text in texts:
        if line := located(text):
            url = address(line.place)
            if url and not line.name:
                continue
            text = f"{line.likely_name}{line.extras} @ {url or NOWHERE + line.likely_name} {line.marker}"
        with suppress(InvalidRequirement):
            requirement = Requirement(bare(text))
            requirement.name = canonicalize_name(requirement.name)
            yield requirement


def marker_facts(python: str) -> dict[str, str]:
    """The sandbox, as markers see it."""
    versions = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}
    return versions | {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}


def folder_at(project: Project, place: str) -> str | None:
    """The folder of the tree's project that `place` means, if it means one."""
    if not (path := relative_path(place)):
        return None
    folder = join(project.folder, path)
    return folder if folder == project.folder or Project(project.tree, folder).is_declared else None


def needs_of(project: Project, wanted: Collection[str]) -> Needs:
    """`wanted` names further extras and groups. A project that lists nothing for tests gets what it lists for developers."""
    groups = groups_of(project)
    tox_requirements, tox_names = tox_of(project)
    names = {*_FOR_TESTS, *tox_names, *map(canonicalize_name, wanted)}
    from_tox = {requirement.name for requirement in without_chores(parsed(tox_requirements))} - INSTALLERS
    if not (from_tox or names & {*groups, *project.extras}):
        names |= set(_FOR_DEVELOPERS)
    listed = [*tox_requirements, *(text for name in names for text in groups.get(name, []))]
    if not project.dependencies:
        listed += file_lines(project, "requirements.txt")
        listed += poetry_requirements(table(project.toml("Pipfile"), "packages"))
    folders, unnamed = [], []
    for position, line in enumerate(map(located, listed)):
        if line and (folder := folder_at(project, line.place)):
            folders.append(folder)
            # The project itself is there anyway, so only its extras are news.
            name = Project(project.tree, folder).name if line.extras or folder != project.folder else ""
            listed[position] = name and name + line.extras
        elif line and not line.name and address(line.place) and not _CHORES.fullmatch(line.likely_name):
            unnamed.append(address(line.place))
    found = [*without_chores(parsed(listed)), *parsed(["pytest", *_plugins(project), *_helpers(project)])]
    return Needs(sorted(set(map(str, found))), sorted(names), sorted(set(folders)), sorted(set(unnamed)))


def without_chores(requirements: Iterable[Requirement]) -> list[Requirement]:
    return [r for r in requirements if not _CHORES.fullmatch(r.name)]


def groups_of(project: Project, *, files: bool = True) -> dict[str, list[str]]:
    """Every named list of requirements, other than the extras."""
    tool, standard = table(project.pyproject, "tool"), table(project.pyproject, "dependency-groups")
    poetry = table(tool, "poetry", "group")
    hatch = table(tool, "hatch", "envs") | table(project.toml("hatch.toml"), "envs")
    listed = [
        *((name, _group(standard, name)) for name in standard),
        *((name, poetry_requirements(table(poetry, name, "dependencies"))) for name in poetry),
        *((name, lines(value)) for name, value in table(tool, "pdm", "dev-dependencies").items()),
        *((name.removeprefix("hatch-"), lines(dig(hatch, name, "dependencies"))) for name in hatch),
        ("test", lines(dig(hatch, "hatch-test", "extra-dependencies"))),
        ("test", lines(project.field("tests_require"))),
        ("dev", lines(dig(tool, "uv", "dev-dependencies"))),
        ("dev", poetry_requirements(table(tool, "poetry", "dev-dependencies"))),
        ("dev", poetry_requirements(table(project.toml("Pipfile"), "dev-packages"))),
    ]
    for path in project.tree if files else ():
        if path.endswith(".txt") and is_below(path, project.folder):
            name = posixpath.relpath(path, project.folder)
            if match := _FILE.fullmatch(name):
                listed.append((match[1] or match[2], file_lines(project, name)))
    groups: dict[str, list[str]] = {}
    for name, texts in listed:
        if texts:
            groups.setdefault(canonicalize_name(name), []).extend(texts)
    return groups


def _group(groups: dict[str, Any], name: str) -> list[str]:
    items = groups[name] if isinstance(groups.get(name), list) else []
    others = {other: value for other, value in groups.items() if other != name}
    included = (str(item.get("include-group")) for item in items if isinstance(item, dict))
    return [*lines(items), *(text for other in included for text in _group(others, other))]


def file_lines(project: Project, name: str, seen: Collection[str] = (), *, constraints: bool = False) -> list[str]:
    """With those of the files that it includes, by `-r` or, if `constraints`, also by `-c`."""
    texts = lines(re.sub(r"\\\r?\n", " ", project.text(name))) if name not in seen else []
    return _with_includes(project, texts, constraints, posixpath.dirname(name), [*seen, name])


def _with_includes(
    project: Project, texts: list[str], constraints: bool, folder: str = "", seen: Collection[str] = ()
) -> list[str]:
    found = []
    for text in texts:
        match = re.match(r"(?:-r|--requirement|(-c|--constraint))[ =]*(\S+)", text)
        if match and (constraints or not match[1]):
            found += file_lines(project, join(folder, match[2]), seen, constraints=constraints)
        else:
            found.append(text)
    return found


def tox_of(project: Project, *, constraints: bool = False) -> tuple[list[str], list[str]]:
    """The default environment's requirements, and the extras and groups that it names."""
    sections = project.ini("tox.ini")
    native = table(project.toml("tox.toml") or dig(project.pyproject, "tool", "tox"), "env_run_base")

    def setting(name: str) -> list[str]:
        value = dig(sections, "testenv", name) or native.get(name)
        text = re.sub(r"\{\[(.+?)\](\w+)\}", lambda m: dig(sections, m[1], m[2]) or "", "\n".join(lines(value)))
        text = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", re.sub(r"\{(toxinidir|tox_root)\}/", "./", text))
        # A line for some environments only is taken if it is for the plain tests, or for all but some others.
        text = re.sub(r"^(tests?|py3?|![\w.]+(-![\w.]+)*): +", "", text, flags=re.M)
        return [line for line in lines(text) if not re.match(r"[\w{}!,.-]+:\s", line)]

    names = re.findall(r"[\w.-]+", " ".join(setting("extras") + setting("dependency_groups")))
    return _with_includes(project, setting("deps"), constraints), list(map(canonicalize_name, names))


def _plugins(project: Project) -> list[str]:
    """Those without which pytest would refuse the project's settings."""
    tool = table(project.pyproject, "tool", "pytest")
    places = [
        *(table(project.ini(name), "pytest") for name in ("pytest.ini", ".pytest.ini", "tox.ini")),
        *(table(project.toml(name), "pytest") for name in ("pytest.toml", ".pytest.toml")),
        *(table(project.setup_cfg, "tool:pytest"), table(tool, "ini_options"), tool),
    ]
    text = " ".join(f"{list(place)} {' '.join(lines(place.get('addopts')))}" for place in places)
    required = [word for place in places for line in lines(place.get("required_plugins")) for word in line.split()]
    return [*required, *(plugin for pattern, plugin in _PLUGINS.items() if re.search(pattern, text))]


def _helpers(project: Project) -> set[str]:
    code = [path for path in project.tree if path.endswith(".py") and is_below(path, project.folder)]
    tests = (project.tree[path].data for path in code if paths.FILES.own_role(path) == "test")
    own = {part.removesuffix(".py") for path in code for part in path.split("/")}
    return {name.decode() for data in tests for name in _HELPERS.findall(data)} - own
