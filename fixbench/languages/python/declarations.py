"""Python source -> its declarations. The grammar reads any version of Python, and any indentation of a fragment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from fixbench.languages.python.names import (
    DEFINITIONS,
    bound_by,
    code_of,
    is_body_only,
    is_self_taking,
    needed_by,
    statement_name,
)
from fixbench.languages.syntax import Declaration, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Language, Node

PREAMBLE = re.compile(r"#!|#.*?coding[:=]")
_DEFINES = re.compile(r"\b(?:def|class)\b")
# A signature with no string, comment or call in it, which a line of code follows.
_PLAIN = re.compile(r"[ \t]*+(?:async )?def (\w++)(\([^()#\"']*+\)[^:()#\"'\n]*+):\n(?=[ \t]++[^\s#])", re.ASCII)
_NOT_PLAIN = re.compile(r"[#\\]|^\s*$")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_EXTRAS = ("comment", "line_continuation")


@cache
def _grammar() -> "Language":
    import tree_sitter_python
    from tree_sitter import Language

    return Language(tree_sitter_python.language())


def tree_of(text: str) -> "Node":
    from tree_sitter import Parser

    root = Parser(_grammar()).parse(f"{text}\n".encode(errors="replace")).root_node
    if fault := next(_faults(root), None):
        above = text.split("\n")[:-1][: fault.start_point[0]]
        raise Unreadable("there is a syntax error", text, sum(len(line) + 1 for line in above))
    return root


@lru_cache(maxsize=16)
def parse(text: str) -> tuple[Declaration, ...]:
    lines = text.split("\n")
    source = _Source(text, lines, [0, *accumulate(len(line) + 1 for line in lines)])
    return source.scope(_statements(tree_of(text)), 0, "module")


def _faults(root: "Node") -> Iterator["Node"]:
    """Errors that put boundaries in doubt. One within a line of a function may be new syntax: the compiler judges."""
    waiting = [(root, False)]
    while waiting:
        node, inside = waiting.pop()
        if node.is_error or node.is_missing:
            if not inside or node.start_point[0] != node.end_point[0]:
                yield node
        elif node.has_error:
            waiting += [(child, inside or node.type == "function_definition") for child in reversed(node.children)]


def _statements(block: "Node") -> list["Node"]:
    return [child for child in block.named_children if child.type not in _EXTRAS and not child.is_error]


def _inner_statements(node: "Node") -> Iterator["Node"]:
    """The statements of every clause of a compound statement."""
    for child in node.named_children:
        if child.type == "block":
            yield from _statements(child)
        elif child.type.endswith("_clause"):
            yield from _inner_statements(child)


def _inner_definitions(node: "Node") -> Iterator["Node"]:
    for child in _inner_statements(node):
        yield from [child] if child.type in DEFINITIONS else _inner_definitions(child)


def _last_row(node: "Node") -> int:
    """The grammar counts comments after a block as part of it."""
    while node.type != "string" and (code := [c for c in node.children if c.type not in _EXTRAS and c.text]):
        node = code[-1]
    return node.end_point[0]


def _only(node: "Node") -> str:
    """The type of the expression that a statement consists of."""
    return node.named_children[0].type if node.type == "expression_statement" else node.type


def _is_string(node: "Node") -> bool:
    return _only(node) in ("string", "concatenated_string")


@dataclass(frozen=True)
class _Source:
    text: str
    lines: list[str]
    starts: list[int]
    signatures: dict[str, tuple[frozenset[str], frozenset[str], bool]] = field(default_factory=dict)
    """What `_plain_function` has learnt, by the text between a function's name and its body."""

    def scope(self, nodes: Sequence["Node"], floor: int, kind: str) -> tuple[Declaration, ...]:
        """Declarations take whole lines, so statements that share one become a single declaration."""
        found: list[Declaration] = []
        for node in nodes:
            row, column = node.start_point
            if row >= len(self.lines):
                break
            if row < floor and found:
                end = max(found[-1].end, self._end(_last_row(node)))
                joint = replace(found[-1], end=end, needs=found[-1].needs | needed_by(node)[0], members=())
                names = (joint.code.strip().partition("\n")[0],)
                found[-1] = replace(joint, kind="statement", names=names, binds=joint.binds | bound_by(node))
            elif row < floor or self.lines[row][:column].strip():
                continue
            elif _is_string(node) and found and found[-1].kind == "value" and found[-1].names != ("__doc__",):
                found[-1] = replace(found[-1], end=self._end(_last_row(node)))  # an attribute's docstring
            else:
                found.append(self._declaration(node, floor, kind, first=not found))
            floor = self.text.count("\n", self.starts[row], found[-1].end) + row + 1
        return tuple(found)

    def _end(self, row: int) -> int:
        return self.starts[min(row + 1, len(self.lines))] - 1

    def _declaration(self, node: "Node", floor: int, scope: str, *, first: bool) -> Declaration:
        top = row = node.start_point[0]
        indent = self.lines[row][: len(self.lines[row]) - len(self.lines[row].lstrip(" \t"))]
        while top > floor and self.lines[top - 1].startswith(f"{indent}#"):
            if top <= 2 and PREAMBLE.match(self.lines[top - 1]):
                break
            top -= 1
        if node.type == "function_definition" and (plain := self._plain_function(node, top, indent)):
            return plain
        needs, annotations = needed_by(node)
        found = Declaration(
            "statement", (), self.text, self.starts[top], self.starts[row], self._end(self._bottom(node, indent)),
            indent=indent, needs=needs, annotations=annotations, binds=bound_by(node),
        )  # fmt: skip
        if node.type in DEFINITIONS:
            return self._definition(found, node)
        if node.type in _IMPORTS:
            return replace(found, kind="import")
        if _only(node) in ("pass_statement", "ellipsis"):
            return replace(found, kind="filler")
        if _is_string(node) and first:
            return replace(found, kind="value", names=("__doc__",))
        if is_body_only(node) or "self" in needs:
            return replace(found, kind="loose")
        if _only(node) in ("assignment", "type_alias_statement") and found.binds:
            repeats, ordered = bool(found.binds & needs), "(" in found.code
            names = tuple(sorted(found.binds))
            return replace(
                found, kind="value", names=names, repeats=repeats, ordered=ordered, positional=scope == "class"
            )
        members = self.scope(list(_inner_statements(node)), row + 1, "block")
        keyword = "if" if node.type in ("if_statement", "try_statement") else node.type
        body = members[0].start if members else 0
        return replace(
            found,
            names=(statement_name(node),),
            members=members,
            body=body,
            keyword=keyword,
            repeats=True,
            ordered=True,
        )

    def _plain_function(self, node: "Node", top: int, indent: str) -> Declaration | None:
        """A short cut for one that defines nothing and ends in code. To visit its nodes takes far longer than the parse."""
        row, last = node.start_point[0], node.end_point[0]
        found = _PLAIN.match(self.text, self.starts[row], self._end(last))
        if not found or last >= len(self.lines) or node.has_error or _NOT_PLAIN.search(self.lines[last]):
            return None
        if _DEFINES.search(self.text, found.end(), self._end(last)):
            return None
        name, signature = found.groups()
        if signature not in self.signatures:
            self.signatures[signature] = (*needed_by(node), is_self_taking(node))
        needs, annotations, method = self.signatures[signature]
        end = self._end(self._below(last, indent))
        return Declaration(
            "function", (name,), self.text, self.starts[top], self.starts[row], end, indent=indent, needs=needs,
            annotations=annotations, binds=frozenset((name,)), repeats=name == "_", method=method,
        )  # fmt: skip

    def _bottom(self, node: "Node", indent: str) -> int:
        """The last row, counting the comments that end a body."""
        has_body = node.type in DEFINITIONS or any(_inner_statements(node))
        return self._below(_last_row(node), indent) if has_body else _last_row(node)

    def _below(self, bottom: int, indent: str) -> int:
        for row in range(bottom + 1, len(self.lines)):
            line = self.lines[row]
            if line.lstrip().startswith("#") and len(line) - len(line.lstrip()) > len(indent):
                bottom = row
            elif line.strip():
                break
        return bottom

    def _definition(self, found: Declaration, node: "Node") -> Declaration:
        decorators = [code_of(child.named_children[0]) for child in node.named_children if child.type == "decorator"]
        definition = node.child_by_field_name("definition") or node
        name = code_of(definition.child_by_field_name("name"))
        colon = next(child for child in definition.children if child.type == ":")
        row, statements = colon.start_point[0], list(_inner_statements(definition))
        if definition.type == "function_definition" and not statements:
            return replace(found, kind="loose")
        if definition.type == "function_definition":
            # Most functions define nothing, and to look at each of their statements is slow.
            defines = _DEFINES.search(self.text, self._end(row), found.end)
            members = self.scope(list(_inner_definitions(definition)), row + 1, "block") if defines else ()
            role = _role(name, decorators)
            return replace(
                found,
                kind="function",
                names=(f"{name}@{role}" if role else name,),
                members=members,
                body=members[0].start if members else 0,
                repeats=role == "overload" or name == "_",
                method=is_self_taking(definition) or bool({"staticmethod", "classmethod"} & set(decorators)),
                ordered=any(".register" in decorator for decorator in decorators),
            )
        found = replace(found, kind="class", names=(name,), body=self._end(row))
        if statements and statements[0].start_point[0] == row:
            if len(statements) > 1 or _only(statements[0]) not in ("pass_statement", "ellipsis"):
                return replace(found, kind="type")
            header = self.lines[row].encode(errors="replace")[: colon.end_point[1]].decode(errors="replace")
            return replace(found, body=self.starts[row] + len(header))
        members = self.scope(statements, row + 1, "class")
        if any(member.kind == "loose" for member in members):
            return replace(found, kind="loose")
        return replace(found, members=members, end=max([found.end, *(member.end for member in members)]))


def _role(name: str, decorators: list[str]) -> str:
    """What sets a function apart from the others of its name."""
    for decorator in decorators:
        last = decorator.rpartition(".")[2]
        if last in ("overload", "setter", "deleter") or decorator.startswith(f"{name}."):
            return last
    return " ".join(decorators[0].split()) if name == "_" and decorators else ""
