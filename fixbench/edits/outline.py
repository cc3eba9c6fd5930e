"""A file as a tree of declarations that can be changed and written out again. What is not changed keeps every byte."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fixbench.languages.syntax import Declaration


@dataclass(eq=False)
class Node:
    """Its text is `gap + head + members + tail`. The gap is what lay between it and the declaration before."""

    declaration: Declaration
    gap: str = ""
    head: str = ""
    tail: str = ""
    members: list["Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)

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
        return f"{above}{self.declaration.names[0]}." if named else above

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
        after = siblings.index(self) + 1
        following = siblings[after].gap if after < len(siblings) else self.scope.tail or "\n"
        self.declaration, self.members, self.tail = replace(declaration, members=()), [], ""
        self.head = text if "\n" in following else f"{text}\n"

    def insert(self, index: int, declaration: Declaration, text: str, above: str, below: str) -> "Node":
        node = Node(replace(declaration, members=()), above, text, parent=self)
        if index < len(self.members):
            following = self.members[index]
            if index == 0:
                node.gap, following.gap = following.gap, below
            elif not following.gap.strip() and following.gap.count("\n") < below.count("\n"):
                following.gap = below
        elif not self.members and not self.parent:
            node.gap, self.tail = self.tail, "\n"
        elif not self.tail.startswith("\n") and (self.tail or not self.parent):
            self.tail = f"\n{self.tail}"
        self.members.insert(index, node)
        return node

    def remove(self) -> None:
        """Take it out, with its own comments. Comments that merely lay above it stay."""
        scope = self.scope
        index = scope.members.index(self)
        del scope.members[index]
        if index == len(scope.members):
            scope.tail = self.gap.rstrip() + scope.tail
        elif index == 0 or self.gap.strip():
            scope.members[index].gap = self.gap + scope.members[index].gap.lstrip("\n")
        elif not scope.members[index].gap.strip():
            scope.members[index].gap = max(self.gap, scope.members[index].gap, key=len)
        if not scope.members and scope.declaration.kind == "group":
            scope.remove()


def outline(text: str, declarations: Sequence[Declaration]) -> Node:
    return _node(Declaration("class", (), text, 0, 0, len(text), members=tuple(declarations)), "", None)


def _node(declaration: Declaration, gap: str, parent: Node | None) -> Node:
    node = Node(declaration, gap, declaration.text, parent=parent)
    if declaration.members or declaration.kind == "class":
        source, position = declaration.source, declaration.body
        node.head = source[declaration.start : position]
        for member in declaration.members:
            node.members.append(_node(member, source[position : member.start], node))
            position = member.end
        node.tail = source[position : declaration.end]
    return node
