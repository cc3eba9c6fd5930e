"""A hidden test, cut down to one failing case: no comment, no later check, and one row of each table."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import TYPE_CHECKING

from fixbench.languages.grammar import Grammar, text
from fixbench.miner.signals.subject import Subject

if TYPE_CHECKING:
    from tree_sitter import Node

_CHECK = re.compile(r"\bassert|\.(Error|Fatal|Fail)|\brequire\.|\braises\b|\bwarns\b|\bexpect\(")
_GOES_ON = re.compile(r"\.Errorf?\(|\bassert\.")


@dataclass(frozen=True)
class Excerpt:
    text: str
    has_its_case: bool
    """A table was cut down to the failing row."""
    leaves_out_new_checks: bool
    stops_at_once: bool


def excerpt(subject: Subject, test: str, case: str, places: Sequence[tuple[str, int]], failure: str) -> Excerpt | None:
    """`places` are the files and lines that the failure names."""
    if not ((grammar := subject.grammar) and (found := _definition(subject, grammar, test, places))):
        return None
    path, function = found
    data, old = subject.red[path].data, subject.start[path].data if path in subject.start else b""
    whole = function.parent if function.parent and "decorated" in function.parent.type else function
    rows = (line - 1 for name, line in places if name == posixpath.basename(path))
    row = next((row for row in rows if whole.start_point.row <= row <= whole.end_point.row), None)
    steps = _steps(function)
    checks = [step for step in steps if _CHECK.search(text(step))]
    failing = next((step for step in steps if row is not None and step.end_point.row >= row), None)
    failing = failing or next((step for step in checks if (step.text or b"") not in old), steps[-1] if steps else whole)
    later = [step for step in steps if step.start_byte > failing.start_byte]
    # An earlier check passed, and adds nothing unless later lines need what it did.
    passed = [step for step in checks if step.end_byte <= failing.start_byte and step.type == "assert_statement"]
    others: list[Node] = []
    for table in _tables(whole, grammar):
        if table.start_byte < failing.end_byte:
            items = [item for item in table.named_children if not grammar.is_prose(item)]
            others += [item for item in items if item != _row(items, case, failure, old)]
    new_checks = [
        node for node in [*others, *(step for step in later if step in checks)] if (node.text or b"") not in old
    ]
    code = _without(data, whole, [*later, *passed, *others, *_prose(whole, grammar)])
    line = data.split(b"\n")[row].decode(errors="replace") if row is not None else ""
    return Excerpt(code, bool(others), bool(new_checks), "panic" in failure or not _GOES_ON.search(line))


def _definition(
    subject: Subject, grammar: Grammar, test: str, places: Sequence[tuple[str, int]]
) -> "tuple[str, Node] | None":
    """Of several functions of the name, the one in the test's file that holds a line which the failure names."""
    unit, name, files = test.partition("::")[0], re.split("::| > ", test)[-1], subject.language.files
    is_the_file = unit in subject.red and not files.may_hold_tests(unit)
    paths = [unit] if is_the_file else dict.fromkeys([*subject.hidden, *subject.red])
    found = [
        (path, node)
        for path in paths
        if (files.is_test_code(path) or files.may_hold_tests(path)) and name.encode() in subject.red[path].data
        for node in grammar.code(grammar.parse(subject.red[path].data))
        if _name_of(node, grammar) == name
    ]

    def is_named(path: str, node: "Node") -> bool:
        lines = range(node.start_point.row + 1, node.end_point.row + 2)
        return any(file == posixpath.basename(path) and line in lines for file, line in places)

    return max(found, key=lambda pair: is_named(*pair), default=None)


def _name_of(node: "Node", grammar: Grammar) -> str | None:
    """A function's own name, or the title that a call gives it, as in `it("adds", () => {})`."""
    if node.type in grammar.functions and (own := node.child_by_field_name("name")):
        return text(own)
    title = node.prev_named_sibling if node.child_by_field_name("body") else None
    return (
        text(title)[1:-1]
        if title and title.type in grammar.strings and node.parent and node.parent.type == "arguments"
        else None
    )


def _steps(function: "Node") -> list["Node"]:
    body = function.child_by_field_name("body")
    steps = body.named_children if body else []
    return [inner for step in steps for inner in (step.named_children if step.type == "statement_list" else [step])]


def _tables(root: "Node", grammar: Grammar) -> Iterator["Node"]:
    """Lists of cases: those that a decorator is given, and those that a loop goes through."""
    looped = set(re.findall(r"\b(?:range|in) (\w+)\s*[{:]", text(root)))
    inside = 0
    for node in grammar.code(root):
        if node.type in grammar.lists and node.named_child_count > 1 and node.start_byte >= inside:
            statement = node
            while statement.parent and not re.search("statement$|declaration$|decorator$", statement.type):
                statement = statement.parent
            assigned = re.match(r"(?:var )?(\w+)", text(statement))
            body = statement.child_by_field_name("body")
            is_looped = statement.type == "for_statement" and body is not None and node.end_byte <= body.start_byte
            names_arguments = statement.type == "decorator" and node.parent and node.parent.named_children[0] == node
            if (
                is_looped
                or (statement.type == "decorator" and not names_arguments)
                or (assigned and assigned[1] in looped)
            ):
                inside = node.end_byte
                yield node


def _row(items: list["Node"], case: str, failure: str, old: bytes) -> "Node":
    """The row that the case's number names, or else the one that shares most with its name and its failure."""
    numbered = re.search(r"[\[-][a-z_]+(\d+)[\]-]", case)
    if numbered and int(numbered[1]) < len(items) and not any(numbered[0][1:-1] in text(item) for item in items):
        return items[int(numbered[1])]
    said = f"{case} {case.replace('_', ' ')} {failure}"

    def likeness(item: "Node") -> tuple[float, bool]:
        values = [
            a or b or c or d for a, b, c, d in re.findall(r""""(.*?)"|'(.*?)'|`(.*?)`|(-?\d[\d.]*)""", text(item))
        ]
        is_new = (item.text or b"") not in old
        return (1 + is_new) * sum(len(value) for value in set(values) if value in said), is_new

    return max(items, key=likeness)


def _prose(root: "Node", grammar: Grammar) -> Iterator["Node"]:
    """Comments and docstrings often tell how the bug was mended."""
    for child in root.children:
        yield from [child] if grammar.is_prose(child) else _prose(child, grammar)


def _without(data: bytes, whole: "Node", cut: list["Node"]) -> str:
    """The lines that a cut leaves empty go too."""
    kept, position = [], data.rfind(b"\n", 0, whole.start_byte) + 1
    for node in sorted(cut, key=lambda node: node.start_byte):
        if node.start_byte >= position:
            kept += [data[position : node.start_byte], b"\0"]
            comma = node.next_sibling if node.next_sibling and node.next_sibling.type == "," else node
            position = comma.end_byte
    lines = b"".join([*kept, data[position : whole.end_byte]]).decode(errors="replace").split("\n")
    code = "\n".join(re.sub("\0 ?", "", line).rstrip() for line in lines if line.strip("\0 \t\r") or "\0" not in line)
    return re.sub(r"\n{3,}|\n\n(?=\s*[})\]]|$)", "\n", dedent(code)).rstrip() + "\n"
