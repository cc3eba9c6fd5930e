"""Which database server an image, an action or a command stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from fixbench.detection.reading import Server
from fixbench.tasks.records import Service

_KINDS = {"postgresql": "postgres|postgis|pgvector|timescale", "mysql": "mysql|mariadb", "redis": "redis|valkey"}
_STARTS = re.compile(r"\b(?:systemctl (?:re)?start|service|docker run|apt(?:-get)? .*install)\b(.*)|\b(redis-server)\b")
_NOT_A_SERVER = re.compile(r"client|-dev$|^lib|tools|exporter|commander|insight|admin|backup|cluster|sentinel|^python")


def _server(product: str, version: str, host: str, settings: Mapping[str, str], ports: Sequence[str]) -> list[Server]:
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, product.lower())), None)
    if kind is None or _NOT_A_SERVER.search(product):
        return []

    def setting(pattern: str) -> str:
        found = (value for name, value in settings.items() if re.search(rf"(?:^|[\W_])(?:{pattern})$", name, re.I))
        return next(found, "")

    # `5433:5432` is reached at the first port from outside, and at the second from other containers.
    outer, inner = next((map(int, m.groups()) for p in ports if (m := re.search(r"(\d{4,5}):(\d+)", p))), (0, 0))
    facts = {"user": setting("user(name)?"), "password": setting("password"), "database": setting("db|database")}
    facts |= {"version": re.split(r"[^\d.]", version or setting("version"))[0], "port": setting("port")}
    service = Service.model_validate({"name": kind, "port": outer if 1024 <= outer <= 65535 and outer != inner else 0})
    for name, value in facts.items():
        with suppress(ValidationError):  # Such as a secret, which is never resolved.
            service = Service.model_validate(
                service.model_dump() | {name: int(value) if name == "port" and value.isdecimal() else value}
            )
    return [Server(service, host, inner if service.port else 0)]


def from_image(image: str, host: str, variables: Mapping[str, str], ports: Sequence[str]) -> list[Server]:
    product, _, version = image.partition("@")[0].rpartition("/")[2].partition(":")
    return _server(product, version, host, variables, ports)


def from_action(action: str, inputs: Mapping[str, str]) -> list[Server]:
    return _server(action.partition("@")[0].rpartition("/")[2], "", "", inputs, [])


def started_by(commands: Iterable[str]) -> list[Server]:
    found = []
    for match in filter(None, map(_STARTS.search, commands)):
        words = (match[1] or match[2] or "").split()
        variables = dict(word.split("=", 1) for word in words if "=" in word)
        for word in (word for word in words if "=" not in word):
            found += from_image(word, "", variables, words)
    return found


def on_loopback(variables: Mapping[str, str], servers: Sequence[Server]) -> dict[str, str]:
    """`variables` with each server's container name replaced by the address at which it runs here."""
    found = dict(variables)
    for service, host, inner_port in (server for server in servers if server.host):
        port = f":{service.port}" if inner_port else ""
        address = rf"(?<=[@/]){re.escape(host)}" + (f"(:{inner_port})?" if inner_port else "")
        for name, value in found.items():
            if value == host and re.search("HOST|SERVER|ADDR", name):
                found[name] = "127.0.0.1"
            elif authority := re.match(r"([\w+]+:/)(/[^/?]*)(.*)", value):
                middle = re.sub(rf"{address}(?=(:\d+)?$)", f"127.0.0.1{port}", authority[2])
                found[name] = authority[1] + middle + authority[3]
    return found
