"""Go, behind the seam."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from fixbench.languages.base import Analysis, Builder, Change, Language, Outcome, SuiteRun, TestRunner
from fixbench.languages.go import export, plan, prepare, symbols, toolchain
from fixbench.languages.go.command import OFFLINE, GoModule, options_of, set_up
from fixbench.languages.go.grammar import GRAMMAR
from fixbench.languages.go.imports import with_imports_of
from fixbench.languages.go.layout import Modules, folder_of, is_below, join
from fixbench.languages.go.runner import JUDGE, GoSuite
from fixbench.languages.go.syntax import SYNTAX
from fixbench.languages.roles import FileRules
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import Tree

_CODE = re.compile(r"\.go$")
_TEST_SIDE = re.compile(
    r"_test\.go$|(^|/)(testdata|tests?|test[-_]?(utils?|helpers?|lib|env|suite|support)|[^/]*[-_]tests?)/"
    r"|(^|/)internal/(.*/)?(testing|assert|require)/"
)
FILES = FileRules(
    code=_CODE,
    roles=[
        (re.compile(r"^(?!vendor/)(?s:.*/)?testdata(/|$)"), "test"),
        (plan.MANIFEST, "setup"),
        (re.compile(r"(^|/)(Gopkg\.(toml|lock)|glide\.(yaml|lock))$|(^|/)Godeps/"), "setup"),
        (_TEST_SIDE, "test"),
        (_CODE, "source"),
    ],
    collects=lambda path: path.endswith("_test.go"),
)
_CHANGEABLE = re.compile(r"#\d\d|0x[0-9a-f]{6,}|/tmp/|m=\+\d|(127\.0\.0\.1|localhost):[3-6]\d{4}")
# Links into the read-only cache: a copy that costs no space, and that no other sandbox sees.
# Go drops entries that look five days unused, unless trim.txt says that it just did.
_LINK_CACHE = """
cp -Rs "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -R "$1" "$2"; }
rm -f "$2/trim.txt"; date +%s > "$2/trim.txt"
"""


def _locate(environment: Environment) -> Path:
    options = options_of(environment)
    return toolchain.locate(options.needs, exactly=bool(options.pinned))


def _family(environment: Environment) -> str | None:
    options = options_of(environment)
    # A released copy of the project would show its later fixes to the tasks whose environments were built on it.
    if any(is_below(name.partition("@")[0], options.root) for name in environment.dependencies):
        return None
    return " ".join([environment.workdir, *options.modules])


def _enter(sandbox: Sandbox, environment: Environment) -> None:
    set_up(sandbox, f"{sandbox.work}/cache")
    sandbox.variables |= OFFLINE
    sandbox.script(_LINK_CACHE, f"{sandbox.env}/cache", f"{sandbox.work}/cache")


def _by_hand(sandbox: Sandbox, environment: Environment) -> str:
    folders = options_of(environment).modules
    folder = "." if "." in folders else next(iter(folders), ".")
    own = GoModule(sandbox, environment, folder).variables()
    sandbox.variables |= {name: own[name] for name in ("GOFLAGS", "GO111MODULE", "GOWORK")}
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + "go test -vet=off ./..."


def _tidy(sandbox: Sandbox, environment: Environment, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
    modules = Modules(tree, options_of(environment).root)
    tidied = {}
    for path in filter(FILES.owns, paths):
        module = GoModule(sandbox, environment, modules.owner(folder_of(path)).folder)
        command = [f"{sandbox.env}/bin/goimports", f"{sandbox.cwd}/{path}"]
        done = sandbox.run(command, cwd=module.cwd, variables=module.variables(), stderr=False)
        # A file that does not parse is the compiler's to describe.
        if done.code == 0 and (mended := with_imports_of(tree[path].data, done.output)) != tree[path].data:
            tidied[path] = mended
    return tidied


def _parent(test: str) -> str | None:
    package, _, name = test.partition("::")
    return f"{package}::{name.rpartition('/')[0]}" if "/" in name else None


def _changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    changed = set()
    for path in change.tests:
        if FILES.is_test_code(path) and path in change.green:
            before = change.start[path].data if path in change.start else None
            changed |= _named(symbols.changed_tests(before, change.green[path].data), path, tests)
    return changed


def _new_symbols(change: Change, red: SuiteRun) -> list[str]:
    hidden = {path: change.green[path].data for path in change.tests if FILES.owns(path) and path in change.green}
    return symbols.new_symbols(change.start, change.green, hidden) if red.diagnostics else []


def _named(functions: Collection[str], path: str, tests: Mapping[str, Outcome]) -> set[str]:
    """The tests, subtests included, of these functions in this file's package."""
    unit = plan.target(folder_of(path))
    return {
        test
        for test, outcome in tests.items()
        if outcome.unit == unit and test.partition("::")[2].partition("/")[0] in functions
    }


GO = Language(
    "go",
    FILES,
    Builder(
        plan=plan.plan,
        dockerfile="go.Dockerfile",
        prepare=prepare.prepare,
        enter=_enter,
        locate=_locate,
        installed=toolchain.installed,
        prepare_tools=prepare.prepare_tools,
        tools_source=JUDGE.decode(),
        network_settings=toolchain.network_settings,
        mirror_variables=list(toolchain.NETWORK),
        family=_family,
        tidy=_tidy,
        export_tools=prepare.build_tools,
        export_prepare=export.dependencies,
        export_enter=export.variables,
    ),
    TestRunner(
        build=GoSuite,
        target_of=lambda path: plan.target(folder_of(path)),
        tests_in=lambda path, source, tests: _named(symbols.changed_tests(None, source), path, tests),
        changed_tests=_changed_tests,
        parent=_parent,
        has_unstable_name=lambda test: bool(_CHANGEABLE.search(test.partition("::")[2])),
        new_test_path=lambda neighbour: join(folder_of(neighbour), "reported_issue_test.go"),
        by_hand=_by_hand,
    ),
    Analysis(_new_symbols, GRAMMAR),
    SYNTAX,
)
