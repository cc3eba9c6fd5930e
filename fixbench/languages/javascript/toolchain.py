"""Which Node.js a commit gets, where it is on this machine, and the user's settings for its registry."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.languages.javascript.packages import Package
from fixbench.languages.javascript.recipe import options_of
from fixbench.scrubbing import scrubbed
from fixbench.tasks.records import Environment

OLDEST, NEWEST = 16, 26
MIRROR_VARIABLES = ("npm_config_registry", "NPM_CONFIG_REGISTRY")
_INSTALL = "Install it and put it first on PATH, or use --sandbox docker."


def major(version: str) -> int:
    """The first number in a version or a range; 0 if it has none."""
    return int(found[0]) if (found := re.search(r"\d{1,3}", version)) else 0


def oldest_allowed(package: Package) -> int:
    return max(OLDEST, min(map(major, package.texts("engines").get("node", "").split("||"))))


def choose(package: Package, date: str, in_ci: Sequence[str]) -> int:
    """The project's own pin; else the newest that CI tests with, up to the long-term release of the date."""
    # An even release becomes the long-term one at the end of each October: 20 did in 2023.
    current = min(NEWEST, 2 * (int(date[:4]) - (date[5:7] < "11") - 2013))
    pins = [package.text(".nvmrc"), package.text(".node-version"), package.texts("volta").get("node", "")]
    pinned = next((major(pin) for pin in pins if re.match(r"v?\d", pin)), 0)
    tested = [version for version in map(major, in_ci) if version and version % 2 == 0]
    wanted = pinned or max((version for version in tested if version <= current), default=min(tested, default=current))
    return max(wanted, oldest_allowed(package))


def locate(environment: Environment) -> Path:
    """A stored task needs its own major version. For a draft, the nearest that the project allows will do."""
    wanted, oldest, found = major(environment.toolchain), options_of(environment).oldest_node, _on_this_machine()
    if fitting := [version for version in found if version == wanted or (oldest and version >= oldest)]:
        return found[min(fitting, key=lambda version: abs(version - wanted))]
    raise SetupError(f"Node.js {wanted} is needed, and is not on PATH or among those of nvm, fnm and Volta.", _INSTALL)


def installed() -> str:
    if not _on_this_machine():
        raise SetupError("Node.js is not installed.", _INSTALL)
    return ", ".join(map(str, sorted(_on_this_machine())))


def _on_this_machine() -> dict[int, Path]:
    programs = [Path(folder, "node") for folder in os.get_exec_path() if Path(folder).is_absolute()]
    for holder in (
        ".nvm/versions/node/*",
        ".local/share/fnm/node-versions/*/installation",
        ".volta/tools/image/node/*",
    ):
        programs += sorted(Path.home().glob(f"{holder}/bin/node"))
    return dict(filter(None, map(_identify, reversed(programs))))


@cache
def _identify(program: Path) -> tuple[int, Path] | None:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        asked = [str(program), "-p", "process.version + ' ' + process.execPath"]
        said = subprocess.run(asked, capture_output=True, text=True, check=True, timeout=60, cwd="/").stdout
        version, path = said.strip().split(" ", 1)
        if major(version) >= OLDEST:
            return major(version), Path(path).parent.parent
    return None


def network_settings() -> dict[str, str]:
    """A login in an address is lent only if the settings name it."""
    registry = next((os.environ[name] for name in MIRROR_VARIABLES if os.environ.get(name)), "")
    if not registry:
        with suppress(OSError):
            registry = "".join(
                re.findall(r"(?m)^registry *= *(\S+)", (Path.home() / ".npmrc").read_text(errors="replace"))[-1:]
            )
    return {"npm_config_registry": scrubbed(registry)} if registry else {}
