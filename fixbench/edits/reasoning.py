"""A model's reasoning holds drafts, and is no part of its answer."""

import re
from bisect import bisect
from collections.abc import Iterator

_NAME = "(?:think|thinking|thought|reasoning|seed:think)"
_OPENING = re.compile(rf"\s*(?:<{_NAME}>|\[THINK\]|<\|channel\|>analysis)", re.I)
_TAG = re.compile(
    rf"(?P<open>^[ \t]*<{_NAME}>)|(?<![`\"'])(?:</{_NAME}>|\[/THINK\]|<\|channel\|>final<\|message\|>)", re.I | re.M
)
_FENCE = re.compile(r"(?:^[ \t]*+|(?<=>))(`{3,}+)[^`\n]*$", re.M)
_UNFENCED_CODE = re.compile(r"\s*(?://|#) ?file:")


def answer(reply: str) -> str:
    """`reply` less its reasoning, even where only the closing tag is left of that. Such tags inside code stay."""
    reply = reply.removeprefix("\ufeff").replace("\r\n", "\n")
    if _UNFENCED_CODE.match(reply):
        return reply
    fences = list(_fences(reply))
    kept: list[str] = []
    position, thinking = 0, bool(_OPENING.match(reply))
    for tag in _TAG.finditer(reply):
        seen = bisect(fences, tag.start())
        in_code = (seen - bisect(fences, position - 1)) % 2 == 1
        if tag["open"]:
            if not in_code and not thinking:
                kept.append(reply[position : tag.start()])
                position, thinking = tag.start(), True
            continue
        # Reasoning may leave a fence open. It shows in that the fences after its end pair up.
        later = len(fences) - seen
        if in_code and (later % 2 or not (later or thinking)):
            continue
        if thinking or not position:
            position, thinking = tag.end(), False
    return "".join(kept) + ("" if thinking else reply[position:])


def _fences(reply: str) -> Iterator[int]:
    """Where the fences are, less those inside a longer one."""
    opened = 0
    for match in _FENCE.finditer(reply):
        if len(match[1]) >= opened:
            opened = 0 if opened else len(match[1])
            yield match.start()
