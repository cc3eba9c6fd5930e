"""Guesses about a statement: that it says too little of the bug, or too much of the fix."""

import re

from fixbench.miner.signals.subject import Subject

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
# What an account of the remedy sounds like: an edit ordered or announced ("so copy", "we now check"), or a means.
_REMEDY = re.compile(
    r"(^\W*|[:;,] |\b(we|now|just|so|first|should|must|commit|patch|change|fix) )"
    r"(append|assign|call|check|clear|close|compare|convert|copy|escape|initiali[sz]e|lock|move|pass|raise|remove"
    r"|replace|reset|return|set|skip|sort|store|track|use|wrap)s?\b"
    r"|\b(by \w+ing|to (fix|avoid|prevent|address|solve) (this|that)|the (fix|solution) is|needs? to"
    r"|(adds?|missing) (\w+ ){0,2}(call|check|guard|lock|return))\b",
    re.IGNORECASE,
)
# Symptoms are told this way too ("404 instead of 405"), so it counts only beside a name from the patch.
_CONTRAST = re.compile(r"\b(instead|rather than)\b", re.IGNORECASE)
# A squashed message also lists what was done around the fix, in the same words as a remedy.
_CHORE = re.compile(r"\b(tests?|docs?|documentation|changelog|lint\w*|readme|comments?|chore|ci)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n\s*(?:\n|[*-] )")
_CODE_WORD = re.compile(r"\b[A-Za-z_]\w*(?=\()|\b\w*[a-z][A-Z]\w+|\b[A-Za-z]\w*_\w+|(?<=`)\w+(?=`)|(?<=\w\.)\w+")
_FEWEST_WORDS = 2
_ENOUGH_WORDS = 7
_SHORTEST_LINE = 16


def leak(subject: Subject) -> str:
    leaks = leaks_fix(subject.task.problem_statement, subject.task.patch, subject.shown)
    return "It says what to change." if leaks else ""


def vagueness(subject: Subject) -> str:
    return "It names no symptom." if is_vague(subject.task.problem_statement) else ""


def is_vague(text: str) -> bool:
    """It has next to no words of its own, or few and no symptom among them."""
    prose = "\n".join(line for line in text.split("\n") if not re.match(r"\W+.*\btest", line, re.IGNORECASE))
    words = {word for word in re.findall(r"[^\W\d]\w+", prose.lower()) if not _EMPTY.fullmatch(word)}
    return len(words) < (_FEWEST_WORDS if _SYMPTOM.search(prose) else _ENOUGH_WORDS)


def leaks_fix(text: str, patch: str, known: str) -> bool:
    """It quotes a line that the fix adds and `known` lacks, or tells of a remedy in enough detail to write it."""
    changes = [line for line in patch.split("\n") if line.startswith(("+", "-")) and line[:3] not in ("+++", "---")]
    added = [line[1:].strip() for line in changes if line.startswith("+")]
    return _quotes(text, added, known) or _tells_remedy(text, [line[1:] for line in changes])


def _quotes(text: str, added: list[str], known: str) -> bool:
    code = (line for line in added if not line.startswith(("//", "#", "*", "-")) and re.search(r"[(=]", line))
    quotable = (line for line in code if len(line) >= _SHORTEST_LINE and line not in known)
    squeezed = "".join(text.split())
    return any("".join(line.rstrip("{:").split()) in squeezed for line in quotable)


def _tells_remedy(text: str, changed: list[str]) -> bool:
    code = [bare for line in changed if (bare := re.sub(r"//.*|#.*", "", line).strip())]
    names = set(re.findall(r"\w+", "\n".join(code)))
    # A set, because a squashed message repeats its subject.
    sentences = {" ".join(part.split()) for part in _SENTENCE_END.split(text) if not _CHORE.search(part)}
    # A few words cannot dictate a long patch, unless they name its code.
    detailed = sum(len(sentence.split()) for sentence in sentences) > len(code)
    if detailed and any(_REMEDY.search(sentence) for sentence in sentences):
        return True
    naming = (sentence for sentence in sentences if names.intersection(_CODE_WORD.findall(sentence)))
    return any(_REMEDY.search(sentence) or _CONTRAST.search(sentence) for sentence in naming)
