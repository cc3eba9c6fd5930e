"""What is usable on this machine. Nothing is downloaded, and no model is called."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fixbench.environments.cache import hold
from fixbench.errors import FixbenchError, SetupError
from fixbench.languages.registry import LANGUAGES
from fixbench.sandbox import BACK_ENDS, open_backend
from fixbench.sandbox.backend import Backend, Snapshot
from fixbench.settings import Settings
from fixbench.tasks.tree import File

_OLDEST_GIT = (2, 32)
_LEAST_FREE_BYTES = 5e9


@dataclass(frozen=True)
class Finding:
    name: str
    usable: bool
    detail: str
    remedy: str = ""
    tried: bool = True
    """False for a back end that answers, but in which no sandbox could be started to prove it."""

    @classmethod
    def of(cls, name: str, error: FixbenchError) -> "Finding":
        return cls(name, False, error.message, error.remedy)


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    backend: Finding | None
    """The safest back end in which code can run. None if nothing can."""


def diagnose(cache: Path, settings: Settings) -> Diagnosis:
    basics, toolchains = [_git(), _cache(cache)], list(_toolchains())
    has_toolchain = any(finding.usable for finding in toolchains)
    back_ends = [_back_end(name, settings, has_toolchain) for name in BACK_ENDS]
    usable = [finding for finding in back_ends if finding.usable and all(basic.usable for basic in basics)]
    return Diagnosis([*basics, *back_ends, *toolchains], usable[0] if usable else None)


def _git() -> Finding:
    remedy = f"Install git {'.'.join(map(str, _OLDEST_GIT))} or later."
    if not shutil.which("git"):
        return Finding("git", False, "git is not installed.", remedy)
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout.strip()
    recent = tuple(map(int, re.findall(r"\d+", said)[:2])) >= _OLDEST_GIT
    return Finding("git", recent, said, "" if recent else remedy)


def _cache(cache: Path) -> Finding:
    try:
        with closing(hold(cache)):
            free = shutil.disk_usage(cache).free
    except FixbenchError as error:
        return Finding.of("cache", error)
    remedy = "That is little. See `fixbench clean`, or set FIXBENCH_CACHE." if free < _LEAST_FREE_BYTES else ""
    return Finding("cache", True, f"{cache}, with {free / 1e9:,.1f} GB free", remedy)


def _back_end(name: str, settings: Settings, has_toolchain: bool) -> Finding:
    # With a cache of its own, all that the trial makes can be removed, and nothing else is.
    with tempfile.TemporaryDirectory(prefix="fixbench-") as cache:
        try:
            backend = open_backend(name, Path(cache), settings)
            if not (backend.installs_packages or has_toolchain):
                raise SetupError("It uses this machine's toolchains, and there is none.", "Install one; see below.")
            snapshot = backend.layer_at_hand()
        except FixbenchError as error:
            return Finding.of(name, error)
        if snapshot is None:
            detail = "The engine answers, but has no image to start a sandbox from."
            return Finding(
                name, True, detail, "To try it, run `docker pull python:3.13`, then this again.", tried=False
            )
        try:
            _try(backend, snapshot)
        except (FixbenchError, OSError) as error:
            detail = f"A sandbox does not work: {getattr(error, 'message', error)}"
            return Finding(
                name,
                False,
                detail,
                "Mend that, or name another back end with --sandbox: `auto` does not skip this one.",
            )
    return Finding(name, True, f"{'isolates nothing' if name == 'host' else 'isolates'}; {_bounds(backend)}")


def _try(backend: Backend, parent: Snapshot) -> None:
    """Prepare and run as real work does, with the same options: store a program, then copy it to scratch and run it."""
    try:
        with backend.prepare(parent) as (sandbox, snapshot):
            sandbox.script('mkdir -p "$1"', sandbox.env)
            sandbox.put(sandbox.env, {"trial": File(b"#!/bin/sh\n")})
        with closing(backend.start(snapshot)) as sandbox:
            sandbox.script('cp "$1/trial" "$2" && chmod +x "$2/trial" && "$2/trial"', sandbox.env, sandbox.work)
    finally:
        backend.clean()


def _bounds(backend: Backend) -> str:
    unbounded = [name.removesuffix("_mb") for name, limit in backend.enforced().items() if limit is None]
    return f"no limit on {', '.join(unbounded)}" if unbounded else "every limit holds"


def _toolchains() -> Iterator[Finding]:
    for name, language in LANGUAGES.items():
        try:
            if language.builder.installed:
                yield Finding(name, True, f"{language.builder.installed()}, for bubblewrap and host")
        except FixbenchError as error:
            yield Finding.of(name, error)
