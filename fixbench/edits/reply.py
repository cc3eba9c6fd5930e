"""A reply -> its blocks of code, read as they were meant and not as Markdown would have them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fixbench.edits.encoding import joined, lines_of, margin
from fixbench.edits.markers import DAMAGED, DIVIDER, HUNK, REPLACE, SEARCH, marks_a_pair
from fixbench.edits.reasoning import answer
from fixbench.edits.records import Block, Leniencies
from fixbench.edits.tags import Tag, read_info, read_tag
from fixbench.languages.syntax import Syntax

_FENCE = re.compile(r"([ \t]*+(?:[-*] |\d+\. )?)(`{3,}+|~{3,}+)([^`]*)")
_FENCE_AFTER_PROSE = re.compile(r"[^`]*(?:`[^`]+`[^`]*)*+(```)([a-z]+)\s*")
_MARKDOWN = (".md", ".markdown", ".mdx", ".txt", ".rst")
_CODE = re.compile(
    r"package \w+\s*$|import [\w(\".]|from [\w.]+ import |func [\w(]|type \w+ \S|(?:var|const) (?:\(|\w+ )"
    r"|\s*(?:async )?def \w+[(\[]|class \w+[(:\[]|\s*@[\w.]+(?:\(|$)|\w+ = \S|(?://|#) ?delete: "
    r"|<{4,} ?SEARCH|diff --git |--- \S|@@|\*\*\* Begin Patch"
)
_DEFINITION = re.compile(r"(?:func|type) .*\{$|\s*(?:(?:async )?def|class) \w.*[:(,]$|(?://|#) ?delete: ")
_SENTENCE = re.compile(r"(?:[-*] |\d\. |\*\*)*[A-Z][a-z']*(?:[,:]? [`\w'(][^\s=]*){2}|\*\*\w|[A-Z][a-z]+:\s*$")


class _Fence(NamedTuple):
    indent: int
    mark: str
    info: str

    def closes(self, opening: "_Fence") -> bool:
        slack = 0 if opening.info.startswith(("diff", "patch")) or len(opening.mark) > 3 else 3
        return not self.info and self.mark.startswith(opening.mark) and self.indent <= opening.indent + slack


@dataclass
class _Reader:
    lines: list[str]
    leniencies: Leniencies
    syntax: Syntax | None
    position: int = 0
    found: list[Block] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.suffixes = self.syntax.suffixes if self.syntax else ()
        self.opens_code = re.compile((self.syntax and self.syntax.opens_code) or "(?!)").match
        self.fences = {index: fence for index, line in enumerate(self.lines) if (fence := _fence(line))}
        self.last_fence = max(self.fences, default=-1)
        self.last_replace = max((i for i, line in enumerate(self.lines) if REPLACE.fullmatch(line)), default=-1)

    def read(self) -> list[Block]:
        prose: list[str] = []
        while self.position < len(self.lines):
            line, fence = self.lines[self.position], self.fences.get(self.position)
            self.position += 1
            if not fence and (match := _FENCE_AFTER_PROSE.fullmatch(line)):
                self.leniencies.add("inline_fence")
                prose.append(line[: match.start(1)])
                fence = _Fence(0, match[1], match[2])
            if fence and (fence.mark[0] == "`" or fence.info or len(fence.mark) == 3):
                self._block(fence, prose)
                prose = []
            else:
                prose.append(line)
        self._unfenced(prose, alone=not self.found)
        return self.found

    def _block(self, fence: _Fence, prose: list[str]) -> None:
        self._unfenced(prose, alone=False)
        above = [line for line in prose if line.strip()]
        language, tag = read_info(fence.info, self.suffixes)
        # A sentence may come between a heading and its block, but then the heading must say that it is a tag.
        distant = (t for line in reversed(above[-3:]) if (t := read_tag(line)) and t.style != "bare")
        tag = tag or (read_tag(above[-1], self.suffixes) if above else None) or next(distant, None)
        body, inner = self._body(fence, language, tag)
        body = _dedented(body, fence.indent)
        named = tag or next((read_tag(line) for line in body if line.strip()), None)
        if language in ("markdown", "md", "") and not named and _wraps(body, fence):
            self.leniencies.add("nested_fence")
            self.found += _Reader(body, self.leniencies, self.syntax).read()
            return
        self._add(body, inner or language, tag, above[-1] if above else "", split=len(fence.mark) == 3)

    def _body(self, opening: _Fence, language: str, tag: Tag | None) -> tuple[list[str], str]:
        """The lines up to the fence that really ends the block, and the language of a second opening fence."""
        body: list[str] = []
        has_code = doubled = searching = False
        depth, quote, inner, partial = 0, "", "", language in ("diff", "patch")
        while self.position < len(self.lines):
            line, fence = self.lines[self.position], self.fences.get(self.position)
            self.position += 1
            if not fence:
                if not has_code and line.strip():
                    own = None if any(map(str.strip, body)) else read_tag(line, self.suffixes)
                    tag, has_code = own or tag, not own
                searching = bool(SEARCH.fullmatch(line)) or (searching and not REPLACE.fullmatch(line))
                # A hunk or a pair may begin in the middle of a docstring.
                partial = partial or searching or line.startswith("@@")
                quote = "" if partial else _open_quote(line, quote, language)
                body.append(line)
                continue
            document = tag.path.endswith(_MARKDOWN) if tag else False
            if (
                not has_code
                and not document
                and fence.mark[0] == opening.mark[0]
                and self._reopens(fence, opening, tag)
            ):
                self.leniencies.add("doubled_fence")
                opening, doubled, inner = fence, True, read_info(fence.info)[0]
                continue
            rival = fence.mark.startswith(opening.mark) and fence.indent <= opening.indent + 3
            if fence.closes(opening) or (rival and fence.info and language not in ("diff", "patch")):
                held = bool(quote) or (searching and self.position <= self.last_replace)
                nested = document and bool(fence.info or depth)
                if len(opening.mark) > 3 or self.position > self.last_fence or not (held or nested):
                    self._close(fence, doubled)
                    return body, inner
                self.leniencies.add("fence_in_code")
                depth += (1 if fence.info else -1) if nested else 0
            body.append(line)
            has_code = True
        return self._unclosed(body), inner

    def _reopens(self, fence: _Fence, opening: _Fence, tag: Tag | None) -> bool:
        """Whether a fence that comes before any code opens the block again."""
        if len(fence.mark) < len(opening.mark):
            return fence.info == opening.info != ""
        if fence.info:
            return True
        following = self._next_line()
        if following is None or following in self.fences or not tag:
            return False
        return following < self.last_fence and bool(
            _CODE.match(self.lines[following]) or self.lines[following].startswith("//")
        )

    def _close(self, fence: _Fence, doubled: bool) -> None:
        if fence.info:
            self.leniencies.add("unclosed_fence")
            self.position -= 1
        elif doubled and (following := self._next_line()) is not None:
            spare = self.fences.get(following)
            if spare and not spare.info and (following == self.position or following == self.last_fence):
                self.position = following + 1

    def _unclosed(self, body: list[str]) -> list[str]:
        for index, line in enumerate(body):
            if line.rstrip().endswith("```") and not _fence(line) and line.count("`") == 3:
                self.leniencies.add("inline_fence")
                self.position -= len(body) - index - 1
                return [*body[:index], line.rstrip().rstrip("`")]
        if any(map(str.strip, body)):
            self.leniencies.add("unclosed_fence")
        return _without_trailing_prose(body)

    def _next_line(self) -> int | None:
        return next((i for i in range(self.position, len(self.lines)) if self.lines[i].strip()), None)

    def _add(self, body: list[str], language: str, tag: Tag | None, lead: str, *, split: bool) -> None:
        tag, body = _own_tag(body, tag, self.suffixes)
        if not tag and self.found and self.found[-1].path and not self.found[-1].text.strip():
            self.leniencies.add("doubled_fence")
            empty = self.found.pop()
            tag = Tag(empty.path or "", empty.mode, "strict")
        start = 0
        for index, line in enumerate(body if split else []):
            if index and (other := splitting_tag(line)):
                self.leniencies.add("several_files_in_block")
                self._emit(body[start:index], language, tag, lead, trim=True)
                tag, start = other, index + 1
        self._emit(body[start:], language, tag, lead, trim=False)

    def _emit(self, body: list[str], language: str, tag: Tag | None, lead: str, *, trim: bool) -> None:
        text = joined(body).rstrip("\n") + "\n" if trim else joined(body)
        if tag and tag.style != "strict":
            self.leniencies.add("tag_variant")
        if tag or text.strip():
            self.found.append(Block(tag.path if tag else None, language, text, tag.mode if tag else "", lead))

    def _unfenced(self, prose: list[str], *, alone: bool) -> None:
        """Code outside any fence counts if it is all there is, carries a tag or a marker, or defines something."""
        marks = [index for index, line in enumerate(prose) if _is_marker(line, prose[index + 1 : index + 2])]
        marks += [i + 1 for i, line in enumerate(prose[1:]) if DIVIDER.fullmatch(line) and looks_like_code(prose[i])]
        own = [index for index, line in enumerate(prose) if self.opens_code(line)]
        start = min([index for index, line in enumerate(prose) if _CODE.match(line)] + own + marks, default=None)
        defines = any(map(_DEFINITION.match, prose)) or any(prose[index].endswith("{") for index in own)
        tagged = next((index for index, line in enumerate(prose) if splitting_tag(line)), None)
        marked = any(marks_a_pair(prose[index]) for index in marks)
        if tagged is not None and (start is None or tagged < start):
            if not alone and start is None and not any(line.startswith(("\t", "    ")) for line in prose[tagged:]):
                return
            start = tagged
        elif start is None or not (alone or marks or defines):
            return
        for index in reversed(range(start)):
            if prose[index].lstrip().startswith(("//", "# ", "#!")):
                start = index
            elif prose[index].strip():
                break
        above = [line for line in prose[:start] if line.strip()]
        body = prose[start:] if marked else _without_trailing_prose(prose[start:])
        self.leniencies.add("missing_fence")
        self._add(
            body, "", read_tag(above[-1], self.suffixes) if above else None, above[-1] if above else "", split=True
        )
        prose.clear()


def blocks(reply: str) -> list[Block]:
    """The code in a reply's answer, in order, without the lines that tag it."""
    return read_blocks(reply, set())


def read_blocks(reply: str, leniencies: Leniencies, syntax: Syntax | None = None) -> list[Block]:
    """`syntax` is that of the task's language."""
    return _Reader(lines_of(answer(reply)), leniencies, syntax).read()


def splitting_tag(line: str) -> Tag | None:
    """A tag plain enough to begin another file in the middle of a block."""
    tag = read_tag(line) if line.startswith(("//", "#", "file: ")) else None
    return tag if tag and tag.style != "bare" else None


def looks_like_code(line: str) -> bool:
    return bool(_CODE.match(line) or re.match(r"\s*+(?:return\b|[\w.]+(?:\(.*\)$| :?= )|.*\{$)", line))


def _is_marker(line: str, following: list[str]) -> bool:
    begins_hunk = line.startswith("@@") and any(row.startswith((" ", "+", "-")) for row in following)
    begins_hunk |= bool(re.match(r"-(?:\w|\t|  )", line)) and any(row.startswith("+") for row in following)
    return begins_hunk or marks_a_pair(line) or bool(HUNK.match(line) or DAMAGED.match(line))


def _own_tag(body: list[str], above: Tag | None, suffixes: Sequence[str]) -> tuple[Tag | None, list[str]]:
    """The tag that counts, and the code. A first line that is less plainly a tag than the one above is code."""
    first = next((index for index, line in enumerate(body) if line.strip()), None)
    if first is None or body[first].startswith(("---", "+")) or not (own := read_tag(body[first], suffixes)):
        return above, body
    if not above or own.style == "strict" or (own.style, above.style) == ("labelled", "bare"):
        mode = above.mode if above and above.path == own.path else ""
        return own._replace(mode=own.mode or mode), body[first + 1 :]
    repeated = own.path == above.path and above.style != "strict"
    return above, body[first + 1 :] if repeated else body


def _fence(line: str) -> _Fence | None:
    if not (match := _FENCE.fullmatch(line)):
        return None
    return _Fence(len(match[1].expandtabs(4)), match[2], match[3].strip()) if match[3] or not match[1].strip() else None


def _wraps(body: list[str], fence: _Fence) -> bool:
    return len(fence.mark) in (4, 5) and any((inner := _fence(line)) and inner.info for line in body)


def _dedented(body: list[str], indent: int) -> list[str]:
    """A block inside a list item, moved to the margin if all of it is indented."""
    if indent and all(
        len(margin(line)) >= indent and line[:indent].isspace() and "\t" not in line[:indent]
        for line in body
        if line.strip()
    ):
        return [line[indent:] for line in body]
    return body


def _open_quote(line: str, quote: str, language: str = "") -> str:
    """What will close the docstring or block comment that is open after `line`, given the one open before it."""
    if quote == "*/" or (not quote and line.startswith("/*")):
        return "" if "*/" in line else "*/"
    if language not in ("", "python", "py"):
        return ""
    for token in re.findall(r"\"{3}|'{3}|\\.|[\"'#]", line):
        if quote:
            quote = "" if token.startswith(quote) else quote
        elif token == "#":
            break
        elif token[0] != "\\":
            quote = token
    return quote if len(quote) > 1 else ""


def _without_trailing_prose(body: list[str]) -> list[str]:
    quote, ticks = "", 0
    for index, line in enumerate(body):
        if index and not quote and ticks % 2 == 0 and not body[index - 1].strip() and _SENTENCE.match(line):
            later = next((i for i in range(index, len(body)) if splitting_tag(body[i])), len(body))
            if later == len(body) and not any(_CODE.match(rest) for rest in body[index:]):
                return body[: index - 1]
        quote, ticks = _open_quote(line, quote), ticks + line.count("`")
    return body
