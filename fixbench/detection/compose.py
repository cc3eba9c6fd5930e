"""The servers in a compose file."""

import re

from fixbench.detection import servers
from fixbench.detection.reading import Server, from_yaml, listed, mapping, text_at, texts
from fixbench.tasks.tree import Tree

_FILE = re.compile(r"((tests?|docker|\.devcontainer)/)?(docker-)?compose([.-](tests?|ci|dev|local))?\.ya?ml")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-([^{}\n]*)|:?\?[^{}\n]*)?\}")


def servers_of(tree: Tree) -> list[Server]:
    """Of the first file that has any. One for tests comes first."""
    # A variable gets its value in the repository's .env, or its default. The user's own are never read.
    committed: dict[str, str] = dict(re.findall(r"""^(\w+)=["']?([\w.-]{1,100})["']?$""", text_at(tree, ".env"), re.M))
    for path in sorted(filter(_FILE.fullmatch, tree), key=lambda path: ("test" not in path, path.count("/"), path)):
        found = []
        text = _VARIABLE.sub(
            lambda name: committed.get(name[1]) or (name[0] if name[2] is None else name[2]), text_at(tree, path)
        )
        for host, container in mapping(from_yaml(text), "services").items():
            pairs = (item for item in listed(mapping(container).get("environment")) if isinstance(item, str))
            variables = texts(container, "environment") | dict(item.split("=", 1) for item in pairs if "=" in item)
            ports = [port for port in listed(mapping(container).get("ports")) if isinstance(port, str)]
            found += servers.from_image(texts(container).get("image", ""), host, variables, ports)
        if found:
            return found
    return []
