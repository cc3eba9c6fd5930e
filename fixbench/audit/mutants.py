"""Wrong fixes, made from the real one by leaving out or bending a part of it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from fixbench.languages.grammar import Grammar, text

if TYPE_CHECKING:
    from tree_sitter import Node

_DECISIONS = ("if", "elif", "case", "except", "raise", "and", "or", "&&", "||", "continue", "break")
_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
# Passing an error on is good form even where no input can cause one, and no test need read a log.
_ROUTINE = re.compile(r"\w*[eE]rr != nil$|(\w+\.)?(log(ger|ging)?|warnings)\.|(\w+\.)?TYPE_CHECKING|sys\.version_info")
_COMMENT_LINE = re.compile(rb"\s*(//|/\*|\*\s|#\s|--\s|$)")
_BLOCKS = ("block", "statement_list", "statement_block")
_SMALL_EDIT = 8
_ALIKE = 0.75


@dataclass(frozen=True)
class Mutant:
    kind: str
    line: int
    """In the file as the fix leaves it."""
    data: bytes


def mutants(before: bytes, after: bytes, grammar: Grammar | None) -> Iterator[Mutant]:
    """With no grammar, only whole hunks are left out."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    fixed = _words(after, grammar) if grammar else Counter()
    added: set[int] = set()
    removed: set[bytes] = set()
    for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal" or all(map(_COMMENT_LINE.match, old[i:j] + new[k:m])):
            continue
        without = b"".join(new[:k] + old[i:j] + new[m:])
        words = _words(without, grammar) if grammar else None
        removed.update(line.strip() for line in old[i:j])
        if words != fixed:
            added.update(range(k, m))
        if words is None or _is_a_repair(words, fixed):
            yield Mutant("left out", k + 1, without)
        if grammar and 1 < j - i == m - k:
            # Neighbouring lines that each got the same small change are as many places to miss.
            for row, was in enumerate(old[i:j], k):
                without = b"".join([*new[:row], was, *new[row + 1 :]])
                is_alike = SequenceMatcher(None, was, new[row]).ratio() > _ALIKE
                if is_alike and _is_a_repair(_words(without, grammar), fixed):
                    yield Mutant("line left out", row + 1, without)
    if grammar:
        old_code = b"".join(b"".join(line for line in old if line.strip() in removed).split())

        def is_new(kind: str, node: "Node") -> bool:
            """Code that was only moved or indented anew is no part of the fix. An old condition in a new branch is."""
            rows = range(node.start_point.row, node.end_point.row + 1)
            is_old = not kind.endswith("taken") and b"".join((node.text or b"").split()) in old_code
            return not is_old and any(row in added and new[row].strip() not in removed for row in rows)

        for node in grammar.code(grammar.parse(after)):
            for kind, part, replacement in _bendings(node, grammar) if node.is_named else ():
                if is_new(kind, part) and not _ROUTINE.match(text(part)):
                    data = after[: part.start_byte] + replacement.encode() + after[part.end_byte :]
                    yield Mutant(kind, part.start_point.row + 1, data)


def _words(data: bytes, grammar: Grammar) -> Counter[str]:
    """The file's tokens. All messages count as one, and a name counts only where it is called or is a member."""
    words: Counter[str] = Counter()
    tokens = grammar.tokens(grammar.parse(data))
    for before, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        word = text(token)
        if token.type in grammar.strings and len(re.findall(r"[^\W\d]{2,} ", word)) > 1:
            word = "message"
        elif "identifier" in token.type and before.type != "." and following.type != "(":
            word = "name"
        words[word] += word not in ",:()->"
    return words


def _is_a_repair(without: Counter[str], fixed: Counter[str]) -> bool:
    """A hunk that adds a decision, or that makes a small exact change. A larger one that adds none is a refactoring."""
    gained, lost = fixed - without, without - fixed
    return any(gained[word] for word in _DECISIONS) or 0 < gained.total() + lost.total() <= _SMALL_EDIT


def _bendings(node: "Node", grammar: Grammar) -> Iterator[tuple[str, "Node", str]]:
    """Each keeps the old code, dead, so that no variable goes unused and the mutant still builds."""

    def always(part: "Node") -> str:
        return f"({grammar.true} {grammar.either} ({text(part)}))"

    def never(part: "Node") -> str:
        return f"({grammar.false} {grammar.both} ({text(part)}))"

    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    operator = node.children[1].type if node.child_count == 3 else ""
    if node.type in grammar.branches:
        condition = node.child_by_field_name("condition") or node.named_children[1]
        yield "never taken", condition, never(condition)
        yield "always taken", condition, always(condition)
    elif operator in (grammar.both, grammar.either) and left and right:
        for part in (left, right):
            yield "half a condition", part, always(part) if operator == grammar.both else never(part)
    elif operator in _BOUNDS and "0" not in map(text, node.children):
        yield "off by one", node, f"{text(node.children[0])} {_BOUNDS[operator]} {text(node.children[2])}"
    elif node.type in grammar.statements and node.parent and node.parent.type in _BLOCKS:
        yield "statement left out", node, grammar.nothing
