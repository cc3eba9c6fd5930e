"""Java, behind the seam."""

import posixpath
from collections.abc import Mapping

from fixbench.languages.base import Analysis, Builder, Language, Outcome, TestRunner
from fixbench.languages.java import paths, plan, prepare, runner, symbols, toolchain
from fixbench.languages.java.grammar import GRAMMAR
from fixbench.languages.java.syntax import SYNTAX


def _parent(test: str) -> str | None:
    holder, _, name = test.partition("::")
    return f"{holder}::{name.partition('[')[0]}" if name.endswith("]") and not name.startswith("[") else None


def _tests_in(path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
    name = posixpath.basename(path).removesuffix(".java")
    return {test for test in tests if test.partition("::")[0].rpartition(".")[2].partition("$")[0] == name}


def _new_test_path(neighbour: str) -> str:
    return posixpath.join(posixpath.dirname(neighbour.replace("src/main/", "src/test/")), "ReportedIssueTest.java")


JAVA = Language(
    "java",
    paths.FILES,
    Builder(
        plan=plan.plan,
        dockerfile="java.Dockerfile",
        prepare=prepare.prepare,
        enter=runner.enter,
        locate=toolchain.locate,
        installed=toolchain.installed,
        network_settings=toolchain.network_settings,
        mirror_variables=[toolchain.MIRROR],
        family=prepare.family,
        export_prepare=prepare.export,
        export_enter=prepare.set_variables,
        prepares_with_code=True,
    ),
    TestRunner(
        build=runner.JavaSuite,
        target_of=paths.module_of,
        tests_in=_tests_in,
        changed_tests=symbols.changed_tests,
        only_adds_tests=symbols.only_adds_tests,
        parent=_parent,
        new_test_path=_new_test_path,
        by_hand=runner.by_hand,
    ),
    Analysis(symbols.new_symbols, GRAMMAR),
    SYNTAX,
)
