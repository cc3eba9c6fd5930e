"""Python, behind the seam."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from fixbench.languages.base import Analysis, Builder, Change, Language, Outcome, TestRunner
from fixbench.languages.paths import join
from fixbench.languages.python import (
    django,
    export,
    extensions,
    index,
    installer,
    interpreters,
    paths,
    plan,
    prepare,
    runner,
    symbols,
)
from fixbench.languages.python.grammar import GRAMMAR
from fixbench.languages.python.recipe import options_of
from fixbench.languages.python.syntax import SYNTAX
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import EXECUTABLE, File

# An address, a temporary path, or the time to the microsecond.
_CHANGEABLE = re.compile(
    r" at 0x[0-9a-f]{6,}|/tmp/(tmp\w{8}|fixbench-|pytest)|\d\d:\d\d:\d\d\.(?!(\d)\2{5}|123456|0000)\d{6}"
)


def _prepare_tools(sandbox: Sandbox) -> list[str]:
    installer.get_uv(sandbox)
    return []


def _locate(environment: Environment) -> Path:
    wishes = options_of(environment).wishes
    return interpreters.locate(environment.toolchain, wishes.requires_python if wishes else None)


def _parent(test: str) -> str | None:
    path, _, name = test.partition("::")
    return f"{path}::{name.partition('[')[0]}" if "[" in name else None


def _another_day(sandbox: Sandbox) -> dict[str, str]:
    folder, plugin = f"{sandbox.work}/clock", files(__package__).joinpath("inside/another_day.py")
    sandbox.put(folder, {"fixbench_another_day.py": File(plugin.read_bytes())})
    path = ":".join(filter(None, [folder, sandbox.variables.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "PYTEST_PLUGINS": "fixbench_another_day"}


def _by_hand(sandbox: Sandbox, environment: Environment) -> str:
    options, steps = options_of(environment), []
    if options.extensions:
        script = f'cd "$FIXBENCH_TREE" && exec python {shlex.join(extensions.arguments(sandbox, options, "build"))}\n'
        sandbox.put(f"{sandbox.work}/bin", {"build-extensions": File(f"#!/bin/sh\n{script}".encode(), EXECUTABLE)})
        sandbox.path.append(f"{sandbox.work}/bin")
        sandbox.run(["build-extensions"])
        steps.append("build-extensions")
    steps += [f"cd {shlex.quote(options.folder)}"] * (options.folder not in ("", "."))
    command = options.django.command if options.django else []
    return " && ".join([*steps, shlex.join(["python", *(command or ["-m", "pytest"])])])


def _changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    changed = set()
    for path in change.tests:
        if paths.FILES.owns(path) and path in change.green:
            before = change.start[path].data if path in change.start else b""
            names = symbols.changed_definitions(before, change.green[path].data).keys()
            changed |= {t for t, o in tests.items() if o.unit == path and (not before or _function(t) in names)}
    return changed


def _function(test: str) -> str:
    """`Class.test` for `file::Class::test[case]`."""
    return test.partition("::")[2].partition("[")[0].replace("::", ".")


PYTHON = Language(
    "python",
    paths.FILES,
    Builder(
        plan=plan.plan,
        dockerfile="python.Dockerfile",
        prepare=prepare.prepare,
        enter=runner.enter,
        locate=_locate,
        installed=interpreters.installed,
        prepare_tools=_prepare_tools,
        network_settings=index.network_settings,
        mirror_variables=export.MIRROR_VARIABLES,
        family=prepare.family,
        export_tools=export.tools,
        export_prepare=export.dependencies,
        export_enter=export.variables,
    ),
    TestRunner(
        build=runner.PythonSuite,
        changed_tests=_changed_tests,
        parent=_parent,
        has_unstable_name=lambda test: bool(_CHANGEABLE.search(test.partition("::")[2])),
        another_day=_another_day,
        cache_files="*-pytest-*.pyc",
        new_test_path=lambda neighbour: join(posixpath.dirname(neighbour), "test_reported_issue.py"),
        by_hand=_by_hand,
    ),
    Analysis(symbols.new_symbols, GRAMMAR),
    SYNTAX,
    test_paths=django.test_paths,
)
