"""The seam: all that the rest of fixbench knows of a language."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from fixbench.languages.syntax import Syntax
from fixbench.sandbox.sandbox import Limit, Sandbox
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import Tree

if TYPE_CHECKING:
    from fixbench.languages.export import Exporter

Role = Literal["source", "test", "setup", "docs"]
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


@dataclass(frozen=True)
class Plan:
    environment: Environment
    """A draft. Candidates whose drafts are equal share an environment."""
    targets: list[str]
    narrower: list[str] | None = None
    """Fewer targets, around the changed tests: tried first, and kept when the others take too long."""
    importers: Sequence[str] = ()
    """Further targets, whose code imports the fix. Those that are quick enough are tested too."""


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


class Language(Protocol):
    name: str
    dockerfile: str
    syntax: Syntax
    tools_source: str
    """Our own code that `prepare_tools` builds. When it changes, the environments are built again."""

    def owns(self, path: str) -> bool:
        """Whether this is code in the language."""
        ...

    def role(self, path: str) -> Role | None:
        """None where the language has no opinion. A patch may change neither `test` nor `setup` files."""
        ...

    def plan(self, change: Change, settings: RepoSettings, scope: Scope) -> Plan:
        """From the trees alone. The settings' packages, commands, tags and variables are added by the caller."""
        ...

    def locate(self, environment: Environment, cache: Path) -> Path:
        """The toolchain's folder on this machine, with its programs in bin/."""
        ...

    def installed(self) -> str:
        """The versions on this machine, for a person. Raises SetupError if there is none."""
        ...

    def network_settings(self) -> dict[str, str]:
        """The user's mirror and proxy settings for this language's tools, as variables. Only prepare gets them."""
        ...

    def prepare_tools(self, sandbox: Sandbox) -> list[str]:
        """Fill `sandbox.env` with what all environments on this toolchain share. Returns the helpers it could not get."""
        ...

    def prepare(self, sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
        """Add the dependencies to `sandbox.env`: a draft's as of `date`, any other's exactly as recorded.

        Tasks from other commits will see `sandbox.env`, so nothing of `tree`'s own code may stay in it.
        """
        ...

    def family(self, environment: Environment) -> str | None:
        """Environments of one repository and family are built on one another. None: each starts afresh."""
        ...

    def enter(self, sandbox: Sandbox, environment: Environment) -> None:
        """Make a new sandbox ready for runs: its variables, its PATH, and a cache of its own."""
        ...

    def build(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ) -> Suite:
        """Build `tree`, which is at `sandbox.cwd`. Of `muted` units and targets, only the source is built.

        A target that is not in the tree is no fault: the hidden tests may be about to add it.
        """
        ...

    def tidy(self, sandbox: Sandbox, environment: Environment, tree: Tree, paths: Sequence[str]) -> dict[str, bytes]:
        """New contents for those of `paths` whose imports a standard tool can mend."""
        ...

    def exporter(self) -> "Exporter":
        """The same environment and test run, as scripts for other harnesses."""
        ...

    def parent(self, test: str) -> str | None:
        """The test of which this is a subtest or a case."""
        ...

    def has_unstable_name(self, test: str) -> bool:
        """Whether the name looks as if it could differ on another day, although the repeats agreed."""
        ...

    def another_day(self, sandbox: Sandbox) -> dict[str, str]:
        """Variables under which a run only lists its tests, with the clock set ahead. None, if that cannot be done."""
        ...

    def changed_tests(self, change: Change, tests: Mapping[str, Outcome]) -> set[str]:
        """Those of `tests` that the commit adds or changes."""
        ...

    def new_symbols(self, change: Change, red: SuiteRun) -> list[str]:
        """The signatures that the hidden tests need and the base lacks, or has in another shape."""
        ...

    def is_test_code(self, path: str) -> bool:
        """Whether the runner collects tests from this file."""
        ...

    def test_target(self, path: str) -> str:
        """The target that runs the tests in this file."""
        ...

    def tests_in(self, path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
        """Those of `tests` that this file defines."""
        ...

    def new_test_path(self, neighbour: str) -> str:
        """Where a model's own test goes: beside `neighbour`, a test file or else a source file."""
        ...
