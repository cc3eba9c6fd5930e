"""Guesses about a statement: that it says too little of the bug, or too much of the fix."""

import re

# Words that any fix's message may hold, and that say nothing of this one.
_EMPTY = re.compile(
    r"add(ed|ing|s)?|again|all|also|and?|are|a[st]|be|bug(fix|s)?|by|cases?|changes?|closes?|code|comments?|correct"
    r"|errors?|fix(e[ds]|ing)?|for|from|go|handl(e|ing)|improve|i[ns]|issues?|its?|minor|more|not|now|o[fn]|pr|problem"
    r"|regression|review|small|some|tests?|that|the|this|to|typo|unit|up|updated?|use|was|when|with"
)
# What a symptom or an expectation sounds like.
_SYMPTOM = re.compile(
    r"\b(when|if|unless|after|before|should|must|not|never|no longer|instead|only|always|allow\w*|reject\w*|missing|empty"
    r"|nil|none|panics?|crash\w*|lost|losing|drop\w*|fails?|ignor\w+|twice|support|add)\b|n't\b",
    re.IGNORECASE,
)
# What an account of the remedy sounds like.
_REMEDY = re.compile(
    r"\b(by \w+ing|us(e|es|ing) .*\b(instead|rather)|replac\w+ .*\b(with|by)|(mov|chang|switch)\w+ .*\b(to|into)"
    r"|now (us|call|check|set)\w*|(we|to) (need to |now |should |can )?(use|call|check|set)|clear|reset)\b",
    re.IGNORECASE,
)
_CODE_WORD = re.compile(r"\b[A-Za-z_]\w*(?=\()|\b\w*[a-z][A-Z]\w+|\b[A-Za-z]\w*_\w+|(?<=`)\w+(?=`)")
_FEWEST_WORDS = 2
_ENOUGH_WORDS = 7
_SHORTEST_LINE = 16


def is_vague(text: str) -> bool:
    """It has next to no words of its own, or few and no symptom among them."""
    prose = "\n".join(line for line in text.split("\n") if not re.match(r"\W+.*\btest", line, re.IGNORECASE))
    words = {word for word in re.findall(r"[^\W\d]\w+", prose.lower()) if not _EMPTY.fullmatch(word)}
    return len(words) < (_FEWEST_WORDS if _SYMPTOM.search(prose) else _ENOUGH_WORDS)


def leaks_fix(text: str, patch: str, known: str) -> bool:
    """It quotes a line that the fix adds and `known` lacks, or tells of a remedy and names the code that it takes."""
    added = (line[1:].strip() for line in patch.split("\n") if line.startswith("+") and not line.startswith("+++"))
    code = [line for line in added if not line.startswith(("//", "#", "*", "-")) and re.search(r"[(=]", line)]
    squeezed = "".join(text.split())
    quotable = (line for line in code if len(line) >= _SHORTEST_LINE and line not in known)
    if any("".join(line.rstrip("{:").split()) in squeezed for line in quotable):
        return True
    names = set(re.findall(r"\w+", "\n".join(re.sub(r'"[^"]*"|//.*|#.*', "", line) for line in code)))
    paragraphs = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
    return any(
        _REMEDY.search(paragraph) and names.intersection(_CODE_WORD.findall(paragraph)) for paragraph in paragraphs
    )
