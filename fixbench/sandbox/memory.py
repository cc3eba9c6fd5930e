"""How much memory this process and its children may use."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath


def machine_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's, or the lowest limit of the cgroups above us, as in a container or a batch job."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # Version 1, or 2.
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such file, or "max".
                limits.append(int((root / "sys/fs/cgroup" / controllers / folder / name).read_text()))
    return min(limits)
