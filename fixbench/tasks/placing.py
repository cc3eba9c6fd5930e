"""A file + a section's hunks -> the new file. Lines must match, but for the white space at their ends."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from fixbench.tasks.sections import PatchError

_NO_NEWLINE = "\\ No newline at end of file"
# Trimming a patch removes the blank context that ended it.
_BLANK_CONTEXT = [""] * 3
# What may follow a hunk at once: a mail's signature or, after a blank line, a list in prose.
_AFTERWORD = re.compile(r"^(-- ?|---|\n- \S.*)$", re.MULTILINE)

Row = tuple[str, str]
"""A sign, and a line with its end."""


@dataclass
class Effort:
    """A bound on the lines that one patch has us look at, since a short patch can ask for the same work many times."""

    left: int = 20_000_000

    def spend(self, lines: int) -> None:
        self.left -= lines
        if self.left < 0:
            raise PatchError("it takes too much work. Make it again with one `git diff` against the starting tree.")


def _trimmed(lines: list[str]) -> list[str]:
    return [line.rstrip(" \t\r\n").removeprefix("\ufeff") for line in lines]


class _Lines:
    def __init__(self, text: str, effort: Effort) -> None:
        effort.spend(text.count("\n") + len(text) // 64)
        self.exact = re.findall(r"[^\n]*\n|[^\n]+", text)
        self.trimmed = _trimmed(self.exact)
        self._effort = effort

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, line in enumerate(self.trimmed):
            numbers[line].append(number)
        return numbers

    def place(self, old: list[str], stated: int, heading: str) -> int:
        """The stated place if the lines are there, and otherwise the only one."""
        wanted = _trimmed(old)
        if 0 <= stated <= len(self.exact) and self.trimmed[stated : stated + len(wanted)] == wanted:
            return stated
        places = list(islice(self._places(wanted), 2)) if wanted else []
        if not places:
            raise PatchError(f"the lines of the hunk {heading} are not in the file.")
        if len(places) > 1:
            raise PatchError(
                f"the hunk {heading} does not fit at the line that it states, and fits in more than one other place "
                f"(lines {places[0] + 1} and {places[1] + 1})."
            )
        return places[0]

    def _places(self, wanted: list[str]) -> Iterator[int]:
        rarest = min(range(len(wanted)), key=lambda index: len(self._numbers[wanted[index]]))
        for number in self._numbers[wanted[rarest]]:
            self._effort.spend(len(wanted))
            if (start := number - rarest) >= 0 and self.trimmed[start : start + len(wanted)] == wanted:
                yield start


def apply_hunks(text: str, hunks: list[list[str]], effort: Effort) -> str:
    """Each hunk is placed in the file as it was, so their order does not matter."""
    lines = _Lines(text, effort)
    lost_crs = 0 < text.count("\n") == text.count("\r\n") and not any("\r" in row for hunk in hunks for row in hunk)
    edits = []
    for hunk in hunks:
        stated, rows = _read(hunk)
        old = [line for sign, line in rows if sign != "+"]
        position = lines.place(old, stated, hunk[0][:80])
        end = "\r\n" if lost_crs else _changed_end(old, lines.exact[position : position + len(old)])
        for is_context, group in groupby(rows, lambda row: row[0] == " "):
            run = list(group)
            start, position = position, position + sum(sign != "+" for sign, _ in run)
            if not is_context:
                added = [re.sub(r"\r?\n", end, line) if end else line for sign, line in run if sign == "+"]
                edits.append((start, position, added))
    result, done = [], 0
    for start, stop, added in sorted(edits, key=lambda edit: edit[:2]):
        if start < done:
            raise PatchError(f"two hunks change line {start + 1}.")
        result += lines.exact[done:start] + added
        done = stop
    result += lines.exact[done:]
    return "".join([line if line.endswith("\n") else line + "\n" for line in result[:-1]] + result[-1:])


def _changed_end(in_patch: list[str], in_file: list[str]) -> str:
    """The file's line end, if the patch has been given another. Trimming takes the CR from blank and last lines."""
    pairs = [(ours, theirs) for ours, theirs in zip(in_patch, in_file, strict=True) if theirs.endswith("\n")]
    patch_has, file_has = (any(pair[side].endswith("\r\n") for pair in pairs) for side in (0, 1))
    return "" if patch_has == file_has else "\r\n" if file_has else "\n"


def _read(hunk: list[str]) -> tuple[int, list[Row]]:
    """How many lines the hunk says are above it, and its rows."""
    heading = hunk[0][:80]
    # `diff` translates its note on a missing newline.
    text = ["--- a", "+++ b", *(_NO_NEWLINE if row.startswith("\\") else row for row in hunk), *_BLANK_CONTEXT]
    miscounted = PatchError(f"the lines of the hunk {heading} do not match its counts.")
    try:
        read = PatchSet(f"{row}\n" for row in text)[0][0]
    except IndexError:
        raise PatchError(f"the hunk {heading} does not begin like `@@ -10,4 +10,5 @@`.") from None
    except (UnidiffParseError, ValueError):
        raise miscounted from None
    beyond = "\n".join(text[max(line.diff_line_no or 0 for line in read) :])
    if re.search(r"^[-+]", _AFTERWORD.split(beyond, 1)[0], re.MULTILINE):
        raise miscounted
    rows: list[Row] = []
    for line in read:
        if line.line_type == "\\" and rows:
            rows[-1] = rows[-1][0], rows[-1][1].removesuffix("\n")
        elif line.line_type in ("+", "-", " "):
            rows.append((line.line_type, line.value))
    return max(read.source_start - bool(read.source_length), 0), rows
