"""The names that a Python statement binds, and those that it needs while its module loads."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "as_pattern_target", "type")
_BODY_ONLY = ("return_statement", "yield", "await", "nonlocal_statement")
# For each type of node, the field that holds a name which is not looked up.
_LABELS = {
    "attribute": "attribute", "keyword_argument": "name", "function_definition": "name", "class_definition": "name",
    "default_parameter": "name", "typed_default_parameter": "name",
}  # fmt: skip
_PARAMETERS = ("parameters", "lambda_parameters", "typed_parameter", "list_splat_pattern", "dictionary_splat_pattern")


def code_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _at_load(root: "Node", *, classes: bool) -> Iterator[tuple["Node", bool]]:
    """The nodes that run when `root` does, and whether each is in an annotation."""
    waiting = [(root, False)]
    while waiting:
        node, annotation = waiting.pop()
        yield node, annotation
        if "import" in node.type:
            continue
        skipped = [node.child_by_field_name(_LABELS[node.type])] if node.type in _LABELS else []
        if node.type in ("function_definition", "lambda") or (node.type == "class_definition" and not classes):
            skipped.append(node.child_by_field_name("body"))
        for child in node.named_children:
            if child not in skipped and not (node.type in _PARAMETERS and child.type == "identifier"):
                waiting.append((child, annotation or child.type == "type"))


def _targets(node: "Node | None") -> Iterator["Node"]:
    if node and node.type == "identifier":
        yield node
    elif node and node.type in _PATTERNS:
        for child in node.named_children:
            yield from _targets(child)
    elif node and node.type == "generic_type":
        yield node.named_children[0]


def _assigned(node: "Node") -> Iterator["Node"]:
    if node.type in ("assignment", "for_statement", "type_alias_statement"):
        yield from _targets(node.child_by_field_name("left"))
    elif node.type == "as_pattern":
        yield from _targets(node.child_by_field_name("alias"))


def bound_by(statement: "Node") -> frozenset[str]:
    names = set()
    for node, _ in _at_load(statement, classes=False):
        names |= set(map(code_of, _assigned(node)))
        if node.type in ("function_definition", "class_definition"):
            names.add(code_of(node.child_by_field_name("name")))
        elif "import" in node.type:
            imported = node.children_by_field_name("name")
            names |= {code_of(each.child_by_field_name("alias") or each).partition(".")[0] for each in imported}
    return frozenset(names)


def needed_by(statement: "Node") -> tuple[frozenset[str], frozenset[str]]:
    """What it looks up, and what only its annotations do."""
    nodes = list(_at_load(statement, classes=True))
    assigned = {target.id for node, _ in nodes for target in _assigned(node)}
    loops = (node for node, _ in nodes if node.type in ("for_in_clause", "for_statement"))
    own = {code_of(target) for node in loops for target in _targets(node.child_by_field_name("left"))}
    used = [(code_of(n), annotation) for n, annotation in nodes if n.type == "identifier" and n.id not in assigned]
    needs = frozenset(name for name, annotation in used if not annotation) - own
    return needs, frozenset(name for name, annotation in used if annotation) - needs


def is_body_only(statement: "Node") -> bool:
    if statement.type in ("raise_statement", "global_statement"):
        return True
    types = {node.type for node, _ in _at_load(statement, classes=False)}
    stray = {"break_statement", "continue_statement"} & types and not {"for_statement", "while_statement"} & types
    return bool(stray or types.intersection(_BODY_ONLY))


def is_self_taking(function: "Node") -> bool:
    parameters = function.child_by_field_name("parameters")
    listed = [child for child in parameters.named_children if child.type != "comment"] if parameters else []
    return bool(listed) and code_of(listed[0]).partition(":")[0].strip() in ("self", "cls", "mcs", "mcls")


def statement_name(statement: "Node") -> str:
    """How a statement begins: a condition, the target of an assignment, or a callee and its first argument."""
    first = statement.named_children[0] if statement.named_children else statement
    if statement.type == "try_statement":
        inner = (child for block in statement.named_children if block.type == "block" for child in block.named_children)
        name = "try " + next((code_of(child).partition("\n")[0] for child in inner if child.type != "comment"), "")
    elif colon := next((child for child in statement.children if child.type == ":"), None):
        name = (statement.text or b"")[: colon.start_byte - statement.start_byte].decode(errors="replace")
    elif first.type == "assignment":
        name = f"{code_of(first.child_by_field_name('left'))} ="
    elif first.type == "call" and (arguments := first.child_by_field_name("arguments")):
        leading = [child for child in arguments.named_children if child.type not in ("comment", "keyword_argument")]
        name = f"{code_of(first.child_by_field_name('function'))}({code_of(leading[0]) if leading else '...'})"
    else:
        name = code_of(statement)
    return " ".join(name.split())
