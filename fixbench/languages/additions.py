"""Whether a file gained tests, and changed in no other way."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


def only_gains(before: bytes, after: bytes, harmless: Iterable["Node"]) -> bool:
    """Whether `after` is `before` but for some of its `harmless` nodes, each with the comments and attributes above it."""
    kept, position = [], 0
    for node in sorted(harmless, key=lambda node: node.start_byte):
        if node.start_byte >= position and (node.text or b"") not in before:
            first = node
            while (above := first.prev_named_sibling) and above.type.endswith(("comment", "attribute_item")):
                first = above
            kept.append(after[position : first.start_byte])
            position = node.end_byte
    # Blank space may differ only where a node was cut out: elsewhere it could be inside a string.
    rest = before
    for piece in map(bytes.strip, [*kept, after[position:]]):
        if not (rest := rest.lstrip()).startswith(piece):
            return False
        rest = rest[len(piece) :]
    return not rest.strip()
