"""What a Go file declares, as signatures with no bodies and no values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from fixbench.languages.go.declarations import OPAQUE, parse
from fixbench.languages.syntax import Unreadable

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_LITERALS = {
    "int_literal": "int", "iota": "int", "float_literal": "float64", "rune_literal": "rune", "true": "bool",
    "false": "bool", "interpreted_string_literal": "string", "raw_string_literal": "string",
}  # fmt: skip
_RESULTS = {"errors.New": "error", "fmt.Errorf": "error", "regexp.MustCompile": "*regexp.Regexp"}
_BASIC = re.compile(r"u?int\d*|float\d+|string|byte|rune|bool|uintptr|time\.Duration")


@dataclass(frozen=True)
class Symbol:
    kind: Literal["function", "method", "type", "field", "embedded", "value"]
    owner: str
    """The type that a method or field belongs to."""
    name: str
    signature: str
    shape: str
    """The signature, less what a caller cannot tell: the names of parameters."""
    leads_to: frozenset[str] = frozenset()
    """Names through which a user of this symbol may come by values of other types."""


@cache
def tree_sitter_language() -> "Language":
    import tree_sitter_go
    from tree_sitter import Language

    return Language(tree_sitter_go.language())


def syntax_tree(source: str) -> "Node":
    from tree_sitter import Parser

    # The grammar wants a last newline, and takes the argument of `new` for a type, which it need no longer be.
    text = re.sub(r"\bnew\((?![*\[\]\w.]+\))", "neW(", source) + "\n"
    return Parser(tree_sitter_language()).parse(text.encode(errors="replace")).root_node


def descendants(node: "Node") -> Iterator["Node"]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def text_of(node: "Node | None") -> str:
    """A node's code on one line, without comments."""
    code = (node.text or b"").decode(errors="replace") if node else ""
    code = OPAQUE.sub(lambda match: "" if match[0][0] == "/" else match[0], code)
    code = re.sub(r",?\s*\n\s*(?=[)\]}])|(?<=[(\[{])\s*\n\s*", "", code)
    return " ".join(re.sub(r"(?<![,|\s])[ \t]*\n", "; ", code.strip()).split())


def symbols_in(source: str) -> Iterator[Symbol]:
    """Each declaration is parsed alone, so that one which the grammar cannot read does not hide the next."""
    try:
        pieces = [d.code for d in parse(source) if d.kind in ("function", "type", "value", "group")]
    except Unreadable:
        pieces = [source]
    for piece in pieces:
        for node in syntax_tree(piece).named_children:
            if node.type in ("function_declaration", "method_declaration"):
                yield _function(node)
            elif node.type == "type_declaration":
                for spec in node.named_children:
                    yield from _type(spec)
            elif node.type in ("var_declaration", "const_declaration"):
                yield from _values(node)


def _field(node: "Node", name: str) -> str:
    return text_of(node.child_by_field_name(name))


def _words(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code))


def _shape(node: "Node | None") -> str:
    if node is None:
        return ""
    if node.type in ("parameter_declaration", "variadic_parameter_declaration"):
        kind = "..." * node.type.startswith("variadic") + _shape(node.child_by_field_name("type"))
        return " ".join([kind] * max(1, len(node.children_by_field_name("name"))))
    if not node.children:
        return text_of(node).replace("interface{}", "any")
    parts = (_shape(child) for child in node.children if child.type not in ("comment", ",", "(", ")"))
    return " ".join(parts).replace("interface { }", "any")


def _callable(node: "Node") -> tuple[str, str]:
    """The signature and the shape, from the type parameters on."""
    parts = [node.child_by_field_name(name) for name in ("type_parameters", "parameters", "result")]
    return f"{text_of(parts[0])}{text_of(parts[1])} {text_of(parts[2])}".strip(), "|".join(map(_shape, parts))


def _function(node: "Node") -> Symbol:
    name, (signature, shape) = _field(node, "name"), _callable(node)
    if not (receiver := node.child_by_field_name("receiver")):
        return Symbol("function", "", name, f"func {name}{signature}", shape, _words(signature))
    owner = next((text_of(part) for part in descendants(receiver) if part.type == "type_identifier"), "")
    pointer = "*" * ("*" in text_of(receiver))
    return Symbol(
        "method", owner, name, f"func {text_of(receiver)} {name}{signature}", pointer + shape, _words(signature)
    )


def _type(spec: "Node") -> Iterator[Symbol]:
    if not (body := spec.child_by_field_name("type")):
        return
    name, parameters = _field(spec, "name"), _field(spec, "type_parameters")
    keyword = {"struct_type": "struct", "interface_type": "interface"}.get(body.type)
    head = f"type {name}{parameters}{' =' * (spec.type == 'type_alias')} "
    described = keyword or text_of(body)
    yield Symbol("type", "", name, head + described, head + (keyword or _shape(body)), _words(described))
    members = body.named_children[0].named_children if keyword == "struct" else body.named_children if keyword else []
    for member in members:
        kind = member.child_by_field_name("type")
        if member.type == "method_elem":
            (signature, shape), own = _callable(member), _field(member, "name")
            yield Symbol("field", name, own, own + signature, shape, _words(signature))
        elif names := member.children_by_field_name("name"):
            for own in map(text_of, names):
                yield Symbol("field", name, own, f"{own} {text_of(kind)}", _shape(kind), _words(text_of(kind)))
        elif member.type != "comment":
            embedded = "*" * text_of(member).startswith("*") + text_of(kind or member)
            own = re.split(r"[.*]", embedded.partition("[")[0])[-1]
            yield Symbol("embedded", name, own, embedded, embedded, _words(embedded))


def _values(declaration: "Node") -> Iterator[Symbol]:
    keyword = declaration.type.removesuffix("_declaration")
    lists = [child for child in declaration.named_children if child.type == "var_spec_list"] or [declaration]
    stated, values = "", list["Node"]()
    for spec in [child for child in lists[0].named_children if child.type.endswith("_spec")]:
        listed = spec.child_by_field_name("value")
        if listed or keyword == "var":  # a constant with no value repeats the one above
            stated, values = _field(spec, "type"), listed.named_children if listed else []
        names = [text_of(name) for name in spec.children_by_field_name("name") if name.is_named]
        for index, name in enumerate(names):
            value = values[index] if len(values) == len(names) else None
            kind = stated or (_type_of(value) if value else "")
            if keyword == "const" and not stated and kind in _LITERALS.values() and "(" not in text_of(value):
                kind = f"/* untyped {kind} */"
            leads_to = _words(stated or " ".join(map(text_of, values)))
            yield Symbol("value", "", name, f"{keyword} {name} {kind}".strip(), f"{keyword} {kind}", leads_to)


def _type_of(value: "Node") -> str:
    """The type that an expression plainly has, or a comment that leads to it, or nothing."""
    if value.type in _LITERALS:
        return _LITERALS[value.type]
    if value.type in ("composite_literal", "type_conversion_expression"):
        return _field(value, "type")
    if value.type == "func_literal":
        return f"func{_callable(value)[0]}"
    if value.type == "call_expression":
        callee, arguments = _field(value, "function"), value.child_by_field_name("arguments")
        if callee in ("make", "new") and arguments and arguments.named_children:
            return "*" * (callee == "new") + text_of(arguments.named_children[0])
        if _BASIC.fullmatch(callee) or callee in _RESULTS:
            return _RESULTS.get(callee, callee)
        return f"/* of the type that {callee}(...) gives */" if re.fullmatch(r"[\w.]+", callee) else ""
    if value.type in ("selector_expression", "identifier"):
        duration = re.fullmatch(r"time\.(?:\w*[sS]econd|Minute|Hour)", text_of(value))
        return "time.Duration" if duration else f"/* of the type of {text_of(value)} */"
    if value.type not in ("unary_expression", "binary_expression", "parenthesized_expression"):
        return ""
    if _field(value, "operator") in ("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"):
        return "bool"
    kinds = [_type_of(part) for part in value.named_children]
    pointer = "*" * (value.type == "unary_expression" and _field(value, "operator") == "&")
    return pointer + next((kind for kind in kinds if kind not in _LITERALS.values()), kinds[0] if kinds else "")
