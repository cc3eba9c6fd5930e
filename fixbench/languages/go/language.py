"""Go, behind the seam."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from fixbench.languages.base import Change, Outcome, Plan, Resolved, Role, Scope, Suite, SuiteRun
from fixbench.languages.export import Exporter
from fixbench.languages.go import plan, prepare, symbols, toolchain
from fixbench.languages.go.command import OFFLINE, GoModule, options_of, set_up
from fixbench.languages.go.imports import with_imports_of
from fixbench.languages.go.layout import Modules, folder_of, is_below, join
from fixbench.languages.go.runner import JUDGE, GoSuite
from fixbench.languages.go.syntax import SYNTAX
from fixbench.languages.syntax import Syntax
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import Tree

TEST_SIDE = re.compile(
    r"_test\.go$|(^|/)(testdata|tests?|test[-_]?(utils?|helpers?|lib|env|suite|support)|[^/]*[-_]tests?)/"
    r"|(^|/)internal/(.*/)?(testing|assert|require)/"
)
OLD_MANIFEST = re.compile(r"(^|/)(Gopkg\.(toml|lock)|glide\.(yaml|lock))$|(^|/)Godeps/")
_CHANGEABLE = re.compile(r"#\d\d|0x[0-9a-f]{6,}|/tmp/|m=\+\d|(127\.0\.0\.1|localhost):[3-6]\d{4}")
# Links into the read-only cache: a copy that costs no space, and that no other sandbox sees.
# Go drops entries that look five days unused, unless trim.txt says that it just did.
_LINK_CACHE = """
cp -Rs "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -R "$1" "$2"; }
rm -f "$2/trim.txt"; date +%s > "$2/trim.txt"
"""


class Go:
    name = "go"
    dockerfile = "go.Dockerfile"
    syntax: Syntax = SYNTAX
    tools_source = JUDGE.decode()

    def owns(self, path: str) -> bool:
        return path.endswith(".go")

    def role(self, path: str) -> Role | None:
        if "testdata" in path.split("/") and not path.startswith("vendor/"):
            return "test"
        if plan.is_manifest(path) or OLD_MANIFEST.search(path):
            return "setup"
        return "test" if TEST_SIDE.search(path) else "source" if self.owns(path) else None

    def plan(self, change: Change, settings: RepoSettings, scope: Scope) -> Plan:
        return plan.plan(change, settings, scope)

    def locate(self, environment: Environment, cache: Path) -> Path:
        options = options_of(environment)
        return toolchain.locate(options.needs, exactly=bool(options.pinned))

    def installed(self) -> str:
        return toolchain.installed()

    def network_settings(self) -> dict[str, str]:
        return toolchain.network_settings()

    def prepare_tools(self, sandbox: Sandbox) -> list[str]:
        return prepare.prepare_tools(sandbox)

    def prepare(self, sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
        return prepare.prepare(sandbox, environment, tree, date)

    def family(self, environment: Environment) -> str | None:
        options = options_of(environment)
        # A released copy of the project would show its later fixes to the tasks whose environments were built on it.
        if any(is_below(name.partition("@")[0], options.root) for name in environment.dependencies):
            return None
        return " ".join([environment.workdir, *options.modules])

    def enter(self, sandbox: Sandbox, environment: Environment) -> None:
        set_up(sandbox, f"{sandbox.work}/cache")
        sandbox.variables |= OFFLINE
        sandbox.script(_LINK_CACHE, f"{sandbox.env}/cache", f"{sandbox.work}/cache")

    def build(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ) -> Suite:
        return GoSuite(sandbox, environment, tree, targets, muted)

    def tidy(self, sandbox: Sandbox, environment: Environment, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
        modules = Modules(tree, options_of(environment).root)
        tidied = {}
        for path in filter(self.owns, paths):
            module = GoModule(sandbox, environment, modules.owner(folder_of(path)).folder)
            command = [f"{sandbox.env}/bin/goimports", f"{sandbox.cwd}/{path}"]
            done = sandbox.run(command, cwd=module.cwd, variables=module.variables(), stderr=False)
            # A file that does not parse is the compiler's to describe.
            if done.code == 0 and (mended := with_imports_of(tree[path].data, done.output)) != tree[path].data:
                tidied[path] = mended
        return tidied

    def exporter(self) -> Exporter:
        from fixbench.languages.go import export

        return export

    def parent(self, test: str) -> str | None:
        package, _, name = test.partition("::")
        return f"{package}::{name.rpartition('/')[0]}" if "/" in name else None

    def has_unstable_name(self, test: str) -> bool:
        return bool(_CHANGEABLE.search(test.partition("::")[2]))

    def another_day(self, sandbox: Sandbox) -> dict[str, str]:
        return {}

    def changed_tests(self, change: Change, tests: Mapping[str, Outcome]) -> set[str]:
        changed = set()
        for path in change.tests:
            if self.is_test_code(path) and path in change.green:
                before = change.start[path].data if path in change.start else None
                changed |= _named(symbols.changed_tests(before, change.green[path].data), path, tests)
        return changed

    def new_symbols(self, change: Change, red: SuiteRun) -> list[str]:
        hidden = {path: change.green[path].data for path in change.tests if self.owns(path) and path in change.green}
        return symbols.new_symbols(change.start, change.green, hidden) if red.diagnostics else []

    def is_test_code(self, path: str) -> bool:
        return path.endswith("_test.go")

    def test_target(self, path: str) -> str:
        return plan.target(folder_of(path))

    def tests_in(self, path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
        return _named(symbols.changed_tests(None, source), path, tests)

    def new_test_path(self, neighbour: str) -> str:
        return join(folder_of(neighbour), "reported_issue_test.go")


def _named(functions: Collection[str], path: str, tests: Mapping[str, Outcome]) -> set[str]:
    """The tests, subtests included, of these functions in this file's package."""
    unit = plan.target(folder_of(path))
    return {
        test
        for test, outcome in tests.items()
        if outcome.unit == unit and test.partition("::")[2].partition("/")[0] in functions
    }
