"""What the commands do alike."""

import json
import re
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from fixbench import log
from fixbench.errors import FixbenchError, InputError
from fixbench.text import printable

if TYPE_CHECKING:
    from fixbench.grading.pool import PoolOptions
    from fixbench.loop.run.filling import RunContext
    from fixbench.models import Price

_MOST_FAULTS = 20


def parse_pairs(values: list[str] | None, flag: str, shape: str = "NAME=PATH") -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values or []:
        name, equals, rest = value.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} {value!r} is not understood.", f"Write it as {flag} {shape}.")
        if pairs.setdefault(name, rest) != rest:
            raise InputError(f"{flag} gives {name} twice.", "Give it once.")
    return pairs


def parse_params(values: list[str] | None) -> dict[str, Any]:
    return {name: _value(text) for name, text in parse_pairs(values, "--param", "K=V").items()}


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def parse_price(text: str) -> "Price":
    from fixbench.settings import rates_in

    try:
        rates = rates_in(text)
        if not (2 <= len(rates) <= 4 and all(0 <= rate < 1e6 for rate in rates)):
            raise ValueError
    except ValueError:
        raise InputError(
            f"--price {text!r} is not understood.", "Write dollars per million tokens, like 3,15."
        ) from None
    return price_of(rates, f"--price {text!r}")


def price_of(rates: Sequence[float], named: str) -> "Price":
    from fixbench.models import Price

    price = Price(*rates)
    if (price.cached or 0) > price.input or (price.cache_write or 0) > price.input * 10:
        raise InputError(
            f"{named} makes the cache far dearer than other input.", "Write decimals with a point, like 0.2,0.6."
        )
    return price


def is_typed(context: typer.Context, flag: str) -> bool:
    """Whether it is on the command line, and not a default or from the settings file."""
    return getattr(context.get_parameter_source(flag), "name", "") == "COMMANDLINE"


def default_output(kind: str, *parts: str | Path) -> Path:
    """`sets/...` or `runs/...`, named after what goes in, so that the same command finds it again."""
    names = [Path(str(part).rstrip("/")).absolute().name.removesuffix(".git").removesuffix(".jsonl") for part in parts]
    return Path(kind) / re.sub(r"[^\w.-]+", "-", "-".join(names)).strip("-.")[:120]


def say(message: str) -> None:
    """For the person, beside the results: it goes to stderr."""
    print(printable(message), file=sys.stderr)


def say_next(written: Path, *command: str | Path) -> None:
    say(f"\nWrote {written}. Next: fixbench {shlex.join(map(str, command))}")


def pool_options(
    context: typer.Context, sandbox: str, jobs: int | None, timeout: float, cluster: str | None = None
) -> "PoolOptions":
    from fixbench.grading.pool import PoolOptions
    from fixbench.settings import Settings

    return PoolOptions(sandbox, jobs or 0, timeout, context.obj or Settings(), cluster)


def exit_on_faults(faults: Sequence[FixbenchError]) -> None:
    """Say each different fault once. Bad input outranks unfinished work, since trying again will not mend it."""
    for fault in {str(fault): fault for fault in faults}.values():
        log.note("a fault", fault)
    counts = Counter(str(fault) for fault in faults)
    for text, count in list(counts.items())[:_MOST_FAULTS]:
        say(f"error{f' ({count} times)' if count > 1 else ''}: {text}")
    if len(counts) > _MOST_FAULTS:
        say(f"... and {len(counts) - _MOST_FAULTS} more")
    if faults:
        raise typer.Exit(min(fault.exit_code for fault in faults))


def run_context_of(
    context: typer.Context,
    sandbox: str,
    jobs: int | None,
    timeout: float,
    repo_paths: list[str] | None,
    cluster: str | None = None,
) -> "RunContext":
    from fixbench.loop.run.filling import RunContext
    from fixbench.progress import on_stderr

    return RunContext(
        pool_options(context, sandbox, jobs, timeout, cluster), parse_pairs(repo_paths, "--repo-path"), on_stderr()
    )


def end_run(output: Path, faults: Sequence[FixbenchError], runs: Sequence[Path] = ()) -> None:
    """`runs` are those of `output` to report on. By default, all."""
    from fixbench.report import print_report

    print_report(runs or [output])
    say_next(output, "report", output, "--html", output / "report.html")
    exit_on_faults(faults)
