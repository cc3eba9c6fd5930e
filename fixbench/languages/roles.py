"""Which side of a commit a file is on."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fixbench.languages import for_path
from fixbench.languages.base import Language, Role
from fixbench.tasks.tree import folders_of

FIXTURE = re.compile(
    r"(^|/)(tests?|fixtures?|__snapshots__|\.snapshots|_?test[-_]?(data|fixtures?|files|cases))/|\.(golden|snap)$",
    re.IGNORECASE,
)
# Prose, and the housekeeping that no test can depend on.
_DOCS = re.compile(
    r"\.(md|markdown|rst|adoc)$"
    r"|^(docs?|man|news|changes|changelog(\.d)?|\.github|\.circleci)/"
    r"|(^|/)(readme|changes|changelog|history|news|licen[cs]e|copying|notice|authors|contributors|todo)(\.txt)?$"
    r"|(^|/)\.(gitignore|gitattributes|editorconfig|mailmap|[\w.-]+\.ya?ml)$",
    re.IGNORECASE,
)


def role_of(path: str, language: Language, test_paths: Sequence[str] = ()) -> Role:
    """`test_paths` are patterns, of files or of their folders, that add to the tests' side."""
    if any(fnmatchcase(name, pattern.strip("/")) for pattern in test_paths for name in (path, *folders_of(path))):
        return "test"
    owner = for_path(path)
    if role := language.role(path) or (owner and owner.role(path)):
        return role
    if FIXTURE.search(path):
        return "test"
    return "docs" if _DOCS.search(path) else "source"
