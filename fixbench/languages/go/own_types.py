"""Which selectors of a test file reach only its own types, such as `tc.name` in a table of cases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from fixbench.languages.go.signatures import descendants, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_Bindings = Mapping[str, "list[Node | None]"]
"""Each name's types or values, wherever it is declared. None stands for one that is not known."""
_TYPED = ("var_spec", "parameter_declaration", "variadic_parameter_declaration", "type_spec")
_INNER = {
    "composite_literal": "type", "slice_type": "element", "array_type": "element", "map_type": "value",
    "implicit_length_array_type": "element", "unary_expression": "operand", "index_expression": "operand",
}  # fmt: skip


def own_selectors(root: "Node") -> set["Node"]:
    """A selector that cannot be traced to such a type is not among them."""
    outer = (node for node in root.named_children if node.type in ("var_declaration", "type_declaration"))
    shared = _bindings(node for declaration in outer for node in descendants(declaration))
    methods = defaultdict(set)
    for node in root.named_children:
        if node.type == "method_declaration":
            receiver = text_of(node.child_by_field_name("receiver")).strip("()").replace("*", " ").split()
            methods["".join(receiver[-1:])].add(text_of(node.child_by_field_name("name")))

    def members(node: "Node | None", bindings: _Bindings, seen: frozenset[str]) -> set[str]:
        if node is None:
            return set()
        if node.type == "struct_type":
            fields = node.named_children[-1].named_children
            return {text_of(name) for each in fields for name in each.children_by_field_name("name")}
        if node.type == "pointer_type":
            return members(node.named_children[-1], bindings, seen)
        if node.type in _INNER:
            return members(node.child_by_field_name(_INNER[node.type]), bindings, seen)
        if node.type not in ("identifier", "type_identifier") or (name := text_of(node)) in seen:
            return set()
        found = [members(each, bindings, seen | {name}) for each in bindings.get(name, [None])]
        return (set.intersection(*found) if found else set()) | methods[name]

    own = set()
    for declaration in root.named_children:
        nodes = list(descendants(declaration))
        bindings = {**shared, **{name: each + shared.get(name, []) for name, each in _bindings(nodes).items()}}
        for node in (node for node in nodes if node.type == "selector_expression"):
            if text_of(node.named_children[-1]) in members(node.named_children[0], bindings, frozenset()):
                own.add(node)
    return own


def _bindings(nodes: "Iterable[Node]") -> "dict[str, list[Node | None]]":
    found: dict[str, list[Node | None]] = defaultdict(list)
    for node in nodes:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        values: list[Node | None]
        if node.type in _TYPED:
            names, given = node.children_by_field_name("name"), node.child_by_field_name("value")
            stated = node.child_by_field_name("type")
            values = [stated] * len(names) if stated or not given else [*given.named_children]
        elif node.type == "short_var_declaration" and left and right:
            names, values = left.named_children, [*right.named_children]
        elif node.type == "range_clause" and left:
            names, values = left.named_children, [None, right]
        elif left := node.child_by_field_name("alias") or (left if node.type == "receive_statement" else None):
            names, values = left.named_children, []
        else:
            continue
        for name, value in zip(names, [*values, *[None] * len(names)], strict=False):
            if text_of(name) != text_of(value):  # `tc := tc` changes no type.
                found[text_of(name)].append(value)
    return dict(found)
