"""What would show a reviewer which way a diff runs, without its reading the code."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import Comment, String
from pygments.util import ClassNotFound

from fixbench.edits.syntaxes import editing_language, syntax_of
from fixbench.tasks.hunks import Hunk, changed_lines

_TELL = re.compile(
    r"\b(?:fix(?:e[sd])?|bugs?|regression|workaround|changelog|issue\W*\d+|cve-\d+|gh-\d+)\b|(?<![\w&])#\d+\b"
    r"|version\w*\W{1,6}v?\d+\.\d+|/(?:issues|pull)/\d+",
    re.IGNORECASE,
)
_NOT_PROSE = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)


@dataclass(frozen=True)
class _Remark:
    """A comment or a docstring. Comments on lines of their own that follow each other are one."""

    start: int
    end: int
    words: str


def without_changed_comments(path: str, before: str, after: str) -> tuple[str, str]:
    """Both versions of a file, less every comment that they do not share: a fix explains itself, and a bug does not."""
    old, new = list(_remarks(path, before)), list(_remarks(path, after))
    had, has = (Counter(remark.words for remark in side) for side in (old, new))
    changed = (had - has) + (has - had)
    return (
        _without(before, [remark for remark in old if remark.words in changed]),
        _without(after, [remark for remark in new if remark.words in changed]),
    )


def code_of(path: str, text: str) -> list[str]:
    """The lines of a file that are neither blank nor comments."""
    return [line.rstrip() for line in _without(text, list(_remarks(path, text))).split("\n") if line.strip()]


def has_tell(hunks: list[Hunk]) -> bool:
    """Whether a changed line speaks of a fix, an issue or a release, or may be prose. A test may depend on it."""
    return any(_TELL.search(line.text) or not _lexer(path) for path, line in changed_lines(hunks))


@cache
def _lexer(path: str) -> Any:
    """None for plain text."""
    try:
        lexer = get_lexer_for_filename(path)
    except ClassNotFound:
        return None
    return None if isinstance(lexer, TextLexer) else lexer


def _remarks(path: str, text: str) -> Iterator[_Remark]:
    syntax = syntax_of(editing_language(path))
    directives = syntax.directives(text) if syntax and text else []
    kept = {part.strip() for directive in directives for part in (directive, *directive.split("\n"))}
    spans: list[tuple[int, int]] = []
    for start, end in _spans(path, text):
        if text[start:end] in kept:
            continue
        if spans and _is_alone(text, spans[-1][0]) and re.fullmatch(r"[ \t]*\n?[ \t]*", text[spans[-1][1] : start]):
            start = spans.pop()[0]
        spans.append((start, end))
    return (_Remark(start, end, " ".join(text[start:end].split())) for start, end in spans)


def _spans(path: str, text: str) -> Iterator[tuple[int, int]]:
    if not (lexer := _lexer(path)):
        return
    code_end = 0
    for start, kind, value in lexer.get_tokens_unprocessed(text):
        if not value.strip() or kind in String.Affix:
            continue
        end = start + len(value.rstrip())
        if kind in Comment and kind not in _NOT_PROSE:
            yield start + len(value) - len(value.lstrip()), end
        elif kind in String.Doc and _is_docstring(text, code_end, start, end):
            yield text.rfind("\n", 0, start) + 1 + len(_indent(text, start)), end
        else:
            code_end = end


def _is_docstring(text: str, code_end: int, start: int, end: int) -> bool:
    """The lexer says so of any long string that begins a line. A body's only statement must stay, too."""
    following = re.compile(r"[ \t]*\n\s*?^([ \t]*)[^\s,)\]}]", re.MULTILINE).match(text, end)
    opens_a_body = not code_end or text[code_end - 1] == ":"
    return opens_a_body and following is not None and following[1] == _indent(text, start)


def _indent(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip())]


def _is_alone(text: str, offset: int) -> bool:
    return not text[text.rfind("\n", 0, offset) + 1 : offset].strip()


def _without(text: str, remarks: list[_Remark]) -> str:
    for remark in reversed(remarks):
        before, after = text[: remark.start], text[remark.end :]
        rest, _, later = after.partition("\n")
        if rest.strip():
            text = before + (after.lstrip(" \t") if _is_alone(text, remark.start) else after)
        else:
            text = before.rstrip(" \t") + (later if _is_alone(text, remark.start) else after)
    return text
