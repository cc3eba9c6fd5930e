"""The seam's part for exports: a language's environment and test run, as scripts that need no fixbench."""

import fnmatch
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Protocol

from fixbench.languages import all_languages, roles
from fixbench.languages.judge import Judge
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment, Task
from fixbench.tasks.tree import Tree

TESTBED = "/testbed"
Rule = tuple[re.Pattern[str], bool]
"""Paths in which the pattern is found, and whether a patch is kept from changing them."""


class Exporter(Protocol):
    """A language's `export` module."""

    CODE: re.Pattern[str]
    """`Language.owns`, as a pattern."""
    ROLES: list[Rule]
    """`Language.role`, as rules of which the first that fits stands."""
    MIRROR_VARIABLES: list[str]
    """What a user may have set in order to reach the language's registry."""

    def tools(self, sandbox: Script) -> None:
        """As `Language.prepare_tools`."""
        ...

    def dependencies(self, sandbox: Script, environment: Environment, tree: Tree) -> None:
        """As `Language.prepare`, for a recipe that is no draft."""
        ...

    def variables(self, sandbox: Script, environment: Environment) -> None:
        """Set the variables and the path with which an agent can run the tests in `sandbox.cwd`, with no network."""
        ...

    def tests(self, sandbox: Script, task: Task, green: Tree, timeout: int) -> None:
        """Run the task's targets in a sandbox that was entered. `green` has the real fix, and the hidden tests.

        The script prints `pass ID` for each witnessed pass, and `broken UNIT` for each unit that does not build.
        `broken_if_failed` and `run_judge` do that, but any command that prints those lines will serve.
        Its log goes to stderr. It fails only where the fault is not the patch's.
        """
        ...


def broken_if_failed(sandbox: Script, target: str) -> None:
    """The last command builds `target`, so that its failure is the patch's."""
    sandbox.otherwise()
    sandbox.run(["printf", "broken %s\\n", target])


def run_judge(sandbox: Script, judge: Judge, timeout: int) -> None:
    """All of `Exporter.tests` that follows the build, for a language that has a judge."""
    loop = sandbox.carry("judge.sh", files(__package__).joinpath("judge.sh").read_bytes())
    sandbox.run(["bash", loop, str(timeout), *judge.command], stdin=json.dumps(judge.plan).encode())


def protected_pattern(language: str, test_paths: Sequence[str]) -> str:
    """Matches the paths that `roles.role_of` puts with the tests or the set-up, in Python and in `grep -P`."""
    globs = (fnmatch.translate(pattern.strip("/")).removesuffix(r"\Z").removesuffix(r"\z") for pattern in test_paths)
    rules = [(f"(?={glob}(?:/|$))", True) for glob in globs]
    rules += [(_finds(pattern), protected) for pattern, protected in all_languages()[language].exporter().ROLES]
    for other in (each.exporter() for name, each in all_languages().items() if name != language):
        rules += [(_finds(other.CODE) + _finds(pattern), protected) for pattern, protected in other.ROLES]
    rest = _finds(roles.FIXTURE)
    for condition, protected in reversed(rules):
        rest = f"(?:{condition}|{rest})" if protected else f"(?!{condition}){rest}"
    return f"^{rest}"


def _finds(pattern: re.Pattern[str]) -> str:
    return f"(?=(?s:.*?)(?{'i' if pattern.flags & re.IGNORECASE else ''}:{pattern.pattern}))"
