"""Which limit a command met, from the supervisor's report after it."""

import math
import re
from typing import Literal, NamedTuple

from fixbench.errors import FetchError, InfrastructureError

Limit = Literal["time", "memory", "processes", "disk", "output"]
_COUNTED: tuple[Limit, ...] = ("memory", "processes")
OF_ROOM: tuple[Limit, ...] = ("disk", *_COUNTED)
_FULL_BYTES = 2**20
_FULL_FILES = 16
# A tool that ran out of space removes its temporary files, so by the time we look there is a little again.
_NEARLY_FULL_BYTES = 2**30
_NO_SPACE = re.compile(rb"no space left on device|disk quota exceeded", re.IGNORECASE)


class LimitMet(InfrastructureError):
    """A command of our own met one of the sandbox's limits. Where a patch filled the sandbox, that is the patch's result."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(f"The sandbox met its {limit} limit.", "Raise it under [limits] in fixbench.toml.")
        self.limit = limit
        self.args = (limit,)


class _Disk(NamedTuple):
    block_size: int
    free_blocks: int
    blocks: int
    free_files: int
    files: int


class Usage:
    """In a `bounded` sandbox, running out of room is a command's result. In another, it is the machine's fault."""

    def __init__(self, *, bounded: bool) -> None:
        self.crowded = False
        """Over half of the scratch space is taken."""
        self._bounded = bounded
        self._events: dict[str, int] = {}

    def limit_met(
        self, report: bytes, output: bytes, stopped_by: Limit | None, *, machine_killed: bool
    ) -> Limit | None:
        exhausted = self._counted(report) or self._full(report, output)
        if machine_killed or (exhausted == "memory" and self._events.get("at_limit") == 0):
            raise InfrastructureError(
                "The machine, or the engine's virtual machine, ran out of memory.", "Lower -j, or give it more."
            )
        limit = exhausted or stopped_by
        if not self._bounded and limit in OF_ROOM:
            raise _out_of(limit)
        return limit

    def _counted(self, report: bytes) -> Limit | None:
        """The kernel's counters say what it refused or killed while the command ran."""
        before = self._events
        self._events = {name.decode(): int(count) for name, count in re.findall(rb"(\w+)=(\d+)", report)}
        return next((name for name in _COUNTED if self._events.get(name, 0) > before.get(name, 0)), None)

    def _full(self, report: bytes, output: bytes) -> Limit | None:
        found = re.findall(rb"free=(\d+),(\d+),(\d+),(\d+),(\d+)", report)
        disks = [_Disk(*map(int, numbers)) for numbers in found]
        self.crowded = self._bounded and any(2 * disk.free_blocks < disk.blocks for disk in disks)
        free = min((disk.free_blocks * disk.block_size for disk in disks), default=math.inf)
        # Some file systems do not count files, and report none in all.
        if free < _FULL_BYTES or any(disk.files and disk.free_files < _FULL_FILES for disk in disks):
            return "disk"
        return "disk" if not self._bounded and free < _NEARLY_FULL_BYTES and _NO_SPACE.search(output) else None


def _out_of(lacking: Limit) -> InfrastructureError:
    if lacking == "disk":
        return FetchError(
            "The disk is full.", "Free some space (see `fixbench clean`), and run the same command again."
        )
    return FetchError(f"Preparing an environment met its {lacking} limit.", "Raise it under [limits] in fixbench.toml.")
