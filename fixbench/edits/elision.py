"""Comments such as `// ... rest unchanged`, which would take the place of real code."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from itertools import groupby

from fixbench.edits.encoding import lines_of
from fixbench.edits.records import Refused

_COMMENT = re.compile(r"(?:^|[\s{(])(?://+|#+|/\*+|<!--)(.*)")
_DOCSTRING = re.compile(r'""".*?"""', re.S)
_THING = (
    r"(?:code|functions?|methods?|fields?|logic|implementation|body|file|class|cases?|imports?|content|lines|members"
    r"|declarations|constants|struct|definitions|attributes|checks|options|entries|docstring)"
)
_LEAD = r"^[\s(\[<]*(?:the |all |keep |your )*"
_WORDS = re.compile(
    rf"{_LEAD}(?:\.\.\.|…|same as (?:before|above))"
    rf"|{_LEAD}(?:unchanged|omitted|snip|etc|same|no changes?|as before)[\s.)\]*/]*$"
    rf"|{_LEAD}(?:rest|remainder) of\b.{{0,30}}\b{_THING}\b"
    rf"|{_LEAD}(?:existing|other|remaining|previous|original|more) (?:\w+ ){{0,2}}{_THING}\b"
    r"|\b(?:rest|everything else)\b.{0,40}\b(?:unchanged|same|as is|as before)\b"
    rf"|\b{_THING}\b.{{0,30}}\b(?:unchanged|omitted|the same|as before)\b|\bfor brevity\b",
    re.I,
)


def is_elision(line: str) -> bool:
    line = line.strip()[:300]
    if line.rstrip(",") in ("...", "…") or line.endswith(("{ ... }", "{...}")):
        return True
    return bool((comment := _COMMENT.search(line)) and _WORDS.search(comment[1]))


def refuse_elision(old: str, new: str, what: str) -> None:
    """Refuse `new` if such a comment stands where `old` had code. One that displaces nothing is only a comment."""
    before, after = (
        [line.strip() for line in lines_of(_DOCSTRING.sub('""', text)) if line.strip()] for text in (old, new)
    )
    suspects = {line for line in Counter(after) - Counter(before) if is_elision(line)}
    if not suspects:
        return
    opcodes = SequenceMatcher(None, before, after, autojunk=len(before) > 5000).get_opcodes()
    gaps = [(before[start:end], after[at:to], 1) for tag, start, end, at, to in opcodes if tag == "replace"]
    for lost, added, factor in [*gaps, (before, after, 2)]:
        marker = next((line for line in added if line in suspects), None)
        code = [line for line in added if line not in suspects]
        if marker and (
            _code_lines(lost) > factor * _code_lines(code) or (factor == 1 and _displaces(marker, lost, code))
        ):
            raise Refused(f"`{marker}` would replace real code in {what}. Send it in full, with nothing left out.")


def is_quotation(block: str, text: str) -> bool:
    """Whether a block only repeats the file, perhaps with gaps and remarks."""
    runs = [_plain(run) for gap, run in groupby(lines_of(block), is_elision) if not gap]
    whole, lines = _quotable(text)
    return "delete:" not in block and all(lines.issuperset(run.split("\n")) and run in whole for run in runs)


@lru_cache(maxsize=1)
def _quotable(text: str) -> tuple[str, frozenset[str]]:
    whole = _plain(lines_of(text))
    return whole, frozenset(whole.split("\n"))


def _plain(lines: Iterable[str]) -> str:
    code = (re.split(r"(?:^|\s)(?://|# )", line, maxsplit=1)[0].strip() for line in lines)
    return "".join(f"\n{line}" for line in code if line) + "\n"


def _displaces(marker: str, lost: list[str], code: list[str]) -> bool:
    """A marker too terse to be a real comment is an elision if any line is gone and not just changed."""
    terse = marker != "..." and len(re.findall(r"\w+", marker)) <= 3
    return terse and any(_code_lines([line]) and not get_close_matches(line, code[:50], 1, 0.5) for line in lost[:50])


def _code_lines(lines: list[str]) -> int:
    return sum(not line.startswith(("//", "#", "/*")) and line != "pass" for line in lines)
