"""The tests inside a source file: the items marked `#[test]` or `#[cfg(test)]`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from fixbench.languages.grammar import text
from fixbench.languages.rust.grammar import GRAMMAR

if TYPE_CHECKING:
    from tree_sitter import Node

_IS_A_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case|quickcheck|bench)[\](]")
_ONLY_FOR_TESTS = re.compile(r"#\[cfg\((test|all\(([^()]*(\([^()]*\))?,)*test(,.*)?\))\)\]")
_REST_OF_LINE = re.compile(rb"[ \t]*(//[^\n]*)?(\r?\n|\Z)")
Key = tuple[str, ...]


@dataclass(frozen=True)
class Item:
    """With the blank lines, comments and attributes above it, and the rest of its last line."""

    key: Key
    """The items that hold it, and itself."""
    start: int
    end: int
    for_tests: bool = False
    movable: bool = False
    """A test or a module of tests at the top level, which means the same at the end of the file."""
    body: tuple[int, int] | None = None
    binds: frozenset[Key] = frozenset()
    """The names that it brings into its holder, when the tests are compiled."""


def _line_end(data: bytes, offset: int) -> int:
    return rest.end() if (rest := _REST_OF_LINE.match(data, offset)) else offset


def _name(node: "Node") -> str:
    """An `impl` keeps its name when its type's parameters are written in another way."""
    name, trait, kind = map(node.child_by_field_name, ("name", "trait", "type"))
    if node.type == "impl_item" and kind:
        return f"{text(trait) if trait else ''} {text(kind).partition('<')[0]}"
    return text(name or node)


def _bound(node: "Node") -> list[str]:
    if node.type == "use_declaration":
        return re.findall(r"\b(?!self\b|_\b)(\w+)\s*[,;}]", text(node))
    return [text(name)] if (name := node.child_by_field_name("name")) else []


def _promoted(before: list[Item], after: list[Item]) -> set[Key]:
    """What was only for the tests, and has become part of the source. Both at once would not compile."""
    old, new = ({name for item in items if not item.for_tests for name in item.binds} for items in (before, after))
    still = {item.key for item in after}
    return {
        item.key
        for item in before
        if item.for_tests and item.key not in still and item.binds and item.binds <= new - old
    }


def _items(data: bytes, holder: "Node", above: Key, start: int) -> Iterator[Item]:
    attributes: list[str] = []
    seen: Counter[str] = Counter()
    for node in holder.named_children:
        if node.type == "attribute_item":
            attributes.append("".join(text(node).split()))
        elif node.type == "empty_statement" or ("comment" in node.type and not text(node).startswith(("//!", "/*!"))):
            continue
        else:
            is_a_test = any(map(_IS_A_TEST.match, attributes))
            for_tests = is_a_test or any(map(_ONLY_FOR_TESTS.fullmatch, attributes))
            body = node.child_by_field_name("body") if node.type in ("mod_item", "impl_item", "trait_item") else None
            name = f"{for_tests} {node.type} {_name(node)}"
            seen[name] += 1
            last = node.next_sibling if node.next_sibling and node.next_sibling.type == "empty_statement" else node
            end = last.end_byte if "comment" in node.type else _line_end(data, last.end_byte)
            inside = (_line_end(data, body.start_byte + 1), body.end_byte - 1) if body else None
            movable = for_tests and not above and (is_a_test or (node.type == "mod_item" and bool(body)))
            is_out = is_a_test or node.type == "mod_item" or any("not(test)" in each for each in attributes)
            binds = frozenset(() if is_out else ((*above, node.type, each) for each in _bound(node)))
            yield (item := Item((*above, f"{name} {seen[name]}"), start, end, for_tests, movable, inside, binds))
            if body and inside and not for_tests:
                yield from _items(data, body, item.key, inside[0])
            start, attributes = end, []


@lru_cache(64)
def items_in(data: bytes) -> list[Item]:
    return list(_items(data, GRAMMAR.parse(data), (), 0))


def with_tests(source: bytes, other: bytes) -> bytes:
    """`source`, with the tests of `other` in place of its own. A new one follows the item that it follows there."""
    if source == other or not (b"test" in source or b"test" in other):
        return source
    moved = _promoted(items_in(source), items_in(other)) | _promoted(items_in(other), items_in(source))
    own = {item.key: item for item in items_in(source) if item.key not in moved}
    theirs = [item for item in items_in(other) if item.key not in moved]
    wanted = {item.key: other[item.start : item.end] for item in theirs if item.for_tests}
    edits = [(item.start, item.end, wanted.get(key, b"")) for key, item in own.items() if item.for_tests]
    last_code = {item.key[:-1]: item.start for item in theirs if not item.for_tests}
    ends = {item.key[:-1]: item.end for item in own.values()}
    after: dict[Key, int] = {}
    for item in theirs:
        holder = item.key[:-1]
        if item.key in own:
            after[holder] = own[item.key].end
        elif item.for_tests and (not holder or (holder in own and own[holder].body)):
            opening = body[0] if holder and (body := own[holder].body) else 0
            # What trails all the code there does so here too, unless it comes before a test that both have.
            later = any(each.key in own and each.start > item.start and each.key[:-1] == holder for each in theirs)
            trails = item.start > last_code.get(holder, -1) and not later
            place = ends.get(holder, opening) if trails else after.get(holder, opening)
            edits.append((place, place, wanted[item.key]))
    parts, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts.append(source[position:start])
        needs_a_line = (
            replacement and start == end == len(source) and not b"".join(parts[-2:]).endswith(b"\n") and source
        )
        parts.append(b"\n" * bool(needs_a_line) + replacement)
        position = max(position, end)
    return b"".join([*parts, source[position:]])


def movable_tests(data: bytes) -> bytes:
    return b"\n".join(data[item.start : item.end] for item in items_in(data) if item.movable)


def differ_only_in_movable_tests(before: bytes, after: bytes) -> bool:
    old, new = (
        [data[i.start : i.end] for i in items_in(data) if i.for_tests and not i.movable] for data in (before, after)
    )
    return old == new


def test_functions(data: bytes) -> dict[str, bytes]:
    """Each function's text, by its modules in this file and its name."""
    return {name: node.text or b"" for name, node in _functions(data)}


def marked_functions(data: bytes) -> Iterator["Node"]:
    """Those that are tests."""
    for _, node in _functions(data):
        above = node
        while (above := above.prev_named_sibling or node).type == "attribute_item":
            yield from [node] if _IS_A_TEST.match(text(above)) else []


def _functions(data: bytes) -> Iterator[tuple[str, "Node"]]:
    waiting = [(GRAMMAR.parse(data), "")]
    while waiting:
        holder, above = waiting.pop()
        for node in holder.named_children:
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            if name and body and node.type == "mod_item":
                waiting.append((body, f"{above}{text(name)}::"))
            elif name and node.type == "function_item":
                yield above + text(name), node
