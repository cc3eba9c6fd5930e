"""Comments such as `// ... rest unchanged`, which would take the place of real code."""

import re
from difflib import SequenceMatcher

from fixbench.edits.encoding import lines_of
from fixbench.edits.records import Refused

_COMMENT = re.compile(r"(?:^|[\s{(])(?://+|#+|/\*+|<!--)(.*)")
_THING = (
    r"(?:code|functions?|methods?|fields?|logic|implementation|body|file|class|cases?|imports?|content|lines|members"
    r"|declarations|constants|struct|definitions|attributes|checks|options|entries|docstring)"
)
_WORDS = re.compile(
    r"^[\s(\[<]*(?:\.\.\.|…)|^[\s(\[]*(?:unchanged|omitted|snip|etc|same|no changes?|as before)[\s.)\]*/]*$"
    rf"|^[\s(\[]*(?:the |all |keep |your )*(?:rest|remainder) of\b.{{0,30}}\b{_THING}\b"
    rf"|^[\s(\[]*(?:the |all |keep |your )*(?:existing|other|remaining|previous|original|more) (?:\w+ ){{0,2}}{_THING}\b"
    r"|\b(?:rest|everything else)\b.{0,40}\b(?:unchanged|same|as is|as before)\b"
    rf"|\b{_THING}\b.{{0,30}}\b(?:unchanged|omitted|the same|as before)\b|\bfor brevity\b|^[\s(\[]*same as (?:before|above)",
    re.I,
)


def is_elision(line: str) -> bool:
    line = line.strip()[:300]
    if line.rstrip(",") in ("...", "…") or line.endswith(("{ ... }", "{...}")):
        return True
    return bool((comment := _COMMENT.search(line)) and _WORDS.search(comment[1]))


def refuse_elision(old: str, new: str, what: str) -> None:
    """Refuse `new` if such a comment stands where `old` had code. One that displaces nothing is only a comment."""
    before, after = ([line.strip() for line in lines_of(text) if line.strip()] for text in (old, new))
    known = set(before)
    suspects = {line for line in set(after) if is_elision(line) and (line not in known or line == "...")}
    if not suspects:
        return
    matcher = SequenceMatcher(None, before, after, autojunk=len(before) > 2000)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        added = after[new_start:new_end]
        marker = next((line for line in added if line in suspects), None)
        if marker and _code_lines(before[start:end]) > _code_lines([line for line in added if line not in suspects]):
            raise Refused(f"`{marker}` would replace real code in {what}. Send it in full, with nothing left out.")
    marker = next((line for line in after if line in suspects and line not in known), None)
    if marker and _code_lines(before) > 2 * _code_lines([line for line in after if line not in suspects]):
        raise Refused(f"`{marker}` would replace real code in {what}. Send it in full, with nothing left out.")


def _code_lines(lines: list[str]) -> int:
    return sum(not line.startswith(("//", "#", "/*")) and line != "pass" for line in lines)
