"""A commit -> its three patches, and the trees between them."""

import glob
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from fixbench.errors import Rejected
from fixbench.languages import for_path
from fixbench.languages.base import Language, Role
from fixbench.languages.roles import role_of
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import Tree, changed_paths, folders_of, overlay


@dataclass(frozen=True)
class Split:
    base: Tree
    green: Tree
    setup: list[str]
    tests: list[str]
    fix: list[str]
    source_files: list[str]
    """The part of `fix` that a model is shown and can write."""
    test_paths: list[str]

    def tree(self, *sides: Sequence[str]) -> Tree:
        """The starting tree, with those paths as the commit has them."""
        return overlay(self.base, self.green, [path for side in (self.setup, *sides) for path in side])

    def patch(self, side: Sequence[str]) -> str:
        return diff(self.base, self.green, side)


def split(base: Tree, green: Tree, language: Language, test_paths: Sequence[str]) -> Split:
    changed = changed_paths(base, green)
    for path in changed:
        if os.fsencode(path).decode(errors="replace") != path:
            raise Rejected("unsupported_change", f"The path {path!r} is not UTF-8.")
    patterns = [*test_paths, *map(glob.escape, _stray_fixtures(changed, green, language, test_paths))]
    roles: dict[str, Role] = {path: role_of(path, language, patterns) for path in changed}
    for path in changed:
        if any(roles.get(folder, roles[path]) != roles[path] for folder in folders_of(path)):
            raise Rejected("unsupported_change", f"A file and a folder of {path} trade places across the split.")

    def side(*wanted: Role) -> list[str]:
        return [path for path in changed if roles[path] in wanted]

    text = [path for path in side("source") if all(tree[path].is_text for tree in (base, green) if path in tree)]
    sources = [p for p in text if not (p in base and p in green and base[p].data == green[p].data)]
    if not sources:
        raise Rejected("no_source_change", "It changes no source file's text.")
    return Split(base, green, side("setup"), side("test"), side("source", "docs"), sources, patterns)


def _stray_fixtures(changed: list[str], tree: Tree, language: Language, test_paths: Sequence[str]) -> list[str]:
    """Data files outside the usual folders that tests name and the source does not."""
    data = [p for p in changed if not for_path(p) and p in tree and role_of(p, language, test_paths) == "source"]
    code = [(role_of(p, language, test_paths), file.data) for p, file in tree.items() if data and language.owns(p)]

    def named_by(path: str, role: Role) -> bool:
        # The source may reach a file through its folder or its kind, as `go:embed templates/*.html` does.
        name, folder = posixpath.basename(path), posixpath.basename(posixpath.dirname(path))
        words = [name] if role == "test" else [name, folder, "*" + posixpath.splitext(name)[1]]
        return any(side == role and os.fsencode(word) in text for side, text in code for word in words if word)

    return [path for path in data if "." in path and named_by(path, "test") and not named_by(path, "source")]
