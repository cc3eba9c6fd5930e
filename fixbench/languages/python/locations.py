"""Where a requirement says that its package is: at an address, or at a path."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from packaging.utils import canonicalize_name

NOWHERE = "file:///fixbench-no-source/"
"""Before a name. uv fails on a package that is said to be here, and asks no index for it."""
# Without `$`, since uv would put a variable's value in its place.
ADDRESS = r"(?:(?:git\+)?https?://|git\+git://|git\+ssh://(?:[\w.-]+@)?)[\w.:\[\]-]+(?:/[\w.~:/@%+=,&#!-]*)?"
_LINE = re.compile(
    r"(?:(?:-e|--editable)[ =]*)?(?:(?P<name>\w[\w.-]*) *(?P<extras>\[[^\]]*\])? *@ *(?![\w.-]+\.\w+:))?"
    r"(?P<place>(?!-)[^\s;]+?)(?P<last_extras>\[[\w, .-]*\])?\s*(?P<marker>;.*)?"
)
ARCHIVE = r"\.(whl|zip|tar(\.\w+)?|tgz)$"
# How projects try a public package ahead of its release. Today's branch would not fit a commit of the past.
_BRANCH_ARCHIVE = re.compile(r"^https://github\.com/[^/]+/[^/]+/archive/(refs/heads/)?(main|master)\.(zip|tar\.gz)$")
_ROOT = r"^(file:/*)?(\$\{PROJECT_ROOT\}|\{root(:uri)?\}|\$\{PWD\})"


@dataclass(frozen=True)
class Located:
    name: str
    """Empty where the line gives none."""
    place: str
    extras: str = ""
    marker: str = ""

    @property
    def likely_name(self) -> str:
        """Without a name, that of the archive, repository or folder."""
        path = re.sub(r"(\.git)?(@[^/:]*)?/*$", "", re.sub(r"[#?].*|/archive/.*|\.git@.*", "", self.place))
        last = re.sub(rf"-\d.*|{ARCHIVE}", "", unquote(path).rpartition("/")[2])
        return self.name or canonicalize_name("-".join(re.findall(r"[A-Za-z0-9]+", last)) or "unnamed")


def bare(line: str) -> str:
    return re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip()


def located(line: str) -> Located | None:
    """None for an option, and for a requirement that gives only a name and versions."""
    match = _LINE.fullmatch(bare(line))
    if not match or not (match["name"] or re.search(rf"^\.|^-e|^--editable|^[^<>=]*(/|{ARCHIVE})|^file:", match[0])):
        return None
    if not match["name"] and _BRANCH_ARCHIVE.search(match["place"]):
        return None
    place, _, fragment = match["place"].partition("#")
    egg = re.search(r"egg=([A-Za-z0-9][\w.-]*?)(?:-\d[\w.]*|-dev)?(\[.*\])?(?:$|[&=<>])", fragment)
    folder = re.search(r"subdirectory=[^&]+", fragment)
    return Located(
        canonicalize_name(match["name"] or (egg[1] if egg else "")),
        place + (f"#{folder[0]}" if folder else ""),
        match["extras"] or match["last_extras"] or (egg and egg[2]) or "",
        match["marker"] or "",
    )


def address(place: str) -> str:
    """The place as uv takes it, without its login. Empty if it is no address that another machine could use."""
    place = re.sub(r"^(?:git\+)?([\w.-]+@[\w.-]+):/?", r"git+ssh://\1/", place)
    place = re.sub(r"^(git\+ssh://[^/]*):(?!\d+/)(?=[^/@]*/)", r"\1/", re.sub(r"^(?=git://)", "git+", place))
    place = re.sub(r"(?<=://)[^/\s]*@", "" if "ssh://" not in place else _ssh_user, place)
    return place if re.fullmatch(ADDRESS, place, re.ASCII) else ""


def _ssh_user(login: re.Match[str]) -> str:
    return f"{login[0][:-1].partition(':')[0]}@"


def relative_path(place: str) -> str:
    """Empty for an address or an absolute path."""
    path = re.sub(r"^file:(//(?=\.))?", "", re.sub(_ROOT, ".", place)).partition("#")[0]
    return "" if re.search(r"^[/~]|[:$]", path) else path


def place_in(facts: dict[str, Any]) -> str:
    """From a table such as `{git = "...", tag = "v1"}`, which every tool spells much alike."""
    if git := str(facts.get("git") or ""):
        keys = ("resolved_reference", "commit-id", "revision", "rev", "ref", "tag", "branch")
        revision = next((f"@{facts[key]}" for key in keys if facts.get(key)), "")
        place = f"git+{git.removeprefix('git+')}{revision}"
    else:
        keys_of_places = ("url", "file", "path", "directory", "editable", "virtual")
        place = next((facts[key] for key in keys_of_places if isinstance(facts.get(key), str)), "")
    return place + (f"#subdirectory={facts['subdirectory']}" if place and facts.get("subdirectory") else "")


def is_public(index: str) -> bool:
    # Imported late: it brings an HTML parser, and most commands never get here.
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return index.lower().split("/")[2:3] == PYPI_SIMPLE_ENDPOINT.split("/")[2:3]
