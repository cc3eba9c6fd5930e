"""Which Rust a commit gets, and where it is on this machine."""

import os
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.languages.rust.recipe import options_of
from fixbench.tasks.records import Environment

DEFAULT, OLDEST = 95, 70
"""Of Rust 1. It keeps old code building, so one release serves every commit that does not ask for a newer."""
MIRROR_VARIABLES = ("CARGO_HTTP_PROXY", "CARGO_HTTP_TIMEOUT", "CARGO_HTTP_MULTIPLEXING", "CARGO_NET_RETRY")
_INSTALL = "Install it with rustup, or use --sandbox docker."


def minor(version: str) -> int:
    return int(found[1]) if (found := re.search(r"\b1\.(\d{1,3})", version)) else 0


@cache
def _machine() -> tuple[str, Path] | None:
    def ask(*flags: str) -> str:
        return subprocess.run(["rustc", *flags], capture_output=True, text=True, check=True, cwd="/").stdout.strip()

    with suppress(OSError, subprocess.SubprocessError, IndexError):
        return ask("--version").split()[1], Path(ask("--print", "sysroot"))
    return None


def installed() -> str:
    if not (found := _machine()):
        raise SetupError("Rust is not installed.", _INSTALL)
    return found[0]


def locate(environment: Environment) -> Path:
    oldest = options_of(environment).oldest_rust
    if not (found := _machine()) or minor(found[0]) < minor(oldest):
        raise SetupError(f"Rust {oldest} or later is needed, and is not this machine's default.", _INSTALL)
    return found[1]


def network_settings() -> dict[str, str]:
    indexes = (name for name in os.environ if re.fullmatch(r"CARGO_REGISTRIES_\w+_INDEX", name))
    return {name: os.environ[name] for name in (*MIRROR_VARIABLES, *indexes) if name in os.environ}
