"""Commit messages: whether one reads as a bug fix, and the problem statement that it gives."""

import re
from collections.abc import Callable, Collection

_FAULT = (
    r"\b(hot|bug)?fix(e[sd]|ing)?\b|\bbugs?\b|\bregressions?\b|\bpanic(s|ked|king)?\b|\bcrash(e[sd]|ing)?\b"
    r"|\bincorrect(ly)?\b|\bwrong(ly)?\b|\bbroken\b|\bdeadlock|\brace condition|\bdata race|\binfinite (loop|recursion)"
)
_SUBJECT = re.compile(
    _FAULT
    + r"|\bcorrect(s|ed|ly)?\b|\bproperly\b|\b(prevent|disallow|reject)s?\b|\b(do not|don't)\b|\boverflow|\bleaks?\b",
    re.IGNORECASE,
)
_BODY = re.compile(_FAULT + r"|\b(close[sd]?|resolve[sd]?):? +(\S*#\d|http)", re.IGNORECASE)
_OTHER_KIND = re.compile(r"(feat|feature|docs?|chore|style|tests?|ci|build|refactor|perf)(\(.*?\))?!?:|Revert \"", re.I)
# Housekeeping that a message also calls a fix, and the unticked boxes of a pull request's template.
_NOISE = re.compile(
    r"\bfix(e[sd]|ing)?:? +(an? |the |some |up )?(typos?|comments?|lint\w*|docs?|spelling|whitespace|gofmt|tests?)\b"
    r"|\b(typo|spelling|grammar|formatting|lint\w*|docs?) fix(es)?\b"
    r"|^\s*[-*] \[ \].*|<!--.{0,2000}?-->",
    re.IGNORECASE | re.MULTILINE,
)
_MERGE_LINE = re.compile(
    r"^Merge (pull request|(remote-tracking )?branch(es)?|tag|commit|\w+ into) .*|^Merged in \S+.*", re.M
)
_TRAILER = re.compile(
    r"^[ \t]*([\w-]+-(by|to|on|id|with)|cc|committer|author|refs?|bug|issue|pr-url|fixes|closes|resolves):[ \t]*"
    r"(?P<value>.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_BOILERPLATE = re.compile(
    r"^[ \t]*(\(cherry picked from commit \w+\)|This reverts commit \w+\.?|See merge request \S+|git-svn-id: .*|-{5,})[ \t]*$"
    r"|^(# )?Conflicts:\n(#?[ \t]+\S.*\n?)+|<!--(?s:.{0,2000}?)-->",
    re.MULTILINE,
)
_FORGES = r"github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|[\w.-]*googlesource\.com"
_NUMBER = r"(?<![\w&/'\"`])(?:[\w.-]+/[\w.-]+)?(?:#|GH-|gh-)[1-9]\d{0,5}\b"
_VERB = (
    r"(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related to|updates?|for|in|from)\b:?[ \t]*)?"
)
_NOUN = r"(?:\b(?:issues?|pr|pull request|bug)\b[ \t]*)?"
_HASH = re.compile(r"(?<![\w/'\"`-])[0-9a-f]{7,40}(?![\w'\"`-])")
_ADDRESS = re.compile(r" ?<[\w.+\[\]-]+@[\w.-]+\.\w+>")


def own_message(message: str) -> str:
    """Without the line that git or a forge wrote for a merge: a branch's name is not a message."""
    return _MERGE_LINE.sub("", message.replace("\r\n", "\n")).strip()


def reads_as_fix(message: str) -> bool:
    subject, _, body = _NOISE.sub("", own_message(message)).partition("\n")
    return not _OTHER_KIND.match(subject) and bool(_SUBJECT.search(subject) or _BODY.search(body))


def statement(message: str, url: str, commits_among: Callable[[set[str]], Collection[str]]) -> str:
    """The message without what would lead to the real fix or name its authors.

    Hex words are often a bug's own data, so only those that `commits_among` knows are taken for hashes.
    """
    text = _BOILERPLATE.sub("", own_message(message))
    text = _TRAILER.sub(lambda line: line[0] if _is_prose(line) else "", text)
    own_host = re.match(r"\w+://(?:[^@/]*@)?([^/:]+)", url)
    hosts = _FORGES + (f"|{re.escape(own_host[1])}" if own_host else "")
    link = rf"<?https?://(?:www\.)?(?:{hosts})[:/][^\s)>\]]*(?<![.,;])>?|\b(?:{hosts})/\S+/(?:pull|issues|commit)/\w+"
    text = re.sub(rf"\[([^\]\n]*)\]\((?:{link})\)", r"\1", text)
    reference = f"(?:{_NUMBER}|{link})"
    several = rf"{reference}(?:[ \t]*(?:,|and|&)?[ \t]*{reference})*"
    # "Fixes #1" goes whole where it stands alone; within a sentence, only the reference does.
    text = re.sub(rf"(?i)[ \t]*[(\[]{_VERB}{_NOUN}{several}[)\]]", "", text)
    text = re.sub(rf"(?im)(^[ \t*-]*|(?<=[.!]) +|, *){_VERB}{_NOUN}{several}[ \t]*(\.|$)", "", text)
    text = re.sub(rf"[ \t]*{several}", "", text)
    hashes = commits_among(set(_HASH.findall(text)))
    text = _HASH.sub(lambda word: "" if word[0] in hashes or len(word[0]) == 40 else word[0], text)
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]|(?<= )\( *\)", "", _ADDRESS.sub("", text))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE)).strip()


def _is_prose(trailer: re.Match[str]) -> bool:
    """`Bug: the list is lost` says something; `Bug: 123` and `Signed-off-by: A B C` do not."""
    return trailer[1].lower() in ("bug", "issue", "fixes", "resolves") and len(trailer["value"].split()) > 2
