"""What a fix adds that its tests cannot do without, and which tests a commit touches."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from fixbench.languages.additions import only_gains
from fixbench.languages.base import Change, Outcome, SuiteRun
from fixbench.languages.grammar import text
from fixbench.languages.rust import inline, paths
from fixbench.languages.rust.crates import DOC
from fixbench.languages.rust.grammar import GRAMMAR
from fixbench.tasks.tree import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_WHOLE = ("struct_item", "enum_item", "union_item", "type_item", "use_declaration", "function_signature_item")
_HEADED = ("function_item", "const_item", "static_item", "trait_item", "impl_item", "mod_item", "macro_definition")
_OPERATORS = {"==": "PartialEq", "!=": "PartialEq", "<": "PartialOrd", ">": "PartialOrd", "+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "+=": "AddAssign", "-=": "SubAssign", "*=": "MulAssign", "compare": "PartialEq", "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"}  # fmt: skip


def _data(tree: Tree, path: str) -> bytes:
    return tree[path].data if path in tree else b""


def changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    changed = set()
    for path in filter(paths.FILES.owns, change.tests):
        old, new = (inline.test_functions(_data(tree, path)) for tree in (change.start, change.green))
        module = posixpath.basename(path.removesuffix("/mod.rs").removesuffix(".rs"))
        names = [name for name, code in new.items() if old.get(name) != code]
        for test, seen in tests.items():
            endings = (f"{path}::{name}" if seen.unit == path else f"::{module}::{name}" for name in names)
            changed |= {test} if test.endswith(tuple(endings)) else set()
    return changed


def only_adds_tests(path: str, before: bytes, after: bytes) -> bool:
    return only_gains(before, after, inline.marked_functions(after))


def in_the_fix(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    """The examples in a file's documentation belong to whoever edits that file."""
    return {t for t, seen in tests.items() if seen.unit.startswith(DOC) and t.partition("::")[0] in change.sources}


def _signatures(holder: "Node", within: str = "") -> Iterator[tuple[set[str], str]]:
    """The names by which an error may call each item, and its declaration with no body and no comment."""
    derived = ""
    for node in holder.named_children:
        body = node.child_by_field_name("body") or node.child_by_field_name("value")
        if node.type == "attribute_item" and text(node).startswith("#[derive"):
            derived = f"{text(node)} "
        elif node.type in (*_WHOLE, *_HEADED):
            whole = node.type in _WHOLE or not body
            code = (
                text(node)
                if whole or not body
                else (node.text or b"")[: body.start_byte - node.start_byte].decode(errors="replace")
            )
            code = " ".join(
                re.sub(r"//.*|#\[.*\]", "", code.partition("{")[0] if node.type == "macro_definition" else code).split()
            ).removesuffix(" =")
            name = node.child_by_field_name("name") or node.child_by_field_name("trait")
            if node.type != "use_declaration" or code.startswith("pub"):
                names = re.findall(
                    r"\w+", derived + code if node.type in _WHOLE else text(name).partition("<")[0] if name else ""
                )
                yield set(names), f"{within} {{ {code} }}" if within else derived + code
            if body and node.type in ("impl_item", "trait_item", "mod_item"):
                yield from _signatures(body, code)
            derived = ""


def new_symbols(change: Change, red: SuiteRun) -> list[str]:
    """The declarations that the fix adds or changes, and that the compiler's errors or the failing lines name."""
    if not (said := "\n".join(each.message for each in red.diagnostics)):
        return []
    named = set(
        re.findall(
            r"\w+",
            " ".join(re.findall(r"`([^`\n]*)`|^ *\d+ \|.*", said, re.M))
            + " ".join(re.findall(r"^ *\d+ \|(.*)", said, re.M)),
        )
    )
    named |= {
        trait
        for word, trait in _OPERATORS.items()
        if f"`{word}`" in said or re.search(f"can(not|'t) {re.escape(word)} ", said)
    }
    sources = [path for path in change.sources if paths.FILES.owns(path)]

    def declared(tree: Tree, path: str) -> list[tuple[set[str], str]]:
        return list(_signatures(GRAMMAR.parse(inline.with_tests(_data(tree, path), b""))))

    old = [each for path in sources for each in declared(change.start, path)]
    known, old_words = {code for _, code in old}, {name for names, _ in old for name in names}
    # The compiler stops at unknown names, so what else the new tests use is read from them.
    tests = (
        set(_data(change.green, p).splitlines()) - set(_data(change.start, p).splitlines())
        for p in change.tests
        if p not in sources
    )
    inside = (
        set(inline.movable_tests(_data(change.green, p)).splitlines()) - set(_data(change.start, p).splitlines())
        for p in sources
    )
    used = set(
        re.findall(r"\w+", b" ".join(line for lines in (*tests, *inside) for line in lines).decode(errors="replace"))
    )
    found = []
    for path in sources:
        fresh = [
            (names - {"pub", "use", "struct", "enum", "fn", "self", "derive"}, code)
            for names, code in declared(change.green, path)
            if code not in known
        ]
        if needed := [code for names, code in fresh if names & named or (names - old_words) & used]:
            found += [f"// {path}", *needed]
    return found
