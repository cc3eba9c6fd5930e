"""How many sandboxes run at once when the user names no number."""

import os
from collections.abc import Callable

from fixbench.settings import Limits


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs(memory_mb: int, limits: Limits, say: Callable[[str], None]) -> int:
    """One for each core, if the memory holds them. Few runs come near the limit, so each counts for half of it."""
    fitting = max(1, 2 * memory_mb // limits.memory_mb)
    if not memory_mb or fitting >= cores():
        return cores()
    say(
        f"The sandboxes share {memory_mb:,} MB of memory and each may use {limits.memory_mb:,} MB, "
        f"so -j is {fitting}, not {cores()}. Set -j to choose another number."
    )
    return fitting
