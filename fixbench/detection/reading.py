"""A repository's settings files. One that is too large, or does not parse, says nothing."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from fixbench.tasks.records import Service
from fixbench.tasks.tree import Tree
from fixbench.text import saved_encoding

_MAX_BYTES = 200_000


class Server(NamedTuple):
    service: Service
    host: str = ""
    """Its name among the containers."""
    inner_port: int = 0
    """Where other containers reach it, if that is not the service's port."""


@dataclass(frozen=True)
class Job:
    name: str
    commands: list[str]
    """One a line, with the variables as `export` lines."""
    servers: list[Server] = field(default_factory=list)
    uses_sqlite: bool = False
    versions: dict[str, list[str]] = field(default_factory=dict)
    migrations: list[str] = field(default_factory=list)


def text_at(tree: Tree, path: str) -> str:
    data = tree[path].data if path in tree and tree[path].is_regular and len(tree[path].data) <= _MAX_BYTES else b""
    return data.decode(saved_encoding(data), errors="replace").replace("\r\n", "\n")


@lru_cache(128)
def from_yaml(text: str) -> dict[str, Any]:
    """Every scalar stays text, so that 3.10 is not 3.1."""
    import yaml

    try:
        found = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping below those keys, with what YAML's `<<` merges into it."""
    found = value if isinstance(value, dict) else {}
    for merged in found["<<"] if isinstance(found.get("<<"), list) else [found.get("<<")]:
        found = (merged | found) if isinstance(merged, dict) else found
    return mapping(found.get(keys[0]), *keys[1:]) if keys else found


def texts(value: Any, *keys: str) -> dict[str, str]:
    return {name: text for name, text in mapping(value, *keys).items() if isinstance(text, str)}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
