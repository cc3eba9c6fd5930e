"""A statement as sentences, and a patch as lines of code. No grammar is needed, so any language will do."""

import re
from collections.abc import Iterator
from textwrap import shorten

from fixbench.languages.roles import DOCS

_FENCE = re.compile(r"\s*(```|~~~)")
_SAMPLE = re.compile(r"( {4}|\t)(?!\s*[*-] )|\s*(>>>|\$ |Traceback |goroutine \d)")
_BULLET = re.compile(r"\s*([*-]|\d+[.)-](?= )|#+ )")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!^\d\.) ")
_SCOPE = re.compile(r"^(\[[^\]]{1,30}\]:? ?|[\w./-]{1,30}(\([^)]{0,30}\))?!? ?: )+")
# A squashed message also lists what was done around the fix, in the same words as the fix itself.
_CHORE = re.compile(
    r"\b((unit)?test(s|ing|cases?)?|test_\w+|\w+_test|docs?|docstrings?|document\w*|change(log|s\.\w+)|readme|release notes?"
    r"|news\w*|\w*lint\w*|flake8|pep8|mypy|gofmt|ruff|pre-commit|coverage|typos?|chore|ci|review\w*|rebase|revert\w*"
    r"|(add|remove|update|fix)\w* (\w+ )?comments?)\b|^(style|merge|update \S+\.\w+$)",
    re.IGNORECASE,
)
_NOT_CODE = re.compile(r"//|#|/?\*|--|>>>|\.\.|:\w")
_REMARK = re.compile(r"\s(//|#)\s.*")
# Four plain words in a row are a docstring's, as a rule.
_PROSE = re.compile(r"\W*(\w+,? ){4}(?!.*([=({\[]|:$))")


def sentences(text: str) -> list[str]:
    """The prose, without code samples, scopes, chores and repeats. A title is kept even if it sounds like a chore."""
    title, _, body = text.strip().partition("\n")
    blocks = [[title], []]
    fenced = False
    for line in body.split("\n"):
        fenced ^= bool(_FENCE.match(line))
        is_prose = line.strip() and not (fenced or _FENCE.match(line) or _SAMPLE.match(line))
        if not is_prose or _BULLET.match(line):
            blocks.append([])
        if is_prose:
            blocks[-1].append(line)
    paragraphs = (" ".join(" ".join(block).split()) for block in blocks)
    first, *rest = (part.lstrip("*-# ") for paragraph in paragraphs for part in _SENTENCE_END.split(paragraph))
    kept = [first, *(part for part in rest if not is_chore(part))]
    return list({part.lower(): part for part in map(without_scope, kept) if part}.values())


def is_chore(sentence: str) -> bool:
    """By its start, since a long account of the fix may end with "and add tests"."""
    return bool(_CHORE.search(" ".join(sentence.split()[:12])))


def without_scope(sentence: str) -> str:
    """`keep the sign` for `fix(parser): keep the sign`."""
    return _SCOPE.sub("", sentence)


def code_lines(patch: str, sign: str) -> list[str]:
    """What the patch adds (`+`) or removes (`-`), without documents and comments."""

    def lines() -> Iterator[str]:
        in_docs = False
        for line in patch.split("\n"):
            if line.startswith("+++ "):
                in_docs = bool(DOCS.search(line[4:].strip('"\t').removeprefix("b/")))
            elif line.startswith(sign) and not line.startswith("--- ") and not in_docs:
                yield _REMARK.sub("", line[1:].strip())

    return [line for line in lines() if len(line) > 2 and not _NOT_CODE.match(line) and not _PROSE.match(line)]


def quoted(text: str) -> str:
    return f'"{shorten(text[:400], 120, placeholder=" ...")}"'
