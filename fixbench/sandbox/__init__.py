"""Docker, bubblewrap and host, behind one interface."""

from pathlib import Path

from fixbench.errors import InputError, SetupError
from fixbench.sandbox.backend import Backend
from fixbench.settings import Settings

BACK_ENDS = ("docker", "bubblewrap", "host")


def open_backend(name: str, cache: Path, settings: Settings, jobs: int = 1) -> Backend:
    """The named back end, checked to be usable. `auto` never falls back to host, which isolates nothing."""
    if name == "docker":
        from fixbench.sandbox.docker import DockerBackend

        return DockerBackend(cache, settings, jobs)
    if name == "bubblewrap":
        from fixbench.sandbox.bubblewrap import BubblewrapBackend

        return BubblewrapBackend(cache, settings)
    if name == "host":
        from fixbench.sandbox.host import HostBackend

        return HostBackend(cache, settings)
    if name != "auto":
        raise InputError(f"There is no sandbox named {name!r}.", f"Choose auto, {', '.join(BACK_ENDS)}.")
    faults = []
    for candidate in ("docker", "bubblewrap"):
        try:
            return open_backend(candidate, cache, settings, jobs)
        except SetupError as error:
            faults.append(f"\n  {error.message} {error.remedy}")
    raise SetupError(f"No sandbox is usable.{''.join(faults)}", "For code that you trust, there is --sandbox host.")
