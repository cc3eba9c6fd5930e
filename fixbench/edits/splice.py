"""Loose statements: spliced in where they anchor in one place, and otherwise refused with what to send instead."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fixbench.edits.elision import is_elision, refuse_elision
from fixbench.edits.encoding import joined, lines_of, margin
from fixbench.edits.matching import realigned
from fixbench.edits.records import Refused
from fixbench.languages.syntax import Declaration, Syntax
from fixbench.text import shortened


class Unanchored(Refused):
    """Code that is no declaration and has no one place in the file."""


def spliced(text: str, statements: str, syntax: Syntax, problem: str) -> str:
    old, new = lines_of(text), lines_of(statements)
    code = [i for i, line in enumerate(new) if line.strip() and not is_elision(line)]
    known = {line.strip() for line in old}
    # A comment of the model's own above or below the code anchors nothing.
    anchors = [i for i in code if new[i].strip() in known or not new[i].lstrip().startswith(syntax.comment)]
    places = list(_places(text, new[anchors[0] : anchors[-1] + 1], syntax)) if anchors else []
    if len(places) != 1:
        raise Unanchored(_advice(text, statements, syntax, problem))
    start, end = places[0]
    new[anchors[0] :] = realigned(new[anchors[0] :], margin(old[start]))
    body = joined(new[code[0] : code[-1] + 1])
    refuse_elision(joined(old[start:end]), body, "these statements")
    sent = min((margin(new[i]) for i in anchors), key=len)
    here = min((margin(line) for line in old[start:end] if line.strip()), key=len)
    result = joined(old[:start]) + syntax.reindented(body, sent, here, text) + joined(old[end:])
    return result if text.endswith("\n") else result.removesuffix("\n")


def _places(text: str, new: list[str], syntax: Syntax) -> Iterator[tuple[int, int]]:
    """The line ranges, each inside one declaration, that begin and end as `new` does."""
    old = lines_of(text)
    first, last = new[0].strip(), len(new) - 1
    # A closing bracket matches everywhere, so the line that opened it stands in for it.
    opener = _opener(new) if _only_closes(new[-1]) else last
    top = position = 0
    for unit, _ in _units(syntax.parse(text), ()):
        top, position = top + text.count("\n", position, unit.start), unit.start
        rows = range(top, top + unit.text.count("\n") + 1)
        ends = [row for row in rows if old[row].strip() == new[opener].strip()]
        for start in [row for row in rows if old[row].strip() == first][:20]:
            for end in [end for end in ends if (end > start if opener else end == start)][:20]:
                if opener != last:
                    end = next((r for r in range(end + 1, rows.stop) if _closes(old[r], old[end])), -1)
                if end >= 0 and old[end].strip() == new[last].strip() and _depth(old[start : end + 1]) == _depth(new):
                    yield start, end + 1


def _only_closes(line: str) -> bool:
    return not line.strip(" \t)]},;(")


def _closes(line: str, opening: str) -> bool:
    return margin(line) == margin(opening) and bool(line.strip()) and _only_closes(line)


def _opener(lines: list[str]) -> int:
    level = [i for i, line in enumerate(lines[:-1]) if line.strip() and margin(line) == margin(lines[-1])]
    opening = [i for i in level if not lines[i].lstrip().startswith(("}", ")", "]", "case ", "default:", "//", "#"))]
    return opening[-1] if opening else len(lines) - 1


def _depth(lines: list[str]) -> int:
    code = re.sub(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?://|#).*""", "", joined(lines))
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _units(
    declarations: Iterable[Declaration], classes: tuple[Declaration, ...]
) -> Iterator[tuple[Declaration, tuple[Declaration, ...]]]:
    """What a reply can send on its own, each with the classes around it."""
    for declaration in declarations:
        if declaration.kind == "class":
            yield from _units(declaration.members, (*classes, declaration))
        elif declaration.kind not in ("package", "import"):
            yield declaration, classes


def _advice(text: str, statements: str, syntax: Syntax, problem: str) -> str:
    sent = {line.strip() for line in lines_of(statements) if not _only_closes(line)}
    words = set(re.findall(r"\w+", statements))

    def likeness(unit: tuple[Declaration, Sequence[Declaration]]) -> tuple[int, int, int]:
        code = unit[0].code
        shared = sum(len(line) for line in sent & {line.strip() for line in lines_of(code)})
        return shared, len(words & set(re.findall(r"\w+", code))), -len(code)

    advice = f"{problem} Send each declaration that changes in full, from its first line to its last."
    best = max(_units(syntax.parse(text), ()), key=likeness, default=None)
    if best is None or likeness(best)[:2] < (0, 1):
        return advice
    shells = [(around.indent, *syntax.shell(around)) for around in best[1]]
    headers = "".join(f"{indent}{opening}\n" for indent, opening, _ in shells)
    ends = "".join(f"\n{indent}{closing}" for indent, _, closing in reversed(shells) if closing)
    return f"{advice} Your lines seem to belong in this one:\n\n{headers}{shortened(best[0].code, 12_000)}{ends}"
