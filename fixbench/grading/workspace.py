"""The one way to run tests: environment + tree + targets -> a status per test and the compiler's diagnostics."""

import time
from collections.abc import Collection, Sequence

from fixbench.environments.services import Services
from fixbench.environments.store import Prepared
from fixbench.languages.base import Decisive, Diagnostic, Suite, SuiteRun
from fixbench.languages.registry import language_of
from fixbench.sandbox.limits import OF_ROOM, LimitMet
from fixbench.sandbox.sandbox import Sandbox
from fixbench.sandbox.session import Session
from fixbench.settings import cache_folder
from fixbench.tasks.submodules import laid_over
from fixbench.tasks.tree import Tree, changed_paths, overlay
from fixbench.text import last_words


class Workspace:
    """A session in one environment, which builds trees and runs their tests."""

    def __init__(self, sandbox: Sandbox, prepared: Prepared, timeout: float) -> None:
        self.sandbox, self.prepared, self.timeout = sandbox, prepared, timeout
        self.environment = prepared.environment
        self.language = language_of(self.environment)
        self.builds = 0
        self.met_a_limit = False
        self.keeps_caches = False
        """Whether a run finds the `cache_files` of earlier ones. Never where a model's code runs: it could write there."""
        self._tree: Tree = {}
        self._all_loaded = False
        self.session = Session(sandbox, self.environment.workdir)
        self._in_place: Suite | None = None
        """The suite whose tree and build output the session holds."""
        self._out_of_room: LimitMet | None = None
        self._generated = laid_over(cache_folder(), self.environment)
        sandbox.timeout = max(sandbox.timeout, timeout)
        sandbox.variables |= self.environment.test_variables
        self.services = Services(sandbox, self.environment.services)
        self.language.builder.enter(sandbox, self.environment)
        sandbox.variables |= self.environment.variables

    def run(
        self, tree: Tree, targets: Sequence[str], muted: Collection[str] = (), decisive: Decisive = lambda _: False
    ) -> SuiteRun:
        return self.build(tree, targets, muted)(self.timeout, decisive)

    def build(self, tree: Tree, targets: Sequence[str], muted: Collection[str] = ()) -> Suite:
        """Build once, to run as often as needed. Each run finds the tree as it was after the build."""
        tree = overlay(tree, self._generated, self._generated)

        def built() -> Suite:
            self.builds += 1
            self._put(tree)
            suite = self.language.runner.build(self.sandbox, self.environment, tree, targets, muted)
            self.session.keep()
            self._in_place = suite
            return suite

        try:
            suite, left_output = built(), self.session.has_output
        except LimitMet as error:
            stopped = self._stopped(error, targets)
            return lambda *_: stopped

        def run(timeout: float, decisive: Decisive) -> SuiteRun:
            nonlocal suite
            try:
                if self._in_place is suite:
                    self.session.reset(self._cache_for(self._tree))
                elif left_output or self.session.has_output:  # The output that is there now is another build's.
                    suite = built()
                else:
                    self._put(tree)
                complaints = self.start_services()
                began = time.monotonic()
                result = suite(timeout, decisive)
                result.log = complaints + result.log
                if result.limit not in OF_ROOM:  # Tests that use up the sandbox take its servers with them.
                    self.services.require_running()
            except LimitMet as error:
                return self._stopped(error, targets)
            result.seconds = time.monotonic() - began
            self.met_a_limit |= result.limit is not None
            self._all_loaded = not (result.diagnostics or result.limit)
            return result

        return run

    def start_services(self) -> str:
        """And run `before_tests`. Returns what those that failed said: the tests still run, and they decide."""
        self.services.restart()
        done = [
            (each, self.sandbox.run(["bash", "-ec", each], timeout=self.timeout))
            for each in self.environment.before_tests
        ]
        self.met_a_limit |= any(end.limit for _, end in done)
        return "".join(
            f"`{each}` failed before the tests: {end.limit or last_words(end.text)}\n" for each, end in done if end.code
        )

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
        self.met_a_limit, self._out_of_room, self._in_place = True, error, None
        diagnostics = [Diagnostic(target, error.message) for target in targets]
        return SuiteRun(diagnostics=diagnostics, limit=error.limit, log=error.message)

    def tidy(self, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
        try:
            return self.language.builder.tidy(self.sandbox, self.environment, self.put(tree), paths)
        except LimitMet as error:
            self._stopped(error, ())
            return {}

    def put(self, tree: Tree) -> Tree:
        """For commands that are not ours. Returns the tree with the environment's generated files."""
        self._put(tree := overlay(tree, self._generated, self._generated))
        return tree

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

    def _put(self, tree: Tree) -> None:
        if self._out_of_room:
            raise self._out_of_room
        self._in_place = None
        self.session.put(tree, self._cache_for(tree))
        self._tree = tree

    def _cache_for(self, tree: Tree) -> str:
        """Settings can make a compiler's warning an error, and code that was compiled under others would hide it."""
        files, name = self.language.files, self.language.runner.cache_files
        if not (name and self.keeps_caches and self._all_loaded):
            return ""
        code = (path for path in changed_paths(self._tree, tree) if files.role_of(path) != "docs")
        return name * all(files.is_test_code(p) or (files.owns(p) and files.role_of(p) == "source") for p in code)
