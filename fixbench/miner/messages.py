"""Commit messages: whether one may be a bug fix's, and the problem statement that it gives."""

import re
from collections.abc import Callable, Collection

from fixbench.tasks.mirror import Mirror

# Patterns for lower-case text, each under a stem that it contains. Looking for the stem first is twenty times quicker.
_FAULTS = {
    "fix": r"(hot|bug)?fix(e[sd]|ing)?",
    "bug": r"bugs?",
    "regression": r"regressions?",
    "panic": r"panic(s|ked|king)?",
    "crash": r"crash(e[sd]|ing)?",
    "incorrect": r"incorrect(ly)?",
    "wrong": r"wrong(ly)?",
    "broken": r"broken",
    "deadlock": r"deadlock\w*",
    "race": r"race conditions?|data races?",
    "infinite": r"infinite (loop|recursion)s?",
}
_IN_SUBJECT = _FAULTS | {
    "correct": r"correct(s|ed|ly)?",
    "properly": r"properly",
    "prevent": r"prevents?",
    "disallow": r"disallows?",
    "reject": r"rejects?",
    "do": r"do not|don't",
    "overflow": r"overflow\w*",
    "leak": r"leaks?",
}
_IN_BODY = _FAULTS | {"close": r"close[sd]?:? +(\S*#\d+|https?)", "resolve": r"resolve[sd]?:? +(\S*#\d+|https?)"}
_OTHER_KIND = re.compile(r"(feat|feature|docs?|chore|style|tests?|ci|build|refactor|perf)(\(.*?\))?!?:|revert \"")
# `[SHOP-12]`, `SHOP-12:`, `#12` or `cart:` before the subject's own words.
_PREFIX = re.compile(r"(\W*(\[[^\]]{0,40}\]|[a-z]*[-#]\d+\b|[\w./()-]{1,40}:(?=\s))){0,3}\W*")
_TICKET = re.compile(r"^\W*(\[[^\]]{0,40}\]|[a-z]*[-#]\d+\b)\W*")
_OTHER_WORK = re.compile(
    r"(add(s|ed|ing)?(?! (an? )?(missing|check|guard|validation|workaround))|implement\w*|introduc\w+|new|initial|feat\w*"
    r"|refactor\w*|renam\w+|mov(e[sd]?|ing)|extract\w*|split|simplif\w+|clean\w*|tidy|(re)?format\w*|moderni[sz]\w+"
    r"|optimi[sz]\w+|speed|bump\w*|upgrad\w+|migrat(e[sd]?|ing)|release|prepare|version|v?\d+\.\d+|revert\w*|undo|merge"
    r"|drop\w* (support|python)|deprecat\w+|remov\w+ (unused|dead|deprecated|obsolete|support)|docs?|document\w*"
    r"|(tests?|lint\w*|typos?|style|chore|ci|build|perf)(?=$|[:(!]))\b"
)
# Housekeeping that a message also calls a fix, and the unticked boxes of a pull request's template.
_NOISE = re.compile(
    r"\bfix(e[sd]|ing)?:? +(an? |the |some |up )?(typos?|comments?|lint\w*|docs?|spelling|whitespace|gofmt|tests?)\b"
    r"|\b(typo|spelling|grammar|formatting|lint\w*|docs?) fix(es)?\b"
    r"|^\s*[-*] \[ \].*|<!--.{0,2000}?-->"
)
_MERGE_LINE = re.compile(
    r"^Merge (pull request|(remote-tracking )?branch(es)?|tag|commit|\w+ into) .*|^Merged in \S+.*", re.M
)
_TRAILER = re.compile(
    r"^[ \t]*([\w-]+-(by|to|on|id|with)|cc|committer|author|refs?|bug|issue|pr-url|fixes|closes|resolves):[ \t]*"
    r"(?P<value>.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_ABOUT_ISSUES = ("bug", "issue", "fixes", "closes", "resolves")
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
    message = message.replace("\r\n", "\n")
    return (_MERGE_LINE.sub("", message) if "Merge" in message else message).strip()


def reads_as_fix(message: str) -> bool:
    subject, _, body = own_message(message).lower().partition("\n")
    return not _OTHER_KIND.match(subject) and (_says(subject, _IN_SUBJECT) or _says(body, _IN_BODY))


def may_be_fix(message: str) -> bool:
    """Many fixes only describe themselves, as "Handle an empty list" does. So all pass that name no other work."""
    subject = own_message(message).lower().partition("\n")[0][:300]
    if not subject or _OTHER_KIND.match(_TICKET.sub("", subject)):
        return False
    prefix = _PREFIX.match(subject)
    words = subject[prefix.end() if prefix else 0 :]
    return not (_OTHER_WORK.match(words) or _NOISE.match(words)) or reads_as_fix(message)


def _says(text: str, patterns: dict[str, str]) -> bool:
    lines = ((stem, line) for stem in patterns if stem in text for line in text.split("\n") if stem in line)
    return any(re.search(rf"\b({patterns[stem]})\b", _NOISE.sub("", line)) for stem, line in lines)


def without_trailers(message: str) -> str:
    """The message without the names and addresses of people. What it says of issues stays."""
    text = _without(message, lambda line: not (_is_prose(line) or line[1].lower() in _ABOUT_ISSUES))
    return re.sub(r"\n{3,}", "\n\n", _ADDRESS.sub("", text)).strip()


def _without(message: str, unwanted: Callable[[re.Match[str]], bool]) -> str:
    return _TRAILER.sub(lambda line: "" if unwanted(line) else line[0], _BOILERPLATE.sub("", own_message(message)))


def statement(message: str, url: str, commits_among: Callable[[set[str]], Collection[str]]) -> str:
    """The message without what would lead to the real fix or name its authors.

    Hex words are often a bug's own data, so only those that `commits_among` knows are taken for hashes.
    """
    text = _without(message, lambda line: not _is_prose(line))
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


def commits_in(mirror: Mirror, words: set[str]) -> set[str]:
    if not words:
        return set()
    asked = sorted(words)
    kinds = mirror.git("cat-file", "--batch-check=%(objecttype)", data="\n".join(asked).encode() + b"\n")
    return {word for word, kind in zip(asked, kinds.splitlines(), strict=True) if kind == b"commit"}


def _is_prose(trailer: re.Match[str]) -> bool:
    """`Bug: the list is lost` says something; `Bug: 123` and `Signed-off-by: A B C` do not."""
    if trailer.start() == 0:
        return True  # The subject, as in `refs: fix the lookup`.
    return trailer[1].lower() in ("bug", "issue", "fixes", "resolves") and len(trailer["value"].split()) > 2
