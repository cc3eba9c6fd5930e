"""What a back end is. None of them knows a language."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Limits

ENV, WORK, LAYER = "/fixbench/env", "/fixbench/work", "/fixbench/layer"
_PREPARE_FACTOR = 4


def for_preparing(limits: Limits) -> Limits:
    """Compiling every dependency takes more than a test does, but a stranger's commands must still be bounded."""
    usual = Limits()
    names = ("memory_mb", "disk_mb", "processes", "output_mb")
    return Limits(**{name: _PREPARE_FACTOR * max(getattr(limits, name), getattr(usual, name)) for name in names})


def for_running(limits: Limits) -> Limits:
    """Scratch space is memory. If files could take all of it, the kernel would kill the supervisor, and no cause be known."""
    return limits.model_copy(update={"disk_mb": max(1, min(limits.disk_mb, limits.memory_mb // 2))})


def scratch_mb(limits: Limits) -> dict[str, int]:
    """The folders that a sandbox can write, and their sizes."""
    return {WORK: limits.disk_mb, "/tmp": max(1, limits.disk_mb // 2), "/dev/shm": max(1, limits.disk_mb // 16)}


@dataclass(frozen=True)
class Toolchain:
    """A language's tools: in an image for Docker, in a folder of this machine for the others."""

    image: str
    dockerfile: str
    locate: Callable[[], Path]


@dataclass(frozen=True)
class Snapshot:
    """The stored result of preparing: an image, or a folder beside the toolchain it was built with."""

    id: str
    toolchain: str = ""
    stamp: int = 0
    """When that toolchain last changed."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def installs_packages(self) -> bool:
        """Whether prepare has a system of its own to install packages in."""
        ...

    @property
    def protects_snapshots(self) -> bool:
        """Whether a run is kept from writing to its snapshot."""
        ...

    def enforced(self) -> dict[str, float | None]:
        """Each limit, or None where this back end cannot enforce it here."""
        ...

    def memory_mb(self) -> int:
        """The memory that all its sandboxes share; 0 if that is not known."""
        ...

    def layer_at_hand(self) -> Snapshot | None:
        """Some snapshot with a shell, if one can be had without a download."""
        ...

    def base(self, toolchain: Toolchain) -> Snapshot:
        """The snapshot with nothing but the toolchain."""
        ...

    def prepare(self, parent: Snapshot) -> AbstractContextManager[tuple[Sandbox, Snapshot]]:
        """A sandbox with the network, whose `env` starts as the parent's. The snapshot exists once the block has succeeded."""
        ...

    def prepare_layer(self, parent: Snapshot, layer: str) -> AbstractContextManager[Sandbox]:
        """A sandbox with the network, of which only `LAYER` is kept, under that name. It fits beside any snapshot."""
        ...

    def start(self, snapshot: Snapshot, layer: str = "") -> Sandbox:
        """A sandbox with no network, no privileges and limits. The caller closes it."""
        ...

    def exists(self, snapshot: Snapshot) -> bool: ...

    def remove(self, snapshot: Snapshot) -> None:
        """If it can. What stays is left for `clean`."""
        ...

    def size(self, snapshot: Snapshot) -> int:
        """The bytes that this snapshot adds to its parent's."""
        ...

    def clean(self) -> None:
        """Remove all that this back end made for this cache."""
        ...
