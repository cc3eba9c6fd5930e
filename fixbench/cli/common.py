"""What the commands do alike."""

import re
import shlex
import sys
from pathlib import Path

from fixbench.errors import InputError
from fixbench.text import printable


def parse_pairs(values: list[str] | None, flag: str, shape: str = "NAME=PATH") -> dict[str, str]:
    pairs = {}
    for value in values or []:
        name, equals, rest = value.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} {value!r} is not understood.", f"Write it as {flag} {shape}.")
        pairs[name] = rest
    return pairs


def default_output(kind: str, *parts: str | Path) -> Path:
    """`sets/...` or `runs/...`, named after what goes in, so that the same command finds it again."""
    names = [Path(str(part).rstrip("/")).absolute().name.removesuffix(".git").removesuffix(".jsonl") for part in parts]
    return Path(kind) / re.sub(r"[^\w.-]+", "-", "-".join(names)).strip("-.")[:120]


def say(message: str) -> None:
    """For the person, beside the results: it goes to stderr."""
    print(printable(message), file=sys.stderr)


def say_next(written: Path, *command: str | Path) -> None:
    say(f"\nWrote {written}. Next: fixbench {shlex.join(map(str, command))}")
