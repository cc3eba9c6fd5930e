"""A file as a tree of declarations that can be changed and written out again. What is not changed keeps every byte."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from fixbench.languages.syntax import Declaration

Rank = int | Fraction
"""What orders the items of a list. Unlike an index, it holds while others come and go."""


def between(above: Rank | None, below: Rank | None) -> Rank:
    if above is None or below is None:
        return (below or 0) - 1 if above is None else above + 1
    # Unlike the mean, the mediant stays small through a long run of insertions at one place.
    return Fraction(above.numerator + below.numerator, above.denominator + below.denominator)


@dataclass(eq=False)
class Node:
    """Its text is `gap + head + members + tail`. The gap is what lay between it and the declaration before."""

    declaration: Declaration
    gap: str = ""
    head: str = ""
    tail: str = ""
    members: list["Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)
    rank: Rank = 0
    removed: bool = False

    @property
    def is_present(self) -> bool:
        return not self.removed and (not self.parent or self.parent.is_present)

    @property
    def index(self) -> int:
        return bisect_left(self.scope.members, self.rank, key=lambda member: member.rank)

    @property
    def text(self) -> str:
        return self.head + "".join(member.gap + member.text for member in self.members) + self.tail

    @property
    def scope(self) -> "Node":
        """The file, class or block that holds it."""
        assert self.parent
        return self.parent

    @property
    def prefix(self) -> str:
        """What qualifies the names of its members, as in `Outer.Inner.`."""
        above = self.parent.prefix if self.parent else ""
        named = self.parent and self.declaration.kind in ("class", "function")
        return above + self.declaration.prefix if named else above

    def entries(self) -> Iterator["Node"]:
        """What is declared in this scope, with groups opened."""
        for member in self.members:
            if member.declaration.kind == "group":
                yield from member.members
            elif member.declaration.kind != "package":
                yield member

    def descendants(self) -> Iterator["Node"]:
        for member in self.members:
            yield member
            yield from member.descendants()

    def rewrite(self, declaration: Declaration, text: str) -> None:
        if text.strip() == self.text.strip():
            return
        siblings = self.scope.members
        after = self.index + 1
        following = siblings[after].gap if after < len(siblings) else self.scope.tail or "\n"
        for member in self.members:
            member.removed = True
        self.declaration, self.members, self.tail = replace(declaration, members=()), [], ""
        self.head = text if "\n" in following else f"{text}\n"

    def insert(self, index: int, declaration: Declaration, text: str, above: str, below: str) -> "Node":
        node = Node(replace(declaration, members=()), above, text, parent=self)
        node.rank = between(
            *(self.members[at].rank if 0 <= at < len(self.members) else None for at in (index - 1, index))
        )
        if index < len(self.members):
            following = self.members[index]
            if index == 0:
                node.gap, following.gap = following.gap, below
            elif not following.gap.strip() and following.gap.count("\n") < below.count("\n"):
                following.gap = below
        elif not self.members and not self.parent:
            node.gap, self.tail = self.tail, "\n"
        elif not self.tail.startswith("\n") and (self.tail or not self.parent):
            indent = self.declaration.indent if self.declaration.family and self.tail == "}" else ""
            self.tail = f"\n{indent}{self.tail}"
        self.members.insert(index, node)
        if node.rank.denominator.bit_length() > 500:
            for rank, member in enumerate(self.members):
                member.rank = rank
        return node

    def remove(self) -> None:
        """Take it out, with its own comments. Comments that merely lay above it stay."""
        if self.removed:
            return
        scope, index, self.removed = self.scope, self.index, True
        del scope.members[index]
        if index == len(scope.members):
            scope.tail = self.gap.rstrip() + scope.tail
        elif index == 0 or self.gap.strip():
            scope.members[index].gap = self.gap + scope.members[index].gap.lstrip("\n")
        elif not scope.members[index].gap.strip():
            scope.members[index].gap = max(self.gap, scope.members[index].gap, key=len)
        if not scope.members and scope.declaration.kind == "group":
            scope.remove()


class Names:
    """The entries of a scope, by the names that they declare and, for statements, that they bind."""

    def __init__(self, scope: Node) -> None:
        self.scope = scope
        self._nodes: dict[str, set[Node]] = {}
        self.update(scope.entries())

    def update(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for name in (*node.declaration.names, *node.declaration.binds):
                self._nodes.setdefault(name, set()).add(node)

    def declaring(self, names: Iterable[str]) -> list[Node]:
        return self._sorted(n for name in names for n in self._nodes.get(name, ()) if name in n.declaration.names)

    def binding(self, names: Iterable[str]) -> list[Node]:
        nodes = (n for name in names for n in self._nodes.get(name, ()) if name in n.declaration.binds)
        return self._sorted(node for node in nodes if node.declaration.kind == "statement")

    def _sorted(self, nodes: Iterable[Node]) -> list[Node]:
        entries = {node for node in nodes if node.is_present and node.declaration.kind != "group"}
        return sorted(entries, key=lambda node: (node.rank if node.scope is self.scope else node.scope.rank, node.rank))


def outline(text: str, declarations: Sequence[Declaration]) -> Node:
    return _node(Declaration("class", (), text, 0, 0, len(text), members=tuple(declarations)), "", None)


def _node(declaration: Declaration, gap: str, parent: Node | None) -> Node:
    node = Node(declaration, gap, declaration.text, parent=parent, rank=declaration.start)
    if declaration.members or declaration.kind == "class":
        source, position = declaration.source, declaration.body
        node.head = source[declaration.start : position]
        for member in declaration.members:
            node.members.append(_node(member, source[position : member.start], node))
            position = member.end
        node.tail = source[position : declaration.end]
    return node
