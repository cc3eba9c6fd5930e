"""Which side of a commit a file is on. The grader and the exports read the same rules."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from fixbench.tasks.tree import File, Tree

Role = Literal["source", "test", "setup", "docs"]
Rule = tuple[re.Pattern[str], Role]
"""The role of the paths in which the pattern is found. It must mean the same to Python and to `grep -P`."""
PROTECTED: tuple[Role, ...] = ("test", "setup")
"""What a patch may not change."""

FIXTURE = re.compile(
    r"(^|/)(tests?|fixtures?|__snapshots__|\.snapshots|_?test[-_]?(data|fixtures?|files|cases))/|\.(golden|snap)$",
    re.IGNORECASE,
)
# Prose, and the housekeeping that no test can depend on.
DOCS = re.compile(
    r"\.(md|markdown|rst|adoc)$"
    r"|^(docs?|man|news|changes|changelog(\.d)?|\.github|\.circleci)/"
    r"|(^|/)(readme|changes|changelog|history|news|licen[cs]e|copying|notice|authors|contributors|todo)(\.txt)?$"
    r"|(^|/)\.(gitignore|gitattributes|editorconfig|mailmap|[\w.-]+\.ya?ml)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FileRules:
    """What a path says of a file."""

    code: re.Pattern[str]
    """Found in the paths of the language's code."""
    roles: Sequence[Rule]
    """The first that fits stands. After them come the usual folders of fixtures and documents. The rest is source."""
    collects: Callable[[str], bool] | None = None
    """Whether the runner collects tests from this file. By default it does from all code on the tests' side."""
    with_tests: Callable[[bytes, bytes], bytes] | None = None
    """Where a source file may hold tests too: the first file, with the second's tests in place of its own.

    It keeps every other byte, takes any bytes at all, and gives a file back as it is when both are the same.
    """
    partner: "FileRules | None" = None
    """Another language, whose code keeps its own roles in this one's tasks."""

    def owns(self, path: str) -> bool:
        return bool(self.code.search(path))

    def is_test_code(self, path: str) -> bool:
        return self.collects(path) if self.collects else self.owns(path) and self.role_of(path) == "test"

    def may_hold_tests(self, path: str) -> bool:
        """Whether this is a source file that `with_tests` can split."""
        return bool(self.with_tests) and self.owns(path) and self.role_of(path) == "source"

    def with_tests_of(self, tree: Tree, other: Tree, paths: Iterable[str]) -> dict[str, File]:
        """Those of `paths` in `tree` that may hold tests, each with the tests that it has in `other`."""
        return {
            path: tree[path]._replace(data=self.with_tests(tree[path].data, other.get(path, File(b"")).data))
            for path in paths
            if self.with_tests and path in tree and tree[path].is_regular and self.may_hold_tests(path)
        }

    def own_role(self, path: str) -> Role | None:
        """By `roles` alone."""
        return next((role for pattern, role in self.roles if pattern.search(path)), None)

    def role_of(self, path: str, test_paths: Sequence[str] = ()) -> Role:
        """`test_paths` are globs that add to the tests' side."""
        for patterns, role in self._rules(test_paths):
            if all(pattern.search(path) for pattern in patterns):
                return role
        return "source"

    def protected_pattern(self, test_paths: Sequence[str] = ()) -> str:
        """Matches the paths whose role is protected, in Python and in `grep -P`."""
        rest = "(?!)"
        for patterns, role in reversed(list(self._rules(test_paths))):
            fits = "".join(f"(?=(?s:.*?)(?{'i' if p.flags & re.IGNORECASE else ''}:{p.pattern}))" for p in patterns)
            rest = f"(?:{fits}|{rest})" if role in PROTECTED else f"(?!{fits}){rest}"
        return f"^{rest}"

    def _rules(self, test_paths: Sequence[str]) -> Iterator[tuple[list[re.Pattern[str]], Role]]:
        yield [globs(*test_paths)], "test"
        yield from (([pattern], role) for pattern, role in self.roles)
        if self.partner:
            yield from (([self.partner.code, pattern], role) for pattern, role in self.partner.roles)
        yield [FIXTURE], "test"
        yield [DOCS], "docs"


@lru_cache(256)
def globs(*patterns: str) -> re.Pattern[str]:
    """Found in the paths that one of the globs names, itself or by a folder. A `*` crosses folders."""
    each = (fnmatch.translate(pattern.strip("/")).removesuffix(r"\Z").removesuffix(r"\z") for pattern in patterns)
    return re.compile(f"^(?:{'|'.join(each) or '(?!)'})(?:/|$)")
