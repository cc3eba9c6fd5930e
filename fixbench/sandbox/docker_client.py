"""Reaching a Docker engine, and the places where docker-py needs help to do so."""

import os
import struct
from collections.abc import Iterator
from typing import Any

import docker
from docker.auth import resolve_repository_name
from docker.credentials.errors import StoreError
from docker.errors import DockerException, InvalidConfigFile, TLSParameterError
from docker.utils import kwargs_from_env

from fixbench.errors import SetupError

_FRAME_HEADER = struct.Struct(">4xL")


def engine_address() -> dict[str, Any]:
    """Find the engine as the docker command does: by DOCKER_HOST, else by the current context."""
    if not os.environ.get("DOCKER_HOST"):
        name = os.environ.get("DOCKER_CONTEXT") or None
        context: Any = docker.ContextAPI.get_context(name)
        if context is None and name:
            raise SetupError(f"There is no Docker context named {name}.", "`docker context ls` lists them.")
        if context is not None and context.Name != "default":
            return {"base_url": context.Host, "tls": context.TLSConfig or False}
    return dict(kwargs_from_env())


class Client(docker.APIClient):
    def merge_environment_settings(self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any) -> Any:
        """Left to itself, requests would put REQUESTS_CA_BUNDLE in the place of the engine's own authority."""
        return super().merge_environment_settings(url, proxies, stream, verify or self.verify, cert)

    def _set_auth_headers(self, headers: dict[str, Any]) -> None:
        """A build would ask every credential helper for every login. Ours pull nothing, and so need none."""

    def login_for(self, image: str) -> tuple[dict[str, Any], str]:
        """The login for the image's registry, or why it cannot be had. A public image needs none."""
        try:
            client: Any = self
            return client._auth_configs.resolve_authconfig(resolve_repository_name(image)[0]) or {}, ""
        except (DockerException, StoreError, ValueError, KeyError) as error:
            return {}, f"\nIt was tried without a login, since the credential helper failed: {error}"


def unusable(error: Exception, address: str) -> SetupError:
    if isinstance(error, InvalidConfigFile | ValueError):
        return SetupError(f"Docker's settings cannot be read: {error}.", "Check DOCKER_HOST and ~/.docker/config.json.")
    if address.startswith("ssh://"):
        return SetupError(
            f"No Docker engine answers at {address}.", "`ssh HOST docker version` must work without a password."
        )
    if "Permission denied" in str(error):
        return SetupError("Docker's socket refuses this user.", "Join the `docker` group.")
    if "SSLError" in str(error) or isinstance(error, TLSParameterError):
        return SetupError("The Docker engine's certificates do not fit.", "Check DOCKER_CERT_PATH, or the context.")
    return SetupError("No Docker engine answers.", "Start Docker, or set DOCKER_HOST or DOCKER_CONTEXT.")


def frames(raw: Any) -> Iterator[bytes]:
    """The engine's framed output. docker-py's reader polls the socket, and so stalls on what TLS has buffered."""
    # Over ssh, its `recv` waits until it has all the bytes that were asked for.
    receive = raw.proc.stdout.read1 if hasattr(raw, "proc") else raw.recv
    held = bytearray()
    while True:
        try:
            data = receive(2**16)
        except TimeoutError:
            continue
        if not data:
            return
        held += data
        while len(held) >= (start := _FRAME_HEADER.size) and len(held) >= (
            end := start + _FRAME_HEADER.unpack_from(held)[0]
        ):
            yield bytes(held[start:end])
            del held[:end]
