"""JavaScript or TypeScript source -> its declarations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from fixbench.languages.braces import Parsed, first_fault, parsed, spans, without_dots
from fixbench.languages.javascript.grammar import tree_sitter_language
from fixbench.languages.javascript.names import (
    CLASSES,
    FUNCTION_VALUES,
    FUNCTIONS,
    assigned,
    bound,
    field,
    is_body_only,
    needed,
    parts,
    plain,
    statement_name,
)
from fixbench.languages.syntax import Declaration, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node

PRAGMA = re.compile(r"#!.*|/// *<.*|(?://|/\*\*?) *@(?:ts-(?:no)?check|flow|jsx\w*)\b(?:.*\*/|[^*\n]*$)", re.M)
VARIABLES = ("lexical_declaration", "variable_declaration")
_DEFAULT = "export default"
_TYPE_STAR = re.compile(r"(?<=^export )type(?= \*)", re.M)
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"
_GENERIC_CALL = re.compile(rf"{_COMMENT}|(?P<above>[\w>\])}}'\"](?>\s*(?:{_COMMENT}))*+\s*\n[ \t]*)[ \t](?=<)")
_TYPES = ("interface_declaration", "type_alias_declaration")
_NAMESPACES = ("internal_module", "module")
_STATEMENTS = ("if", "for", "while", "switch", "with", "return", "function", "super")
"""In a class, the grammar takes `if (x) {}` for a method."""


def _is_body(node: "Node") -> bool:
    return node.type in (*FUNCTIONS, *FUNCTION_VALUES, *_TYPES, "method_definition", "type_annotation")


def _readings(text: str, at: int = 0, opening: str = "") -> Iterator[Parsed]:
    """The grammar lacks `export type *`, and wants a semicolon above a generic call signature. Offsets still hold."""
    text, closing = _TYPE_STAR.sub("    ", text), "}" if opening else ""
    for jsx in (True, False):
        yield parsed(tree_sitter_language(jsx=jsx), text, at, opening, closing)
    text = _GENERIC_CALL.sub(lambda match: f"{match['above']};" if match["above"] else match[0], text)
    yield parsed(tree_sitter_language(jsx=False), text, at, opening, closing)


def _best(readings: Iterable[Parsed]) -> Parsed:
    tried = []
    for reading in readings:
        if not reading.root.has_error:
            return reading
        tried.append(reading)
    return min(tried, key=lambda reading: first_fault(reading.root, _is_body) is not None)


@lru_cache(maxsize=16)
def tree_of(text: str) -> Parsed:
    """As a file; or else as some declarations and then bare members, whose class has no width. It may have errors."""
    visible = without_dots(text)
    source = _best(_readings(visible))
    if first_fault(source.root, _is_body):
        at = 0
        for node in parts(source.root):
            if node.has_error or not node.type.endswith(("declaration", "import_statement", "export_statement")):
                break
            at = text.find("\n", source.end(node)) + 1 or len(text)
        members = _best(_readings(visible, at, "class _ {\n"))
        source = source if first_fault(members.root, _is_body) else members
    return replace(source, text=text)


@lru_cache(maxsize=16)
def top_level(text: str) -> tuple[tuple["Node", Declaration], ...]:
    source = tree_of(text)
    if fault := first_fault(source.root, _is_body):
        raise Unreadable("there is a syntax error", text, source.start(fault))
    children, bare = source.root.children, []
    last = (parts(source.root) or [source.root])[-1]
    if (body := last.child_by_field_name("body")) and last.type in CLASSES and not source.code(last.children[0]):
        children, bare = [child for child in children if child.start_byte < last.start_byte], _members(source, body)
        if any(member.names[0] in _STATEMENTS for _, member in bare):
            raise Unreadable("there is a syntax error", text, bare[0][1].code_start)
    return (*_scope(source, children), *bare)


def parse(text: str) -> list[Declaration]:
    return [declaration for _, declaration in top_level(text)]


def required(node: "Node") -> "tuple[Node, Node] | None":
    """The pattern and the module of a statement that does nothing but bind a `require`."""
    if node.type not in VARIABLES or len(parts(node)) != 1:
        return None
    name, *rest = parts(parts(node)[0])
    if len(rest) != 1 or not re.fullmatch(r"require\('[^']*'\)", plain(rest[0])):
        return None
    flat = name.type == "object_pattern" and re.fullmatch(r"\{[^{\[=.]*\w[^{\[=.]*\}", plain(name))
    return (name, parts(parts(rest[0])[-1])[0]) if flat or name.type == "identifier" else None


def _scope(source: Parsed, children: Iterable["Node"]) -> list[tuple["Node", Declaration]]:
    return [(node, _declaration(source, node, found)) for node, found in spans(source, children, (), PRAGMA)]


def _declaration(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    if node.type == "import_statement" and node.child_by_field_name("source"):
        return replace(found, kind="import")
    if required(node) or (node.type == "expression_statement" and re.fullmatch(r"'use [\w ]+';?", plain(node))):
        return replace(found, kind="import")
    if node.type == "export_statement":
        return _export(source, node, replace(found, exported=True))
    inner = parts(node)[0] if node.type in ("ambient_declaration", "expression_statement") else node
    if node.type == "ambient_declaration" and inner.type == "statement_block":
        return _container(source, inner, replace(found, names=("global@namespace",)))
    if declared := _named(source, inner, found):
        return declared
    if is_body_only(node):
        return found
    names, value = assigned(inner)
    if names:
        return _valued(source, value, replace(found, names=tuple(names), binds=frozenset(names)), node)
    name = statement_name(node)
    return replace(found, kind="statement", names=(name,), needs=needed(node), repeats=True, ordered=True)


def _export(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    words = [child.type for child in node.children]
    if inner := node.child_by_field_name("declaration"):
        own = _named(source, inner, found) or _declaration(source, inner, found)
        own = replace(own, needs=own.needs | (needed(node) - own.binds if "decorator" in words else set()))
        # Overloads and an interface may share `export default` with a function.
        shared = "default" not in words or "@" in "".join(own.names)
        return own if shared else replace(own, names=(*own.names, _DEFAULT))
    if "default" in words or "=" in words:
        return _valued(source, parts(node)[-1], replace(found, names=(_DEFAULT,)), node)
    listed = [item for clause in parts(node) if clause.type == "export_clause" for item in parts(clause)]
    names = [f"export {field(item, 'alias') or field(item, 'name')}" for item in listed]
    own_name = " ".join(source.code(node).replace('"', "'").split()).rstrip(" ;")
    return replace(found, kind="value", names=tuple(names) or (own_name,))


def _named(source: Parsed, node: "Node", found: Declaration) -> Declaration | None:
    """What begins with a keyword that declares."""
    name = field(node, "name")
    found = replace(found, names=(name,), binds=frozenset([name]))
    if node.type == "function_signature":
        return replace(found, kind="function", names=(f"{name}@overload",), repeats=True)
    if node.type in FUNCTIONS:
        return replace(found, kind="function")
    if node.type in _TYPES:
        return replace(found, kind="type", names=(f"{name}@type",), binds=frozenset())
    if node.type == "enum_declaration":
        return replace(found, kind="type", needs=needed(node) - found.binds)
    if node.type in CLASSES:
        return _valued(source, node, found, node)
    if node.type in _NAMESPACES:
        found = replace(found, kind="type", names=(f"{name.strip(chr(39))}@namespace",))
        return _container(source, body, found) if (body := node.child_by_field_name("body")) else found
    if node.type in ("import_alias", "import_statement"):
        names = re.findall(r"([\w$]+) ?=", plain(node))[:1]
        return _valued(source, None, replace(found, names=tuple(names), binds=frozenset(names)), node)
    if node.type not in VARIABLES:
        return None
    chains = [assigned(each.child_by_field_name("value")) for each in parts(node)]
    names = [name for each in parts(node) for name in bound(each.child_by_field_name("name"))]
    names += [name for chain, _ in chains for name in chain]
    found = replace(found, names=tuple(names) or (plain(node),), binds=frozenset(names))
    if is_body_only(node):
        return replace(found, kind="loose")
    return _valued(source, chains[0][1] if len(chains) == 1 else None, found, node)


def _valued(source: Parsed, value: "Node | None", found: Declaration, whole: "Node") -> Declaration:
    found = replace(found, needs=needed(whole) - found.binds)
    if value and value.type in CLASSES and (body := value.child_by_field_name("body")):
        own = [name] if (name := field(value, "name")) else []
        members = tuple(member for _, member in _members(source, body))
        names = tuple(dict.fromkeys([*own, *found.names]))
        return replace(found, kind="class", names=names, body=source.start(body) + 1, members=members)
    if value and value.type in FUNCTION_VALUES:
        return replace(found, kind="function")
    return replace(found, kind="value", ordered="(" in found.code)


def _container(source: Parsed, body: "Node", found: Declaration) -> Declaration:
    members = tuple(member for _, member in _scope(source, body.children))
    if any(member.kind == "loose" for member in members):
        return replace(found, kind="type")
    return replace(found, kind="class", body=source.start(body) + 1, members=members)


def _members(source: Parsed, body: "Node") -> list[tuple["Node", Declaration]]:
    return [(node, _member(node, found)) for node, found in spans(source, body.children, ("decorator",), PRAGMA)]


def _member(node: "Node", found: Declaration) -> Declaration:
    found = replace(found, method=True)
    if node.type == "class_static_block":
        return replace(found, kind="statement", names=("static",), repeats=True, ordered=True)
    if node.type == "index_signature":
        return replace(found, kind="value", names=(f"[{field(node, 'index_type')}]",))
    name = re.sub(r"^'([\w$]+)'$", r"\1", field(node, "name"))
    roles = [child.type for child in node.children if child.type in ("static", "get", "set")]
    roles += ["overload"] if node.type == "method_signature" and roles in ([], ["static"]) else []
    found = replace(found, names=(f"{name}@{'_'.join(roles)}" if roles else name,), binds=frozenset([name]))
    if node.type == "public_field_definition":
        return replace(found, kind="value", positional=True, needs=needed(node))
    return replace(found, kind="function", repeats=node.type != "method_definition")
