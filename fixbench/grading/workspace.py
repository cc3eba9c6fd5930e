"""The one way to run tests: environment + tree + targets -> a status per test and the compiler's diagnostics."""

import itertools
import os
import time
from collections.abc import Collection, Sequence

from fixbench.environments.store import Prepared
from fixbench.languages.base import Decisive, Diagnostic, Suite, SuiteRun
from fixbench.languages.registry import language_of
from fixbench.sandbox.sandbox import LimitMet, Sandbox
from fixbench.tasks.tree import SUBMODULE, File, Tree, archive, changed_paths, overlay

# $1 is a copy that no test touches, and takes only what changed. $2 is made from it anew; $3 and $4 are emptied.
_LAY = """
mkdir -p "$1" "$2" "$3"
empty() { find "$@" -mindepth 1 -delete 2>/dev/null || { chmod -R u+rwx "$@" || true; find "$@" -mindepth 1 -delete; }; }
empty "$2" "$3" ${4:+"$4"}
if [ "$5" = changes ]; then tar -xf - --no-same-owner -C "$1"; fi
cp -Rp "$1/." "$2"
"""
_REMOVE = 'cd "$1"; xargs -0 rm -rf; find . -mindepth 1 -type d -empty -delete'


class Workspace:
    """A running sandbox of one environment, and the tree that is in it."""

    def __init__(self, sandbox: Sandbox, prepared: Prepared, timeout: float) -> None:
        self.sandbox, self.prepared, self.timeout = sandbox, prepared, timeout
        self.environment = prepared.environment
        self.language = language_of(self.environment)
        self.builds = 0
        self.met_a_limit = False
        self._held: Tree = {}
        self._untouched = False
        self._torn: LimitMet | None = None
        self._generated = {path: File(text.encode()) for path, text in self.environment.files.items()}
        self._pristine = f"{sandbox.work}/pristine"
        # Tools trust a file whose time and size are unchanged, so each version gets a time of its own.
        self._times = itertools.count(1_600_000_000, 2)
        sandbox.cwd = f"{sandbox.work}/{self.environment.workdir}"
        # A toolchain that lives below /tmp is mounted there, and then the folder cannot be emptied.
        self._tmp = "" if sandbox.script('ls -A "$1"; mkdir -p "$2"', sandbox.tmp, sandbox.cwd) else sandbox.tmp
        sandbox.timeout = max(sandbox.timeout, timeout)
        self.language.builder.enter(sandbox, self.environment)
        sandbox.variables |= self.environment.variables

    def run(
        self, tree: Tree, targets: Sequence[str], muted: Collection[str] = (), decisive: Decisive = lambda _: False
    ) -> SuiteRun:
        return self.build(tree, targets, muted)(self.timeout, decisive)

    def build(self, tree: Tree, targets: Sequence[str], muted: Collection[str] = ()) -> Suite:
        """Build once, to run as often as needed. Each run finds the tree as it was."""
        self.builds += 1
        tree = overlay(tree, self._generated, self._generated)
        try:
            suite = self.language.runner.build(self.sandbox, self.environment, self._lay(tree), targets, muted)
        except LimitMet as error:
            stopped = self._stopped(error, targets)
            return lambda *_: stopped

        def run(timeout: float, decisive: Decisive) -> SuiteRun:
            try:
                self._lay(tree)
                self._untouched = False
                began = time.monotonic()
                result = suite(timeout, decisive)
            except LimitMet as error:
                return self._stopped(error, targets)
            result.seconds = time.monotonic() - began
            self.met_a_limit |= result.limit is not None
            return result

        return run

    def list_on_another_day(self, tree: Tree, targets: Sequence[str]) -> SuiteRun:
        """The tests' ids with the clock set ahead, or none where the language cannot set it."""
        usual, variables = self.sandbox.variables, self.language.runner.another_day(self.sandbox)
        try:
            self.sandbox.variables = usual | variables
            return self.run(tree, targets) if variables else SuiteRun()
        finally:
            self.sandbox.variables = usual

    def _stopped(self, error: LimitMet, targets: Sequence[str]) -> SuiteRun:
        """The tree or its tests left no room for our own commands. What the sandbox holds is no longer known."""
        self.met_a_limit, self._torn = True, error
        diagnostics = [Diagnostic(target, error.message) for target in targets]
        return SuiteRun(diagnostics=diagnostics, limit=error.limit, log=error.message)

    def tidy(self, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
        try:
            tree = self._lay(overlay(tree, self._generated, self._generated))
            return self.language.builder.tidy(self.sandbox, self.environment, tree, paths)
        except LimitMet as error:
            self._stopped(error, ())
            return {}

    def relative(self, text: str) -> str:
        """`text` with the tree's paths as the repository has them, and without the sandbox's own."""
        sandbox = self.sandbox
        for path, short in (
            (f"{sandbox.cwd}/", ""),
            (sandbox.cwd, "."),
            (f"{sandbox.env}/", ""),
            (f"{sandbox.work}/", ""),
        ):
            text = text.replace(path, short)
        return text.replace(sandbox.tmp, "/tmp")

    def _lay(self, tree: Tree) -> Tree:
        """Make the working folder hold `tree` and nothing else, and forget what earlier tests left."""
        changed = changed_paths(self._held, tree)
        if self._torn:
            raise self._torn
        if self._untouched and not changed:
            return tree
        fresh = {path: tree[path] for path in changed if path in tree}
        if gone := [path for path in changed if path in self._held and path not in tree]:
            names = b"".join(os.fsencode(f"./{path}") + b"\0" for path in gone)
            self.sandbox.script(_REMOVE, self._pristine, stdin=names)
            fresh |= {path: file for path, file in tree.items() if file.mode == SUBMODULE}
        folders = (self._pristine, self.sandbox.cwd, self.sandbox.home, self._tmp)
        self.sandbox.script(_LAY, *folders, "changes" if fresh else "", stdin=archive(fresh, next(self._times)))
        self._held, self._untouched = tree, True
        return tree
