"""The issues and pull requests that a message names."""

import re
from dataclasses import dataclass
from typing import Literal

_PATH = r"\w[\w.-]*(?:/\w[\w.-]*)+?"
_REFERENCE = re.compile(
    rf"https?://(?:www\.)?(?P<host>[\w.-]+)(?::\d+)?/(?P<place>{_PATH})(?:/-)?"
    r"/(?P<kind>issues|work_items|pull|merge_requests)/(?P<id>[1-9]\d{0,8})\b(?:#[\w-]+)?"
    rf"|(?<![\w&/'\"`.-])(?:(?P<path>{_PATH})|issue ?)?(?P<sign>#|!|gh-|(?<=issue ))(?P<number>[1-9]\d{{0,8}})\b",
    re.IGNORECASE,
)
# Each is matched against the end of what comes before a reference.
_CLOSING = re.compile(
    r"\b(fix(e[sd]|ing)?|(clos|resolv)(e[sd]?|ing))\b:?\s*(for )?((issue|bug)s?:? *)?(\[[^\]]*\]\(|[<\[(])?\Z", re.I
)
_DENIED = re.compile(r"(\bnot|n't|\bpartially|\bpartly) (\w+ )?\Z", re.I)
_LISTED = re.compile(r"[ ,]*(and |& )?(issue )?", re.I)
_MERGED = re.compile(r"(^Merge pull request|^See merge request|^PR-URL:) *\Z", re.I | re.M)
_ASIDE = re.compile(
    r"\b(see|cf|related|relates|similar|(un)?like|since|after|introduced|caused|regress\w+|follow.?up|part of)\b", re.I
)
_COMMENT = re.compile(r"<!--.*?-->", re.S)

Role = Literal["closes", "merges", "mentions"]


@dataclass(frozen=True)
class Link:
    path: str
    """The repository, as OWNER/NAME."""
    number: int
    role: Role
    """`merges` is the pull request that brought the commit in, or what looks like one."""
    is_request: bool = False
    """Its spelling says that it is no issue. On GitHub, `#N` may be either."""


def links_in(message: str, host: str, path: str) -> list[Link]:
    """Those on the repository's own host. One that is named in passing ("see #3") is about another bug."""
    text, links, end = _COMMENT.sub("", message), [], 0
    role: Role | None = None
    for found in _REFERENCE.finditer(text):
        before = text[max(0, found.start() - 80) : found.start()]
        if _MERGED.search(before) or _ends_subject(text, found):
            role = "merges"
        elif closing := _CLOSING.search(before):
            role = None if _DENIED.search(before[: closing.start()]) else "closes"
        elif not (end and _LISTED.fullmatch(text, end, found.start())):
            role = None if _ASIDE.search(re.split(r"\n|\. ", before)[-1]) else "mentions"
        end, place = found.end(), found["place"] or found["path"] or path
        if role and (not found["host"] or found["host"].lower() == host or (not host and place == path)):
            is_request = found["sign"] == "!" or found["kind"] in ("pull", "merge_requests")
            links.append(Link(place, int(found["id"] or found["number"]), role, is_request))
    return list(dict.fromkeys(links))


def _ends_subject(text: str, found: re.Match[str]) -> bool:
    """As a squash merge's `(#N)` does. A backport has two."""
    before, rest = text[: found.start()], text[found.end() :].partition("\n")[0]
    is_bracketed = before.endswith("(") and not before.endswith("](")
    return "\n" not in before and is_bracketed and bool(re.fullmatch(r"\)( ?\([#!]\d+\))*\s*", rest))
