"""The line that says which file a block is for."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

_SUFFIXES = (
    "go|py|pyi|pyx|c|h|cc|cpp|s|rs|js|ts|java|sh|sql|proto|md|rst|txt|json|yaml|yml|toml|cfg|ini|html|css|xml|tmpl|mod"
)
_MODE = r"(?: *\((?P<mode>[^()]{1,40})\))?"
_STRICT = re.compile(r"(?:(?://|#|--) ?)?file: (?P<path>[^\s`*\"'][^`*\"]*?)(?: \((?P<mode>whole|new)\))?")
_LABELLED = re.compile(
    r"(?:(?:new|updated|modified|fixed) )?(?:file|file ?name|file ?path|path) ?[:=] ?"
    rf"(?P<path>[^\s()]+){_MODE}(?: [-\u2013\u2014] .*)?",
    re.I,
)


class Tag(NamedTuple):
    path: str
    mode: Literal["", "whole", "new"]
    style: Literal["strict", "labelled", "bare"]


def _path(suffixes: Sequence[str]) -> str:
    return rf"[\w./\\@+-]+\.(?:{'|'.join([_SUFFIXES, *suffixes])})"


def read_tag(line: str, suffixes: Sequence[str] = ()) -> Tag | None:
    """`suffixes` are those of the task's language, which also mark a bare word as a path."""
    line = line.strip()
    if len(line) > 400:
        return None
    if (match := _STRICT.fullmatch(line)) and (match["mode"] or _is_path(match["path"])):
        return Tag(match["path"], _mode(match["mode"]), "strict")
    plain = re.sub(r"[`*\"']|^(?:<!--|\d+\. )|-->$|\*/$", "", line).lstrip("/#->;=<[ \t").rstrip(":=->] \t")
    if (match := _LABELLED.fullmatch(plain)) and _is_path(match["path"]):
        return Tag(match["path"], _mode(match["mode"]), "labelled")
    if match := re.fullmatch(rf"(?P<path>{_path(suffixes)})(?::\d+(?:-\d+)?)?{_MODE}", plain):
        return Tag(match["path"], _mode(match["mode"]), "bare")
    return None


def read_info(info: str, suffixes: Sequence[str] = ()) -> tuple[str, Tag | None]:
    """The language and any path on a fence's own line, as in `go:flag.go` or `go title="flag.go"`."""
    info = info.strip()[:400]
    language = re.split(r"[^\w+.-]", info, maxsplit=1)[0].lower()
    if not (path := re.search(rf"{_path(suffixes)}\b", info)):
        return language, None
    mode = re.search(r"\((\w+)\)", info)
    tag = Tag(path[0], _mode(mode[1] if mode else None), "labelled")
    return (path[0].rpartition(".")[2] if path.start() == 0 else language), tag


def _is_path(text: str) -> bool:
    return bool(re.fullmatch(r"[^()]*[^\s()]\.\w+|[\w./-]*/[\w.-]+|\.\w+|[A-Z]\w*file|[A-Z]+", text)) and (
        " " not in text or bool(re.search(rf"\.(?:{_SUFFIXES})$", text))
    )


def _mode(words: str | None) -> Literal["", "whole", "new"]:
    if re.match(r"(?:whole|(?:full|entire|complete) file)\b", words or "", re.I):
        return "whole"
    return "new" if (words or "").lower() in ("new", "new file") else ""
