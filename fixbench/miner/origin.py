"""What a user's REPO argument names."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.files import read_text
from fixbench.tasks.git import GitError, git
from fixbench.tasks.records import digest
from fixbench.text import last_words

_URL = re.compile(r"(https?|ssh|git)://(?:([^/]*)@)?([^/\s@]+)/+([^\s?#]+)([?#]\S*)?", re.IGNORECASE)
_SCP = re.compile(r"([\w.-]+)@([\w.-]+):/?(\S+)")
_BARE_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(/[\w.~-]+){2,}/?")
_QUOTED = re.compile(r"[\s\ufeff\u200b]*([\"'])(.*?)\1[\s\u200b,;]*(#.*)?")


@dataclass(frozen=True)
class Origin:
    name: str
    source: str
    """What git fetches from. It may hold credentials, so it is never stored."""
    url: str = ""
    path: str = ""


def public_url(address: str) -> str:
    """One spelling for a remote's address, with no credentials; empty for what is not one."""
    if scp := _SCP.fullmatch(address):
        address = f"ssh://{scp[1]}@{scp[2]}/{scp[3]}"
    if not (url := _URL.fullmatch(address)):
        return ""
    scheme, login, host, path, _ = url.groups()
    user = f"{login.partition(':')[0]}@" if login and scheme.lower() == "ssh" else ""
    return f"{scheme.lower()}://{user}{host.lower()}/{path.rstrip('/').removesuffix('.git')}"


def _ascii(part: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", part).strip("-.")[:70] or "repo"


def _distinct(part: str) -> str:
    """What ASCII cannot spell is told apart by a hash, which is the same however a file system composes accents."""
    if part.isascii():
        return _ascii(part)
    part = unicodedata.normalize("NFD", part)
    return f"{_ascii(part.encode('ascii', 'ignore').decode())[:61]}-{digest(part)[:8]}"


def _name(*parts: str, spell: Callable[[str], str] = _distinct) -> str:
    return "/".join(map(spell, ("local", *parts)[-2:]))


def find_origin(repo: str, name: str | None = None, mined_from: Mapping[str, str] = {}) -> Origin:
    """`mined_from` has the folder of each repository that the set already holds."""
    if name and _name(*name.split("/")) != name:
        raise InputError(f"--name {name!r} is not understood.", "Write it as OWNER/NAME, in letters, digits and ._-")
    path = Path(os.path.expanduser(repo.removeprefix("file://")))  # noqa: PTH111 (an unknown ~user is no crash)
    if path.exists():
        return _local(path, name, mined_from)
    address = f"https://{repo}" if _BARE_HOST.fullmatch(repo) else repo
    if not (url := public_url(address)):
        raise InputError(
            f"{repo} is neither a folder nor a URL.", "Name a git repository, such as . or https://HOST/OWNER/NAME."
        )
    return Origin(name or _name(*url.split("/")[3:]), address.rstrip("/"), url)


def _local(path: Path, name: str | None, mined_from: Mapping[str, str]) -> Origin:
    if not path.is_dir():
        raise InputError(f"{path} is a file, not a repository.", "For a list of repositories, use --repos-file.")
    try:
        folder = Path(os.fsdecode(git(path, "rev-parse", "--absolute-git-dir", as_user=True).removesuffix(b"\n")))
    except GitError as error:
        said = "" if "not a git repository" in error.message else f" git says: {last_words(error.message, 4)}"
        raise InputError(f"{path} is not a git repository.{said}", "Name a clone or a bare repository.") from None
    top = folder.parent if folder.name == ".git" else folder
    url = ""
    with suppress(GitError):
        url = public_url(git(path, "config", "remote.origin.url", as_user=True).decode(errors="replace").strip())
    parts = url.split("/")[3:] if url else [top.name.removesuffix(".git")]
    # A set may hold it under a name without the hash. Under a second name, each task would be mined twice.
    if not name and mined_from.get(plain := _name(*parts, spell=_ascii)) == str(top):
        name = plain
    return Origin(name or _name(*parts), str(top), url, str(top))


def read_repos_file(path: Path) -> list[tuple[str, str]]:
    """Each repository, after its place in the file. A relative path is looked for beside the file first."""
    found = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        entry = re.sub(r"(^|\s)#.*", "", line).strip().strip("\ufeff\u200b,;").strip().strip("\"'")
        if quoted := _QUOTED.fullmatch(line):
            entry = quoted[2]
        if entry:
            beside = path.parent / entry
            is_beside = "://" not in entry and os.path.isdir(beside)  # noqa: PTH112 (any text may be here)
            found.append((f"{path}, line {number}: ", str(beside) if is_beside else entry))
    return found
