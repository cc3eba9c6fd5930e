"""What a fix adds that its tests cannot do without, and which tests a commit touches."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from fixbench.languages.additions import only_gains
from fixbench.languages.base import Change, Outcome, SuiteRun
from fixbench.languages.grammar import text
from fixbench.languages.java import paths
from fixbench.languages.java.grammar import GRAMMAR
from fixbench.tasks.tree import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_IS_A_TEST = re.compile(r"(@(?!Override)\w+(\(.*\))?\s+)*@(Parameterized|Repeated)?Test\b")


class _Member(NamedTuple):
    holder: str
    """The types around it, as the JVM names them."""
    name: str
    signature: str
    code: str


def _members(tree: Tree, path: str) -> list[_Member]:
    def within(holder: "Node", above: str) -> Iterator[_Member]:
        for node in holder.named_children:
            declarator = node.child_by_field_name("declarator") or node
            if node.type == "enum_body_declarations":
                yield from within(node, above)
            elif name := declarator.child_by_field_name("name"):
                body = (
                    node.child_by_field_name("body")
                    or declarator.child_by_field_name("value")
                    or node.child_by_field_name("arguments")
                )
                head = (node.text or b"")[: body.start_byte - node.start_byte if body else None].decode(
                    errors="replace"
                )
                head = re.sub(r'@(?!interface)[\w.]+(\((".*?"|[^)])*\))?|//.*|/\*(?s:.*?)\*/', "", head)
                yield _Member(above, text(name), " ".join(head.split()).removesuffix(" ="), text(node))
                if body and body.type.endswith("_body") and body.type != "constructor_body":
                    yield from within(body, f"{above}${text(name)}".lstrip("$"))

    return list(within(GRAMMAR.parse(tree[path].data), "")) if path in tree and paths.FILES.owns(path) else []


def _changed(change: Change, path: str) -> list[_Member]:
    old = set(_members(change.start, path))
    return [member for member in _members(change.green, path) if member not in old]


def changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    names = {(member.holder, member.name) for path in change.tests for member in _changed(change, path)}
    parts = ((test, *test.partition("::")[::2]) for test in tests)
    return {test for test, holder, name in parts if (holder.rpartition(".")[2], re.split(r"[\[(]", name)[0]) in names}


def only_adds_tests(path: str, before: bytes, after: bytes) -> bool:
    """Importing a name runs no code, but one that the old tests use may have moved."""
    harmless, waiting = [], [GRAMMAR.parse(after)]
    used = {"*", *re.findall(r"\w+", before.decode(errors="replace"))}
    while waiting:
        node = waiting.pop()
        is_new_name = node.type == "import_declaration" and text(node).rpartition(".")[2].strip(" ;") not in used
        if is_new_name or (node.type == "method_declaration" and _IS_A_TEST.match(text(node))):
            harmless.append(node)
        elif node.type in ("program", "class_declaration", "class_body"):
            waiting += node.named_children
    return only_gains(before, after, harmless)


def new_symbols(change: Change, red: SuiteRun) -> list[str]:
    """Where red does not compile: the declarations that the fix adds or changes, and that the changed tests name."""
    if not red.diagnostics:
        return []
    old = {line for path in change.tests if path in change.start for line in change.start[path].data.splitlines()}
    new = (line for path in change.tests if path in change.green for line in change.green[path].data.splitlines())
    failing = (
        change.green[d.path].data.splitlines()[d.line - 1 : d.line] for d in red.diagnostics if d.path in change.tests
    )
    lines = [*(line for line in new if line not in old), *(line for found in failing for line in found)]
    used = set(re.findall(r"\w+", b" ".join(lines).decode(errors="replace")))
    found = []
    for path in change.sources:
        known = {member[:3] for member in _members(change.start, path)}
        fresh = (m for m in _members(change.green, path) if m[:3] not in known and "private " not in m.signature)
        if needed := [
            f"{m.holder.replace('$', '.')}: {m.signature}".removeprefix(": ") for m in fresh if m.name in used
        ]:
            found += [f"// {path}", *needed]
    return found
