"""Task + patch -> the tree to grade."""

import os
import re

from fixbench.languages.registry import language_of
from fixbench.languages.roles import PROTECTED
from fixbench.tasks.applying import apply_patch
from fixbench.tasks.mirror import MAX_TREE_BYTES, MAX_TREE_FILES, Mirror, PatchError, TreeError
from fixbench.tasks.records import Task, is_inside
from fixbench.tasks.tree import LINK, Tree, changed_paths, folders_of, link_target, overlay

MAX_PATCH_CHARS = 16 * 2**20
_NAME_BYTES, _PATH_BYTES = 255, 2048


def patched(mirror: Mirror, task: Task, patch: str) -> tuple[Tree, list[str]]:
    """The starting tree with the changes that `patch` may make, and the paths of those that it may not."""
    if len(patch) > MAX_PATCH_CHARS:
        raise PatchError(f"The patch is over the limit of {MAX_PATCH_CHARS >> 20} MB.")
    start = mirror.starting_tree(task)
    if not patch.strip():
        return start, []
    folders = {folder for path in start for folder in folders_of(path)}

    def is_dropped(path: str) -> bool:
        below = (name for name in start if name.startswith(f"{path}/")) if path in folders else ()
        return _is_too_long(path) or any(is_protected(task, name) for name in (path, *below))

    tree, left_out = apply_patch(start, patch, is_dropped)
    if len(tree) > MAX_TREE_FILES or sum(len(file.data) for file in tree.values()) > MAX_TREE_BYTES:
        raise TreeError(f"The patched tree is over the limit of 1 GB or {MAX_TREE_FILES:,} files.")
    tree, dropped = allowed(task, start, tree)
    return tree, sorted(left_out.union(dropped))


def is_protected(task: Task, path: str) -> bool:
    """Tests, fixtures, the runner's configuration, and the dependencies that could stand in for them."""
    return language_of(task).files.role_of(path, task.test_paths) in PROTECTED


def is_mixed(task: Task, path: str) -> bool:
    """A source file that may hold tests too."""
    return language_of(task).files.may_hold_tests(path) and not is_protected(task, path)


def allowed(task: Task, start: Tree, patched: Tree) -> tuple[Tree, list[str]]:
    """`patched` less the changes that a patch may not make, and the paths of those."""
    changed = changed_paths(start, patched)
    # Replacing a folder with a file or link would take the protected files in it along.
    holders = {folder for path in changed if path in start and is_protected(task, path) for folder in folders_of(path)}
    dropped = {path for path in changed if is_protected(task, path) or path in holders or _is_unfit(path, patched)}
    kept = set(changed) - dropped
    restored = language_of(task).files.with_tests_of(patched, start, kept)
    dropped |= {path for path, file in restored.items() if file != patched[path]}
    return overlay(start, patched, kept) | restored, sorted(dropped)


def _is_too_long(path: str) -> bool:
    name = os.fsencode(path)
    return len(name) > _PATH_BYTES or max(map(len, name.split(b"/"))) > _NAME_BYTES


def _is_unfit(path: str, tree: Tree) -> bool:
    """A name that git takes and no file system does, or a link that may lead out of the tree."""
    if path not in tree:
        return False
    file = tree[path]
    if _is_too_long(path):
        return True
    if file.mode != LINK:
        return False
    # After a name, which may itself be a link, there is no telling where `..` leads.
    wanders = b".." in re.sub(rb"^(\.\.?/)*", b"", file.data + b"/").split(b"/")
    return wanders or not 0 < len(file.data) <= _PATH_BYTES or not is_inside(link_target(path, file))
