"""The cache as a whole: who is using it, what it holds, and removing that."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from fixbench.environments.store import Environments
from fixbench.errors import InputError, SetupError
from fixbench.sandbox import BACK_ENDS, open_backend
from fixbench.sandbox.backend import Backend
from fixbench.sandbox.folders import folder_size, remove_folder
from fixbench.settings import Settings
from fixbench.tasks.mirror import Mirror


def _lock_file(cache: Path) -> IO[bytes]:
    try:
        cache.mkdir(parents=True, exist_ok=True)
        return (cache / "use.lock").open("a+b")
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise SetupError(
            f"Cannot write to the cache {cache}: {error.strerror}.", "Set FIXBENCH_CACHE to a folder of yours."
        ) from None


def hold(cache: Path) -> IO[bytes]:
    """Keep `clean` away until the file is closed, or this process ends."""
    file = _lock_file(cache)
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


@contextmanager
def alone(cache: Path) -> Iterator[None]:
    """Be the cache's only user. Others who start meanwhile wait."""
    with _lock_file(cache) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another fixbench is using {cache}.", "Wait for it to end; nothing was removed."
            ) from None
        yield


@dataclass(frozen=True)
class Item:
    kind: str
    """A back end's name, or `mirror`."""
    name: str
    size: int


@dataclass(frozen=True)
class Contents:
    environments: list[Item] = field(default_factory=list)
    mirrors: list[Item] = field(default_factory=list)
    backends: list[Backend] = field(default_factory=list)
    unreachable: list[SetupError] = field(default_factory=list)
    """Why an engine that holds some of this cache's images could not be asked."""


def contents(cache: Path, settings: Settings) -> Contents:
    found = Contents()
    for name in BACK_ENDS:
        if not (cache / "environments" / name).is_dir():
            continue
        try:
            backend = open_backend(name, cache, settings)
        except SetupError as error:
            if (cache / "layers" / name).is_dir():
                found.environments.append(Item(name, "all environments", folder_size(cache / "layers" / name)))
            else:
                found.unreachable.append(error)
            continue
        found.backends.append(backend)
        for entry in Environments(backend, cache, settings, lambda _: None).entries():
            recipe = entry.environment
            what = f"{entry.repo} {recipe.key[:8]}" if entry.repo else "shared tools"
            what = f"agent {entry.repo}" if entry.layer else f"{what} ({recipe.language} {recipe.toolchain})"
            found.environments.append(Item(name, what, entry.layer_bytes or backend.size(entry.snapshot)))
    for path in sorted(cache.glob("mirrors/*.git")):
        found.mirrors.append(Item("mirror", path.stem.replace("__", "/", 1), folder_size(path)))
    return found


def remove(cache: Path, found: Contents, *, mirrors: bool) -> None:
    """Only folders that fixbench names are touched, since FIXBENCH_CACHE may hold other things too."""
    for backend in found.backends:
        backend.clean()
    for name in {backend.name for backend in found.backends} | {item.kind for item in found.environments}:
        remove_folder(cache / "layers" / name)
        remove_folder(cache / "environments" / name)
    for folder in cache.glob(f"toolchains/{'[0-9a-f]' * 20}"):
        remove_folder(folder)
    for item in found.mirrors if mirrors else []:
        mirror = Mirror(cache, item.name)
        with mirror.lock:
            remove_folder(mirror.path)
