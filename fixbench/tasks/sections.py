"""A patch -> its commits, each a list of sections, one for a file.

Only headers are read here. unidiff gives up on a whole patch at its first bad hunk, so it gets the hunks later,
and only those that are applied.
"""

import codecs
import os
import posixpath
import re
from dataclasses import dataclass, field
from itertools import islice

from unidiff.constants import DEV_NULL, RE_HUNK_HEADER

from fixbench.errors import FixbenchError

_COMMIT = re.compile(r"(From|commit) [0-9a-f]{7,64}\b|[0-9a-f]{7,64} ")
_FACT = re.compile(r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|index) (.+)")
_QUOTED = re.compile(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\["\\abfnrtv])*"')
_STAMP = re.compile(r"\t| \d{4}-\d\d-\d\d \d\d:| \((?:revision \d+|working copy|nonexistent)\)")
# How `diff -N` and Subversion mark the side on which a file is absent.
_ABSENT = re.compile(r"1970-01-01|1969-12-31|Jan +0?1 [\d:]{8} 1970|\((nonexistent|revision 0)\)")
_MOST_SPACES = 64


class PatchError(FixbenchError):
    """A patch does not apply."""


@dataclass
class Section:
    old: str
    new: str
    """Both as the patch spells them, until `strip_prefixes` makes them paths in the tree."""
    from_git: bool = False
    crlf: bool = False
    """Its header ends in CRLF, so an editor or a shell has added a CR to each line."""
    creates: bool = False
    deletes: bool = False
    facts: dict[str, str] = field(default_factory=dict)
    """git's extended header, such as `new mode` and `rename from`."""
    hunks: list[list[str]] = field(default_factory=list)
    """The rows of each, from its `@@` on."""
    binary: list[str] | None = None
    """The rows of a binary patch. There are none where the patch says only that the files differ."""

    @property
    def moves(self) -> bool:
        return "rename from" in self.facts or "copy from" in self.facts

    @property
    def blob_ids(self) -> tuple[str, str]:
        """Of the file before and after: abbreviated, or empty."""
        old, _, new = self.facts.get("index", "").partition(" ")[0].partition("..")
        return old, new


def read_commits(patch: str) -> list[list[Section]]:
    """A plain diff is one commit. Messages, diffstats, signatures and Markdown fences are passed over."""
    rows = _rows(patch)
    commits: list[list[Section]] = [[]]
    section: Section | None = None
    body: list[str] | None = None
    in_mail = False
    numbered = enumerate(rows)
    for number, raw in numbered:
        row = raw.removesuffix("\r")
        if row.startswith("diff --git "):
            section, body, in_mail = Section(*_two_names(row[11:], " "), from_git=True, crlf=row != raw), None, False
            commits[-1].append(section)
        elif in_mail:
            in_mail = row != "---"
        elif row.startswith("--- ") and _is_header(header := rows[number : number + 3], section, body):
            if not (section and _restates(header, section)):
                section = Section("", "", crlf=row != raw)
                commits[-1].append(section)
            _read_names(header, section)
            body = None
            next(numbered)
        elif row.startswith("@@"):
            if not section:
                raise PatchError(f"The hunk at line {number + 1} of the patch has no `--- ` and `+++ ` lines above it.")
            section.hunks.append(body := [row])
        elif section and body is not None and (row[:1] in " +-\\" or (body is section.binary and " " not in row)):
            body.append(row if section.crlf else raw)
        elif section and body is section.binary and body == [""]:
            body[0] = row
        elif commit := _COMMIT.match(row):
            section, body, in_mail = None, None, commit[1] == "From"
            commits.append([])
        elif stub := re.fullmatch(r"Binary files (.+) differ", row):
            names = _two_names(stub[1], " and ")
            if not (section and section.from_git and not section.hunks and section.binary is None):
                commits[-1].append(section := Section(*names))
            section.binary, section, body = [], None, None
        elif section and row == "GIT binary patch":
            section.binary = body = [""]
        elif section and not section.hunks and (fact := _FACT.fullmatch(row)):
            section.facts[fact[1]] = _unquoted(fact[2])
            section.creates |= fact[1] == "new file mode"
            section.deletes |= fact[1] == "deleted file mode"
        elif row.startswith(("diff --cc ", "diff --combined ")):
            raise PatchError("The patch is the combined diff of a merge. Make it against one parent.")
        else:
            body = None
    if not any(commits):
        raise PatchError("The patch holds no unified diff. Send the output of `git diff` or `diff -u`.")
    return [commit for commit in commits if commit]


def _rows(patch: str) -> list[str]:
    """Without what a terminal, an editor or a Markdown list has added."""
    if re.search(r"^\x1b\[1?m?(diff|---) ", patch, re.MULTILINE):
        patch = re.sub(r"\x1b\[[\d;]*m", "", patch)
    indent = min(re.findall(r"^([ \t]*)(?:@@ -\d|diff --git )", patch, re.MULTILINE), key=len, default="")
    return [row.removeprefix("\ufeff").removeprefix(indent) for row in patch.lstrip().removesuffix("\n").split("\n")]


def _is_header(rows: list[str], section: Section | None, hunk: list[str] | None) -> bool:
    """A hunk can end in two rows that look like a header, when it turns `-- a` into `++ b`."""
    if len(rows) < 3 or not rows[1].startswith("+++ ") or not rows[2].startswith("@@"):
        return False
    if not (section and hunk and (counts := RE_HUNK_HEADER.match(hunk[0]))):
        return True
    held = [sum(row[:1] not in (other, "\\") for row in hunk[1:]) for other in "+-"]
    if [counts[2] or "1", counts[4] or "1"] != [str(count + 1) for count in held]:
        return True
    old, new = (_name(row) for row in rows[:2])
    return not section.from_git and (DEV_NULL in (old, new) or posixpath.basename(old) == posixpath.basename(new))


def _restates(header: list[str], section: Section) -> bool:
    """Whether these `---` and `+++` rows belong to the `diff --git` above them."""
    named = {posixpath.basename(_name(row)) for row in header[:2]}
    is_same = section.moves or not named.isdisjoint(map(posixpath.basename, (section.old, section.new)))
    return section.from_git and not section.hunks and (is_same or not section.facts.keys() - {"index"})


def _read_names(header: list[str], section: Section) -> None:
    old, new = _name(header[0]), _name(header[1])
    section.creates |= old == DEV_NULL or (header[2].startswith("@@ -0,0 ") and bool(_ABSENT.search(_stamp(header[0]))))
    section.deletes |= new == DEV_NULL or (" +0,0 @@" in header[2] and bool(_ABSENT.search(_stamp(header[1]))))
    if not section.from_git or DEV_NULL not in (old, new):
        section.old, section.new = old, new


def _stamp(row: str) -> str:
    return row[found.start() :] if (found := _STAMP.search(row, 4)) else ""


def _name(row: str) -> str:
    return _unquoted(row[4:].removesuffix(stamp := _stamp(row)).rstrip("\r" if stamp[:1] == "\t" else " \r"))


def _unquoted(name: str) -> str:
    if not _QUOTED.fullmatch(name):
        return name
    return os.fsdecode(codecs.escape_decode(name[1:-1].encode(errors="surrogateescape"))[0])


def _two_names(text: str, separator: str) -> tuple[str, str]:
    """Names may hold the separator, so the cut is the one after which they end most alike."""
    cuts = islice(re.finditer(separator, text), _MOST_SPACES)
    pairs = [(_unquoted(text[: cut.start()]), _unquoted(text[cut.end() :])) for cut in cuts]
    return max(pairs, key=lambda pair: len(shared_end(*pair)), default=(text, text))


def shared_end(old: str, new: str) -> str:
    """`pkg/x` for `a/pkg/x` and `b/pkg/x`."""
    return "/".join(os.path.commonprefix([name.split("/")[::-1] for name in (old, new)])[::-1])  # noqa: RUF071 (of lists)
