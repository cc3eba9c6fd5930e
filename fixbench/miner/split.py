"""A commit -> its three patches, and the trees between them."""

import glob
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fixbench.errors import Rejected
from fixbench.languages.base import Language
from fixbench.languages.registry import for_path
from fixbench.languages.roles import Role
from fixbench.miner.generated import is_generated, is_stand_in
from fixbench.tasks.mirror import PatchError, with_patches
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import SUBMODULE, Tree, changed_paths, folders_of, overlay

_LITERAL = re.compile(rb""""[^"\n]*"|'[^'\n]*'|`[^`\n]*`|//go:embed.*""")


@dataclass(frozen=True)
class Split:
    base: Tree
    green: Tree
    setup: list[str]
    tests: list[str]
    fix: list[str]
    source_files: list[str]
    """The part of `fix` that a model is shown and can write."""
    generated: list[str]
    """The part of `fix` that a tool writes."""
    test_paths: list[str]
    tests_only: Tree
    fix_only: Tree
    """The files that are on both sides, each with one side's changes alone."""

    def tree(self, *sides: Sequence[str]) -> Tree:
        """The starting tree, with those paths as the commit has them."""
        after = self._after(sides[0]) if len(sides) == 1 else self.green
        return overlay(self.base, after, [path for side in (self.setup, *sides) for path in side])

    def patch(self, side: Sequence[str]) -> str:
        return diff(self.base, self._after(side), side)

    def _after(self, side: Sequence[str]) -> Tree:
        return {**self.green, **(self.tests_only if side is self.tests else self.fix_only)}


def split(base: Tree, green: Tree, language: Language, test_paths: Sequence[str]) -> Split:
    changed = changed_paths(base, green)
    for path in changed:
        if os.fsencode(path).decode(errors="replace") != path:
            raise Rejected("unsupported_change", f"The path {path!r} is not UTF-8.")
    newest = {path: green if path in green else base for path in changed}
    generated = [p for p in changed if language.files.role_of(p, test_paths) == "source" and is_generated(p, newest[p])]
    for_tests = [*_stray_fixtures(changed, green, language, test_paths), *filter(is_stand_in, generated)]
    patterns = [*test_paths, *map(glob.escape, dict.fromkeys(for_tests))]
    roles: dict[str, Role] = {path: language.files.role_of(path, patterns) for path in changed}
    roles |= {p: "setup" for p in changed if all(tree[p].mode == SUBMODULE for tree in (base, green) if p in tree)}
    generated = [path for path in generated if roles[path] == "source"]
    for path in changed:
        if any(roles.get(folder, roles[path]) != roles[path] for folder in folders_of(path)):
            raise Rejected("unsupported_change", f"A file and a folder of {path} trade places across the split.")

    files, mixed = language.files, [path for path in changed if roles[path] == "source" and path in green]
    fix_only = {path: file for path, file in files.with_tests_of(green, base, mixed).items() if file != green[path]}
    tests_only = files.with_tests_of(base, green, fix_only)
    roles |= {path: "test" for path, file in fix_only.items() if file == base.get(path)}

    def side(*wanted: Role) -> list[str]:
        return [path for path in changed if roles[path] in wanted or ("test" in wanted and path in fix_only)]

    text = [path for path in side("source") if all(tree[path].is_text for tree in (base, green) if path in tree)]
    sources = [p for p in text if not (p in base and p in green and base[p].data == green[p].data)]
    if not (sources := [path for path in sources if path not in generated]):
        if generated:
            raise Rejected("needs_regeneration", f"It changes only generated source: {', '.join(generated[:5])}.")
        raise Rejected("no_source_change", "It changes no source file's text.")
    fixed = {(posixpath.basename(path), green[path]) for path in sources if path in green}
    if copies := [path for path in side("setup") if (posixpath.basename(path), green.get(path)) in fixed]:
        raise Rejected("dependency_change", f"{copies[0]} is a vendored copy of the fix, and would give it away.")
    sides = (side("setup"), side("test"), side("source", "docs"))
    parts = Split(base, green, *sides, sources, generated, patterns, tests_only, fix_only)
    if files.with_tests and not parts.tests:
        raise Rejected("not_a_candidate", "It changes no test.")
    if fix_only and not _adds_up(parts):
        raise Rejected("unsupported_change", f"The tests in {', '.join(fix_only)} cannot be parted from the fix.")
    return parts


def _adds_up(parts: Split) -> bool:
    """Both patches are made from the base, and in one file they may collide."""
    try:
        return with_patches(parts.tree(), [parts.patch(parts.tests), parts.patch(parts.fix)]) == parts.green
    except PatchError:
        return False


def _stray_fixtures(changed: list[str], tree: Tree, language: Language, test_paths: Sequence[str]) -> list[str]:
    """Data files outside the usual folders that tests name and the source does not."""
    data = [
        p
        for p in changed
        if not for_path(p, language.name) and p in tree and language.files.role_of(p, test_paths) == "source"
    ]
    words: dict[Role, set[bytes]] = {"test": set(), "source": set()}
    for path, file in tree.items() if data else ():
        if language.files.owns(path) and (role := language.files.role_of(path, test_paths)) in words:
            words[role].update(*(re.split(rb"""[/\s"'`]""", text) for text in _LITERAL.findall(file.data)))
    with_code = {posixpath.dirname(path) for path in tree if data and for_path(path, language.name)}

    def named_by(path: str, role: Role) -> bool:
        # Code reaches a file by its name, its folder or its kind, as `go:embed templates/*.html` does.
        folder, name = posixpath.split(path)
        ways = [name, *([] if folder in with_code else [posixpath.basename(folder)])]
        ways += ["*" + posixpath.splitext(name)[1]] if role == "source" else []
        return any(os.fsencode(way) in words[role] for way in ways if way)

    return [path for path in data if named_by(path, "test") and not named_by(path, "source")]
