"""Java source -> its types and their members. A method is named with its parameters' types, as in `put(List, int[])`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from fixbench.languages.braces import Parsed, blanked, descendants, first_fault, parsed, parts, spans, without_dots
from fixbench.languages.java.grammar import GRAMMAR, tree_sitter_language
from fixbench.languages.syntax import Declaration, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node

TYPES = {
    "class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "record_declaration": "record",
    "annotation_type_declaration": "@interface",
}
METHODS = (*GRAMMAR.functions, "annotation_type_element_declaration")
FIELDS = ("field_declaration", "constant_declaration")
_INITIALISERS = {"static_initializer": "static {}", "block": "{}"}
_OPENING = ("package_declaration", "import_declaration")
_NOTHING = re.compile(r"(?!)")
_ANNOTATION = r"@[\w.]+\s*(?:\((?:[^()]|\([^()]*\))*+\))?"
_WITHOUT_CONSTANTS = re.compile(
    rf"\benum\s+([\w$]+)[^{{;]*\{{(?=\s)(?!(?>\s|{_ANNOTATION})*+(?:[,;}}]|(?!\1\b|static\b)[\w$]+\s*[,;({{}}]))"
)
_HINTS = ("Override", "SuppressWarnings")
"""To lose one of these changes no behaviour."""


def _is_body(node: "Node") -> bool:
    return node.type in ("block", "constructor_body", "variable_declarator")


def _readings(text: str) -> Iterator[Parsed]:
    """As a file; with the semicolon that an enum sent without constants lacks; and as members of a class of no width."""
    language = tree_sitter_language()
    yield (source := parsed(language, text))
    for match in _WITHOUT_CONSTANTS.finditer(blanked(source, GRAMMAR.strings)):
        text = f"{text[: match.end()]};{text[match.end() + 1 :]}"
    yield parsed(language, text)
    at = max((source.end(node) for node in source.root.children if node.type in _OPENING), default=0)
    yield parsed(language, text, at, "class _ {\n", "}")


@lru_cache(maxsize=16)
def tree_of(text: str) -> Parsed:
    """It may have errors. The grammar takes statements, and some members, at the top level."""
    tried = []
    for reading in _readings(without_dots(text)):
        declares = all(node.type in (*TYPES, *_OPENING, "module_declaration") for node in parts(reading.root))
        if declares and not first_fault(reading.root, _is_body):
            return replace(reading, text=text)
        tried.append(reading)
    return replace(tried[0], text=text)


@lru_cache(maxsize=16)
def top_level(text: str) -> tuple[Declaration, ...]:
    source = tree_of(text)
    if fault := first_fault(source.root, _is_body):
        raise Unreadable("there is a syntax error", text, source.start(fault))
    children = source.root.children
    if children and children[-1].type in TYPES and not source.code(children[-1].children[0]):
        children = children[:-1] + parts(children[-1])[-1].children
    return tuple(_scope(source, children, bare=True))


def signature(name: str, parameters: str) -> str:
    """Type arguments tell no overloads apart, and neither do `...` and `[]`."""
    parameters = re.sub(rf"//.*|/\*(?s:.*?)\*/|{_ANNOTATION}|\bfinal\b", " ", parameters).replace("...", "[] ")
    while (erased := re.sub(r"<[^<>]*>(\.?)", lambda match: match[1] or " ", parameters)) != parameters:
        parameters = erased
    found = ((re.findall(r"[\w$.]+", each), each.count("[")) for each in parameters.split(","))
    return f"{name}({', '.join(words[0] + '[]' * depth for words, depth in found if words and words[-1] != 'this')})"


def names_of(source: Parsed, node: "Node") -> tuple[str, ...]:
    if node.type in FIELDS:
        return tuple(
            source.code(each.child_by_field_name("name")) for each in node.children_by_field_name("declarator")
        )
    name = source.code(node.child_by_field_name("name"))
    if node.type == "compact_constructor_declaration":
        return (f"{name} {{}}",)
    return (signature(name, source.code(node.child_by_field_name("parameters"))) if node.type in METHODS else name,)


def _scope(source: Parsed, children: Iterable["Node"], *, bare: bool = False) -> list[Declaration]:
    opened = (
        part for each in children for part in (each.children if each.type == "enum_body_declarations" else [each])
    )
    found = ((node, _declaration(source, node, each)) for node, each in spans(source, opened, (), _NOTHING))
    return [replace(each, kind="loose") if bare and _may_be_local(node, each) else each for node, each in found]


def _modifiers(node: "Node") -> list["Node"]:
    return node.children[0].children if node.children and node.children[0].type == "modifiers" else []


def _may_be_local(node: "Node", found: Declaration) -> bool:
    """Outside a class, `int x = 1;`, `{ }` and `catch (E e) { }` are more likely lines of a body."""
    if re.match(r"\s*(?:return|throw|new|else|assert|yield)\b", found.code):
        return True  # in a class, the grammar takes the keyword for a type
    if node.type in (*FIELDS, "block"):
        return all(each.type == "final" for each in _modifiers(node))
    return "constructor" in node.type and found.names[0][0].islower()


def _declaration(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    if node.type == "import_declaration":
        return replace(found, kind="import", tier=-1)
    if node.type == "package_declaration":
        return replace(found, kind="package", names=(source.code(parts(node)[-1]),), tier=-2)
    if name := _INITIALISERS.get(node.type):
        found = replace(found, names=(name,), family=name, aliases=frozenset([name.removesuffix(" {}")]), method=True)
        return replace(found, kind="statement", repeats=True, ordered=True, needs=_needs(source, node))
    if node.type not in (*TYPES, *METHODS, *FIELDS, "enum_constant", "module_declaration"):
        return found
    names, body = names_of(source, node), node.child_by_field_name("body")
    notes = [source.code(each.child_by_field_name("name")) for each in _modifiers(node) if "annotation" in each.type]
    marks = {
        "annotations": any(note not in _HINTS for note in notes),
        "body": body,
        "arguments": node.child_by_field_name("arguments"),
        "value": any(each.child_by_field_name("value") for each in node.children_by_field_name("declarator")),
    }
    found = replace(found, names=names, family=names[0], marks=frozenset(mark for mark in marks if marks[mark]))
    if node.type in METHODS:
        own = source.code(node.child_by_field_name("name"))
        aliases = frozenset([own, f"{own}()"])
        return replace(found, kind="function", family=f"{own}(...)", aliases=aliases, method=True)
    found = replace(found, binds=frozenset(names))
    if node.type == "enum_constant":
        return replace(found, kind="value", body=source.end(node), method=True, positional=True, listed=True, tier=-2)
    if node.type in FIELDS:
        needs = _needs(source, node) - found.binds
        return replace(found, kind="value", method=True, needs=needs, ordered=_runs_own_code(source, node))
    if node.type not in TYPES or not body:
        return replace(found, kind="type")
    nested = any(each.type in ("static", "private", "protected") for each in _modifiers(node))
    found = replace(found, kind="class", keyword=TYPES[node.type], method=nested, body=source.start(body) + 1)
    return replace(found, members=tuple(_scope(source, body.children)))


def _run(node: "Node") -> Iterator["Node"]:
    """What is evaluated along with it."""
    return descendants(node, lambda each: each.type not in ("lambda_expression", "class_body"))


def _needs(source: Parsed, node: "Node") -> frozenset[str]:
    """A field may not be read by its plain name above its declaration."""
    return frozenset(
        source.code(each)
        for each in _run(node)
        if each.type == "identifier"
        and each.parent
        and each not in map(each.parent.child_by_field_name, ("name", "field"))
    )


def _runs_own_code(source: Parsed, field: "Node") -> bool:
    """Whether its value calls a method or constructor of its class, which may read any field above it."""
    made = {source.code(each.child_by_field_name("type")) for each in _run(field) if "creation" in each.type}
    owner = field.parent.parent if field.parent else None
    if owner and source.code(owner.child_by_field_name("name")) in {name.partition("<")[0] for name in made}:
        return True
    return any(each.type == "method_invocation" and not each.child_by_field_name("object") for each in _run(field))
