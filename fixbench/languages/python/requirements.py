"""What a project's tests need installed, from wherever it keeps that."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from fixbench.languages.python import paths
from fixbench.languages.python.manifests import Project, dig, lines, poetry_requirements, table

_FOR_TESTS = ("test", "tests", "testing", "pytest", "unit-tests")
_FOR_DEVELOPERS = ("dev", "devel", "develop", "development", "ci", "default")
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
_INSTALLERS = {"poetry", "pdm", "uv", "hatch", "pipenv", "pip", "setuptools", "wheel"}
# Only these are inferred from an import: in general a module's name may be a stranger's package.
_HELPERS = re.compile(rb"^(?:import|from) (mock|hypothesis|freezegun|parameterized|pytest_asyncio|pytest_mock)\b", re.M)


@dataclass(frozen=True)
class Needs:
    requirements: list[str]
    extras: list[str]
    """The project's own, which only its built metadata lists for certain."""


def parsed(texts: Iterable[str]) -> Iterator[Requirement]:
    """Those that name a package on an index or at an https address. Options and local paths are left out."""
    for text in texts:
        with suppress(InvalidRequirement):
            requirement = Requirement(re.split(r"(?:^|\s)(?:#|--hash)", text)[0].strip())
            requirement.name = canonicalize_name(requirement.name)
            if re.fullmatch(r"(git\+)?https://[^\s@/]+/\S*|", requirement.url or ""):
                yield requirement


def needs_of(project: Project, wanted: Collection[str]) -> Needs:
    """`wanted` names further extras and groups. A project that lists nothing for tests gets what it lists for developers."""
    groups = _groups(project)
    tox_requirements, tox_names = _tox(project)
    names = {*_FOR_TESTS, *tox_names, *map(canonicalize_name, wanted)}
    from_tox = {requirement.name for requirement in without_chores(parsed(tox_requirements))} - _INSTALLERS
    if not (from_tox or names & {*groups, *project.extras}):
        names |= set(_FOR_DEVELOPERS)
    listed = [*tox_requirements, *(text for name in names for text in groups.get(name, []))]
    if not project.dependencies:
        listed += _file(project, "requirements.txt") + poetry_requirements(table(project.toml("Pipfile"), "packages"))
    found = [*without_chores(parsed(listed)), *parsed(["pytest", *_plugins(project), *_helpers(project)])]
    return Needs(sorted(set(map(str, found))), sorted(names))


def without_chores(requirements: Iterable[Requirement]) -> list[Requirement]:
    return [r for r in requirements if not _CHORES.fullmatch(r.name)]


def _groups(project: Project) -> dict[str, list[str]]:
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
    for path in project.tree:
        if path.endswith(".txt") and paths.is_below(path, project.folder):
            name = posixpath.relpath(path, project.folder)
            if match := _FILE.fullmatch(name):
                listed.append((match[1] or match[2], _file(project, name)))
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


def _file(project: Project, name: str, seen: Collection[str] = ()) -> list[str]:
    texts = lines(re.sub(r"\\\r?\n", " ", project.text(name))) if name not in seen else []
    return _with_includes(project, texts, posixpath.dirname(name), [*seen, name])


def _with_includes(project: Project, texts: list[str], folder: str = "", seen: Collection[str] = ()) -> list[str]:
    found = []
    for text in texts:
        if match := re.match(r"(?:-r|--requirement)[ =]*(\S+)", text):
            found += _file(project, paths.join(folder, match[1]), seen)
        elif match := re.fullmatch(r"(?:-e *)?\./?(\[.*\])", text):
            found.append(project.name + match[1])
        elif match := re.match(r"(?:-e *)?(git\+https://[^#\s]+)#egg=([\w.-]+)", text):
            found.append(f"{match[2]} @ {match[1]}")
        else:
            found.append(text)
    return found


def _tox(project: Project) -> tuple[list[str], list[str]]:
    """The default environment's requirements, and the extras and groups that it names."""
    sections = project.ini("tox.ini")
    native = table(project.toml("tox.toml") or dig(project.pyproject, "tool", "tox"), "env_run_base")

    def setting(name: str) -> list[str]:
        value = dig(sections, "testenv", name) or native.get(name)
        text = re.sub(r"\{\[(.+?)\](\w+)\}", lambda m: dig(sections, m[1], m[2]) or "", "\n".join(lines(value)))
        text = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", re.sub(r"\{(toxinidir|tox_root)\}/", "", text))
        # A line for some environments only is taken if it is for the plain tests, or for all but some others.
        text = re.sub(r"^(tests?|py3?|![\w.]+(-![\w.]+)*): +", "", text, flags=re.M)
        return [line for line in lines(text) if not re.match(r"[\w{}!,.-]+:\s", line)]

    names = re.findall(r"[\w.-]+", " ".join(setting("extras") + setting("dependency_groups")))
    return _with_includes(project, setting("deps")), list(map(canonicalize_name, names))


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
    code = [path for path in project.tree if path.endswith(".py") and paths.is_below(path, project.folder)]
    tests = (project.tree[path].data for path in code if paths.role(path) == "test")
    own = {part.removesuffix(".py") for path in code for part in path.split("/")}
    return {name.decode() for data in tests for name in _HELPERS.findall(data)} - own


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
