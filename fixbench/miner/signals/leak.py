"""`statement_leaks_fix`: the statement tells what to change in the code, so the solver need not find the cause."""

import re
from collections.abc import Sequence

from fixbench.miner.signals.reading import code_lines, is_chore, quoted, sentences
from fixbench.miner.signals.subject import Subject

# Things done to code. The second kind can also be said of behaviour, as in "return an error for an empty list".
_EDITS = (
    "append|assign|bind|cache|call|cast|change|check|clear|clone|close|compare|compute|calculate|convert|cop(?:y|ie)|declare|decode"
    "|defer|delegate|dereference|encode|escape|extend|extract|guard|increment|initiali[sz]e|inline|iterate|lock|loop"
    "|modif(?:y|ie)|move|pass|reinitiali[sz]e|rename|reorder|replace|reset|reuse|rewrite|store|swap|switch|thread|track|use"
    "|verif(?:y|ie)|wrap"
)
_ACTIONS = "add|delete|drop|ignore|normali[sz]e|quote|remove|restore|return|set|skip|sort|split|strip|trim|validate"
# An order starts a clause. An announcement follows words such as "we now" or "this commit".
_ORDER = r"(?:^(?:\d[.)] )?|[:;,] |\b(?:so|and) )(?:(?:just|only|always|also|first|simply|instead,?|explicitly|do not|don't) ){0,3}"
_ANNOUNCEMENT = (
    r"\b(?:now|we|let's|i've|(?:this|the) (?:commit|patch|change|fix|pr)|(?:needs?|have|has|is) to)"
    r" (?:(?:now|just|only|also|first|simply|should|must|can|will|always) ){0,3}"
)


def _said(verbs: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{_ORDER}(?:{verbs})d?|{_ANNOUNCEMENT}(?:{verbs})(?:e?[sd])?) (?=(.{{0,200}}))", re.I)


_EDIT, _ACTION = _said(_EDITS), _said(_ACTIONS)
_MEANS = re.compile(
    r"(?<!ed )\bby (not |\w+ly )?(?!\w*(str|th)ing\b)\w+ing\b|\b(fixed|solved|resolved|avoided) by \w+ing\b"
    r"|\bto (fix|avoid|prevent|address|solve|resolve) (this|that|it)\b|\bthe (fix|solution) (is|was|would be)\b"
    r"|\bso (just|simply)\b|\b(add(s|ed|ing)?|missing|forg[eo]t\w*) (\S+ ){0,3}(call|check|guard|lock|mutex|return|break)\b"
    r"|\b(remove|drop|delete)[sd]? (the |an? )?(redundant|unnecessary|needless|extra|stray)\b"
    r"|\b(should|must) be (set|reset|called|copied|checked|closed|initiali[sz]ed|locked)\b",
    re.IGNORECASE,
)
# Symptoms are told this way too ("404 instead of 405"), so these count only beside a name that the fix brings in.
_HINT = re.compile(r"\b(instead|rather than|us(e[sd]?|ing)|call(s|ed|ing)?|should|must|needs?)\b", re.IGNORECASE)
# A reporter's steps are orders too, but to the reader.
_STEP = re.compile(r"\b(I|my|reproduc\w*|workaround|you)\b(?!'ve)", re.IGNORECASE)
_STEPS = re.compile(r"\b(steps?|reproduc\w*)\b", re.IGNORECASE)
_CODE_WORD = re.compile(r"\b(?:\w+(?=\()|(?=\w*(?:[a-z][A-Z]|_))\w+|(?<=`)\w+(?=`)|(?<=\w\.)\w{3,})")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_RUN = 4
_SHORTEST_LINE = 16


def leak(subject: Subject) -> str:
    return evidence(subject.task.problem_statement, subject.task.patch, subject.shown, subject.task.new_symbols)


def leaks_fix(text: str, patch: str, known: str) -> bool:
    return bool(evidence(text, patch, known))


def evidence(text: str, patch: str, known: str, hints: Sequence[str] = ()) -> str:
    """`known` is what the solver is shown anyway. To name what the `hints` name gives nothing away."""
    added, removed = code_lines(patch, "+"), code_lines(patch, "-")
    if line := _quoted_line(text, added, known):
        return f"It quotes a line that the fix adds: {quoted(line)}."
    sentence = _remedy(sentences(text), added, removed, known, " ".join(hints))
    return sentence and f"It says what to change: {quoted(sentence)}"


def _runs(text: str) -> set[tuple[str, ...]]:
    """Every few tokens in a row, so that spacing and line breaks do not matter."""
    tokens = _TOKEN.findall(text)
    return set(zip(*(tokens[start:] for start in range(_RUN)), strict=False))


def _quoted_line(text: str, added: list[str], known: str) -> str:
    said = _runs(text)
    code = (line for line in added if len(line) >= _SHORTEST_LINE and re.search(r"[(=]", line))
    lines = [(line, runs) for line in code if (runs := _runs(line.rstrip("{:;"))) and runs <= said]
    old = _runs(known) if lines else set()
    return next((line for line, runs in lines if not runs <= old), "")


def _stems(text: str) -> set[str]:
    """`round` and `even` for `RoundToEven`, so that prose and code can be compared."""
    return {word.lower().removesuffix("s")[:5] for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)}


def _remedy(prose: list[str], added: list[str], removed: list[str], known: str, hinted: str) -> str:
    before, after = (set(re.findall(r"\w+", "\n".join(lines))) for lines in (removed, added))
    # Which error is raised is behaviour.
    names = {name for name in before | after if not name.endswith(("Error", "Exception", "Warning"))}
    names -= set(re.findall(r"\w+", hinted))
    new = (names & after) - before - set(re.findall(r"\w+", known))
    stems = _stems(" ".join(names)) - _stems("the and for not with return self func def from")
    # A few words cannot dictate a long patch, unless they name its code.
    detailed = 2 * sum(len(sentence.split()) for sentence in prose) > len(added) + len(removed)
    has_steps = any(map(_STEPS.search, prose))
    for place, sentence in enumerate(prose):
        if is_chore(sentence) or _STEP.search(sentence) or (has_steps and sentence[0].isdigit()):
            continue
        named = names.intersection(_CODE_WORD.findall(sentence))
        edit, action = _EDIT.search(sentence), _ACTION.search(sentence)
        if (
            (_MEANS.search(sentence) and (named or detailed))
            or (edit and (named or (detailed and stems & _stems(sentence))))
            # In a title, these verbs say what is wanted.
            or (action and place and (named or (detailed and len(stems & _stems(action[1])) > 1)))
            or (named & new and _HINT.search(sentence))
        ):
            return sentence
    return ""
