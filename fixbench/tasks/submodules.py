"""A tree's submodules. Each comes from a mirror of its own, and is laid over the tree like a generated file."""

import configparser
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urljoin

from pydantic import ValidationError

from fixbench.errors import FetchError
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Environment, Submodule, digest
from fixbench.tasks.tree import SUBMODULE, File, Tree
from fixbench.text import decoded, last_words

_MAX_DEPTH = 3
_UNUSED = re.compile(r"(docs?|website|examples?)/")
_unreachable: dict[tuple[Path, str], str] = {}
"""So that a host which does not answer is not waited for again for each commit."""


def submodules_of(
    cache: Path, tree: Tree, url: str, clone: str = "", depth: int = 0
) -> tuple[dict[str, Submodule], dict[str, str]]:
    """By path: those that can be had, with their own submodules; and why each other one cannot.

    One that is checked out in the user's `clone` is taken from there. No other local path is ever read.
    """
    found: dict[str, Submodule] = {}
    missing: dict[str, str] = {}
    addresses = _addresses(tree, url)
    for path, file in tree.items():
        if file.mode != SUBMODULE or _UNUSED.match(path) or depth > _MAX_DEPTH:
            continue
        submodule = Submodule(url="", commit=file.data.decode())
        with suppress(ValidationError):
            submodule = Submodule(url=addresses.get(path, ""), commit=submodule.commit)
        own = f"{clone}/{path}" if clone and Path(clone, path, ".git").exists() else ""
        try:
            inner, lacking = submodules_of(cache, _files(cache, submodule, own), submodule.url, own, depth + 1)
        except FetchError as error:
            missing[path] = error.message
        else:
            found |= {path: submodule} | {f"{path}/{name}": each for name, each in inner.items()}
            missing |= {f"{path}/{name}": why for name, why in lacking.items()}
    return found, missing


def laid_over(cache: Path, environment: Environment) -> dict[str, File]:
    """What the environment adds to each tree: its submodules' files, and those that it generates."""
    files = {
        f"{folder}/{path}": file
        for folder, submodule in environment.submodules.items()
        for path, file in _files(cache, submodule).items()
        if file.mode != SUBMODULE
    }
    return files | {path: File(text.encode()) for path, text in environment.files.items()}


def _addresses(tree: Tree, own: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    with suppress(configparser.Error):
        parser.read_string(re.sub(r"(?m)^[ \t]+", "", decoded(tree.get(".gitmodules", File(b"")).data)))
    found = {}
    for section in parser.values():
        path, url = ((section.get(key) or "").strip('"') for key in ("path", "url"))
        url = re.sub(r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", re.sub(r"^(https?://)[^/]*@", r"\1", url))
        if url.startswith(".") and own:
            scheme, _, rest = own.partition("://")
            url = urljoin(f"https://{rest}/", url).replace("https", scheme, 1)
        found[path] = url
    return found


@lru_cache(8)
def _files(cache: Path, submodule: Submodule, checked_out: str = "") -> Tree:
    mirror = Mirror(cache, f"submodule/{digest(submodule.url)[:12]}")
    tree = f"{submodule.commit}^{{tree}}"
    why = f"No branch or tag has {submodule.commit[:12]}." if submodule.url else "It has no remote address."
    # An ssh address wants a key even for a public repository.
    over_https = re.sub(r"^ssh://[^/]*@", "https://", submodule.url)
    for source in filter(None, dict.fromkeys((checked_out, submodule.url, over_https))):
        if mirror.missing([tree]) and (cache, source) not in _unreachable:
            try:
                mirror.fetch(source)
            except GitError as error:
                _unreachable[cache, source] = last_words(error.message, 2)
    try:
        return mirror.tree(tree)
    except GitError:
        why = _unreachable.get((cache, submodule.url), why)
        raise FetchError(
            f"Cannot fetch the submodule {submodule.url or submodule.commit[:12]}: {why}",
            "`git ls-remote` must work on its address. Or mine a clone in which it is checked out.",
        ) from None
