"""Python, behind the seam."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from fixbench.languages.base import Change, Outcome, Plan, Resolved, Role, Scope, Suite, SuiteRun
from fixbench.languages.python import index, installer, interpreters, paths, plan, prepare, runner, symbols
from fixbench.languages.python.recipe import options_of
from fixbench.languages.python.syntax import SYNTAX
from fixbench.languages.syntax import Syntax
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree

if TYPE_CHECKING:
    from fixbench.languages.export import Exporter

# An address, a temporary path, or the time to the microsecond.
_CHANGEABLE = re.compile(
    r" at 0x[0-9a-f]{6,}|/tmp/(tmp\w{8}|fixbench-|pytest)|\d\d:\d\d:\d\d\.(?!(\d)\2{5}|123456|0000)\d{6}"
)


class Python:
    name = "python"
    dockerfile = "python.Dockerfile"
    syntax: Syntax = SYNTAX
    tools_source = ""

    def owns(self, path: str) -> bool:
        return paths.is_code(path)

    def role(self, path: str) -> Role | None:
        return paths.role(path)

    def plan(self, change: Change, settings: RepoSettings, scope: Scope) -> Plan:
        return plan.plan(change, settings, scope)

    def locate(self, environment: Environment, cache: Path) -> Path:
        wishes = options_of(environment).wishes
        return interpreters.locate(environment.toolchain, wishes.requires_python if wishes else None)

    def installed(self) -> str:
        return interpreters.installed()

    def network_settings(self) -> dict[str, str]:
        return index.network_settings()

    def prepare_tools(self, sandbox: Sandbox) -> list[str]:
        installer.get_uv(sandbox)
        return []

    def prepare(self, sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
        return prepare.prepare(sandbox, environment, tree, date)

    def family(self, environment: Environment) -> str | None:
        return None

    def enter(self, sandbox: Sandbox, environment: Environment) -> None:
        runner.enter(sandbox)

    def build(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ) -> Suite:
        return runner.PythonSuite(sandbox, environment, tree, targets, muted)

    def tidy(self, sandbox: Sandbox, environment: Environment, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
        return {}

    def exporter(self) -> "Exporter":
        from fixbench.languages.python import export

        return export

    def parent(self, test: str) -> str | None:
        path, _, name = test.partition("::")
        return f"{path}::{name.partition('[')[0]}" if "[" in name else None

    def has_unstable_name(self, test: str) -> bool:
        return bool(_CHANGEABLE.search(test.partition("::")[2]))

    def another_day(self, sandbox: Sandbox) -> dict[str, str]:
        folder, plugin = f"{sandbox.work}/clock", files(__package__).joinpath("inside/another_day.py")
        sandbox.put(folder, {"fixbench_another_day.py": File(plugin.read_bytes())})
        path = ":".join(filter(None, [folder, sandbox.variables.get("PYTHONPATH")]))
        return {"PYTHONPATH": path, "PYTEST_PLUGINS": "fixbench_another_day"}

    def changed_tests(self, change: Change, tests: Mapping[str, Outcome]) -> set[str]:
        changed = set()
        for path in change.tests:
            if self.owns(path) and path in change.green:
                before = change.start[path].data if path in change.start else b""
                names = symbols.changed_definitions(before, change.green[path].data).keys()
                changed |= {t for t, o in tests.items() if o.unit == path and (not before or _function(t) in names)}
        return changed

    def new_symbols(self, change: Change, red: SuiteRun) -> list[str]:
        return symbols.new_symbols(change, red)

    def is_test_code(self, path: str) -> bool:
        return paths.is_test_module(path)

    def test_target(self, path: str) -> str:
        return path

    def tests_in(self, path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
        return {test for test, outcome in tests.items() if outcome.unit == path}

    def new_test_path(self, neighbour: str) -> str:
        return paths.join(posixpath.dirname(neighbour), "test_reported_issue.py")


def _function(test: str) -> str:
    """`Class.test` for `file::Class::test[case]`."""
    return test.partition("::")[2].partition("[")[0].replace("::", ".")
