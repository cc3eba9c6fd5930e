"""How a Django project starts its tests."""

import posixpath
import re
from collections.abc import Collection, Sequence

from fixbench.languages.paths import is_below
from fixbench.languages.python import paths
from fixbench.languages.python.manifests import Project
from fixbench.languages.python.recipe import Django

_SCRIPTS = ("manage.py", "runtests.py", "run_tests.py", "tests/manage.py", "tests/runtests.py")
_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py", "tests/settings/__init__.py")
_FOR_TESTS = re.compile(r"\w+/(settings[/_]test(s|ing)?|test_settings)\.py")
_STARTS_TESTS = re.compile(r"get_runner|DiscoverRunner|execute_from_command_line|call_command")
_NAMED = re.compile(r"""(?:--settings[= ]|--ds[= ]|DJANGO_SETTINGS_MODULE['"]?\]? *[,=] *)['"]?([\w.]+)""")
_IN_CI = re.compile(r"(manage\.py|django(-admin)?) test\b|runtests\.py")
_MANAGE = re.compile(r"(?!(tests?|examples?|docs?|demo|sandbox)[^/]*/)([\w.-]+/){0,2}manage\.py")


def test_paths(tree: Collection[str]) -> list[str]:
    """A Django project's tests, and the script that starts them, sit among its source."""
    scripts = sorted(path for path in tree if path == "runtests.py" or _MANAGE.fullmatch(path))
    return scripts + ["*/test.py", "*/tests.py", "*/tests_*.py"] * any(path.endswith("manage.py") for path in scripts)


def folder_of(project: Project, tests: Sequence[str]) -> str:
    """Where the tests start: the project's folder, or one below it that has manage.py and holds the tests."""
    folders = (posixpath.dirname(path) for path in project.tree if path.endswith("/manage.py"))
    holding = (f for f in folders if is_below(f, project.folder) and any(is_below(t, f) for t in tests))
    return min((f for f in holding if not paths.TEST_FOLDER.search(f"{f}/")), key=len, default=project.folder)


def django_of(project: Project, folder: str, requirements: Sequence[str], commands: Sequence[str]) -> Django | None:
    """None where there is no Django, or where the project's own pytest settings set it up."""
    start = Project(project.tree, folder)
    configs = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
    config = "\n".join(holder.text(name) for holder in (project, start) for name in configs)
    if re.search(r"(?is)\[(tool[.:])?pytest[^\]]*\]((?!\n\[).)*(django_settings_module|--ds\b)", config):
        return None
    script = next((name for name in _SCRIPTS if _STARTS_TESTS.search(start.text(name))), "")
    script = "" if "pytest" in start.text(script) else script
    named = [match[1] for match in map(_NAMED.search, reversed(commands)) if match]
    files = [paths.module_name(name, ["."]) for name in _SETTINGS if "INSTALLED_APPS" in start.text(name)]
    has_plugin = any(text.startswith("pytest-django") for text in requirements)
    if has_plugin and not any(map(_IN_CI.search, commands)):
        if any("settings.configure" in start.text(name) for name in ("conftest.py", "tests/conftest.py")):
            return None
        settings = [*named, *_NAMED.findall(start.text(script)), *files]
        return Django(settings=settings[0]) if settings else None
    if script:
        if script == "manage.py" and "DJANGO_SETTINGS_MODULE" not in start.text(script):
            found = (posixpath.relpath(path, folder) for path in sorted(project.tree) if "settings" in path)
            named += [paths.module_name(path, ["."]) for path in found if _FOR_TESTS.fullmatch(path)]
        return Django(command=[script, *["test"] * script.endswith("manage.py")], settings=next(iter(named), ""))
    by_pytest = any(re.search(r"\bpy\.?test\b", line) and "install" not in line for line in commands)
    by_pytest |= any("django" in start.text(name) for name in ("conftest.py", "tests/conftest.py"))
    settings = [] if by_pytest else [*named, *files]
    return Django(command=["-m", "django", "test"], settings=settings[0]) if settings else None
