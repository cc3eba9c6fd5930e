"""The search-replace form."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from fixbench.edits.elision import refuse_elision
from fixbench.edits.encoding import joined, lines_of
from fixbench.edits.matching import not_found, occurrences, refitted
from fixbench.edits.records import Block, Leniencies, Refused
from fixbench.edits.reply import REPLACE, SEARCH
from fixbench.edits.tags import read_tag

_DIVIDER = re.compile(r"\s*(={4,})\s*")
_SHAPE = "Each pair is `<<<<<<< SEARCH`, the old lines, `=======`, the new lines, and `>>>>>>> REPLACE`."


def is_search_replace(text: str) -> bool:
    return any(SEARCH.fullmatch(line) for line in lines_of(text))


def searches(block: Block) -> list[Block]:
    """The block, divided where a path stands between two pairs."""
    parts: list[tuple[str | None, list[str]]] = [(block.path, [])]
    inside = False
    for line in lines_of(block.text):
        if not inside and (tag := read_tag(line)):
            parts.append((tag.path, []))
            continue
        inside = bool(SEARCH.fullmatch(line)) or (inside and not REPLACE.fullmatch(line))
        parts[-1][1].append(line)
    found = [replace(block, path=path, text=joined(lines), mode="") for path, lines in parts]
    return [part for part in found if is_search_replace(part.text)]


def pairs(text: str, leniencies: Leniencies) -> Iterator[list[tuple[str, str]]]:
    """Each pair's possible readings: there are several if a line of the code looks like the divider."""
    lines, index = lines_of(text), 0
    while index < len(lines):
        opening, index = SEARCH.fullmatch(lines[index]), index + 1
        if not opening:
            continue
        width, start = len(opening[1]), index
        while (
            index < len(lines) and not _marks(REPLACE, lines[index], width) and not _marks(SEARCH, lines[index], width)
        ):
            index += 1
        body = lines[start:index]
        if index == len(lines) or not REPLACE.fullmatch(lines[index]):
            if not body or not re.fullmatch(r">{4,}\s*|={7}", body[-1]):
                raise Refused(f"A pair is not closed. {_SHAPE}")
            body.pop()
            leniencies.add("marker_variant")
        dividers = [i for i, line in enumerate(body) if line == "=" * width]
        if width < 7 or not dividers:
            leniencies.add("marker_variant")
        if not (dividers := dividers or [i for i, line in enumerate(body) if _DIVIDER.fullmatch(line)]):
            raise Refused(f"A pair has no divider. {_SHAPE}")
        yield [(joined(body[:i]), joined(body[i + 1 :])) for i in dividers[:8]]


def _marks(marker: re.Pattern[str], line: str, width: int) -> bool:
    """Longer markers make the usual ones mere text."""
    return bool((match := marker.fullmatch(line)) and (width <= 9 or len(match[1]) == width))


def with_replacements(text: str | None, block: str, leniencies: Leniencies) -> str:
    for readings in pairs(block, leniencies):
        old = text or ""
        search, new = next((reading for reading in reversed(readings) if reading[0] in old), readings[0])
        if search.strip() and text is None:
            raise Refused("There is no such file. To create it, leave SEARCH empty.")
        if not search.strip() and old.strip():
            raise Refused("SEARCH is empty. Quote the lines next to the place where the new ones go.")
        refuse_elision(search, new, "the lines that you searched for")
        text = _replaced(old, search, new, leniencies) if search.strip() else new
    return text or ""


def _replaced(text: str, search: str, replacement: str, leniencies: Leniencies) -> str:
    lines, quoted, new = lines_of(text), lines_of(search), lines_of(replacement)
    places, exact = occurrences(lines, quoted)
    if not places and search != (trimmed := search.strip("\n") + "\n"):
        leniencies.add("whitespace_mismatch")
        return _replaced(text, trimmed, joined(lines_of(replacement.strip("\n"))), leniencies)
    if not places and text.count(search.strip()) == 1:
        leniencies.add("partial_line")
        return text.replace(search.strip(), replacement.strip())
    if not places:
        raise Refused(not_found("These SEARCH lines are", lines, quoted))
    if len(places) > 1:
        rows = ", ".join(str(place + 1) for place in places[:8])
        raise Refused(f"These SEARCH lines occur {len(places)} times (lines {rows}). Quote more of them:\n\n{search}")
    span = slice(places[0], places[0] + len(quoted))
    if not exact:
        leniencies.add("whitespace_mismatch")
    lines[span] = refitted(new, quoted, lines[span])
    return joined(lines) if text.endswith("\n") else "\n".join(lines)


def write_replacements(old: str, new: str) -> str:
    """Pairs that turn `old` into `new`, each with just enough context to be unique when its turn comes."""
    before, after = lines_of(old), lines_of(new)
    clash = any(_DIVIDER.fullmatch(ln) or SEARCH.fullmatch(ln) or REPLACE.fullmatch(ln) for ln in before + after)
    width = next(n for n in range(11, 10_000) if "=" * n not in before + after) if clash else 7
    written = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(1):
        (_, start, _, at, _), (_, _, end, _, new_end) = group[0], group[-1]
        current = after[:at] + before[start:]
        top, bottom = at, at + end - start
        while (top, bottom) != (0, len(current)) and not _is_unique(current, current[top:bottom]):
            top, bottom = max(0, top - 1), min(len(current), bottom + 1)
        replacement = after[top:new_end] + current[at + end - start : bottom]
        written += ["<" * width + " SEARCH", *current[top:bottom], "=" * width, *replacement, ">" * width + " REPLACE"]
    return joined(written)


def _is_unique(lines: list[str], quoted: list[str]) -> bool:
    return any(map(str.strip, quoted)) and len(occurrences(lines, quoted)[0]) == 1
