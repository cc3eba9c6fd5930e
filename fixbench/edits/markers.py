"""The lines that mark a pair or a hunk, as models really write them. None may end up in a file as code."""

import re
from collections import Counter

from fixbench.edits.encoding import lines_of
from fixbench.edits.records import Refused
from fixbench.languages.syntax import Syntax

SEARCH = re.compile(
    r"\s*+(?:(?://|#) ?(?=<))?(<{3,}+|[-+*=>]{5,}+) *(?:SEARCH|(?<=<) ?(?i:search|original))[ :<>=-]*+\s*"
)
REPLACE = re.compile(
    r"\s*+(?:(?://|#) ?(?=>))?(>{3,}+|[-+*<]{5,}+) *(?:REPLACE|(?<=>>>>) ?(?i:replace|updated|end))[ :<>=-]*+\s*"
)
DIVIDER = re.compile(r"\s*+(={4,}+)(?: ?REPLACE)?\s*")
HUNK = re.compile(r"\s*+@+ ?-\d+(?:, ?\d+)? \+\d")
# What is left of a marker that lost its word, or that shares its line with code.
DAMAGED = re.compile(r"^\s*+(?:<{5,9}|>{5,9})(?:\s[^<>]*)?$|(?<![`\"'<>])(?:<{5,}+ ?SEARCH|>{5,}+ ?REPLACE)")
_OF_A_DIFF = re.compile(r"@@ |(?:---|\+\+\+?) (?:[ab]/|/dev/null)|diff --git |\*\*\* (?:Begin|End) Patch|```")
_MAY_MARK = re.compile(r"[-+*=<>`@]{2}|diff --git")
"""A quick first look: every line that the patterns above match has this."""


def marks_a_pair(line: str) -> bool:
    return bool(SEARCH.fullmatch(line) or REPLACE.fullmatch(line))


def refuse_markers(old: str, new: str, syntax: Syntax) -> None:
    """Outside a string or comment, no program has such a line."""

    def found(text: str) -> Counter[str]:
        return Counter(
            line.strip()
            for line in filter(_MAY_MARK.search, lines_of(text))
            if marks_a_pair(line) or DIVIDER.fullmatch(line) or DAMAGED.search(line) or _OF_A_DIFF.match(line)
        )

    if found(new) and (added := found(syntax.bare(new)) - found(syntax.bare(old))):
        raise Refused(f"`{next(iter(added))[:200]}` would be written into the file as code. Leave that line out.")
