"""Keywords, checked as the command line checks its flags."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fixbench.errors import FixbenchError, InputError

StrPath = str | os.PathLike[str]


def require_at_least(least: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, int | float) and value >= least):
            raise InputError(f"{name}={value!r} is out of range.", f"Give a number that is {least:g} or more.")


def listed(value: StrPath | Iterable[StrPath]) -> list[str]:
    """A lone string is one item, not its letters."""
    return [os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value)]


def places(repo_path: Mapping[str, StrPath] | None) -> dict[str, str]:
    """Folders are made absolute, since they may be used after the working folder has changed."""
    named = {name: os.fspath(place) for name, place in (repo_path or {}).items()}
    return {name: str(Path(place).absolute()) if Path(place).exists() else place for name, place in named.items()}


def raise_first(faults: Sequence[FixbenchError]) -> None:
    """The one that would give the command its exit code. The others become its notes."""
    if faults:
        first = min(faults, key=lambda fault: fault.exit_code)
        for text in dict.fromkeys(str(fault) for fault in faults if str(fault) != str(first)):
            first.add_note(f"Also: {text}")
        raise first
