"""Rust, behind the seam."""

import re

from fixbench.languages.base import Analysis, Builder, Language, TestRunner
from fixbench.languages.rust import inline, paths, plan, prepare, runner, symbols, toolchain
from fixbench.languages.rust.grammar import GRAMMAR
from fixbench.languages.rust.syntax import SYNTAX


def _new_test_path(neighbour: str) -> str:
    """cargo finds a file in a package's `tests` by itself."""
    return re.sub(r"(^|/)(src|tests)/.*|(^|/)[^/]*$", r"\1\3tests/reported_issue.rs", neighbour, count=1)


RUST = Language(
    "rust",
    paths.FILES,
    Builder(
        plan=plan.plan,
        dockerfile="rust.Dockerfile",
        prepare=prepare.prepare,
        enter=runner.enter,
        locate=toolchain.locate,
        installed=toolchain.installed,
        prepare_tools=prepare.prepare_tools,
        tools_source="".join(file.data.decode() for file in prepare.JUDGE.values()),
        network_settings=toolchain.network_settings,
        mirror_variables=toolchain.MIRROR_VARIABLES,
        family=prepare.family,
        export_prepare=prepare.export,
        export_enter=runner.set_offline,
    ),
    TestRunner(
        build=runner.RustSuite,
        changed_tests=symbols.changed_tests,
        only_adds_tests=symbols.only_adds_tests,
        in_the_fix=symbols.in_the_fix,
        exports_tests=inline.differ_only_in_movable_tests,
        new_test_path=_new_test_path,
        by_hand=runner.by_hand,
    ),
    Analysis(symbols.new_symbols, GRAMMAR),
    SYNTAX,
)
