"""Which tasks show the fix of a held-out task, so that training on them would spoil the test."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.tasks.selection import lacks_fixes_of
from fixbench.tasks.sets import TaskSet
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import Tree, changed_paths

_Lines = set[tuple[str, bytes]]
"""Each with its file's name, less the folder, which may have moved."""


def showing_fixes(
    held_out: Sequence[Task], origins: Sequence[TaskSet], sources: Sources, tasks: Sequence[Task]
) -> set[str]:
    """The ids of those `tasks` that come after a fix in `held_out`, by date, by ancestry or by what their files hold.

    Each alone misses some: dates can be wrong, a backport has other ancestors, and later commits rewrite lines.
    """

    def mirror_of(group: Sequence[Task]) -> Mirror:
        names = {task.instance_id for task in group}
        for origin in origins:
            sources.mirror_for(origin, (task for task in origin.tasks if task.instance_id in names))
        return sources.mirror(group[0].repo)

    is_another_fix = lacks_fixes_of(held_out)
    found = {task.instance_id for task in tasks if not is_another_fix(task)}
    repos = [(group, _marks(group)) for group in _by_repo(tasks)]
    for fixes in _by_repo(held_out):
        marks, first = _marks(fixes), min(fix.created_at for fix in fixes)
        added: list[_Lines] | None = None
        for group in (group for group, own in repos if own & marks):
            found |= {task.instance_id for task in group if task.created_at >= first}
            if not (earlier := [task for task in group if task.instance_id not in found]):
                continue
            if added is None:
                mirror = mirror_of(fixes)
                added = [lines for fix in fixes for lines in _added_by(mirror, fix) if lines]
            found |= _holding(mirror_of(earlier), earlier, fixes, added)
    return found


def _by_repo(tasks: Iterable[Task]) -> list[list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        if task.derived_as != "rules":  # A team's own case has no history.
            groups[task.repo].append(task)
    return list(groups.values())


def _marks(tasks: Sequence[Task]) -> set[object]:
    """What a repository shares with its forks: a name, a commit, a fix, or a source file along with a test of it."""
    marks: set[object] = {tasks[0].repo.partition("/")[2].lower()}
    for task in tasks:
        marks |= {task.fix_commit, task.base_commit, task.base_tree, task.patch_id}
        marks |= {(path, test) for path in task.source_files for test in (*task.FAIL_TO_PASS, *task.PASS_TO_PASS)}
    return marks - {""}


def _holding(mirror: Mirror, tasks: Sequence[Task], fixes: Sequence[Task], added: Sequence[_Lines]) -> set[str]:
    later = {fix.fix_commit for fix in fixes}
    # A set that carries its sources has no commits, and then only the files can tell.
    walk = ["rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin"]
    for row in mirror.git(*walk, data="".join(f"{task.base_commit}\n" for task in tasks).encode()).splitlines():
        commit, *parents = row.decode().split()
        if not later.isdisjoint(parents):
            later.add(commit)
    names = {name for lines in added for name, _ in lines}

    def holds(task: Task) -> bool:
        shown = _shown(mirror, task, lambda path: posixpath.basename(path) in names)
        return any(2 * len(lines & shown) > len(lines) for lines in added)

    return {task.instance_id for task in tasks if task.base_commit in later or holds(task)}


def _added_by(mirror: Mirror, fix: Task) -> list[_Lines]:
    """The new lines of the source, and those of the tests, which also mark a fix that only removes code."""
    base, start = mirror.tree(fix.base_tree), mirror.starting_tree(fix)
    sides = {*fix.source_files}, {*changed_paths(start, mirror.starting_tree(fix, fix.test_patch))}
    return [_shown(mirror, fix, paths.__contains__) - _lines(base, paths.__contains__) for paths in sides]


def _shown(mirror: Mirror, task: Task, wanted: Callable[[str], bool]) -> _Lines:
    """Before and after its patches, since a derived task may start from the fixed code."""
    before, after = mirror.starting_tree(task), mirror.starting_tree(task, task.patch, task.test_patch)
    return _lines(before, wanted) | _lines(after, wanted)


def _lines(tree: Tree, wanted: Callable[[str], bool]) -> _Lines:
    files = ((posixpath.basename(path), tree[path].data) for path in tree if wanted(path))
    return {(name, line.strip()) for name, data in files for line in data.splitlines() if line.strip()}
