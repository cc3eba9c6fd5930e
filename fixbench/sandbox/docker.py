"""The Docker back end. Everything goes through the engine's API, so a remote engine works too."""

import io
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from docker.errors import DockerException, ImageNotFound, NotFound

from fixbench.errors import InfrastructureError, SetupError
from fixbench.sandbox.backend import ENV, LAYER, WORK, Snapshot, Toolchain, for_preparing, for_running, scratch_mb
from fixbench.sandbox.channel import Channel, supervisor_command
from fixbench.sandbox.docker_client import Client, engine_address, frames, unusable
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Limits, Settings
from fixbench.tasks.records import digest
from fixbench.text import last_words

LABEL = "fixbench.cache"
_NOBODY = "65534"
_API_SECONDS = 600
# What installing packages takes. Without raw sockets, prepare cannot listen in on a network that it shares.
_INSTALLING = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETFCAP", "SETGID", "SETUID", "SYS_CHROOT"]
# An empty file takes no space, but about a kilobyte of the kernel's memory.
_FILES_PER_MB = 256
# A run is nobody's, and reads what root made in prepare.
_OPEN_TO_ALL = r'find "$1" ! -type l \( ! -perm -004 -o -type d ! -perm -005 \) -exec chmod a+rX {} +'
# Podman puts a registry before the name.
_OUR_IMAGE = re.compile(r"(localhost/|docker\.io/library/)?fixbench-(env|base):")
# Images that have bash and GNU coreutils, which the Alpine ones lack.
_USUAL_IMAGE = re.compile(r"(^|/)(fixbench-base:\w+|(golang|python):[\d.]+)$")


def _bounds(limits: Limits, owner: str, *, podman: bool) -> dict[str, Any]:
    def options(size: int) -> str:
        # Podman refuses `uid` and `nr_inodes`. Its `U` gives the folder to the container's user.
        return f"exec,mode=1777,size={size}m," + ("U" if podman else f"uid={owner},nr_inodes={size * _FILES_PER_MB}")

    return {
        "tmpfs": {folder: options(size) for folder, size in scratch_mb(limits).items()},
        "mem_limit": f"{limits.memory_mb}m",
        "memswap_limit": f"{limits.memory_mb}m",
        "pids_limit": limits.processes,
        "cap_drop": ["ALL"],
    }


@contextmanager
def _engine() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        cause = getattr(error, "explanation", None) or error
        raise InfrastructureError(
            f"Docker failed: {cause}", "Check the engine, and run the same command again."
        ) from error


class DockerBackend:
    name = "docker"
    installs_packages = True
    protects_snapshots = True

    def __init__(self, cache: Path, settings: Settings, jobs: int) -> None:
        address: dict[str, Any] = {}
        try:
            address = engine_address()
            self._api: Any = Client(**address, timeout=30, max_pool_size=4 * jobs + 8, use_ssh_client=True)
            self._info = self._api.info()
            self._podman = any("Podman" in part["Name"] for part in self._api.version().get("Components") or [])
            self._api.timeout = _API_SECONDS
            has_bridge = any(network["Name"] in ("bridge", "podman") for network in self._api.networks())
        except (DockerException, OSError, ValueError) as error:
            raise unusable(error, address.get("base_url", "")) from error
        if self._info.get("OSType", "linux") != "linux":
            raise SetupError("This Docker engine does not run Linux containers.", "Switch it to Linux containers.")
        self._limits = for_running(settings.limits)
        self._network = settings.prepare.network or ("default" if has_bridge else "host")
        self._owner = digest(str(cache))[:12]

    def enforced(self) -> dict[str, float | None]:
        limits: dict[str, float | None] = self._limits.model_dump()
        for name, ability in (("memory_mb", "MemoryLimit"), ("processes", "PidsLimit")):
            if not self._info.get(ability, True):
                limits[name] = None
        return limits

    def memory_mb(self) -> int:
        """On Docker Desktop and the like, that of the engine's virtual machine."""
        return int(self._info.get("MemTotal") or 0) // 2**20

    def layer_at_hand(self) -> Snapshot | None:
        with _engine():
            tags = [tag for image in self._api.images() for tag in image.get("RepoTags") or []]
        return next((Snapshot(tag) for tag in tags if _USUAL_IMAGE.search(tag)), None)

    def base(self, toolchain: Toolchain) -> Snapshot:
        text = files("fixbench").joinpath("dockerfiles", toolchain.dockerfile).read_text()
        with _engine():
            tag = f"fixbench-base:{digest([self._pulled(toolchain.image), text, self._owner])[:20]}"
            if not self.exists(Snapshot(tag)):
                steps = self._api.build(
                    fileobj=io.BytesIO(text.encode()),
                    buildargs={"IMAGE": toolchain.image},
                    tag=tag,
                    labels={LABEL: self._owner},
                    network_mode="none",
                    rm=True,
                    forcerm=True,
                    decode=True,
                    use_config_proxy=False,
                )
                said = [step.get("stream") or step.get("error", "") for step in steps]
                if not self.exists(Snapshot(tag)):
                    raise SetupError(
                        f"The image {toolchain.image} cannot serve as a base:\n{last_words(''.join(said), 4)}",
                        "Name an image with the toolchain on PATH, bash and GNU coreutils.",
                    )
        return Snapshot(tag)

    def _pulled(self, image: str) -> str:
        with suppress(ImageNotFound):
            return str(self._api.inspect_image(image)["Id"])
        login, complaint = self._api.login_for(image)
        try:
            for step in self._api.pull(image, auth_config=login, stream=True, decode=True):
                if "error" in step:
                    raise DockerException(step["error"])
            return str(self._api.inspect_image(image)["Id"])
        except DockerException as error:
            raise SetupError(
                f"Cannot pull the image {image}: {getattr(error, 'explanation', None) or error}{complaint}",
                "Check the name, `docker login` and the network. With no registry, build a stand-in with "
                "scripts/base-image, or use --sandbox bubblewrap.",
            ) from error

    @contextmanager
    def prepare(self, parent: Snapshot) -> Iterator[tuple[Sandbox, Snapshot]]:
        container, sandbox = self._open(parent, preparing=True)
        tag = secrets.token_hex(10)
        try:
            yield sandbox, Snapshot(f"fixbench-env:{tag}")
            sandbox.script(_OPEN_TO_ALL, ENV)
            with _engine():
                self._api.commit(container, repository="fixbench-env", tag=tag, pause=False)
        finally:
            sandbox.close()

    @contextmanager
    def prepare_layer(self, parent: Snapshot, layer: str) -> Iterator[Sandbox]:
        with closing(self._open(parent, layer, preparing=True)[1]) as sandbox:
            yield sandbox
            sandbox.script(_OPEN_TO_ALL, LAYER)

    def start(self, snapshot: Snapshot, layer: str = "") -> Sandbox:
        return self._open(snapshot, layer, preparing=False)[1]

    def _open(self, snapshot: Snapshot, layer: str = "", *, preparing: bool) -> tuple[str, Sandbox]:
        """The supervisor ends when its input closes, and the engine then removes the container: a crash leaves none."""
        limits, user = (for_preparing(self._limits), "0") if preparing else (self._limits, _NOBODY)
        host = _bounds(limits, user, podman=self._podman)
        host |= {"auto_remove": True, "security_opt": ["no-new-privileges"], "log_config": {"type": "none"}}
        if preparing:
            host |= {"network_mode": self._network, "cap_add": _INSTALLING}
        else:
            host |= {"network_mode": "none", "read_only": True}
        with _engine():
            if layer:
                volume = self._api.create_volume(f"fixbench-{layer}", labels={LABEL: self._owner})["Name"]
                host["binds"] = [f"{volume}:{LAYER}:{'rw' if preparing else 'ro'}"]
            container = self._api.create_container(
                snapshot.id,
                entrypoint=[],
                command=supervisor_command(WORK, "/tmp", *[ENV] * preparing),
                name=f"fixbench-{secrets.token_hex(8)}",
                hostname=None if host["network_mode"] == "host" else "localhost",
                user=f"{user}:{user}",
                stop_signal="SIGKILL",
                healthcheck={"test": ["NONE"]},
                stdin_open=True,
                labels={LABEL: self._owner},
                host_config=self._api.create_host_config(**host),
                use_config_proxy=False,
            )["Id"]
            try:
                stream = self._api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                self._api.start(container)
            except BaseException:
                self._remove(container)
                raise
        raw = getattr(stream, "_sock", stream)
        raw.settimeout(_API_SECONDS)

        def close() -> None:
            with suppress(OSError, AttributeError):
                raw.shutdown(socket.SHUT_RDWR)
            self._remove(container)
            with suppress(OSError, ValueError):
                stream._response.close()

        channel = Channel(raw.sendall, frames(raw), close)
        return container, Sandbox(
            channel, env=ENV, work=WORK, tmp="/tmp", output_mb=limits.output_mb, bounded=not preparing
        )

    def _remove(self, container: str) -> None:
        with suppress(DockerException, OSError):
            self._api.remove_container(container, force=True, v=True)

    def exists(self, snapshot: Snapshot) -> bool:
        with _engine(), suppress(NotFound):
            return bool(self._api.inspect_image(snapshot.id))
        return False

    def remove(self, snapshot: Snapshot) -> None:
        with suppress(DockerException, OSError):
            self._api.remove_image(snapshot.id)

    def size(self, snapshot: Snapshot) -> int:
        with _engine():
            return int(self._api.history(snapshot.id)[0]["Size"])

    def clean(self) -> None:
        ours = {"label": f"{LABEL}={self._owner}"}
        with _engine():
            for container in self._api.containers(all=True, filters=ours):
                self._remove(container["Id"])
            for volume in self._api.volumes(filters=ours).get("Volumes") or []:
                self._api.remove_volume(volume["Name"])
            # An image that someone built on ours inherits the label, so the name decides too.
            for image in self._api.images(filters=ours):
                for tag in image.get("RepoTags") or []:
                    if _OUR_IMAGE.match(tag):
                        with suppress(NotFound):
                            self._api.remove_image(tag)
