from typing import Annotated

import typer

from fixbench.cli.common import exit_on_faults, say
from fixbench.text import counted, printable


def command(
    context: typer.Context,
    mirrors: Annotated[bool, typer.Option("--mirrors", help="Remove the copies of repositories too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the disk use, and remove nothing.")] = False,
) -> None:
    """Show disk use by environment, and remove the environments. They are built again when needed."""
    from contextlib import nullcontext

    from fixbench.environments.cache import alone, contents, remove
    from fixbench.settings import Settings, cache_folder

    cache = cache_folder()
    if not cache.is_dir():
        print(f"There is nothing in {cache}.")
        return
    with nullcontext() if dry_run else alone(cache):
        found = contents(cache, context.obj or Settings())
        for item in sorted(found.environments, key=lambda item: (item.kind, item.name)) + found.mirrors:
            print(printable(f"{_megabytes(item.size):>11}  {item.kind:<10}  {item.name}"))
        if not dry_run:
            remove(cache, found, mirrors=mirrors)
    gone = found.environments + (found.mirrors if mirrors else [])
    what = counted(len(found.environments), "environment") + (f" and {counted(len(found.mirrors), 'mirror')}" * mirrors)
    print(f"{'Would remove' if dry_run else 'Removed'} {what} of {cache}: {_megabytes(sum(i.size for i in gone))}.")
    if found.mirrors and not mirrors:
        say("Mirrors are kept, since one may be the last copy of what a set starts from. --mirrors removes them.")
    if (cache / "uses").is_dir():
        say("uses/ is always kept: it counts how often each held-out set has been used.")
    for fault in found.unreachable:
        fault.message = f"Some environments could not be looked at, and are kept. {fault.message}"
    exit_on_faults(found.unreachable)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
