"""What a back end is. None of them knows a language."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fixbench.sandbox.box import Box

ENV, WORK = "/fixbench/env", "/fixbench/work"


@dataclass(frozen=True)
class Toolchain:
    """A language's tools: in an image for Docker, in a folder of this machine for the others."""

    image: str
    dockerfile: str
    locate: Callable[[], Path]


@dataclass(frozen=True)
class Layer:
    """The stored result of preparing: an image, or a folder beside the toolchain it was built with."""

    id: str
    toolchain: str = ""
    stamp: int = 0
    """When that toolchain last changed."""


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def installs_packages(self) -> bool:
        """Whether prepare has a system of its own to install packages in."""
        ...

    def enforced(self) -> dict[str, float | None]:
        """Each limit, or None where this back end cannot enforce it here."""
        ...

    def base(self, toolchain: Toolchain) -> Layer:
        """The layer with nothing but the toolchain."""
        ...

    def prepare(self, parent: Layer) -> AbstractContextManager[tuple[Box, Layer]]:
        """A box with the network, whose `env` starts as the parent's. The layer exists once the block has succeeded."""
        ...

    def start(self, layer: Layer) -> Box:
        """A box with no network, no privileges and limits. The caller closes it."""
        ...

    def exists(self, layer: Layer) -> bool: ...

    def size(self, layer: Layer) -> int:
        """The bytes that this layer adds to its parent's."""
        ...

    def clean(self) -> None:
        """Remove all that this back end made for this cache."""
        ...
