"""Which of the base's own tests the real fix overrules. The loop must not hear those."""

import posixpath
from collections.abc import Collection, Sequence

from fixbench.grading.workspace import Workspace
from fixbench.languages.base import Change, Language, SuiteRun
from fixbench.languages.syntax import Unreadable
from fixbench.miner.classify import ancestors, to_mute
from fixbench.miner.split import Split
from fixbench.tasks.tree import Tree
from fixbench.text import decoded


def muted(
    workspace: Workspace, parts: Split, change: Change, targets: Sequence[str], greens: Sequence[SuiteRun]
) -> tuple[set[str], set[str]]:
    """The base's tests that do not pass under the real fix, and the units where they do not even build.

    Green has already run those that the commit leaves as they were, so only the others are built again. Where one of
    those fails, all are: units may share a process, and a failure can leave behind what makes the next test fail.
    """
    language, green = workspace.language, greens[0]
    units = rewritten_units(language, change, green.tests)
    new = language.runner.changed_tests(change, green.tests)
    if units is not None and units < {*targets} and not any(_fails_in(units, new, run) for run in greens):
        alone = _under_the_fix(workspace, parts, sorted(units), green) if units else [SuiteRun()]
        if not (alone[0].broken or alone[0].with_status("fail")):
            rest = [
                SuiteRun({test: seen for test, seen in run.tests.items() if test not in new and seen.unit not in units})
                for run in greens
            ]
            # A unit that green could not build is no target, but a file is still loaded with the suite that holds it.
            unloaded = {unit for run in greens for unit in run.broken - units if unit in change.start}
            return to_mute(language, rest) | to_mute(language, alone), unloaded
    runs = _under_the_fix(workspace, parts, targets, green)
    return to_mute(language, runs), runs[0].broken


def _fails_in(units: Collection[str], tests: Collection[str], run: SuiteRun) -> bool:
    return any(test in tests or run.tests[test].unit in units for test in run.with_status("fail"))


def _under_the_fix(workspace: Workspace, parts: Split, targets: Sequence[str], green: SuiteRun) -> list[SuiteRun]:
    suite = workspace.build(parts.tree(parts.source_files), targets)
    runs = [suite(workspace.timeout, lambda _: False)]
    if runs[0].with_status("fail") - green.with_status("fail"):
        runs.append(suite(workspace.timeout, lambda _: False))  # To learn which of their names are stable.
    return runs


def rewritten_units(language: Language, change: Change, tests: Collection[str]) -> set[str] | None:
    """Where the commit does more than add tests. None: it changes what tests anywhere may use, such as a fixture."""
    files = language.files
    if not all(files.is_test_code(path) or files.may_hold_tests(path) for path in change.tests):
        return None
    names = {name.partition("::")[2] for test in tests for name in (test, *ancestors(test, language))}
    rewritten = [path for path in change.tests if not _only_adds_tests(language, change, path, names)]
    if any(files.may_hold_tests(path) or _is_imported(language, change.start, path) for path in rewritten):
        return None
    return set(map(language.runner.target_of, rewritten))


def _only_adds_tests(language: Language, change: Change, path: str, test_names: Collection[str]) -> bool:
    if language.runner.only_adds_tests:
        red = {**change.green, **language.files.with_tests_of(change.start, change.green, [path])}
        versions = (tree[path].data if path in tree else b"" for tree in (change.start, red))
        return language.runner.only_adds_tests(path, *versions)
    if not (syntax := language.syntax):
        return False
    before, after = _text(change.start, path), _text(change.green, path)
    try:
        old, new = ([d for d in syntax.parse(text) if d.kind not in ("import", "package")] for text in (before, after))
        had, has = set(syntax.imports(before)), set(syntax.imports(after))
        # Importing can have effects of its own, unless a neighbour does it already.
        fresh = {found.name for found in has - had}
        for other in change.start:
            if (
                fresh
                and other != path
                and language.files.owns(other)
                and posixpath.dirname(other) == posixpath.dirname(path)
            ):
                fresh -= {found.name for found in syntax.imports(_text(change.start, other))}
        if fresh or had - has or (before and syntax.directives(before) != syntax.directives(after)):
            return False
    except Unreadable:
        return False
    known = {name for declaration in old for name in declaration.names}
    rest = (d for d in new if d.kind != "function" or d.names[0] in known or d.names[0] not in test_names)
    return [d.text for d in rest] == [d.text for d in old]


def _is_imported(language: Language, tree: Tree, path: str) -> bool:
    others = (file.data for other, file in tree.items() if other != path and language.files.owns(other))
    return any(language.runner.may_load(path, code) for code in others)


def _text(tree: Tree, path: str) -> str:
    return decoded(tree[path].data).replace("\r\n", "\n") if path in tree else ""
