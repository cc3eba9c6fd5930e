"""What the judge is told to run for a tree and its targets, and its findings made ready to read."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from importlib.resources import files
from typing import Any

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Judge, SuiteRun
from fixbench.languages.javascript import paths
from fixbench.languages.javascript.commands import Command, command_of
from fixbench.languages.javascript.packages import Package, builds_for, packages_of
from fixbench.languages.javascript.plan import home_of
from fixbench.languages.javascript.prepare import installed_in, set_path
from fixbench.languages.javascript.recipe import options_of
from fixbench.languages.judge import run_tests, summary
from fixbench.languages.paths import is_below, join
from fixbench.sandbox.backend import ENV, WORK
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import shortened

_INSIDE = (
    "judge.js",
    "launch.js",
    "link.js",
    "events.js",
    "must_fail.js",
    "jest.js",
    "vitest.mjs",
    "mocha.js",
    "node.js",
)
_OFFLINE = {
    "CI": "true",  # A missing snapshot then fails, instead of being written.
    "NO_COLOR": "1",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "npm_config_manage_package_manager_versions": "false",
    "YARN_IGNORE_PATH": "1",
    "BABEL_DISABLE_CACHE": "1",
}
_NOISE = re.compile(
    r"\x1b\[[\d;]*m|^ +at .*(node_modules/|node:|/runner/\w+\.js|<anonymous>\)$).*\n|^Node\.js v.*\n", re.M
)
_PLACE = re.compile(r"([^\s:()'\"]+\.[cm]?[jt]sx?)(?::|: [^\n]*\()(\d+)")
_OUTPUT_CHARS = 4000


def set_variables(sandbox: Sandbox, environment: Environment) -> None:
    set_path(sandbox, environment)
    sandbox.variables |= _OFFLINE


def enter(sandbox: Sandbox, environment: Environment) -> None:
    set_variables(sandbox, environment)
    inside = files(__package__).joinpath("inside")
    sandbox.put(f"{sandbox.work}/runner", {name: File(inside.joinpath(name).read_bytes()) for name in _INSIDE})


def by_hand(sandbox: Sandbox, environment: Environment) -> str:
    sandbox.must(["node", f"{sandbox.work}/runner/link.js", installed_in(sandbox), sandbox.cwd])
    root = options_of(environment).root
    return f"cd {shlex.quote(root)} && " * (root != ".") + "npm test"


class JavaScriptSuite:
    """A target is a package's folder, a test file, or for building alone a tsconfig.json or a package.json."""

    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ):
        self._sandbox, self._tree = sandbox, tree
        tests, wanted = paths.test_files(tree), [target for target in targets if target not in muted]
        test_side = [path for path in tree if paths.FILES.role_of(path) == "test" and paths.CODE.search(path)]
        self._steps = list(_steps(tree, tests, wanted, muted))
        plan = {
            "tree": sandbox.cwd,
            "installed": installed_in(sandbox),
            "cache": f"{sandbox.work}/cache",
            "usualPaths": [(sandbox.work, WORK), (sandbox.env, ENV)],
            "tests": tests,
            "guarded": [path for path in tree if tree[path].is_regular and _is_guarded(path)],
            "testSide": test_side,
            "muted": sorted(muted),
            "steps": self._steps,
        }
        # The project's NODE_OPTIONS may load its code.
        self.judge = Judge(["env", "-u", "NODE_OPTIONS", "node", f"{sandbox.work}/runner/judge.js"], plan)

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun()
        run_tests(self._sandbox, self.judge, result, timeout, decisive, self._clean)
        result.diagnostics = list(map(self._located, dict.fromkeys(result.diagnostics)))
        # Types that were sound once need no second check.
        self._steps[:] = [step for step in self._steps if "tsconfig" not in step or step["unit"] in result.broken]
        result.log = self._clean(result.log) + summary(result)
        return result

    def _located(self, diagnostic: Diagnostic) -> Diagnostic:
        path, line = next(((p, int(n)) for p, n in _PLACE.findall(diagnostic.message) if p in self._tree), ("", 0))
        return Diagnostic(diagnostic.unit, diagnostic.message.removeprefix(f"{path}:{line}: ").strip(), path, line)

    def _clean(self, text: str) -> str:
        text = re.sub(rf"(file://)?{re.escape(self._sandbox.cwd)}/", "", f"{text.rstrip()}\n" if text else "")
        return shortened(_NOISE.sub("", text).replace(self._sandbox.tmp, "/tmp"), _OUTPUT_CHARS)


def _is_guarded(path: str) -> bool:
    """The tests' code and snapshots. A test may write its own fixtures."""
    is_code = paths.CODE.search(path) and paths.FILES.role_of(path) == "test" and "fixture" not in path
    return bool(is_code) or path.endswith(".snap")


def _steps(tree: Tree, tests: list[str], wanted: list[str], muted: Collection[str]) -> Iterator[dict[str, Any]]:
    """The builds, the compiler, and then one run for each package."""
    packages = packages_of(tree)
    named = {path: home.folder for path in wanted if path in tests and (home := home_of(path, packages, tests))}
    suites = [packages[folder] for folder in dict.fromkeys([*filter(packages.__contains__, wanted), *named.values()])]
    own = {each.folder: [path for path in tests if is_below(path, each.folder)] for each in suites}
    for folder, script in dict.fromkeys(
        step for each in suites for step in builds_for(each, packages, own[each.folder], list(named))
    ):
        unit = BUILD + join(folder, "package.json")
        yield {"folder": folder, "script": script, "unit": unit if unit in wanted else ""}
    for unit in wanted:
        if unit.startswith(BUILD) and (path := unit.removeprefix(BUILD)).endswith("tsconfig.json") and path in tree:
            yield {"folder": posixpath.dirname(path), "tsconfig": path, "unit": unit}
    for each in suites:
        if not (command := command_of(each, tests)):
            continue
        asked = [path for path, folder in named.items() if folder == each.folder]
        usual = _usual(each, command, own[each.folder]) if each.folder in wanted else []
        if chosen := [path for path in sorted({*usual, *asked}) if path not in muted]:
            yield {
                "folder": each.folder,
                "runner": command.runner,
                "flags": command.flags,
                "patterns": command.patterns,
                "nodeFlags": command.node_flags,
                "variables": command.variables,
                "files": chosen,
                "named": asked,
                "whole": chosen == own[each.folder],
                "units": [each.folder] * (each.folder in wanted),
            }


def _usual(package: Package, command: Command, tests: list[str]) -> list[str]:
    """Those that the project's command may run. All but Node's own runner then choose among them by their settings."""
    if command.runner == "mocha":
        return tests
    inside = {path: posixpath.relpath(path, package.folder) for path in tests}
    if not command.patterns:
        plain = [path for path in tests if not paths.TYPED.search(path)]
        return (plain or tests) if command.runner == "node" else tests
    patterns = [re.sub(r"\{.*?\}|[?@+]\(.*?\)|\*\*/", "*", each.removeprefix("./")) for each in command.patterns]
    return [path for path in tests if any(fnmatch.fnmatchcase(inside[path], f"*{each}*") for each in patterns)] or tests
