"""Go source -> its top-level declarations.

Brackets and Go's semicolon rule give the boundaries. A grammar would lose them around a mistake in a body, or around
syntax newer than itself, and it is the compiler that should judge those.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from fixbench.languages.syntax import Declaration, Kind, Unreadable, line_start

COMMENT = r"//[^\n]*|/\*.*?\*/"
QUOTED = r""""(?:[^"\\\n]|\\[^\n])*+"|'(?:[^'\\\n]|\\[^\n])*+'"""
STRING = f"`[^`]*`|{QUOTED}"
OPAQUE = re.compile(f"{COMMENT}|{STRING}", re.S)
_TOKEN = re.compile(
    rf"(?P<comment>{COMMENT})|(?P<open>[(\[{{])|(?P<close>[)\]}}])|(?P<stop>[\n;])"
    rf"""|(?P<code>{STRING}|[^\s()\[\]{{}};"'`/]+|/(?!\*))|(?P<unclosed>["'`/])""",
    re.S,
)
_ENDS_STATEMENT = re.compile(r"""(?:[\w)\]}"'`…]|\+\+|--|\.\.\.)\Z""")
_FUNCTION = re.compile(r"func\s+(\w+)\s*[(\[]")
_METHOD = re.compile(r"func\s*\(\s*(?:\w+\b\s*)??[*(\s]*+(\w+)\s*(?:\[[^\]]*\])?[\s,)]*\)\s*(?!func\b)(\w+)\s*[(\[]")
_KEYWORD = re.compile(r"(package|import|const|var|type)\b\s*")
_IMPORT_PATH = re.compile(r'"[\w./-]+"')
_NAMES = re.compile(r"\w+(?:\s*,\s*\w+)*")
_KINDS: dict[str, Kind] = {"package": "package", "import": "import", "const": "value", "var": "value", "type": "type"}


class _Span(NamedTuple):
    start: int
    code_start: int
    end: int


def bare(code: str) -> str:
    """`code` with its comments and the insides of its strings blanked, so that offsets still hold."""
    return OPAQUE.sub(lambda m: " " * len(m[0]) if m[0][0] == "/" else f'"{" " * (len(m[0]) - 2)}"', code)


@lru_cache(maxsize=16)
def parse(text: str) -> tuple[Declaration, ...]:
    return tuple(_declaration(text, span) for span in statements(text, 0, len(text)))


def statements(text: str, start: int, end: int) -> Iterator[_Span]:
    """Each statement, with the comments that touch it from above and the one that ends its last line."""
    opened: list[re.Match[str]] = []
    comments = first = None
    last, reach, floor = "", start, start
    for token in _TOKEN.finditer(text, start, end):
        kind = token.lastgroup
        if kind == "unclosed":
            raise Unreadable("a string or comment is not closed", text, token.start())
        if kind == "stop":
            if first is not None and not opened and (token[0] == ";" or _ENDS_STATEMENT.search(last[-3:])):
                floor = token.end() if token[0] == ";" else reach
                yield _span(text, comments, first, floor)
                comments = first = None
            continue
        if first is None and text.count("\n", reach, token.start()) > 1:
            comments = None
        reach = token.end()
        if kind == "comment":
            if first is None and comments is None and (floor == 0 or "\n" in text[floor : token.start()]):
                comments = token.start()
            continue
        first, last = token.start() if first is None else first, token[0]
        if kind == "open":
            opened.append(token)
        elif kind == "close" and (not opened or opened.pop()[0] + last not in ("()", "[]", "{}")):
            raise Unreadable(f"`{last}` closes nothing", text, token.start())
    if opened:
        raise Unreadable(f"`{opened[-1][0]}` is never closed", text, opened[-1].start())
    if first is not None:
        yield _span(text, comments, first, reach)


def _span(text: str, comments: int | None, code: int, end: int) -> _Span:
    def with_indent(offset: int) -> int:
        start = line_start(text, offset)
        return offset if text[start:offset].strip() else start

    return _Span(with_indent(code if comments is None else comments), with_indent(code), end)


def _declaration(text: str, span: _Span) -> Declaration:
    code = bare(text[span.code_start : span.end])
    margin = len(code) - len(code.lstrip())
    found = Declaration("loose", (), text, *span, indent=text[span.code_start : span.code_start + margin])
    if function := _FUNCTION.match(code, margin) or _METHOD.match(code, margin):
        name = ".".join(function.groups())
        repeats = name == "init" or function.groups()[-1] == "_"
        return replace(found, kind="function", names=(name,), repeats=repeats, ordered=name == "init")
    if _IMPORT_PATH.fullmatch(text, span.code_start + margin, span.code_start + len(code.rstrip())):
        return replace(found, kind="import", body=span.code_start + margin, indent="")  # a line of an import group
    if not (keyword := _KEYWORD.match(code, margin)):
        return replace(found, kind="filler") if code.strip() in ("...", "…") else found
    found = replace(found, keyword=keyword[1], body=span.code_start + keyword.end())
    if not code.startswith("(", keyword.end()):
        return _spec(found)
    if not code.rstrip("; \t").endswith(")"):
        return replace(found, keyword="")
    return _group(found, span.code_start + code.rindex(")"))


def _group(group: Declaration, closer: int) -> Declaration:
    text, members = group.source, []
    for span in statements(text, group.body + 1, closer):
        code = text[span.code_start : span.end]
        indent = code[: len(code) - len(code.lstrip())]
        member = Declaration("loose", (), text, *span, span.code_start + len(indent), indent, (), group.keyword, True)
        members.append(_spec(member))
    if any(member.kind == "loose" for member in members):
        return replace(group, keyword="")
    names = _without_blanks([name for member in members for name in member.names])
    return replace(
        group,
        kind="import" if group.keyword == "import" else "group",
        names=names,
        body=group.body + 1,
        members=tuple(members),
        positional=any(member.positional for member in members),
        repeats=names == ("_",),
    )


def _spec(spec: Declaration) -> Declaration:
    code = bare(spec.source[spec.body : spec.end])
    if spec.keyword == "import":
        return replace(spec, kind="import" if '"' in code else "filler")
    if not (listed := _NAMES.match(code)):
        return replace(spec, kind="filler" if code.strip() in ("...", "…") else "loose")
    names = _without_blanks(re.findall(r"\w+", listed[0]))
    return replace(
        spec,
        kind=_KINDS[spec.keyword],
        names=names,
        repeats=names == ("_",),
        positional=spec.keyword == "const" and ("=" not in code or bool(re.search(r"\biota\b", code))),
        ordered=spec.keyword == "var" and "(" in code.partition("=")[2],
    )


def _without_blanks(names: list[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name != "_") or tuple(names[:1])
