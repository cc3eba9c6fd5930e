"""Which Go a commit gets, and where it is on this machine."""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.text import last_words

DEFAULT = "1.26"
"""Go keeps old code building, so one release serves every commit that does not ask for a newer."""
_LATEST_PATCH = {"1.27": "1.27.3"}
NETWORK = ("GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOINSECURE", "GOVCS", "GOAUTH")
_INSTALL = "Install Go and put it on PATH, or use --sandbox docker."


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", re.sub(r"(rc|beta).*", "", version))))[:3]


def minor(version: str) -> str:
    return ".".join(map(str, numbers(version)[:2]))


def _go(*args: str, toolchain: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"GOTOOLCHAIN": toolchain, "GOWORK": "off"}
    return subprocess.run(["go", *args], env=env, cwd="/", capture_output=True, text=True, check=False)


@cache
def _machine() -> dict[str, str]:
    if not shutil.which("go"):
        return {}
    done = _go("env", "-json", toolchain="local")
    return {} if done.returncode else dict(json.loads(done.stdout))


def network_settings() -> dict[str, str]:
    """From `go env`, since `go env -w` keeps them in a file."""
    known = {**os.environ, **_machine()}
    return {name: known[name] for name in NETWORK if known.get(name)}


def installed() -> str:
    if not _machine():
        raise SetupError("Go is not installed.", _INSTALL)
    return _machine().get("GOVERSION", "").removeprefix("go")


@cache
def locate(needed: str, *, exactly: bool = False) -> Path:
    """This machine's Go or, when that is too old or not `exactly` the one, the one that it downloads."""
    wanted = numbers(needed)

    def fits(version: str) -> bool:
        return numbers(version)[: len(wanted)] == wanted if exactly else numbers(version) >= wanted

    if fits(installed()):
        return Path(_machine()["GOROOT"])
    # A downloaded set chooses this text, and the go command runs whatever program on PATH it names.
    if not re.fullmatch(r"\d+(\.\d+){1,2}((rc|beta)\d+)?", needed):
        raise SetupError(f"{needed!r} is not a version of Go.", "Set `toolchain` for the repository.")
    release = max(_LATEST_PATCH.get(minor(needed), f"{minor(needed)}.0"), needed, key=numbers)
    done = _go("env", "GOVERSION", "GOROOT", toolchain=f"go{release if fits(release) else needed}")
    if done.returncode or not fits(done.stdout.partition("\n")[0]):
        need = f"`toolchain` asks for Go {needed}" if exactly else f"Go {needed} or later is needed"
        raise SetupError(
            f"{need}, and this machine's Go {installed()} could not fetch it. {last_words(done.stderr, 2)}",
            "Install that Go and put it first on PATH, or use --sandbox docker.",
        )
    return Path(done.stdout.splitlines()[1])
