"""A project's sources in uv's terms, so that uv asks for each name only where the project has it."""

import json
import re
from collections.abc import Collection

from fixbench.errors import Rejected
from fixbench.languages.python.locations import NOWHERE, address
from fixbench.languages.python.recipe import EVERY_NAME, Sources
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.tree import File

Route = dict[str, str]
"""Variables for uv."""
USERS_INDEX: Route = {}
# fixbench asks for these itself, so a project's own index need not have them.
_ADDED = ("pytest", "setuptools")
_EXTRA_INDEXES = ("UV_INDEX", "UV_EXTRA_INDEX_URL")


def is_closed(sources: Sources, name: str) -> bool:
    return name not in _ADDED and (sources.unusable_index or not {name, EVERY_NAME}.isdisjoint(sources.closed))


def route(sandbox: Sandbox, sources: Sources, *, closed: bool = False) -> Route:
    """The project's indexes and then, unless `closed`, the user's."""
    if sources == Sources():
        return USERS_INDEX
    folder = f"{sandbox.work}/sources"
    searched = [*sources.pages, *sources.indexes]
    variables = {"UV_INDEX_STRATEGY": "first-index", "UV_CONFIG_FILE": f"{folder}/uv.toml"}
    if searched or closed:
        # uv would ask the indexes in its variables first, so they move to the end of its settings.
        names = _EXTRA_INDEXES if not closed else ["UV_INDEX"] if sources.unusable_index else []
        searched += [re.sub(r"^[\w.-]+=", "", url) for name in names for url in sandbox.variables.get(name, "").split()]
        variables |= dict.fromkeys(_EXTRA_INDEXES, "")
    if closed:
        variables |= dict.fromkeys(("UV_DEFAULT_INDEX", "UV_INDEX_URL"), f"file://{folder}/empty")
    # A build finds a pinned tool only on an index that is searched.
    built_with = constraints(sources, but=[name for name, url in sources.pinned.items() if url in searched])
    variables |= {"UV_BUILD_CONSTRAINT": f"{folder}/build.txt"} if built_with else {}
    settings = "".join(f"[[index]]\n{_index(sources, url)}" for url in searched)
    texts = {"uv.toml": settings, "build.txt": "\n".join(built_with), "empty/.keep": ""}
    sandbox.put(folder, {name: File(text.encode()) for name, text in texts.items()})
    return variables


def _index(sources: Sources, url: str) -> str:
    return f"url = {json.dumps(url)}\n" + ('format = "flat"\n' if url in sources.pages else "")


def constraints(sources: Sources, but: Collection[str]) -> list[str]:
    """They hold for a name whatever requires it, and ask for nothing that is not required."""
    return [f"{name} @ {sources.urls.get(name, NOWHERE + name)}" for name in sorted(sources.names) if name not in but]


def pin_to_indexes(sandbox: Sandbox, sources: Sources, names: Collection[str]) -> list[str]:
    """A file that requires those of `names` that are pinned, each from its index. No file if there are none."""
    pinned = {name: url for name, url in sorted(sources.pinned.items()) if name in names}
    if not pinned:
        return []
    labels = {url: f"index-{number}" for number, url in enumerate(pinned.values())}
    text = f'[project]\nname = "fixbench-sources"\nversion = "0"\ndependencies = {json.dumps(list(pinned))}\n'
    text += "".join(f'[tool.uv.sources.{name}]\nindex = "{labels[url]}"\n' for name, url in pinned.items())
    for url, label in labels.items():
        text += f'[[tool.uv.index]]\nname = "{label}"\nexplicit = true\n{_index(sources, url)}'
    sandbox.put(f"{sandbox.work}/pinned", {"pyproject.toml": File(text.encode())})
    return [f"{sandbox.work}/pinned/pyproject.toml"]


def own_indexes(sources: Sources, compiled: str, *, closed: bool) -> dict[str, str]:
    """Of uv's annotated pins, those that came from an index of the project's, as all do where it was `closed`."""
    own = {url.rstrip("/"): url for url in (*sources.indexes, *sources.pages)}
    pins = re.findall(r"^([\w.-]+)==.*\n\s+# from (\S+)", compiled, re.M)
    found = {name: address(index).rstrip("/") for name, index in pins}
    return {name: own.get(url, url) for name, url in found.items() if url in own or (url and closed)}


def remedy(sources: Sources) -> str:
    if sources.unusable_index:
        return "The project names an index by a variable or a path. Set UV_INDEX to its address."
    if sources.indexes or sources.pinned or sources.pages:
        return "What the project takes from its own index is sought nowhere else. A login goes in `credential_files`."
    return ""


def without_source(output: str) -> list[str]:
    """The names that uv failed on because they are held nowhere."""
    return sorted(set(re.findall(rf"{NOWHERE.removeprefix('file://')}([a-z0-9-]+)", output)))


def refuse(names: Collection[str]) -> None:
    if names:
        raise Rejected(
            "environment",
            f"The project takes {', '.join(names)} from a source that fixbench cannot use, such as a path outside the "
            "repository or an archive in it. A package of that name on the public index may be anyone's.",
            "Install it by name with a `setup` command in fixbench.toml: `uv pip install 'NAME @ ADDRESS'`.",
        )
