"""What a Python file defines, and which names a piece of code uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from fixbench.languages.python.names import bound_by, code_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_BLOCKS = re.compile(r"block|(if|try|with)_statement|(elif|else|except|finally)_clause")


@dataclass(frozen=True)
class Symbol:
    owner: str
    """The classes around it, joined by dots."""
    name: str
    signature: str
    """With no body and no value, which would give the fix away."""
    parameters: tuple[str, ...] = ()
    imported: bool = False


@cache
def tree_sitter_language() -> "Language":
    import tree_sitter_python
    from tree_sitter import Language

    return Language(tree_sitter_python.language())


def syntax_tree(data: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(tree_sitter_language()).parse(data.removeprefix(b"\xef\xbb\xbf")).root_node


def descendants(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def field(node: "Node", name: str) -> str:
    return code_of(node.child_by_field_name(name))


def definition_of(statement: "Node") -> "Node":
    return statement.child_by_field_name("definition") or statement


def statements(block: "Node | None", owner: str = "") -> Iterator[tuple[str, "Node"]]:
    """Those of a module and of its classes, conditional ones too, each with its class."""
    for node in block.named_children if block else []:
        if _BLOCKS.fullmatch(node.type):
            yield from statements(node, owner)
        elif node.type.endswith(("statement", "definition")):
            yield owner, node
            if (inner := definition_of(node)).type == "class_definition":
                yield from statements(inner.child_by_field_name("body"), qualified(owner, field(inner, "name")))


def qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


def symbols_in(data: bytes) -> Iterator[Symbol]:
    for owner, statement in statements(syntax_tree(data)):
        node = definition_of(statement)
        name = field(node, "name")
        if node.type == "class_definition":
            yield Symbol(owner, name, _one_line(f"class {name}{field(node, 'superclasses')}"))
        elif node.type == "function_definition":
            yield Symbol(owner, name, _header(statement, node), _parameters(node))
            targets = (n.child_by_field_name("left") for n in descendants(node) if owner and n.type == "assignment")
            for target in targets:
                if target and target.type == "attribute" and field(target, "object") == "self":
                    yield Symbol(owner, field(target, "attribute"), f"{code_of(target)} = ...")
        elif node.type == "import_from_statement" or node.type == "import_statement":
            source = f"from {field(node, 'module_name')} " if node.type == "import_from_statement" else ""
            for each in node.children_by_field_name("name"):
                bound = (field(each, "alias") or code_of(each)).partition(".")[0]
                yield Symbol(owner, bound, f"{source}import {code_of(each)}", imported=True)
        else:
            annotation = field(node.named_children[0], "type") if node.named_children else ""
            for bound in sorted(bound_by(node)):
                yield Symbol(
                    owner, bound, _one_line(f"{bound}: {annotation} = ..." if annotation else f"{bound} = ...")
                )


def _header(statement: "Node", function: "Node") -> str:
    kinds = ("@property", "@classmethod", "@staticmethod")
    decorators = "".join(f"{code_of(child)} " for child in statement.children if code_of(child) in kinds)
    keyword = "async def" if code_of(function).startswith("async") else "def"
    listed = ", ".join(map(code_of, _listed(function)))
    returns = field(function, "return_type")
    return _one_line(f"{decorators}{keyword} {field(function, 'name')}({listed}){f' -> {returns}' if returns else ''}")


def _listed(function: "Node") -> list["Node"]:
    parameters = function.child_by_field_name("parameters")
    return [child for child in parameters.named_children if child.type != "comment"] if parameters else []


def _parameters(function: "Node") -> tuple[str, ...]:
    return tuple(re.split(r"[^\w*/]", code_of(parameter))[0] for parameter in _listed(function))


def _one_line(text: str) -> str:
    return " ".join(text.split())
