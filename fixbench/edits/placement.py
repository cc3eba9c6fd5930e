"""Where a new declaration goes."""

import re

from fixbench.edits.outline import Node
from fixbench.languages.syntax import Declaration, Syntax


def position(scope: Node, new: Declaration, after: Node | None, before: Node | None, syntax: Syntax) -> int:
    """Beside its neighbours in the reply, if that keeps it below what it needs and above what needs it."""
    members = scope.members
    if new.names == ("__doc__",) and syntax.define_before_use:
        return 0
    if (neighbour := _index(scope, after)) is not None:
        wanted = neighbour + 1
    elif (neighbour := _index(scope, before)) is not None and not (new.positional and _default(scope, new) < neighbour):
        wanted = neighbour
    else:
        wanted = _default(scope, new)
    if not syntax.define_before_use:
        return wanted
    word = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(new.binds)))})\b")
    # A function that only mentions the name may itself be called while the file loads.
    users = (
        index
        for index, node in enumerate(members)
        if new.binds & node.declaration.needs or (new.binds and not scope.parent and word.search(node.text))
    )
    needed = [index + 1 for index, node in enumerate(members) if _precedes(node.declaration, new, scope)]
    return max(min(wanted, next(users, wanted)), _below_header(scope), *needed, 0)


def gap_for(scope: Node, new: Declaration, index: int, syntax: Syntax) -> str:
    """The line end and blank lines above a new declaration."""
    above = scope.members[index - 1].declaration if index else new
    if scope.declaration.kind == "group":
        return "\n"
    if not syntax.define_before_use:
        return "\n\n"
    if {new.kind, above.kind} & {"function", "class"}:
        return "\n\n" if scope.parent else "\n\n\n"
    return "\n" if above.kind == new.kind else "\n\n"


def _index(scope: Node, node: Node | None) -> int | None:
    if node and node.parent and node.parent is not scope:
        return _index(scope, node.parent)
    return scope.members.index(node) if node in scope.members and node else None


def _default(scope: Node, new: Declaration) -> int:
    """The end, but a class's attributes stay together, and a file's entry point stays last."""
    kinds = [node.declaration.kind for node in scope.members]
    if scope.parent and new.kind == "value":
        return max((index + 1 for index, kind in enumerate(kinds) if kind == "value"), default=0)
    end = len(kinds)
    while end and new.kind != "statement" and kinds[end - 1] == "statement":
        end -= 1
    return end


def _below_header(scope: Node) -> int:
    header = (node.declaration.kind == "import" or node.declaration.names == ("__doc__",) for node in scope.members)
    return next((index for index, is_header in enumerate(header) if not is_header), len(scope.members))


def _precedes(old: Declaration, new: Declaration, scope: Node) -> bool:
    if old.binds & new.needs:
        # In a class, `x: type = 1` means the builtin although a method further down is called `type`.
        return not (scope.parent and new.positional and old.kind == "function")
    return bool(old.binds & new.binds) and not (new.repeats and old.kind == "function" and not old.repeats)
