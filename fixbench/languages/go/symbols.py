"""What a fix adds that its tests cannot build without, and which tests it touches."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fixbench.languages.go import imports
from fixbench.languages.go.declarations import bare, parse
from fixbench.languages.go.own_types import own_selectors
from fixbench.languages.go.signatures import Symbol, descendants, symbols_in, syntax_tree, text_of
from fixbench.languages.syntax import Unreadable
from fixbench.tasks.tree import Tree, changed_paths
from fixbench.text import decoded

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"(?:Test|Example|Fuzz)(?![a-z])\w*")
_DECLARING = ("var_spec", "const_spec", "parameter_declaration", "variadic_parameter_declaration", "type_spec")


@dataclass
class _Uses:
    """How test files name the things of one package."""

    names: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)
    keys: set[tuple[str, str]] = field(default_factory=set)
    """The type, where the literal states it, and the key."""
    unkeyed: set[str] = field(default_factory=set)
    """Types whose literals list their fields by position."""
    implemented: set[str] = field(default_factory=set)
    from_elsewhere: set[str] = field(default_factory=set)
    """Members named in other folders, where any package may have handed the value over."""


def changed_tests(before: bytes | None, after: bytes) -> set[str]:
    """The Test, Example and Fuzz functions that are new, or whose code differs."""
    old, new = _tests(before or b""), _tests(after)
    return {name for name, code in new.items() if old.get(name) != code}


def _tests(data: bytes) -> dict[str, list[str]]:
    text = _source(data)
    try:
        found = [(d.names[0], d.code) for d in parse(text) if d.kind == "function"]
    except Unreadable:
        found = [(match[1], match[0]) for match in re.finditer(r"^func (\w+)\(.*?(?=^func |\Z)", text, re.M | re.S)]
    return {name: code.strip().split("\n") for name, code in found if _TEST.fullmatch(name) and name != "TestMain"}


def new_symbols(before: Tree, after: Tree, test_files: Mapping[str, bytes]) -> list[str]:
    """The signatures that `test_files` name and that `before` lacks, or has in another shape."""
    lines = []
    for folder in sorted({posixpath.dirname(path) for path in changed_paths(before, after) if _is_source(path)}):
        old, new = ([s for text in _sources(tree, folder) for s in symbols_in(text)] for tree in (before, after))
        known = {(symbol.owner, symbol.name, symbol.shape) for symbol in old}
        fresh = [symbol for symbol in new if (symbol.owner, symbol.name, symbol.shape) not in known]
        packages = [_package(text) for text in _sources(after, folder)]
        package = next((name for name in packages if name != "main"), "main")
        uses = _uses(test_files, folder, package, _import_path(after, folder))
        reached = _reached(new, uses, _words_of_other_tests(after, folder, test_files))
        needed = [symbol for symbol in fresh if _is_needed(symbol, uses, reached)]
        place = f"package {package}, in {f'{folder}/' if folder else 'the root folder'}"
        lines += [f"{signature} // {place}" for signature in _signatures(needed, old, new, uses)]
    return list(dict.fromkeys(lines))


def _source(data: bytes) -> str:
    return decoded(data).replace("\r\n", "\n")


def _is_source(path: str) -> bool:
    return path.endswith(".go") and not path.endswith("_test.go") and "testdata" not in path.split("/")


def _sources(tree: Tree, folder: str) -> list[str]:
    paths = (path for path in tree if posixpath.dirname(path) == folder and _is_source(path))
    return [_source(tree[path].data) for path in sorted(paths) if tree[path].is_regular]


def _package(text: str) -> str:
    return match[1] if (match := re.search(r"^\s*package\s+(\w+)", bare(text), re.M)) else ""


def _import_path(tree: Tree, folder: str) -> str | None:
    root = folder
    while (manifest := posixpath.join(root, "go.mod")) not in tree:
        if not root:
            return None
        root = posixpath.dirname(root)
    module = re.search(r'^module\s+"?([^\s"]+)', _source(tree[manifest].data), re.M)
    return posixpath.normpath(f"{module[1]}/{folder[len(root) :]}") if module else None


def _aliases(text: str, folder: str, package: str, import_path: str | None) -> set[str]:
    """What a file calls the package. With no go.mod, its path can only be recognised by how it ends."""
    try:
        specs = imports.specs(text)
    except Unreadable:
        return {package}

    def is_ours(spec: imports.Spec) -> bool:
        if import_path:
            return spec.path == import_path
        return spec.path.endswith(f"/{folder}") if folder else not spec.is_standard and package in spec.path.lower()

    return {spec.alias or package for spec in specs if is_ours(spec)}


def _uses(test_files: Mapping[str, bytes], folder: str, package: str, import_path: str | None) -> _Uses:
    uses = _Uses()
    for path, data in test_files.items():
        if not path.endswith(".go"):
            continue
        text, beside = _source(data), posixpath.dirname(path) == folder
        aliases = _aliases(text, folder, package, import_path)
        unqualified = "." in aliases or (beside and _package(text) == package)
        members: set[str] = set()
        root = syntax_tree(text)
        own = own_selectors(root)
        for declaration in root.named_children:
            _note(
                [node for node in descendants(declaration) if node not in own],
                uses,
                members,
                aliases,
                unqualified=unqualified,
            )
        (uses.members if beside else uses.from_elsewhere).update(
            name for name in members if unqualified or name[:1].isupper()
        )
    return uses


def _note(nodes: list["Node"], uses: _Uses, members: set[str], aliases: set[str], *, unqualified: bool) -> None:
    """`nodes` are those of one declaration."""
    hidden = [scope for node in nodes for scope in _locals(node)]
    for node in nodes:
        if node.type in ("selector_expression", "qualified_type"):
            left, right = node.named_children[0], text_of(node.named_children[-1])
            (uses.names if not left.named_children and text_of(left) in aliases else members).add(right)
        elif node.type == "method_declaration":
            uses.implemented.add(text_of(node.child_by_field_name("name")))
        elif node.type == "literal_value":
            _note_literal(node, uses)
        elif node.type in ("identifier", "type_identifier") and unqualified and not _is_label(node):
            name = text_of(node)
            if not any(name == own and start <= node.start_byte < end for own, start, end in hidden):
                uses.names.add(name)


def _is_label(node: "Node") -> bool:
    """Whether an identifier is the name being declared, another package's, or the key of a struct's field."""
    if not (parent := node.parent):
        return False
    if parent.type in (*_DECLARING, "function_declaration", "qualified_type"):
        return node in parent.children_by_field_name("name")
    if not (above := parent.parent):
        return False
    if above.type in ("short_var_declaration", "range_clause") and parent == above.child_by_field_name("left"):
        return any(child.type == ":=" for child in above.children)
    is_key = above.type == "keyed_element" and parent == above.named_children[0]
    literal = _literal_type(above.parent) if is_key and above.parent else None
    return literal is not None and literal.type == "struct_type"


def _locals(node: "Node") -> Iterator[tuple[str, int, int]]:
    """The names that a node declares inside a function, and the bytes in which they hide the package's."""
    if node.type in _DECLARING:
        names = node.children_by_field_name("name")
    elif node.type in ("short_var_declaration", "range_clause") and any(c.type == ":=" for c in node.children):
        names = node.named_children[0].named_children
    else:
        return
    scope = node.parent
    while scope and not re.search(r"^block$|_statement$|_case$|^func|^method", scope.type):
        scope = scope.parent
    if scope:
        yield from ((text_of(name), node.end_byte, scope.end_byte) for name in names)


def _literal_type(value: "Node") -> "Node | None":
    """The type of a literal, which an enclosing slice or map may have stated for it."""
    parent = value.parent
    if parent and parent.type == "composite_literal":
        return parent.child_by_field_name("type")
    while parent and parent.type in ("literal_element", "keyed_element"):
        parent = parent.parent
    outer = _literal_type(parent) if parent and parent.type == "literal_value" else None
    return outer and (outer.child_by_field_name("element") or outer.child_by_field_name("value"))


def _note_literal(value: "Node", uses: _Uses) -> None:
    stated = _literal_type(value)
    if stated and stated.type not in ("type_identifier", "qualified_type", "generic_type", "pointer_type"):
        return
    name = re.split(r"[.*]", text_of(stated).partition("[")[0])[-1]
    for element in value.named_children:
        if element.type == "keyed_element":
            uses.keys.add((name, text_of(element.named_children[0])))
        elif element.type == "literal_element":
            uses.unkeyed.add(name)


def _words_of_other_tests(tree: Tree, folder: str, test_files: Mapping[str, bytes]) -> set[str]:
    """Helpers in the folder's other test files can hand the hidden tests a value of any type that they name."""
    paths = (p for p in tree if posixpath.dirname(p) == folder and p.endswith("_test.go") and p not in test_files)
    return {word for path in paths for word in re.findall(r"\w+", bare(_source(tree[path].data)))}


def _reached(symbols: list[Symbol], uses: _Uses, others: set[str]) -> set[str]:
    """The types of which a test can hold a value. A call of `.String()` is no use of any other type's method."""
    members = uses.members | {key for _, key in uses.keys} | others
    reached, size = uses.names | others, -1
    while size != len(reached):
        size = len(reached)
        for symbol in symbols:
            follows = symbol.name in members or symbol.kind == "embedded"
            if (symbol.owner in reached and follows) if symbol.owner else symbol.name in reached:
                reached |= symbol.leads_to
    return reached


def _is_needed(symbol: Symbol, uses: _Uses, reached: set[str]) -> bool:
    if not symbol.owner:
        return symbol.name in uses.names and symbol.name not in ("_", "init")
    if symbol.name in uses.from_elsewhere:
        return True
    if symbol.kind != "method" and symbol.owner in uses.unkeyed:
        return True
    keyed = symbol.kind != "method" and any(
        key == symbol.name and (stated == symbol.owner or not stated) for stated, key in uses.keys
    )
    implemented = (
        symbol.kind == "field" and symbol.name in uses.implemented and symbol.signature[len(symbol.name)] == "("
    )
    return symbol.owner in reached and (symbol.name in uses.members or keyed or implemented)


def _signatures(needed: list[Symbol], old: list[Symbol], new: list[Symbol], uses: _Uses) -> Iterator[str]:
    """Fields are written inside their type. A literal by position needs all of them, in order."""
    for symbol in new:
        if symbol.kind == "type":
            fields, earlier = (
                [s for s in each if s.owner == symbol.name and s.kind != "method"] for each in (new, old)
            )
            moved = [(s.name, s.shape) for s in fields] != [(s.name, s.shape) for s in earlier]
            listed = fields if symbol.name in uses.unkeyed and moved else [s for s in fields if s in needed]
            if listed:
                more = ["/* and others */"] * (len(listed) < len(fields))
                yield f"{symbol.signature} {{ {'; '.join([s.signature for s in listed] + more)} }}"
                continue
        if symbol in needed and symbol.kind not in ("field", "embedded"):
            yield symbol.signature
