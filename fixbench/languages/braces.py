"""What the `Syntax` of any language with braces and a tree-sitter grammar is made from."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fixbench.languages.syntax import Declaration, line_start

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_BRACKETS = re.compile(rb"[{}`]")
_DOTS = re.compile(r"^[ \t]*\.\.\.$", re.M)


class Defaults:
    """The parts of a `Syntax` that such languages have in common."""

    comment = "//"
    define_before_use = True
    filler = ""
    strict = True

    def is_well_indented(self, text: str) -> bool:
        return True

    def spelled(self, target: str) -> str:
        return ""

    def enclosed(self, fragment: str, text: str) -> str | None:
        return None  # `parse` reads bare members

    def directives(self, text: str) -> list[str]:
        return []

    def completed(self, text: str, path: str, neighbours: Iterable[str]) -> str:
        return text

    def tidied(self, path: str, data: bytes) -> tuple[bytes, str]:
        return data, ""


@dataclass(frozen=True)
class Parsed:
    text: str
    root: "Node"
    shifts: list[int] | None
    """The offset of each byte that was parsed, where the two differ."""

    def start(self, node: "Node") -> int:
        return self.shifts[node.start_byte] if self.shifts else min(node.start_byte, len(self.text))

    def end(self, node: "Node") -> int:
        return self.shifts[node.end_byte] if self.shifts else min(node.end_byte, len(self.text))

    def code(self, node: "Node | None") -> str:
        return self.text[self.start(node) : self.end(node)] if node else ""


def parsed(language: "Language", text: str, at: int = 0, opening: str = "", closing: str = "") -> Parsed:
    """`opening` is read as if it stood at that offset, and `closing` at the end: that is how bare members are read."""
    from tree_sitter import Parser

    data = f"{text[:at]}{opening}{text[at:]}\n{closing}".encode(errors="replace")
    shifts = None
    if opening or not text.isascii():
        shifts = [index for index, each in enumerate(text) for _ in each.encode(errors="replace")]
        before = len(text[:at].encode(errors="replace"))
        shifts[before:before] = [at] * len(opening)
        shifts += [len(text)] * (len(closing) + 2)
    return Parsed(text, Parser(language).parse(data).root_node, shifts)


def without_dots(text: str) -> str:
    """With spaces for each line of just `...`, which is the applier's to judge."""
    return _DOTS.sub(lambda dots: " " * len(dots[0]), text)


def parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if "comment" not in child.type]


def descendants(root: "Node", enters: Callable[["Node"], bool] = lambda _: True) -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children) if enters(node) else ()


def first_fault(root: "Node", is_body: Callable[["Node"], bool]) -> "Node | None":
    """An error that puts boundaries in doubt. One within a line of a body may be new syntax: the compiler judges."""
    waiting = [(root, False)]
    while waiting:
        node, inside = waiting.pop()
        if node.is_error or node.is_missing:
            code = node.type.encode() if node.is_missing else node.text or b""
            if not inside or b"\n" in code or _BRACKETS.search(code):
                return node
        elif node.has_error:
            waiting += [(child, inside or is_body(node)) for child in reversed(node.children)]
    return None


def spans(
    source: Parsed, children: Iterable["Node"], prefixes: Collection[str], pragma: re.Pattern[str]
) -> Iterator[tuple["Node", Declaration]]:
    """The items of a file or a body, each as a loose declaration that has only its place.

    An item takes in its `prefixes` (such as decorators), its semicolon, the comments that touch it from above, and
    the one that ends its last line. A `pragma` is a comment about the whole file.
    """
    text = source.text
    found: list[tuple[Node, int, int, int]] = []
    comments = first = None
    reach, documents = 0, False
    for child in children:
        start, end = source.start(child), source.end(child)
        end -= "comment" in child.type and text[end - 1 : end] == "\n"
        is_comment, is_stop = "comment" in child.type, text[start:end] in (";", ",")
        follows = bool(found) and first is None and not text[found[-1][3] : start].strip(" \t")
        # A `///` comment documents the next item, however far below that is.
        if first is None and text.count("\n", reach, start) > 1 and not documents:
            comments = None
        reach, documents = end, bool(re.match(r"///(?!/)", text[start : start + 4]))
        if follows and (is_stop or (is_comment and text[end : end + 1] in ("", "\n"))):
            found[-1] = (*found[-1][:3], end)
        elif pragma.match(text, start) or not (child.is_named or is_stop) or start == end:
            comments = None
        elif is_comment:
            if comments is None and first is None and _with_indent(text, start) == line_start(text, start):
                comments = start
        elif child.type in prefixes:
            first = start if first is None else first
        elif not is_stop:
            first = start if first is None else first
            if text[first - 1 : first] == ";" and not text[line_start(text, first) : first - 1].strip():
                first -= 1  # in code without semicolons, one guards a line that begins with a bracket
            if child.child_count > 1 and text[line_start(text, end - 1) : end].strip() == ";":
                guards = text[end : end + 1] not in ("", "\n", " ")
                code = [part for part in _last_parts(child) if "comment" not in part.type and part.type != ";"]
                end = source.end(code[-1]) if guards and code else end
            found.append((child, first if comments is None else comments, first, end))
            comments = first = None
    for node, top, start, end in found:
        code_start = _with_indent(text, start)
        place = _with_indent(text, top), code_start, end
        yield node, Declaration("loose", (), text, *place, indent=text[code_start:start])


def _last_parts(node: "Node") -> list["Node"]:
    """The children of the innermost node that ends as this one does."""
    return _last_parts(node.children[-1]) if node.children[-1].children else node.children


def _with_indent(text: str, offset: int) -> int:
    start = line_start(text, offset)
    return offset if text[start:offset].strip() else start


def blanked(source: Parsed, strings: Collection[str]) -> str:
    """The text with spaces for its comments and strings, so that offsets still hold."""
    pieces, position = [], 0
    for node in descendants(source.root, lambda node: node.type not in strings):
        if node.type in strings or "comment" in node.type:
            pieces += [source.text[position : source.start(node)], re.sub(r".", " ", source.code(node))]
            position = source.end(node)
    return "".join([*pieces, source.text[position:]])


def reindented(source: Parsed, strings: Collection[str], old: str, new: str) -> str:
    """The text, moved from one indentation to another. The lines of a string stay where they are."""
    held = {
        source.start(node) + line.end()
        for node in descendants(source.root, lambda node: node.type not in strings)
        if node.type in strings
        for line in re.finditer("\n", source.code(node))
    }
    margin = re.compile(rf"^{re.escape(old)}(?=[^\n])", re.M)
    return margin.sub(lambda match: match[0] if match.start() in held else new, source.text)


def closed(code: str, start: int) -> int:
    """Where the angle brackets that open at `start` end, or `start` if none do."""
    depth = 0
    for match in re.finditer(r"[-=]>|[<>]", code[start:]) if code.startswith("<", start) else ():
        depth += {"<": 1, ">": -1}.get(match[0], 0)
        if not depth:
            return start + match.end()
    return start


def words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def united_notes(had: str, has: str, bare: Callable[[str], str]) -> str:
    """The attributes or annotations of a header. Those that were sent replace the old ones of their names."""

    def notes(text: str) -> list[tuple[str, str]]:
        code = bare(text)
        found = [m for m in re.finditer(r"(?:#\[|@)[\w:.]+", code) if _is_level(code[: m.start()])]
        ends = [*(match.start() for match in found[1:]), len(text)]
        return [(match[0], text[match.start() : end]) for match, end in zip(found, ends, strict=False)]

    old, new = notes(had), notes(has)
    if {"".join(text.split()) for _, text in new} <= {"".join(text.split()) for _, text in old}:
        return had
    kept = "".join(text for name, text in old if name not in dict(new))
    return has[: len(has) - len(has.lstrip())] + kept + has.lstrip()


def _is_level(code: str) -> bool:
    return code.count("(") == code.count(")")


def with_import(text: str, declarations: Sequence[Declaration], code: str, below: Declaration | None) -> str:
    """`text` with the statement under `below`, or else before any other import and under what must open the file."""
    if below:
        return f"{text[: below.end]}\n{code}{text[below.end :]}"
    if first := next((d for d in declarations if d.tier >= -1), None):
        return text[: first.start] + code + "\n" * (1 + (first.kind != "import")) + text[first.start :]
    return f"{text.rstrip()}\n\n{code}\n".lstrip()
