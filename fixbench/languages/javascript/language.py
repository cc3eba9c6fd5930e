"""TypeScript and JavaScript, behind the seam."""

import posixpath
import re

from fixbench.languages.base import Analysis, Builder, Language, TestRunner
from fixbench.languages.javascript import paths, plan, prepare, runner, symbols, toolchain
from fixbench.languages.javascript.grammar import GRAMMAR
from fixbench.languages.javascript.syntax import SYNTAX


def _parent(test: str) -> str | None:
    """Any title may be computed, so each test counts as a case of what holds it, if only of its file."""
    path, _, name = test.partition("::")
    return f"{path}::{name.rpartition(' > ')[0]}" if name else None


def _may_load(path: str, code: bytes) -> bool:
    """By a path that ends in its name or, for an index, by any path."""
    stem = posixpath.splitext(posixpath.basename(path))[0].encode(errors="surrogateescape")
    return stem == b"index" or bool(re.search(rb"""/%s(\.\w+)?["'`]""" % re.escape(stem), code))


def _new_test_path(neighbour: str) -> str:
    """Named as its neighbour is, so that the runner's settings find it."""
    folder, name = posixpath.split(neighbour)
    ending = re.search(r"([._-](test|spec))?\.\w+$", name)
    mark = "" if paths.FILES.is_test_code(neighbour) else ".test"
    return posixpath.join(folder, f"reported-issue{mark}{ending[0] if ending else '.js'}")


JAVASCRIPT = Language(
    "javascript",
    paths.FILES,
    Builder(
        plan=plan.plan,
        dockerfile="javascript.Dockerfile",
        prepare=prepare.prepare,
        enter=runner.enter,
        locate=toolchain.locate,
        installed=toolchain.installed,
        network_settings=toolchain.network_settings,
        mirror_variables=toolchain.MIRROR_VARIABLES,
        export_prepare=prepare.export,
        export_enter=runner.set_variables,
    ),
    TestRunner(
        build=runner.JavaScriptSuite,
        changed_tests=symbols.changed_tests,
        only_adds_tests=symbols.only_adds_tests,
        may_load=_may_load,
        parent=_parent,
        new_test_path=_new_test_path,
        by_hand=runner.by_hand,
    ),
    Analysis(symbols.new_symbols, GRAMMAR),
    SYNTAX,
)
