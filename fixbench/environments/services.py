"""Database servers inside a sandbox, on its own loopback. Each run gets a fresh copy of data that prepare made."""

import glob
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from fixbench.errors import FetchError, InfrastructureError
from fixbench.sandbox.backend import ENV, Backend
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Service
from fixbench.tasks.tree import File
from fixbench.text import last_words

SCRIPT = f"{ENV}/services/services.sh"
EXPORTED_STATE = "/tmp/fixbench-services"


@dataclass(frozen=True)
class Server:
    port: int
    user: str
    program: str
    """A glob for where Debian puts it."""
    packages: tuple[str, ...]


SERVERS = {
    "postgresql": Server(5432, "postgres", "/usr/lib/postgresql/*/bin/initdb", ("postgresql",)),
    "mysql": Server(3306, "root", "/usr/sbin/mariadbd", ("mariadb-server-core", "mariadb-client-core")),
    "redis": Server(6379, "", "/usr/bin/redis-server", ("redis-server",)),
}


def packages_of(services: Sequence[Service]) -> list[str]:
    return [package for service in services for package in SERVERS[service.name].packages]


def why_not(backend: Backend, service: Service) -> str:
    """Empty where the back end can run it."""
    server = SERVERS[service.name]
    if not backend.protects_snapshots:
        return f"{backend.name} has no loopback of its own for {service.name}"
    if not (backend.installs_packages or glob.glob(server.program)):  # noqa: PTH207 (it is absolute)
        return f"{backend.name} uses this machine's {service.name}, so install {' '.join(server.packages)}"
    return ""


def initialise(sandbox: Sandbox, services: Sequence[Service]) -> None:
    if not services:
        return
    lines = [f"names=({' '.join(service.name for service in services)})"]
    for service in services:
        server = SERVERS[service.name]
        facts = [str(service.port or server.port), service.user or server.user, service.password, service.database]
        lines.append(f"{service.name}=({shlex.join(facts)})")
    script = files(__package__).joinpath("services.sh").read_bytes()
    settings = "".join(f"{line}\n" for line in lines).encode()
    sandbox.put(f"{sandbox.env}/services", {"services.sh": File(script), "settings.sh": File(settings)})
    if (done := sandbox.run(["bash", SCRIPT, "init"], cwd="/")).code:
        raise FetchError(
            f"Cannot set up the services:\n{done.limit or last_words(done.text)}",
            "Check `services` in fixbench.toml. `services = []` starts none.",
        )


def variables_of(services: Sequence[Service], state: str) -> dict[str, str]:
    """For clients that name no host, and would look for the server's usual socket."""
    found: dict[str, str] = {}
    for service in services:
        server = SERVERS[service.name]
        if service.name == "postgresql":
            found |= {"PGHOST": "127.0.0.1", "PGPORT": str(service.port or server.port)}
            found |= {"PGUSER": service.user or server.user}
        elif service.name == "mysql":
            found |= {"MYSQL_UNIX_PORT": f"{state}/mysql.sock"}
    return found


class Services:
    """Those of one running sandbox."""

    def __init__(self, sandbox: Sandbox, services: Sequence[Service]) -> None:
        self._sandbox, self._services, self._state = sandbox, services, f"{sandbox.work}/services"
        sandbox.variables |= variables_of(services, self._state)

    def restart(self) -> None:
        if self._services:
            self._sandbox.stop()
            self._sandbox.script('rm -rf "$1"', self._state)
            self._sandbox.start(["bash", SCRIPT, "serve", self._state], cwd="/")
            self._require("wait")

    def require_running(self) -> None:
        if self._services:
            self._require("check")

    def _require(self, verb: str) -> None:
        if (done := self._sandbox.run(["bash", SCRIPT, verb, self._state], cwd="/")).code:
            raise InfrastructureError(
                f"A service failed: {done.limit or last_words(done.text)}",
                "Run the same command again. If it fails again, raise [limits].",
            )
