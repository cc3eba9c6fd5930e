"""Review tasks: a fix reversed, which plants a real bug, and the fix itself as its control. No test runs."""

from collections.abc import Iterator

from fixbench.edits import display
from fixbench.errors import Rejected
from fixbench.miner.derived.tells import code_of, has_tell, without_changed_comments
from fixbench.tasks.hunks import changed_lines, read_hunks
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.patches import diff
from fixbench.tasks.records import NO_RULE, Task
from fixbench.tasks.tree import Tree, changed_paths, edited
from fixbench.tasks.validity import inherited_findings

CONTEXT_LINES = 25
SUFFIXES = {"block": "review-bug", "approve": "review-control"}
_RULE = "correctness"
_RULES = {_RULE: "The change must not bring in a bug: wrong behaviour, a crash, or a case that is no longer handled."}


def statement_of(rules: dict[str, str]) -> str:
    return "\n\n".join(["Review this change.", *(f"Rule `{name}`:\n{text}" for name, text in rules.items())])


def planted_in(patch: str, where: str) -> list[str]:
    return list(dict.fromkeys(f"{path}:{line.number}" for path, line in changed_lines(read_hunks(patch, where))))


def review_pair(mirror: Mirror, parent: Task) -> list[Task]:
    """Always both, so that neither answer is the commoner."""
    base = mirror.tree(parent.base_tree)
    buggy, fixed = _without_tells(parent, mirror.starting_tree(parent), mirror.starting_tree(parent, parent.patch))
    pair = []
    for expected, before, after in (("block", fixed, buggy), ("approve", buggy, fixed)):
        patch = diff(before, after, context=CONTEXT_LINES)
        if not (planted := planted_in(patch, parent.instance_id)):
            raise Rejected("nothing_to_review", "Without its comments, the fix changes no line.")
        fields = {
            "instance_id": f"{parent.instance_id}-{SUFFIXES[expected]}",
            "derived_from": parent.instance_id,
            "derived_as": "review",
            "expected": expected,
            "problem_statement": statement_of(_RULES),
            "setup_patch": diff(base, before),
            "patch": patch,
            "planted_lines": planted if expected == "block" else [],
            "rule_id": _RULE if expected == "block" else NO_RULE,
            "new_symbols": [],
            **inherited_findings(parent, same_statement=False),
            "flags": ["diff_has_tell"] * has_tell(read_hunks(patch, parent.instance_id)),
        }
        pair.append(parent.model_copy(update=fields))
    return pair


def problems(mirror: Mirror, task: Task) -> Iterator[str]:
    """The rule of `check`: the diff applies, runs the way that its answer says, and the plant is where it changes."""
    before, after = mirror.starting_tree(task), mirror.starting_tree(task, task.patch)
    base, buggy = mirror.tree(task.base_tree), after if task.expected == "block" else before
    for path in changed_paths(before, after):
        if code_of(path, _text(buggy, path)) != code_of(path, _text(base, path)):
            yield f"the side of the diff that should hold the bug is not the code of {path} before the fix"
    if task.planted_lines != (planted_in(task.patch, task.instance_id) if task.expected == "block" else []):
        yield "planted_lines are not the lines that a reversed fix changes"


def _without_tells(parent: Task, start: Tree, patched: Tree) -> tuple[Tree, Tree]:
    """The trees before and after the fix, differing in the code of `source_files` alone."""
    old: dict[str, bytes | None] = {}
    new: dict[str, bytes | None] = {}
    for path in parent.source_files:
        before, after = without_changed_comments(path, _text(start, path), _text(patched, path))
        old[path] = before.encode(errors="replace") if path in start else None
        new[path] = after.encode(errors="replace") if path in patched else None
    return edited(start, old), edited(start, new)


def _text(tree: Tree, path: str) -> str:
    return display(path, tree[path].data) if path in tree else ""
