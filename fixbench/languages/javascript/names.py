"""The names that JavaScript code declares, needs on loading, and goes by."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fixbench.languages.braces import descendants
from fixbench.languages.grammar import text

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = ("function_declaration", "generator_function_declaration", "function_signature")
FUNCTION_VALUES = ("function_expression", "generator_function", "arrow_function")
CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_WITH_THIS = (*FUNCTIONS, *CLASSES, "function_expression", "generator_function", "method_definition")
_DEFERRED = (*FUNCTIONS, *FUNCTION_VALUES, "method_definition")
_PATH = re.compile(r"[\w$]+(?:\.[\w$#]+)*")


def parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type not in ("comment", "decorator")]


def field(node: "Node", name: str) -> str:
    return plain(child) if (child := node.child_by_field_name(name)) else ""


def plain(node: "Node") -> str:
    """Its code on one line, with one kind of quote."""
    code = re.sub(r" (?=\.\w)", "", " ".join(text(node).split())).replace('"', "'")
    return re.sub(r"^module\.(?=exports\.)", "", code)


def bound(pattern: "Node | None") -> Iterator[str]:
    if pattern and pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield text(pattern)
    elif pattern and pattern.type.endswith("pattern"):
        inner = pattern.child_by_field_name("left") or pattern.child_by_field_name("value")
        for child in [inner] if inner else parts(pattern):
            yield from bound(child)


def assigned(node: "Node | None") -> tuple[list[str], "Node | None"]:
    """The properties that a chain such as `a.b = a.c = value` sets, and the value."""
    names = []
    while node and node.type == "assignment_expression":
        left = node.children[0]
        if left.type in ("member_expression", "subscript_expression") or text(left) == "exports":
            names.append(plain(left))
        node = node.child_by_field_name("right")
    return names, node


def needed(root: "Node") -> frozenset[str]:
    """The names and paths that it reads on loading. A function that it passes to a call may run at once."""
    found: set[str] = set()
    waiting = [(root, False)]
    while waiting:
        node, called = waiting.pop()
        if node.type in ("identifier", "shorthand_property_identifier", "member_expression"):
            found.update([plain(node).removeprefix("this.")] if _PATH.fullmatch(text(node)) else [])
        if called or node.type not in _DEFERRED:
            called = called or node.type in ("call_expression", "new_expression")
            waiting += [(child, called) for child in node.named_children]
    # `exports.x` set above `module.exports = ...` would be lost.
    return frozenset(found | ({"module.exports"} if "exports" in found else set()))


def is_body_only(root: "Node") -> bool:
    """It can only be a part of a function or of an object."""
    if root.type in ("labeled_statement", "statement_block", "break_statement", "continue_statement"):
        return True
    own = descendants(root, lambda node: node.type not in _WITH_THIS and node.type != "arrow_function")
    for node in own:
        is_property = node.type == "member_expression" and node.children[0].type in ("this", "super")
        if is_property or node.type in ("return_statement", "yield_expression"):
            return True
    return False


def statement_name(node: "Node") -> str:
    """A condition, or a callee and what it is called for, as in `define(req, 'path')`."""
    if node.type != "expression_statement":
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        head = (node.text or b"")[: body.start_byte - node.start_byte if body else None]
        return " ".join(head.decode(errors="replace").split()).replace('"', "'").rstrip(";")
    node = parts(node)[0]
    if node.type.endswith("assignment_expression"):
        return f"{plain(node.children[0])} ="
    callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not callee or not arguments or "{" in text(callee):
        return re.split(r"(?<=function)\b|(?<==>)| ?\{", plain(node))[0][:80] or "{"
    first = parts(arguments)[:2] if arguments.type == "arguments" else []
    keys = first if [each.type == "string" for each in first] == [False, True] else first[:1]
    keys = [each for each in keys if each.type == "string" or _PATH.fullmatch(text(each))]
    return f"{plain(callee)}({', '.join(map(plain, keys))})"


def declared_within(root: "Node") -> set[str]:
    """Variables, parameters, inner functions and statements; and, after a dot, the methods of objects and classes."""
    found: set[str] = set()
    for node in descendants(root):
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if node.type in ("variable_declarator", *FUNCTIONS, *CLASSES):
            found.update([text(name)] if name and name.type == "type_identifier" else bound(name))
        elif node.type == "method_definition" or (node.type == "pair" and value and value.type in FUNCTION_VALUES):
            found.add(f".{field(node, 'name') or field(node, 'key')}")
        elif node.type == "assignment_expression":
            found.update(assigned(node)[0])
        elif node.type in ("expression_statement", "if_statement"):
            found.add(statement_name(node))
        elif node.type == "for_in_statement":
            found.update(bound(node.child_by_field_name("left")))
        else:
            found.update(bound(node.child_by_field_name("pattern") or node.child_by_field_name("parameter")))
    return found
