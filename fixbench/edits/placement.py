"""Where a new declaration goes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set

from fixbench.edits.outline import Node
from fixbench.languages.syntax import Declaration, Syntax

_CALLABLE = ("function", "class")


def position(scope: Node, new: Declaration, after: Node | None, before: Node | None, syntax: Syntax) -> int:
    """Beside its neighbours in the reply, if that keeps it below what it needs and above what needs it."""
    if new.names == ("__doc__",) and syntax.define_before_use:
        return 0
    if (above := _index(scope, after)) is not None and not (new.positional and _is_method(after)):
        wanted = above + 1
    elif (below := _index(scope, before)) is not None:
        wanted = min(below, _default(scope, new)) if new.positional else below
    else:
        wanted = _default(scope, new)
    if not syntax.define_before_use:
        return wanted
    ranges = list(_ranges(scope, new))
    low, high = next(((low, high) for low, high in ranges if low <= high), ranges[-1])
    return max(min(wanted, high), low, _below_header(scope))


def reorder_fields(scope: Node, sent: Sequence[Declaration]) -> None:
    """If a reply lists every attribute of a class, their order is the reply's: it is a dataclass's signature."""
    order = [new.names for new in sent if new.positional]
    slots = [index for index, node in enumerate(scope.members) if node.declaration.positional]
    nodes = {scope.members[index].declaration.names: scope.members[index] for index in slots}
    if len(order) == len(slots) == len(nodes) and set(order) == set(nodes):
        gaps = [scope.members[index].gap for index in slots]
        for index, names, gap in zip(slots, order, gaps, strict=True):
            scope.members[index] = nodes[names]
            nodes[names].gap = gap


def _is_method(node: Node | None) -> bool:
    return node is not None and node.declaration.kind == "function"


def _ranges(scope: Node, new: Declaration) -> Iterator[tuple[int, int]]:
    """The first and last places allowed: counting every use that might happen on loading, and then fewer."""
    olds = [node.declaration for node in scope.members]

    def bounds(needs: Set[str], provides: Set[str], *, annotations: bool) -> tuple[int, int]:
        needs = needs | new.annotations if annotations else needs
        low = max((index + 1 for index, old in enumerate(olds) if _precedes(old, new, needs, scope)), default=0)
        users = (
            index
            for index, old in enumerate(olds)
            if provides & old.needs or (annotations and new.binds & old.annotations) or _is_overloaded(old, new)
        )
        return low, next(users, len(olds))

    if not scope.parent:
        # A function that is called on loading needs all that its body names.
        uses = {name: set(re.findall(r"\w+", old.code)) for old in olds if old.kind in _CALLABLE for name in old.binds}
        needs = new.needs if new.kind in _CALLABLE else _closure(new.needs, lambda name: uses.get(name, ()))
        provides = _closure(new.binds, lambda name: [user for user, words in uses.items() if name in words])
        yield bounds(needs, provides, annotations=True)
        yield bounds(new.needs, provides, annotations=True)
    yield bounds(new.needs, new.binds, annotations=True)
    yield bounds(new.needs, new.binds, annotations=False)


def _closure(names: Set[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set(names), list(names)
    while waiting:
        more = set(following(waiting.pop())) - found
        found |= more
        waiting += more
    return found


def gaps(scope: Node, new: Declaration, index: int, syntax: Syntax) -> tuple[str, str]:
    """The line end and blank lines above a new declaration, and below it."""

    def gap(neighbours: list[Node]) -> str:
        other = neighbours[0].declaration if neighbours else new
        if scope.declaration.kind == "group":
            return "\n"
        if not syntax.define_before_use:
            return "\n\n"
        if {new.kind, other.kind} & set(_CALLABLE):
            return "\n\n" if scope.parent else "\n\n\n"
        alike = other.kind == new.kind and not new.members and ("__doc__",) not in (new.names, other.names)
        return "\n" if alike else "\n\n"

    return gap(scope.members[:index][-1:]) if scope.members else "\n", gap(scope.members[index:])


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


def _precedes(old: Declaration, new: Declaration, needs: Set[str], scope: Node) -> bool:
    if old.binds & needs:
        # In a class, `x: type = 1` means the builtin although a method further down is called `type`.
        return not (scope.parent and old.kind == "function" and old.binds.isdisjoint(new.needs))
    return bool(old.binds & new.binds) and not _is_overloaded(old, new)


def _is_overloaded(old: Declaration, new: Declaration) -> bool:
    return old.kind == new.kind == "function" and new.repeats and not old.repeats and old.binds == new.binds
