"""Rust source -> its items.

They are named `f`, `mod m`, `m!`, `impl From<u8> for Box<_>` and the like, followed by any `#[cfg]`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from fixbench.languages.braces import Parsed, descendants, first_fault, parsed, parts, spans, without_dots
from fixbench.languages.rust.grammar import GRAMMAR, tree_sitter_language
from fixbench.languages.syntax import Declaration, Kind, Unreadable, line_start

if TYPE_CHECKING:
    from tree_sitter import Node

KINDS: dict[str, Kind] = {
    "function_item": "function",
    "function_signature_item": "function",
    "macro_definition": "function",
    "struct_item": "type",
    "enum_item": "type",
    "union_item": "type",
    "type_item": "type",
    "associated_type": "type",
    "const_item": "value",
    "static_item": "value",
}
_INNER_DOCS = re.compile(r"//!|/\*!")
_NO_ITEM = re.compile(r"//!|/\*!|#!/")
_TOKEN = re.compile(r"""r(#*)"(?s:.*?)"\1|"(?:[^"\\]|\\(?s:.))*"|//.*|/\*(?s:.*?)\*/|'?\w+|::|->|\S""")
_HINT = re.compile(r"#\[(?:inline|cold|must_use|allow|expect|doc)\b")
"""To lose one of these changes no behaviour."""
_IN_BODIES = re.compile(
    r"(?:(?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|write(?:ln)?|panic|todo|unreachable|unimplemented|dbg|vec|format"
    r"|matches|try|bail|ensure|trace|debug|info|warn|error)!"
)
_NEEDS_ARGUMENTS = re.compile(r"(?:(?:Try)?(?:From|Into)|As(?:Ref|Mut)|(?:Borrow|Index)(?:Mut)?|Extend|FromIterator)<")
"""Without its arguments, another trait may stand for its defaults: `PartialEq` is not `PartialEq<str>`."""


def plain(code: str) -> str:
    """Without comments and last commas, and with spaces only between words and after commas."""
    tokens = (match[0] for match in _TOKEN.finditer(code) if not match[0].startswith(("//", "/*")))
    tight = re.sub(r"(?<![\w])\0|\0(?![\w'])", "", "\0".join(tokens)).replace("\0", " ")
    return re.sub(r", *", ", ", re.sub(r",(?=[)\]>}])", "", tight))


@lru_cache(maxsize=16)
def tree_of(text: str) -> Parsed:
    """The grammar takes the first edition's `try!` for a keyword."""
    return replace(parsed(tree_sitter_language(), without_dots(text).replace("try!", "TRY!")), text=text)


@lru_cache(maxsize=16)
def top_level(text: str) -> tuple[tuple["Node", Declaration], ...]:
    source = tree_of(text)
    if fault := first_fault(source.root, lambda node: node.type in (*KINDS, "token_tree")):
        raise Unreadable("there is a syntax error", text, source.start(fault))
    return tuple(_scope(source, source.root))


def parse(text: str) -> list[Declaration]:
    return [declaration for _, declaration in top_level(text)]


def attributes(source: Parsed, node: "Node") -> list[str]:
    found, above = [], node.prev_named_sibling
    while above and (above.type == "attribute_item" or "comment" in above.type):
        found += [plain(source.code(above))] if above.type == "attribute_item" else []
        above = above.prev_named_sibling
    return found[::-1]


def condition(attributes: Sequence[str]) -> str:
    return "".join(f" {each}" for each in sorted(attributes) if each.startswith("#[cfg("))


def leaves(source: Parsed, tree: "Node", above: str = "") -> Iterator[tuple[str, "Node"]]:
    """Each path of a `use` tree, in full."""
    if tree.type == "scoped_use_list":
        above += plain(source.code(tree.child_by_field_name("path"))) + "::"
        tree = parts(tree)[-1]
    if tree.type != "use_list":
        yield re.sub(r"::self\b", "", above + plain(source.code(tree))), tree
    for item in parts(tree) if tree.type == "use_list" else ():
        yield from leaves(source, item, above)


def _scope(source: Parsed, body: "Node") -> list[tuple["Node", Declaration]]:
    children = body.children
    found = [(node, _item(source, node, d)) for node, d in spans(source, children, ("attribute_item",), _NO_ITEM)]
    for is_docs, run in groupby(children, lambda node: bool(_INNER_DOCS.match(source.text, source.start(node)))):
        if is_docs:
            first, *_ = nodes = list(run)
            start, end = source.start(first), source.start(nodes[-1]) + len(source.code(nodes[-1]).rstrip("\n"))
            indent = source.text[line_start(source.text, start) : start]
            indent = "" if indent.strip() else indent
            place = start - len(indent), start - len(indent), end
            docs = Declaration("value", ("//!",), source.text, *place, indent=indent, family="//!", tier=-3)
            found += [] if any(d.start < start < d.end for _, d in found) else [(first, docs)]
    return sorted(found, key=lambda each: each[1].start)


def _item(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    node = parts(node)[0] if node.type == "expression_statement" else node
    above = attributes(source, node.parent if node.parent and node.parent.type == "expression_statement" else node)
    public = any(child.type == "visibility_modifier" for child in node.children)
    marks = {"`pub`": public, "attributes": not all(map(_HINT.match, above))}
    marks["body"] = node.type in ("function_item", "mod_item") and bool(node.child_by_field_name("body"))
    calls = frozenset(re.findall(r"\b\w+!(?=\s*[(\[{])", found.code) if node.type != "macro_definition" else ())
    found = replace(found, exported=public, marks=frozenset(mark for mark in marks if marks[mark]), needs=calls)
    found = _unconditional(source, node, found)
    if not found.names:
        return found
    cfg = condition(above)
    aliases = {*found.aliases, *(name + cfg for name in found.aliases if not name.endswith(".")), *found.names}
    return replace(
        found,
        names=tuple(name + cfg for name in found.names),
        family=found.family or found.names[0],
        aliases=frozenset(aliases if len(found.names) == 1 else ()),
        tier=1 if node.type == "mod_item" and re.search(r"(?<!not)[( ]test\b", cfg) else found.tier,
    )


def _unconditional(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    name = source.code(node.child_by_field_name("name")) + "!" * (node.type == "macro_definition")
    if node.type == "use_declaration":
        if node.parent == source.root:
            return replace(found, kind="import", tier=-1)
        names = tuple(f"use {path}" for path, _ in leaves(source, parts(node)[-1]))
        return replace(found, kind="value", names=names or ("use {}",), tier=-1)
    if node.type == "inner_attribute_item":
        name = plain(source.code(node))
        return replace(found, kind="value", names=(name,), family=name.partition("=")[0], tier=-2)
    if node.type == "extern_crate_declaration":
        return replace(found, kind="value", names=(f"extern crate {name}",), aliases=frozenset([name]), tier=-1)
    if node.type == "macro_invocation":
        return _macro_call(source, node, found)
    if name == "_":
        return replace(found, kind="statement", names=(plain(source.code(node)).rstrip(";"),), family="_", repeats=True)
    if node.type in KINDS:
        bound = frozenset([name])
        aliases = frozenset([name.removesuffix("!")])
        return replace(
            found, kind=KINDS[node.type], names=(name,), binds=bound, aliases=aliases, method=_is_member(node)
        )
    if node.type == "impl_item":
        found = _impl(source, node, found)
    elif node.type == "foreign_mod_item":
        abi = next(plain(source.code(child)) for child in node.children if child.type == "extern_modifier")
        found = replace(found, names=("extern " + (abi.removeprefix("extern") or '"C"'),), repeats=True)
    elif node.type in ("mod_item", "trait_item"):
        own = f"mod {name}" if node.type == "mod_item" else name
        found = replace(found, names=(own,), binds=frozenset([name]), aliases=frozenset([name]))
    else:
        return found
    if not (body := node.child_by_field_name("body")):
        return replace(found, kind="value")
    members = tuple(member for _, member in _scope(source, body))
    if loose := next((member for member in members if member.kind == "loose"), None):
        raise Unreadable("a statement is outside any function", source.text, loose.code_start)
    return replace(found, kind="class", body=source.start(body) + 1, members=members)


def _is_member(item: "Node") -> bool:
    """Whether it speaks of `self` or `Self`, as only a member of an `impl` or a trait can."""
    if KINDS[item.type] == "type" or b"elf" not in (item.text or b""):
        return False
    closed = ("impl_item", "trait_item", "struct_item", "enum_item", "token_tree", "macro_definition", *GRAMMAR.strings)
    nodes = descendants(item, lambda node: node.type not in closed)
    return any(node.type == "self_parameter" or ("identifier" in node.type and node.text == b"Self") for node in nodes)


def _macro_call(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    """It is named by the macro and its first argument, or by how the first item in it begins."""
    macro = plain(source.code(node.child_by_field_name("macro"))).rpartition("::")[2] + "!"
    if _IN_BODIES.fullmatch(macro):
        return found
    first: list[str] = []
    for token in parts(node)[-1].children[1:-1]:
        code = source.code(token)
        if code in (",", ";", ":", "=", "=>") or (code.startswith(("{", "(")) and first[-1:] not in ([], ["pub"])):
            break
        first = first[:-1] if first[-1:] == ["#"] else [*first, code] if "comment" not in token.type else first
    name = f"{macro}({plain(' '.join(first))[:80]})"
    return replace(found, kind="statement", names=(name,), family=f"{macro}()", repeats=True)


def _impl(source: Parsed, node: "Node", found: Declaration) -> Declaration:
    """The name has no lifetimes or bounds, and `_` for each parameter."""
    generics = node.child_by_field_name("type_parameters")
    parameters = {source.code(each.child_by_field_name("name")) for each in (parts(generics) if generics else ())}

    def named(field: str) -> tuple[str, str]:
        code = re.sub(r"'\w+\b,? ?", "", plain(source.code(node.child_by_field_name(field)))).replace("<>", "")
        code = re.sub(r"(?<![\w:])(?:::)?(?:std|core|alloc)::", "", code)
        return re.sub(r"\w+", lambda word: "_" if word[0] in parameters else word[0], code), code

    def spelled(trait: str, owner: str) -> str:
        return f"impl {trait} for {owner}" if trait else f"impl {owner}"

    traits, owners = named("trait"), named("type")
    short = [re.sub(r"^[\w:]*::", "", trait) for trait in traits]
    bare = [short[0].partition("<")[0]] if _NEEDS_ARGUMENTS.match(short[0]) else []
    owner = re.sub(r"<.*>$", "", owners[0])
    aliases = {spelled(trait, each) for trait in (*traits, *short, *bare) for each in (*owners, owner)}
    return replace(
        found,
        names=(spelled(traits[0], owners[0]),),
        family=spelled(short[0], owners[0]),
        aliases=frozenset({*aliases, f"{owner}.", f"{owners[1]}."}),
        repeats=not traits[0],
    )
