"""What a fix adds that its tests cannot do without, and which tests a commit touches."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from fixbench.languages.additions import only_gains
from fixbench.languages.base import Change, Outcome, SuiteRun
from fixbench.languages.grammar import text
from fixbench.languages.javascript import paths
from fixbench.languages.javascript.grammar import tree_sitter_language
from fixbench.languages.javascript.packages import text_of
from fixbench.tasks.tree import File, Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_DEFINES_A_TEST = re.compile(r"(\w+\.)?(it|test|specify)\b")
_WHOLE_TEST = re.compile(r"(it|test|specify|describe)(\.each\b|\()")
_FILLED_IN = re.compile(r"\$\{[^}]*\}|%[a-z#$]|\$\w[\w.]*|\\.")
_NAMED = (
    "function_declaration", "generator_function_declaration", "function_signature", "class_declaration",
    "abstract_class_declaration", "method_definition", "method_signature", "enum_declaration", "variable_declarator",
    "public_field_definition", "export_specifier",
)  # fmt: skip
_FUNCTIONS = ("function_expression", "arrow_function", "generator_function")
_WORDS = ("identifier", "property_identifier", "shorthand_property_identifier_pattern", "shorthand_property_identifier")


def _nodes(tree: Tree, path: str) -> Iterator["Node"]:
    from tree_sitter import Parser

    parser = Parser(tree_sitter_language(jsx=not re.search(r"\.[cm]?ts$", path)))
    waiting = [parser.parse(tree[path].data).root_node] if path in tree else []
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _calls(tree: Tree, path: str) -> dict[str, "Node"]:
    """The calls that define tests, by their text, each with its title."""
    found = {}
    for node in _nodes(tree, path):
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee and arguments and arguments.named_child_count > 1 and _DEFINES_A_TEST.match(text(callee)):
            found[" ".join(text(node).split())] = arguments.named_children[0]
    return found


def changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    changed = set()
    for path in filter(paths.FILES.is_test_code, change.tests):
        before = _calls(change.start, path)
        titles = [title for code, title in _calls(change.green, path).items() if code not in before]
        literal = (text(title)[1:-1] for title in titles if title.type in ("string", "template_string"))
        patterns = [".*".join(map(re.escape, _FILLED_IN.split(title))) for title in literal]
        ending = re.compile(rf"(::| > )({'|'.join(patterns) or '(?!)'})( #\d+)?$")
        changed |= {test for test, seen in tests.items() if seen.unit == path and (not before or ending.search(test))}
    return changed


def only_adds_tests(path: str, before: bytes, after: bytes) -> bool:
    statements = (node for node in _nodes({path: File(after)}, path) if node.type == "expression_statement")
    tests = (node for node in statements if _WHOLE_TEST.match(text(node)))
    # A suite that begins as before is an old one, whatever it has gained.
    return only_gains(before, after, (node for node in tests if (node.text or b"").partition(b"\n")[0] not in before))


def _definitions(tree: Tree, path: str) -> dict[str, tuple[str, int]]:
    """By name, what can be reached from outside: its signature, and how many parameters it takes."""
    found: dict[str, tuple[str, int]] = {}
    for node in _nodes(tree, path):
        name = node.child_by_field_name("alias") or node.child_by_field_name("name") if node.type in _NAMED else None
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        is_function = bool(value and value.type in _FUNCTIONS)
        if node.type == "assignment_expression" and (is_function or re.match(r"(module\.)?exports\.", text(node))):
            name = left.child_by_field_name("property") if (left := node.child_by_field_name("left")) else None
        elif node.type == "pair" and is_function:
            name = node.child_by_field_name("key")
        if not name or (node.type.endswith(("declarator", "declaration")) and _is_local(node)):
            continue
        holder = value if value and is_function else node
        end = holder.child_by_field_name("body") or value
        head = (node.text or b"")[: end.start_byte - node.start_byte if end else None].decode(errors="replace")
        parameters = holder.child_by_field_name("parameters")
        signature = _lead(node) + " ".join(head.split()).removesuffix("=").strip()
        found.setdefault(text(name), (signature, parameters.named_child_count if parameters else 0))
    return found


def _is_local(node: "Node") -> bool:
    return bool(node.parent) and any(each.type == "statement_block" for each in _holders(node))


def _holders(node: "Node") -> Iterator["Node"]:
    while node.parent:
        yield (node := node.parent)


def _lead(node: "Node") -> str:
    holders = list(_holders(node))
    if holders[0].type == "class_body" and (name := holders[1].child_by_field_name("name")):
        return f"class {text(name)}: "
    exported = "export " * any(each.type == "export_statement" for each in holders[:2])
    return exported + ("const " if node.type == "variable_declarator" else "")


def new_symbols(change: Change, red: SuiteRun) -> list[str]:
    """Those that the changed tests name, if red's failures do too, or they are given more arguments than they took."""
    tests = list(filter(paths.FILES.owns, change.tests))
    used = {text(node) for path in tests for node in _nodes(change.green, path) if node.type in _WORDS}
    said = " ".join(
        [*(each.message for each in red.diagnostics), *(red.tests[t].output for t in red.with_status("fail"))]
    )
    sources = [path for path in change.sources if paths.FILES.owns(path) and path in change.green]
    before = {name: count for path in sources for name, (_, count) in _definitions(change.start, path).items()}
    most = _most_arguments(change.green, tests)
    found = []
    for path in sources:
        definitions = _definitions(change.green, path)
        stem = posixpath.splitext(path)[0].removesuffix("/index").rpartition("/")[2]
        imported = path not in change.start and any(
            re.search(rf"/{re.escape(stem)}(/index)?(\.\w+)?['\"]", text_of(change.green, test)) for test in tests
        )
        needed = [
            signature
            for name, (signature, count) in definitions.items()
            if name in used
            and (
                before[name] < count and most.get(name, 0) > before[name]
                if name in before
                else imported or _lacks(name, signature, said)
            )
        ]
        if needed or imported:
            found += [f"// {path}{' (a new file)' * (path not in change.start)}", *needed]
    return found


def _lacks(name: str, signature: str, said: str) -> bool:
    """A missing export is merely undefined, and the failure need not name it."""
    return signature.startswith(("export ", "exports.", "module.exports.")) or bool(
        re.search(rf"\b{re.escape(name)}\b", said)
    )


def _most_arguments(tree: Tree, tests: list[str]) -> dict[str, int]:
    most: dict[str, int] = {}
    for node in (node for path in tests for node in _nodes(tree, path)):
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee and arguments:
            name = text(callee.child_by_field_name("property") or callee)
            most[name] = max(most.get(name, 0), arguments.named_child_count)
    return most
