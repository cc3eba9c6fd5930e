"""The diff form. Models miscount, so a hunk is found by its lines, and its numbers only settle a tie."""

import re
from dataclasses import dataclass, field, replace
from difflib import unified_diff

from fixbench.edits.elision import refuse_elision
from fixbench.edits.encoding import joined, lines_of
from fixbench.edits.markers import HUNK
from fixbench.edits.matching import Lines, not_found, refitted
from fixbench.edits.records import Block, Leniencies, Refused
from fixbench.edits.whole import NO_NEWLINE

_HUNK = re.compile(r"@@(?: -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)? @@|[^@]*@@)?(.*)")
_ENVELOPE = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_GIT = re.compile(r"diff --git a/(.+) b/\1")
_NOISE = re.compile(
    r"diff -|index [0-9a-f]|(?:new|deleted) file mode |(?:old|new) mode |similarity index |rename (?:from|to) "
    r"|\*\*\* (?:Begin|End) "
)


@dataclass
class _Hunk:
    line: int | None = None
    """Where it says that it begins, from 0."""
    heading: str = ""
    rows: list[tuple[str, str]] = field(default_factory=list)
    inserts: bool = False
    """Its header says that it covers no old line."""
    unended: str = ""
    """The signs of the lines that git's marker follows."""

    def side(self, sign: str) -> list[str]:
        return [text for own, text in self.rows if own in (" ", sign)]


def is_diff(block: Block, *, expected: bool = False) -> bool:
    """Where a diff is expected, any trace of one counts, so that a broken one is refused and not passed over."""
    if expected and re.search(r"^[ \t]*+(?:@+ ?-\d|@@|-.*\n[ \t]*\+)", block.text, re.M):
        return True
    if re.search(r"^(?:@@ -\d+(?:,\d+)? \+\d|\*\*\* Begin Patch)", block.text.lstrip("\n")[:1000], re.M):
        return bool(re.match(r"\s*(?:@@|diff |--- |\+\+\+ |\*\*\* |Index: )", block.text)) or not block.path
    if re.match(r"\s*(?:diff --git |--- .*\n\+\+\+ |@@)", block.text):
        return True
    return block.language in ("diff", "patch", "udiff") and bool(re.search(r"^[-+]", block.text, re.M))


def sections(block: Block, leniencies: Leniencies) -> list[Block]:
    """A block for each file of a diff. One that creates or deletes its file is given as the other forms say that."""
    lines = lines_of(block.text)
    parts: list[tuple[str | None, str | None, list[str]]] = [(block.path, block.path, [])]
    index = 0
    while index < len(lines):
        line, ahead = lines[index], [*lines[index + 1 : index + 3], "", ""]
        index += 1
        if (
            line.startswith("--- ")
            and ahead[0].startswith("+++ ")
            and (ahead[1].startswith("@@") or not parts[-1][2] or re.match("--- (?:a/|/dev/null)", line))
        ):
            parts.append((_path(line, "a/"), _path(ahead[0], "b/"), []))
            index += 1
        elif envelope := _ENVELOPE.fullmatch(line):
            parts.append(
                (None if envelope[1] == "Add" else envelope[2], None if envelope[1] == "Delete" else envelope[2], [])
            )
        elif line.startswith("+++ b/") and ahead[0].startswith("@@"):
            leniencies.add("marker_variant")
            parts.append((_path(line, "b/"), _path(line, "b/"), []))
        elif named := _GIT.fullmatch(line):
            # Git gives an empty file no other header, and a model may give none to any.
            if not any(row.startswith("--- ") for row in lines[index : index + 4]):
                created, deleted = ahead[0].startswith("new file"), ahead[0].startswith("deleted file")
                parts.append((None if created else named[1], None if deleted else named[1], []))
        elif line.startswith(("rename from ", "copy from ", "*** Move to: ")):
            raise Refused("A diff cannot rename here. Delete the old file, and create the new one.")
        elif not _NOISE.match(line):
            parts[-1][2].append(line)
    found = []
    for old, new, body in parts:
        if old and not new:
            found.append(replace(block, path=old, text="delete: file\n", mode=""))
        elif new and not old:
            if any(row.startswith(("-", " +", " -")) for row in body):
                raise Refused(f"{new} is given as a new file, so each of its lines must begin with `+`.")
            added = [row[1:] if row.startswith("+") else row for row in body if not _is_header(row)]
            found.append(replace(block, path=new, text=joined(added), mode="new"))
        elif any(row.lstrip().startswith(("+", "-", "@@")) or (new != block.path and row.strip()) for row in body):
            found.append(replace(block, path=new, text=joined(body), mode=""))
    if not any(part.mode or re.search(r"^[-+]|\Adelete: file", part.text, re.M) for part in found):
        raise Refused("The diff changes no line. Mark old lines with `-` and new ones with `+`.")
    return found


def _path(header: str, prefix: str) -> str | None:
    path = header[4:].partition("\t")[0].strip().strip('"').removeprefix(prefix)
    return None if path.endswith("dev/null") else path


def _is_header(line: str) -> bool:
    return line.startswith("@@") or (line.startswith("@") and bool(HUNK.match(line)))


def _hunks(block: str, leniencies: Leniencies) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in lines_of(block.rstrip("\n")):
        if line.startswith("@@") and (header := _HUNK.fullmatch(line)):
            start = None if header[1] is None else int(header[1]) - (header[2] != "0")
            hunks.append(_Hunk(start, header[3].strip(), inserts=header[2] == "0"))
            if header[0] != f"@@{header[3]}" and (row := header[3].removeprefix(" ")).startswith(("-", "+")):
                leniencies.add("marker_variant")  # the first row shares the header's line
                hunks[-1].rows.append((row[0], row[1:]))
        elif _is_header(line):
            hunks.append(_Hunk())
        elif line.startswith("\\ No newline") and hunks[-1].rows:
            hunks[-1].unended += hunks[-1].rows[-1][0]
        elif line.startswith((" ", "+", "-")):
            hunks[-1].rows.append((line[0], line[1:]))
        elif line in ("...", "…"):
            hunks.append(_Hunk())
        else:
            hunks[-1].rows.append((" ", line))
            if line:
                leniencies.add("unmarked_context")
    # Above the first header there may be prose.
    return hunks if any(sign != " " or text.lstrip()[:1] in ("+", "-") for sign, text in hunks[0].rows) else hunks[1:]


def with_diff(file: Lines, block: str, leniencies: Leniencies) -> None:
    shift = floor = 0
    for hunk in _hunks(block, leniencies):
        if all(sign == " " for sign, _ in hunk.rows):
            # Lines that the file lacks were meant as a change, and their marks are indented or missing.
            if lost := [text for text in hunk.side("-") if text.strip() and not file.holds(text)]:
                raise Refused(
                    f"A hunk changes nothing, yet the file lacks `{lost[0][:200]}`. Begin it with `+` or `-`."
                )
            continue
        if not file.exists and hunk.side("-"):
            raise Refused("There is no such file. To create it, give `/dev/null` as its old name.")
        refuse_elision(joined(hunk.side("-")), joined(hunk.side("+")), "a hunk")
        start = _place(file, hunk, shift, floor, leniencies)
        old = hunk.side("-")
        actual = file.lines[start : start + len(old)]
        sent = refitted([row for sign, row in hunk.rows if sign == "+"], *_evidence(hunk, actual))
        signs = "".join(sign for sign, _ in hunk.rows)
        added, kept, new = iter(sent), iter(actual), []
        for sign in signs:
            line = next(added if sign == "+" else kept)
            new += [] if sign == "-" else [line]
        if sent and actual:
            above = signs.partition("+")[0].rstrip("-")
            displaced, at = actual[min(len(above), len(actual) - 1)], above.count(" ")
            new[at:] = file.checked(new[at:], displaced, leniencies)
        file.replace(start, start + len(old), new)
        shift, floor = shift + len(new) - len(old), start + len(new)
        if hunk.unended and floor == len(file.lines):
            file.ended = hunk.unended == "-"


def _evidence(hunk: _Hunk, actual: list[str]) -> tuple[list[str], list[str]]:
    """The quoted lines that show how the added ones are indented. Context may have lost a space to its mark."""
    rows = zip((row for row in hunk.rows if row[0] != "+"), actual, strict=True)
    shown = [(text, real) for (sign, text), real in rows if sign == "-" or f" {text}" != real]
    if hunk.rows[0][0] == " " and shown[:1] == [(hunk.rows[0][1], actual[0])] and all(a == b for a, b in shown[1:]):
        shown = shown[1:] or shown  # the first line alone is off, and it is not one that changes
    return [text for text, _ in shown], [real for _, real in shown]


def _place(file: Lines, hunk: _Hunk, shift: int, floor: int, leniencies: Leniencies) -> int:
    lines = file.lines
    stated = None if hunk.line is None else hunk.line + shift
    if not (old := hunk.side("-")):
        if lines and (stated is None or not hunk.inserts or not 0 <= stated <= len(lines)):
            raise Refused("A hunk only adds lines, and does not show where. Give some unchanged lines around them.")
        return stated if lines and stated else 0
    if stated is not None and stated >= 0 and lines[stated : stated + len(old)] == old:
        return stated
    places, exact = file.occurrences(old)
    if not places and _without_blank_edges(hunk):
        leniencies.add("whitespace_mismatch")
        return _place(file, hunk, shift, floor, leniencies)
    if not places:
        raise Refused(not_found("The unchanged and `-` lines of a hunk are", lines, old))
    if not exact:
        leniencies.add("whitespace_mismatch")
    if stated in places and stated is not None:
        return stated
    leniencies.add("wrong_line_numbers")
    if len(places) > 1 and hunk.heading:
        places = [place for place in places if _heading_of(lines, place, hunk.heading)] or places
    if len(places) > 1:
        places = [place for place in places if place + len(old) > floor] or places
    if len(places) > 1 and stated is not None:
        # A small miscount still points at one place, if every other is far off.
        near, other = sorted(places, key=lambda place: abs(place - stated))[:2]
        places = [near] if abs(near - stated) <= 3 and abs(other - stated) > 15 else places
    if len(places) > 1:
        rows = ", ".join(str(place + 1) for place in places[:8])
        raise Refused(f"A hunk fits at lines {rows}. Give more unchanged lines around it:\n\n{joined(old[:40])}")
    return places[0]


def _without_blank_edges(hunk: _Hunk) -> bool:
    """Drop blank context from both ends, and say whether there was any."""
    filled = [index for index, (sign, text) in enumerate(hunk.rows) if sign != " " or text.strip()]
    rows, hunk.rows = hunk.rows, hunk.rows[filled[0] : filled[-1] + 1]
    hunk.line = None if hunk.line is None else hunk.line + filled[0]
    return len(rows) != len(hunk.rows)


def _heading_of(lines: list[str], place: int, heading: str) -> bool:
    """Whether `heading` is the nearest line above that begins with the same word."""
    word = heading.split()[0]
    above = (line.strip() for line in reversed(lines[: place + 1]) if line.split()[:1] == [word])
    return next(above, "").startswith(heading)


def write_diff(path: str, old: str | None, new: str | None) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text or "") for text in (old, new))
    header = f"--- {'/dev/null' if old is None else f'a/{path}'}\n+++ {'/dev/null' if new is None else f'b/{path}'}\n"
    rows = [] if new is None else list(unified_diff(before, after))[2:]
    return header + "".join(row if row.endswith("\n") else f"{row}\n{NO_NEWLINE}\n" for row in rows)
