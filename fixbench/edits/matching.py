"""Finding lines that a reply quotes, exactly or with only their white space wrong."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from fixbench.edits.encoding import joined, lines_of, margin
from fixbench.edits.outline import Rank, between
from fixbench.edits.records import Leniencies

_OPENS = re.compile(r"[:{(\[]\s*(?:(?:#|//).*)?$")


@dataclass(eq=False, slots=True)
class _Row:
    rank: Rank


class Lines:
    """A file under edit, indexed so that the cost of a pair or hunk does not grow with the file."""

    def __init__(self, text: str | None, *, is_source: bool = False, keep_indent: bool = False) -> None:
        self.lines, self.exists = lines_of(text or ""), text is not None
        self.ended = not text or text.endswith("\n")
        self.is_source, self.keep_indent = is_source, keep_indent
        """Whether to undo each change that drops or doubles the indent of the first new line."""
        self.doubtful = False
        """Whether there was such a change."""
        self.scans = 0
        """How often all of it was searched for a part of a line."""
        self._rows = [_Row(rank) for rank in range(len(self.lines))]
        self._index: defaultdict[str, set[_Row]] = defaultdict(set)
        for line, row in zip(self.lines, self._rows, strict=True):
            self._index[_squeezed(line)].add(row)

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n" * bool(self.ended and self.lines)

    def holds(self, line: str) -> bool:
        return bool(self._index[_squeezed(line)])

    def occurrences(self, quoted: Sequence[str]) -> tuple[list[int], bool]:
        """Where `quoted` begins, by the strictest comparison that finds it at all, and whether that was exact."""
        rarest = min(range(len(quoted)), key=lambda at: len(self._index[_squeezed(quoted[at])]))
        rows = self._index[_squeezed(quoted[rarest])]
        starts = sorted(bisect_left(self._rows, row.rank, key=lambda each: each.rank) - rarest for row in rows)
        starts = [start for start in starts if 0 <= start <= len(self.lines) - len(quoted)]
        comparisons: list[Callable[[str], str]] = [str, str.rstrip, _squeezed]
        for normal in comparisons:
            want = list(enumerate(map(normal, quoted)))
            if found := [i for i in starts if all(normal(self.lines[i + at]) == line for at, line in want)]:
                return found, normal is str
        return [], False

    def replace(self, start: int, end: int, new: list[str]) -> None:
        for line, row in zip(self.lines[start:end], self._rows[start:end], strict=True):
            self._index[_squeezed(line)].remove(row)
        rows = self._rows[start:end][: len(new)]
        above = rows[-1].rank if rows else self._rows[start - 1].rank if start else None
        while len(rows) < len(new):
            above = between(above, self._rows[end].rank if end < len(self._rows) else None)
            rows.append(_Row(above))
        self.lines[start:end], self._rows[start:end], self.exists = new, rows, True
        for line, row in zip(new, rows, strict=True):
            self._index[_squeezed(line)].add(row)

    def checked(self, new: list[str], displaced: str, leniencies: Leniencies) -> list[str]:
        """The new lines, of which the first takes the place of the line `displaced`."""
        indent = margin(displaced)
        if not (new and new[0].strip() and indent and margin(new[0]) in ("", indent * 2)):
            return new
        restates = new[0].startswith(displaced.split()[0]) if displaced.strip() else False
        if self.is_source and restates and _OPENS.search(new[0]) and (moved := realigned(new, indent)) != new:
            leniencies.add("whitespace_mismatch")  # its body has stayed where it was
            return moved
        self.doubtful = True
        return _with_first(new, indent) if self.keep_indent else new


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _with_first(lines: Sequence[str], indent: str) -> list[str]:
    first = next(index for index, line in enumerate(lines) if line.strip())
    return [*lines[:first], indent + lines[first].lstrip(" \t"), *lines[first + 1 :]]


def realigned(lines: Sequence[str], indent: str) -> list[str]:
    """`lines`, with the first moved to `indent` if the second shows that the others are there already."""
    code = [line for line in lines if line.strip()]
    if len(code) < 2 or (indent and margin(code[0]) not in ("", indent * 2)):
        return list(lines)
    second = margin(code[1])
    if _OPENS.search(code[0]):
        fits = second in (f"{indent}\t", f"{indent}    ")
    else:
        # A line that goes on in the next is above a deeper one by right.
        ends = not re.search(r"[-+,.&|\\]\s*$", code[0]) or code[0].lstrip().startswith(("#", "//"))
        closed = sum(map(code[0].count, "([{")) <= sum(map(code[0].count, ")]}"))
        fits = second == indent and ends and closed and not code[0].count('"""') % 2 and not code[0].count("`") % 2
    return _with_first(lines, indent) if fits else list(lines)


def refitted(new: Sequence[str], quoted: Sequence[str], actual: Sequence[str]) -> list[str]:
    """`new`, with its indentation corrected as that of `quoted` must be to give `actual`."""
    margins = [(margin(q), margin(a)) for q, a in zip(quoted, actual, strict=True) if q.strip()]
    first = next((margin(line) for line in new if line.strip()), None)
    if margins and margins[0][0] != margins[0][1] and all(sent == real for sent, real in margins[1:]):
        # Only the first line is off, so it says nothing of the others.
        if margins[1:]:
            return _with_first(new, margins[0][1]) if first == margins[0][0] else list(new)
        if first == margins[0][0] and (moved := realigned(new, margins[0][1])) != new:
            return moved
    levels = dict(margins)
    if all(sent == real for sent, real in levels.items()):
        return list(new)
    tabs = any("\t" in real for real in levels.values()) and not any("\t" in sent for sent in levels)
    least = min(levels, key=len)

    def corrected(indent: str) -> str:
        if base := [sent for sent in levels if indent.startswith(sent)]:
            sent = max(base, key=len)
            return levels[sent] + (indent[len(sent) :].replace("    ", "\t") if tabs else indent[len(sent) :])
        fewer = len(least) - len(indent)
        return levels[least][: max(0, len(levels[least]) - (fewer // 4 if tabs else fewer))]

    return [corrected(margin(line)) + line.lstrip(" \t") if line.strip() else line for line in new]


def not_found(what: str, lines: Sequence[str], quoted: Sequence[str]) -> str:
    """A refusal that shows the file's nearest lines."""
    message = f"{what} not in the file as it is now:\n\n{joined(list(quoted[:40]))}"
    have, want = [line.strip() for line in lines], [line.strip() for line in quoted[:200]]
    match = SequenceMatcher(lambda line: len(line) < 3, want, have).find_longest_match()
    start = match.b - match.a
    if not match.size:
        words = set(" ".join(want).split())
        shared = [len(words & set(line.split())) for line in have]
        if not any(shared):
            return f"{message}\nCopy the lines exactly."
        start = shared.index(max(shared))
    nearest = lines[max(0, start - 2) : max(0, start) + min(len(quoted), 40) + 2]
    return f"{message}\nCopy the lines exactly. The nearest are:\n\n{joined(list(nearest))}"
