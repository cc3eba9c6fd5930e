"""What a language is made of: all that the rest of fixbench knows of one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, Protocol

from fixbench.languages.grammar import Grammar
from fixbench.languages.roles import FileRules
from fixbench.languages.syntax import Syntax
from fixbench.sandbox.limits import Limit
from fixbench.sandbox.sandbox import Sandbox
from fixbench.sandbox.script import Script
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import Tree

Scope = Literal["near", "all"]
BUILD = "build:"
"""Marks a target that is only built (or imported). What follows it is the language's own notation."""


@dataclass(frozen=True)
class Change:
    """A candidate, as a language sees it."""

    repo: str
    url: str
    date: str
    start: Tree
    green: Tree
    sources: Sequence[str]
    tests: Sequence[str]
    """The changed paths on each side."""
    tag: str = ""
    """The last release before it, for a project that takes its version from git."""
    ci_commands: Sequence[str] = ()
    """What the project's CI runs to test it, one command a line."""
    ci_versions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The versions that it tests with, by tool: `python`, `node`."""


@dataclass(frozen=True)
class Plan:
    environment: Environment
    """A draft. Candidates whose drafts are equal share an environment."""
    targets: list[str]
    narrower: list[str] | None = None
    """Fewer targets, around the changed tests: tried first, and kept when the others take too long."""
    importers: Sequence[str] = ()
    """Further targets, whose code imports the fix. Those that are quick enough are tested too."""
    plainer: Environment | None = None
    """The draft without the optional parts that were a guess, for a commit that does not build with them."""
    unread: str = ""
    """Tests near the change that cannot be run, and why. They may be what shows the bug."""


@dataclass(frozen=True)
class Resolved:
    environment: Environment
    unavailable: Sequence[str] = ()
    """Dependencies that could not be fetched. They matter only if a build then names one."""
    complaint: str = ""
    notice: str = ""
    """Where the environment is not what the commit asked for. The user is told."""


@dataclass(frozen=True)
class Outcome:
    """One test's end."""

    status: Literal["pass", "fail", "skip"]
    unit: str
    """What it is built with: a Go package's folder, a Python file."""
    output: str = ""
    canary_failed: bool = True
    """The test that must fail did fail, in the process that reported this one. If not, a pass's output says why."""


@dataclass(frozen=True)
class Diagnostic:
    """Why a unit does not build or load. A build target's unit is the target itself."""

    unit: str
    message: str
    path: str = ""
    line: int = 0


@dataclass
class SuiteRun:
    """A status per test, and the compiler's diagnostics."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    limit: Limit | None = None
    log: str = ""
    seconds: float = 0

    @property
    def broken(self) -> set[str]:
        return {diagnostic.unit for diagnostic in self.diagnostics}

    def with_status(self, status: str) -> set[str]:
        return {test for test, outcome in self.tests.items() if outcome.status == status}


Decisive = Callable[[str], bool]
Suite = Callable[[float, Decisive], SuiteRun]
"""Runs built tests in new processes, each within the given seconds.

A test that ends its process fails, and the others run again without it. But when a limit ends a test that is
`Decisive`, the answer is known, and the run stops there.
"""


class Judge(NamedTuple):
    """The program that decides statuses, and its input. See `fixbench.languages.judge`."""

    command: Sequence[str]
    plan: Mapping[str, object]


class JudgedSuite(Protocol):
    """A `Suite` that an export can run too."""

    @property
    def judge(self) -> Judge: ...

    def __call__(self, timeout: float, decisive: Decisive, /) -> SuiteRun: ...


@dataclass(frozen=True)
class Builder:
    """Tree -> recipe -> the commands that prepare an environment."""

    plan: Callable[[Change, RepoSettings, Scope], Plan]
    """From the trees alone. The settings' packages, commands, tags and variables are added by the caller."""
    dockerfile: str
    """Its name in `fixbench/dockerfiles`."""
    prepare: Callable[[Sandbox, Environment, Tree, str], Resolved] = lambda _, environment, *rest: Resolved(environment)
    """Add the dependencies to `sandbox.env`: a draft's as of the date, any other's exactly as recorded.

    Tasks from other commits will see `sandbox.env`, so nothing of the tree's own code may stay in it.
    """
    enter: Callable[[Sandbox, Environment], None] = lambda *_: None
    """Make a new sandbox ready for runs: its variables, its PATH, and a cache of its own."""
    locate: Callable[[Environment], Path] = lambda _: Path("/usr")
    """The toolchain's folder on this machine, with its programs in bin/."""
    installed: Callable[[], str] | None = None
    """The versions on this machine, for a person. Raises SetupError if there is none."""
    prepare_tools: Callable[[Sandbox], Sequence[str]] = lambda _: ()
    """Fill `sandbox.env` with what all environments on this toolchain share. Returns the helpers it could not get."""
    tools_source: str = ""
    """Our own code that `prepare_tools` builds. When it changes, the environments are built again."""
    network_settings: Callable[[], dict[str, str]] = dict
    """The user's mirror and proxy settings for this language's tools, as variables. Only prepare gets them."""
    mirror_variables: Sequence[str] = ()
    """Their names, for an export's build.sh."""
    family: Callable[[Environment], str | None] = lambda _: None
    """Environments of one repository and family are built on one another. None: each starts afresh."""
    tidy: Callable[[Sandbox, Environment, Tree, Sequence[str]], dict[str, bytes]] = lambda *_: {}
    """New contents for those of the paths whose imports a standard tool can mend."""
    prepares_with_code: bool = False
    """`prepare` needs more of the tree than its manifests. An export's tasks then share no layer, which would hold it."""
    # An export records commands and sees no output. These stand in for the steps that cannot work so.
    export_tools: Callable[[Script], object] | None = None
    export_prepare: Callable[[Script, Environment, Tree], None] | None = None
    export_enter: Callable[[Script, Environment], None] | None = None
    """Only the variables and the PATH, with which an agent runs the tests in `sandbox.cwd`."""


def _in_unit(path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
    return {test for test, outcome in tests.items() if outcome.unit == path}


def _names_it(path: str, code: bytes) -> bool:
    return PurePosixPath(path).stem.encode(errors="surrogateescape") in code


def _beside(neighbour: str) -> str:
    return str(PurePosixPath(neighbour).with_stem("test_reported_issue"))


@dataclass(frozen=True)
class TestRunner:
    """Tree + targets -> a status for each test. By default a target, and a test's unit, is a file."""

    build: Callable[[Sandbox, Environment, Tree, Sequence[str], Collection[str]], JudgedSuite]
    """Build the targets of the tree, which is at `sandbox.cwd`. Of the muted ones, only the source is built.

    A target that is not in the tree is no fault: the hidden tests may be about to add it.
    An export calls it with a `Script`.
    """
    target_of: Callable[[str], str] = str
    """The target that runs the tests in this file."""
    tests_in: Callable[[str, bytes, Mapping[str, Outcome]], set[str]] = _in_unit
    """Those of the tests that the file with this path and content defines."""
    changed_tests: Callable[[Change, Mapping[str, Outcome]], set[str]] = lambda *_: set()
    """Those of the tests that the commit is known to add or change."""
    only_adds_tests: Callable[[str, bytes, bytes], bool] | None = None
    """Whether a file's second version is its first with more tests. By default `Syntax` tells, for top-level functions."""
    may_load: Callable[[str, bytes], bool] = _names_it
    """Whether this code shows any sign of loading the file with this path."""
    in_the_fix: Callable[[Change, Mapping[str, Outcome]], set[str]] = lambda *_: set()
    """Those that are written in the files of the fix and are not protected there. They are never graded."""
    exports_tests: Callable[[bytes, bytes], bool] = lambda *_: False
    """For a source file that holds tests: whether an export's `build` can give the first version the second's tests."""
    parent: Callable[[str], str | None] = lambda _: None
    """The test of which this is a subtest or a case."""
    has_unstable_name: Callable[[str], bool] = lambda _: False
    """Whether the name looks as if it could differ on another day, although the repeats agreed."""
    another_day: Callable[[Sandbox], dict[str, str]] = lambda _: {}
    """Variables under which a run only lists its tests, with the clock set ahead. Empty if that cannot be done."""
    cache_files: str = ""
    """A pattern for the names of compiled tests, which runs leave in a folder beside them. Never the code under test:
    compiling that can warn, and a grader always compiles it."""
    new_test_path: Callable[[str], str] = _beside
    """Where a model's own test goes: beside this test file, or else source file."""
    by_hand: Callable[[Sandbox, Environment], str] = lambda *_: ""
    """The command with which an agent or a person runs all the tests. It sets the variables that this needs."""


@dataclass(frozen=True)
class Analysis:
    new_symbols: Callable[[Change, SuiteRun], list[str]]
    """The signatures that the hidden tests need and the base lacks, or has in another shape. It is given red's run."""
    grammar: Grammar | None = None
    """With it, `audit` bends single conditions and statements, and `describe` quotes the failing test."""


@dataclass(frozen=True)
class Language:
    name: str
    files: FileRules
    builder: Builder
    runner: TestRunner
    analysis: Analysis | None = None
    syntax: Syntax | None = None
    files_from: Callable[[Mapping[str, Any]], FileRules] | None = None
    """The file rules for a recipe's `options`, where they differ from one repository to the next."""
    test_paths: Callable[[Collection[str]], list[str]] = lambda _: []
    """Further patterns for the tests' side, in a project that has these paths."""

    def settings_for(self, paths: Collection[str], settings: RepoSettings) -> RepoSettings:
        more = self.test_paths(paths) if settings.detect else []
        return settings.model_copy(update={"test_paths": [*settings.test_paths, *more]})
