"""A unified diff, read as a reviewer reads it: lines, each with its number in the file after the change."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fixbench.errors import InputError

_HEADING = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_REMEDY = "Save the output of `git diff` or `diff -u` as it is."
_NO_FILE = "/dev/null"
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Line:
    sign: str
    """`+`, `-` or a space."""
    number: int
    """A removed line has the number of the one that follows it."""
    text: str


@dataclass(frozen=True)
class Hunk:
    path: str
    lines: list[Line]


def read_hunks(diff: str, where: str, first_line: int = 1) -> list[Hunk]:
    """The hunks of `diff`. A fault is named by `where` and its line."""
    rows = diff.replace("\r\n", "\n").removesuffix("\n").split("\n")
    hunks: list[Hunk] = []
    path, index = "", 0
    while index < len(rows):
        row, place = rows[index], f"{where}, line {first_line + index}"
        index += 1
        if row.startswith("--- ") and index < len(rows) and rows[index].startswith("+++ "):
            old, new = _path(row), _path(rows[index])
            path, index = old if new == _NO_FILE else new, index + 1
        elif row.startswith("@@"):
            if not path:
                raise InputError(f"{place}: this hunk has no `--- ` and `+++ ` lines above it.", _REMEDY)
            lines, index = _body(rows, index, place)
            hunks.append(Hunk(path, lines))
        elif row.startswith("diff "):
            path = ""
        elif path and row.startswith(("+", "-", " ")) and row.strip() not in ("", "--"):
            raise InputError(f"{place}: this line is outside any hunk, or beyond the counts of its `@@`.", _REMEDY)
    return hunks


def changed_lines(hunks: list[Hunk]) -> Iterator[tuple[str, Line]]:
    """The lines added and removed, after their paths. Blank ones say nothing."""
    return ((hunk.path, line) for hunk in hunks for line in hunk.lines if line.sign != " " and line.text.strip())


def missing_context(diff: str) -> int:
    """How many lines both sides of the last hunk lack, if that could be the blank context that ended it."""
    heading, *rows = diff[diff.rfind("\n@@ ") + 1 :].removesuffix("\n").split("\n")
    if not (counts := _HEADING.match(heading)):
        return 0
    old = int(counts[1] or 1) - sum(row[:1] in ("", " ", "-") for row in rows)
    new = int(counts[3] or 1) - sum(row[:1] in ("", " ", "+") for row in rows)
    return old if 0 < old == new <= _CONTEXT_LINES else 0


def _body(rows: list[str], index: int, place: str) -> tuple[list[Line], int]:
    """The lines of the hunk whose heading is just above `index`, and where they end."""
    if not (heading := _HEADING.match(rows[index - 1])):
        raise InputError(f"{place}: a hunk must begin like `@@ -10,4 +10,5 @@`.", _REMEDY)
    old, number, new = (int(count or 1) for count in heading.groups())
    number += not new  # An empty side is named by the line before it.
    lines = []
    while old or new:
        # Editors strip the space from an empty line of context.
        sign = (rows[index][:1] or " ") if index < len(rows) else ""
        if sign != "\\":
            old, new = old - (sign != "+"), new - (sign != "-")
            if sign not in ("+", "-", " ") or min(old, new) < 0:
                raise InputError(f"{place}: the lines of this hunk do not match its counts.", _REMEDY)
            lines.append(Line(sign, max(number, 1), rows[index][1:]))
            number += sign != "-"
        index += 1
    return lines, index


def _path(row: str) -> str:
    name = row[4:].partition("\t")[0].strip()
    if re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\["\\abfnrtv])*"', name):
        name = codecs.escape_decode(name[1:-1].encode(errors="replace"))[0].decode(errors="replace")
    return name if name == _NO_FILE else re.sub(r"^(?:[ab]|\.)/", "", name)
