"""Where a new declaration goes."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import takewhile

from fixbench.edits.outline import Node, Rank
from fixbench.languages.syntax import Declaration, Syntax

_CALLABLE = ("function", "class")


def wanted(scope: Node, new: Declaration, after: Node | None, before: Node | None, order: "LoadOrder | None") -> int:
    """Beside its neighbours in the reply."""
    above, below = _index(scope, after), _index(scope, before)
    if above is not None and not (new.positional and after and after.declaration.kind == "function"):
        return above + 1
    if below is not None:
        return min(below, _default(scope, new, order)) if new.positional else below
    return _default(scope, new, order)


def among_fields(scope: Node, new: Declaration, after: Node | None, wish: int) -> int:
    """Unless the reply shows its place, a field goes with the others, and above any code that may read it on loading."""
    if not (scope.declaration.keyword and new.family and new.kind == "value") or new.listed:
        return wish
    if after and after.declaration.kind == "value" and not after.declaration.ordered:
        return wish
    last = next((node.index + 1 for node in reversed(scope.members) if node.declaration.kind == "value"), 0)
    readers = (node.index for node in scope.members if node.declaration.ordered and not new.ordered)
    return min(wish, last, next(readers, last))


def within_tier(scope: Node, new: Declaration, wish: int) -> int:
    members = scope.members
    while wish < len(members) and all(members[at].declaration.tier < new.tier for at in range(wish, -1, -1)):
        wish += 1
    while wish and all(members[at].declaration.tier > new.tier for at in range(wish - 1, len(members))):
        wish -= 1
    return wish


class LoadOrder:
    """What the members of a scope bind and need on loading. It is told of each new one, and so never reads them all."""

    def __init__(self, scope: Node) -> None:
        self.scope = scope
        self.binders: defaultdict[str, list[Node]] = defaultdict(list)
        self.mentions: defaultdict[str, set[str]] = defaultdict(set)
        """The words in each function or class. If it is called on loading, it needs them all."""
        # For each name, the first member that needs it: itself, through its calls, or in an annotation.
        self.direct: dict[str, Node] = {}
        self.called: dict[str, Node] = {}
        self.annotated: dict[str, Node] = {}
        self.implementations: dict[frozenset[str], Node] = {}
        self.last_value: Node | None = None
        self.followed: set[str] = set()
        """Names that need not be followed again: all that they lead to is bound at or above `floor`."""
        self.floor: list[Node] = []
        self.header = list(takewhile(_is_header, scope.members))[-1:]
        for node in scope.members:
            self.add(node)

    def add(self, node: Node) -> None:
        new = node.declaration
        if not self.header and _is_header(node):
            self.header = [node]
        if new.kind == "value":
            self.last_value = max(self.last_value or node, node, key=_rank)
        if new.binds & self.followed:
            self.followed = set()
        for name in new.binds:
            insort(self.binders[name], node, key=_rank)
            if new.kind in _CALLABLE and not self.scope.parent:
                self.mentions[name] |= (words := set(re.findall(r"\w+", new.code)))
                if name in self.called:
                    self._spread(words, self.called[name])
        for firsts, names in ((self.direct, new.needs), (self.annotated, new.annotations)):
            firsts |= {name: min(firsts.get(name, node), node, key=_rank) for name in names}
        if new.kind == "function" and not new.repeats:
            self.implementations[new.binds] = min(self.implementations.get(new.binds, node), node, key=_rank)
        self._spread(new.needs, node)

    def _spread(self, names: Iterable[str], user: Node) -> None:
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name not in self.called or user.rank < self.called[name].rank:
                self.called[name] = user
                waiting += self.mentions.get(name, ())

    def position(self, new: Declaration, wish: int) -> int:
        """The place nearest to `wish` that is below what `new` needs and above what needs it."""
        if new.names == ("__doc__",):
            return 0
        for low, high in self._ranges(new, wish):
            if low <= high:
                break
        return max(min(wish, high), low, *(node.index + 1 for node in self.header))

    def _ranges(self, new: Declaration, wish: int) -> Iterator[tuple[int, int]]:
        """The first and last places allowed: counting every use that might happen on loading, and then fewer."""
        if not self.scope.parent:
            needs = new.needs if new.kind in _CALLABLE else self._reached(new, wish)
            yield self._bounds(new, needs | new.annotations, self.called, self.annotated)
            yield self._bounds(new, new.needs | new.annotations, self.called, self.annotated)
        yield self._bounds(new, new.needs | new.annotations, self.direct, self.annotated)
        yield self._bounds(new, new.needs, self.direct)

    def _bounds(self, new: Declaration, needs: Set[str], *firsts: dict[str, Node]) -> tuple[int, int]:
        above = [
            next((node for node in reversed(self.binders[name]) if self._precedes(node.declaration, new, needs)), None)
            for name in needs | new.binds
            if name in self.binders
        ]
        below = [users[name] for users in firsts for name in new.binds if name in users]
        if new.kind == "function" and new.repeats and new.binds in self.implementations:
            below.append(self.implementations[new.binds])
        last, first = max(filter(None, above), key=_rank, default=None), min(below, key=_rank, default=None)
        return last.index + 1 if last else 0, first.index if first else len(self.scope.members)

    def _reached(self, new: Declaration, wish: int) -> set[str]:
        """What it needs through its calls, less what is known to lie above any place that it may get."""
        highest = min(wish, self._bounds(new, set(), self.called, self.annotated)[1])
        if not self.followed or any(node.index >= highest for node in self.floor):
            self.followed, self.floor = set(), []
        found, waiting = set(new.needs), list(new.needs - self.followed)
        while waiting:
            more = self.mentions.get(waiting.pop(), set()) - found - self.followed
            found |= more
            waiting += more
        self.followed |= found
        self.floor += [self.binders[name][-1] for name in found if name in self.binders]
        self.floor = sorted(self.floor, key=_rank)[-1:]
        return found

    def _precedes(self, old: Declaration, new: Declaration, needs: Set[str]) -> bool:
        if old.binds & needs:
            # In a class, `x: type = 1` means the builtin although a method further down is called `type`.
            return not (self.scope.parent and old.kind == "function" and old.binds.isdisjoint(new.needs))
        # An overload goes above its implementation.
        return not (old.kind == new.kind == "function" and new.repeats and not old.repeats and old.binds == new.binds)


def reorder_fields(scope: Node, sent: Sequence[Declaration]) -> None:
    """If a reply lists every attribute of a class, their order is the reply's: it is a dataclass's signature."""
    order = [new.names for new in sent if new.positional]
    slots = [(index, node.gap, node.rank) for index, node in enumerate(scope.members) if node.declaration.positional]
    nodes = {node.declaration.names: node for node in scope.members if node.declaration.positional}
    if len(order) == len(slots) == len(nodes) and set(order) == set(nodes):
        for (index, gap, rank), names in zip(slots, order, strict=True):
            scope.members[index] = nodes[names]
            nodes[names].gap, nodes[names].rank = gap, rank


def gaps(scope: Node, new: Declaration, index: int, syntax: Syntax) -> tuple[str, str]:
    """The line end and blank lines above a new declaration, and below it."""

    def gap(at: int) -> str:
        other = scope.members[at].declaration if 0 <= at < len(scope.members) else new
        if scope.declaration.kind == "group" or (new.listed and other.listed):
            return "\n"
        if not syntax.define_before_use:
            return "\n\n"
        if {new.kind, other.kind} & set(_CALLABLE):
            return "\n\n" if scope.parent or syntax.strict else "\n\n\n"
        alike = other.kind == new.kind and not new.members and ("__doc__",) not in (new.names, other.names)
        alike = alike and not (new.family and any("\n" in each.text for each in (new, other)))
        return "\n" if alike else "\n\n"

    return gap(index - 1) if scope.members else "\n", gap(index)


def _rank(node: Node) -> Rank:
    return node.rank


def _is_header(node: Node) -> bool:
    return node.declaration.kind == "import" or node.declaration.names == ("__doc__",)


def _index(scope: Node, node: Node | None) -> int | None:
    if node and node.parent and node.parent is not scope:
        return _index(scope, node.parent)
    return node.index if node and node.parent and not node.removed else None


def _default(scope: Node, new: Declaration, order: LoadOrder | None) -> int:
    """The end, but a class's attributes stay together, and a file's entry point stays last."""
    if order and scope.parent and new.kind == "value":
        last = order.last_value
    else:
        last = next(
            (n for n in reversed(scope.members) if new.kind == "statement" or n.declaration.kind != "statement"), None
        )
    return last.index + 1 if last else 0
