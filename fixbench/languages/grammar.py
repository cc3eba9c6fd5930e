"""A language's tree-sitter grammar, and the names of the nodes that mutants, hints and bug reports are made from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fixbench.text import decoded

if TYPE_CHECKING:
    from tree_sitter import Language, Node


@dataclass(frozen=True)
class Grammar:
    load: Callable[[], "Language"]
    functions: tuple[str, ...]
    strings: tuple[str, ...]
    inert: tuple[str, ...]
    """What changes no behaviour by itself: imports and annotations. Comments and lone strings always count."""
    branches: tuple[str, ...]
    """Those with a `condition`, or with one as their second part, as in `a if b else c`."""
    statements: tuple[str, ...]
    """Those that can be left out."""
    lists: tuple[str, ...]
    """Those whose named children are the items of a literal."""
    true: str
    false: str
    both: str
    either: str
    nothing: str = ""
    """A statement that does nothing."""

    def parse(self, data: bytes) -> "Node":
        from tree_sitter import Parser

        return Parser(self.load()).parse(data).root_node

    def code(self, root: "Node") -> Iterator["Node"]:
        """The nodes that do something, in order. A string has no parts."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if not (self.is_prose(node) or node.type in self.inert):
                yield node
                waiting += reversed(node.children) if node.type not in self.strings else ()

    def tokens(self, root: "Node") -> list["Node"]:
        return [
            node for node in self.code(root) if node.type in self.strings or not (node.children or text(node).isspace())
        ]

    def is_prose(self, node: "Node") -> bool:
        """A comment or a docstring."""
        lone = node.type == "expression_statement" and node.child_count == 1 and node.children[0].type in self.strings
        return lone or "comment" in node.type


def text(node: "Node") -> str:
    return decoded(node.text or b"")
