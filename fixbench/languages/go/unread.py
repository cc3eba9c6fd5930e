"""Old tests that today's compiler refuses for a variable that nothing reads.

Until 1.18, Go missed such a variable if a function literal assigned to it. Adding `_ = name` changes nothing that
the test does, and spares its commit an older toolchain. Sources are left alone, since a model may write those.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from fixbench.languages.go.layout import folder_of
from fixbench.languages.go.signatures import descendants, syntax_tree
from fixbench.tasks.tree import File, Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARING = ("var_declaration", "short_var_declaration")


def mended_tests(tree: Tree, folder: str) -> dict[str, File]:
    """The folder's test files that need it, with each such variable read on the line that declares it."""
    tests = {p: file for p, file in tree.items() if p.endswith("_test.go") and folder_of(p) == folder and file.is_text}
    mended = {path: File(with_reads(file.data), file.mode) for path, file in tests.items()}
    return {path: file for path, file in mended.items() if file != tests[path]}


@lru_cache(maxsize=2000)
def with_reads(source: bytes) -> bytes:
    # A byte that is not UTF-8 stays one byte, so that the parser's offsets are the file's.
    root = syntax_tree(source.decode(errors="surrogateescape"))
    if root.has_error:  # What the parser then takes for a block may be none.
        return source
    literals = (node for node in descendants(root) if node.type == "func_literal")
    found = {
        (declaration.end_byte, source[name.start_byte : name.end_byte])
        for literal in literals
        for name in descendants(literal)
        if _is_assigned(name)
        and (declaration := _declaration(name))
        and declaration.start_byte < literal.start_byte
        and not _is_read(name, declaration)
    }
    for end, name in sorted(found, reverse=True):
        source = b"%s; _ = %s%s" % (source[:end], name, source[end:])
    return source


def _is_assigned(name: "Node") -> bool:
    holder = name.parent and name.parent.parent
    if name.type != "identifier" or name.text == b"_" or not holder or holder.type != "assignment_statement":
        return False
    return holder.child_by_field_name("left") == name.parent and any(child.type == "=" for child in holder.children)


def _declared(statement: "Node") -> Iterator[bytes | None]:
    if left := statement.child_by_field_name("left"):
        yield from (name.text for name in left.named_children)
    specs = (spec for child in statement.named_children for spec in (child, *child.named_children))
    yield from (name.text for spec in specs if spec.type == "var_spec" for name in spec.children_by_field_name("name"))


def _declaration(name: "Node") -> "Node | None":
    """The nearest statement above that declares the name, in a block that holds it."""
    node: Node | None = name
    while node:
        if node.type in _DECLARING and node.end_byte <= name.start_byte and name.text in _declared(node):
            return node if node.parent and node.parent.type in ("block", "statement_list") else None
        node = node.prev_named_sibling or node.parent
    return None


def _is_read(name: "Node", declaration: "Node") -> bool:
    node = declaration.next_named_sibling
    while node:
        mentions = (other for other in descendants(node) if other.type == "identifier" and other.text == name.text)
        if not all(map(_is_assigned, mentions)):
            return True
        node = node.next_named_sibling
    return False
