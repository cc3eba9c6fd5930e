"""The search-replace form."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from fixbench.edits.elision import refuse_elision
from fixbench.edits.encoding import joined, lines_of, margin
from fixbench.edits.markers import DAMAGED, DIVIDER, REPLACE, SEARCH, marks_a_pair
from fixbench.edits.matching import Lines, not_found, refitted
from fixbench.edits.records import Block, Leniencies, Refused
from fixbench.edits.reply import looks_like_code
from fixbench.edits.tags import read_tag

_SHAPE = "Each pair is `<<<<<<< SEARCH`, the old lines, `=======`, the new lines, and `>>>>>>> REPLACE`."
_MOST_SCANS = 1000
_USUAL = 9
"""Markers that are longer than this make the usual ones mere text."""


def is_search_replace(text: str, *, expected: bool = False) -> bool:
    """Where pairs are expected, any trace of one counts, so that a broken one is refused and not passed over."""
    return any(SEARCH.fullmatch(line) or (expected and _is_trace(line)) for line in lines_of(text))


def _is_trace(line: str) -> bool:
    return marks_a_pair(line) or bool(re.fullmatch(r"\s*={5,9}(?: ?REPLACE)?\s*", line)) or bool(DAMAGED.search(line))


def searches(block: Block) -> list[Block]:
    """The block, divided where a path stands between two pairs."""
    parts: list[tuple[Block, list[str]]] = [(replace(block, mode=""), [])]
    inside = False
    for line in lines_of(block.text):
        if not inside and (tag := read_tag(line)):
            parts.append((replace(block, path=tag.path, mode=tag.mode), []))
            continue
        inside = bool(SEARCH.fullmatch(line)) or (inside and not REPLACE.fullmatch(line))
        parts[-1][1].append(line)
    return [
        replace(part, text=joined(lines), mode="" if any(map(_is_trace, lines)) else part.mode)
        for part, lines in parts
        if part.mode or any(_is_trace(line) or (part.path and looks_like_code(line)) for line in lines)
    ]


def pairs(text: str, leniencies: Leniencies, outside: list[str]) -> Iterator[tuple[list[str], list[int]]]:
    """Each pair's lines, and which of them could be its divider. Lines between the pairs are added to `outside`."""
    lines, index, closed = lines_of(text), 0, False
    while index < len(lines):
        line, index = lines[index], index + 1
        if not (opening := SEARCH.fullmatch(line)):
            if _is_trace(line) and not (closed and (REPLACE.fullmatch(line) or DIVIDER.fullmatch(line))):
                raise Refused(f"`{line.strip()[:200]}` belongs to no pair that was opened. {_SHAPE}")
            if _is_trace(line):
                leniencies.add("marker_variant")
            elif line.strip():
                outside.append(line)
                closed = False
            continue
        width, start = len(opening[1]) if opening[1][0] == "<" else 7, index
        while (
            index < len(lines) and not _marks(REPLACE, lines[index], width) and not _marks(SEARCH, lines[index], width)
        ):
            index += 1
        body, closing = lines[start:index], "".join(lines[index : index + 1])
        if width < 7 or (line, closing) != (f"{'<' * width} SEARCH", f"{'>' * width} REPLACE"):
            leniencies.add("marker_variant")
        if REPLACE.fullmatch(closing):
            index += 1
        elif closing and not any(map(str.strip, body)):
            continue  # the opening marker is doubled
        elif not body or not re.fullmatch(r">{4,}\s*|={7}", body.pop()):
            raise Refused(f"A pair is not closed. {_SHAPE}")
        closed = True
        if not (dividers := [i for i, row in enumerate(body) if row == "=" * width]):
            leniencies.add("marker_variant")
        if not (dividers := dividers or [i for i, row in enumerate(body) if DIVIDER.fullmatch(row)]):
            raise Refused(f"A pair has no divider. {_SHAPE}")
        yield body, dividers[:8]


def _marks(marker: re.Pattern[str], line: str, width: int) -> bool:
    return bool((match := marker.fullmatch(line)) and (width <= _USUAL or len(match[1]) == width))


def with_replacements(file: Lines, block: str, leniencies: Leniencies) -> None:
    outside: list[str] = []
    quoted: set[str] = set()
    for body, dividers in pairs(block, leniencies, outside):
        # A line of the file may look like the divider.
        at = next((at for at in reversed(dividers[1:]) if file.occurrences(body[:at])[0]), dividers[0])
        search, new = body[:at], _without_markers(body[at + 1 :], body[:at], body[at], leniencies)
        searches_something = any(map(str.strip, search))
        if searches_something and not file.exists:
            raise Refused("There is no such file. To create it, leave SEARCH empty.")
        if not searches_something and any(map(str.strip, file.lines)):
            raise Refused("SEARCH is empty. Quote the lines next to the place where the new ones go.")
        refuse_elision(joined(search), joined(new), "the lines that you searched for")
        quoted.update(search)
        if searches_something:
            _replace(file, search, new, leniencies)
        else:
            file.replace(0, len(file.lines), new)
            file.ended = True
    for line in outside:
        if looks_like_code(line) and line not in quoted and not file.holds(line):
            raise Refused(f"`{line.strip()[:200]}` is outside any pair, so it has no place. {_SHAPE}")
        if not re.fullmatch(r"[A-Z].*[.:!]", line.strip()):
            leniencies.add("ignored_block")


def _without_markers(new: list[str], search: list[str], divider: str, leniencies: Leniencies) -> list[str]:
    """The new lines, less a spare divider at either end. One among them leaves the pair in doubt."""
    width = divider.count("=")
    marks = [i for i, line in enumerate(new) if (m := DIVIDER.fullmatch(line)) and abs(len(m[1]) - width) <= 2]
    if width > _USUAL:
        marks = [i for i in marks if new[i] == divider]
    spare = {i for i in marks if not _is_underline(new, i) and not (i + 2 in marks and _is_underline(new, i + 2))}
    if len(marks) <= sum(bool(DIVIDER.fullmatch(line)) for line in search):
        spare = set()
    code = [i for i, line in enumerate(new) if line.strip() and i not in spare]
    stray = [new[i] for i in spare if code and code[0] < i < code[-1]]
    stray += [line for line in new if width <= _USUAL and DAMAGED.search(line) and line not in search]
    if stray:
        raise Refused(f"A pair has a marker too many: `{stray[0].strip()[:200]}`. {_SHAPE}")
    if spare:
        leniencies.add("marker_variant")
    return [line for i, line in enumerate(new) if i not in spare]


def _is_underline(lines: list[str], index: int) -> bool:
    """Whether the line above is a title that this one covers, as in reStructuredText."""
    title, line = lines[index - 1].rstrip() if index else "", lines[index].rstrip()
    return (
        margin(title) == margin(line) and len(title) <= len(line) and bool(re.fullmatch(r"\s*[^\Wa-z][^=(:]*", title))
    )


def _replace(file: Lines, quoted: list[str], new: list[str], leniencies: Leniencies) -> None:
    places, exact = file.occurrences(quoted)
    search = joined(quoted)
    if not places and quoted != (trimmed := lines_of(search.strip("\n"))):
        leniencies.add("whitespace_mismatch")
        _replace(file, trimmed, lines_of(joined(new).strip("\n")), leniencies)
        return
    if not places and (text := file.text).count(part := search.strip()) == 1:
        leniencies.add("partial_line")
        file.scans += 1
        if file.scans > _MOST_SCANS:
            raise Refused(f"More than {_MOST_SCANS} pairs search for a part of a line. Quote whole lines.")
        start = text.count("\n", 0, text.index(part))
        end = start + part.count("\n") + 1
        file.replace(start, end, lines_of(joined(file.lines[start:end]).replace(part, joined(new).strip())))
        return
    if not places:
        raise Refused(not_found("These SEARCH lines are", file.lines, quoted))
    if len(places) > 1:
        rows = ", ".join(str(place + 1) for place in places[:8])
        raise Refused(f"These SEARCH lines occur {len(places)} times (lines {rows}). Quote more of them:\n\n{search}")
    if not exact:
        leniencies.add("whitespace_mismatch")
    actual = file.lines[places[0] : places[0] + len(quoted)]
    file.replace(places[0], places[0] + len(quoted), file.checked(refitted(new, quoted, actual), actual[0], leniencies))


def write_replacements(old: str, new: str) -> str:
    """Pairs that turn `old` into `new`, each with just enough context to be unique when its turn comes."""
    before, after = lines_of(old), lines_of(new)
    clash = any(DIVIDER.fullmatch(line) or _is_trace(line) for line in before + after)
    width = next(n for n in range(11, 10_000) if "=" * n not in before + after) if clash else 7
    written, file = [], Lines(old)
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(1):
        (_, start, _, at, _), (_, _, end, _, new_end) = group[0], group[-1]
        current = file.lines
        top, bottom = at, at + end - start
        while (top, bottom) != (0, len(current)) and not _is_unique(file, current[top:bottom]):
            top, bottom = max(0, top - 1), min(len(current), bottom + 1)
        replacement = after[top:new_end] + current[at + end - start : bottom]
        written += ["<" * width + " SEARCH", *current[top:bottom], "=" * width, *replacement, ">" * width + " REPLACE"]
        file.replace(top, bottom, replacement)
    return joined(written)


def _is_unique(file: Lines, quoted: list[str]) -> bool:
    return any(map(str.strip, quoted)) and len(file.occurrences(quoted)[0]) == 1
