"""`fixbench select`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from fixbench.cli.options import Output, RepoPaths


def command(
    sets: Annotated[list[str], typer.Argument(metavar="SET...", help="The sets to choose from.")],
    output: Output = None,
    max_chars: Annotated[int | None, typer.Option(min=0, metavar="N", help="Most characters of source shown.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Fixes of this day (UTC) or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Fixes of this day (UTC) or earlier.")] = None,
    repo: Annotated[list[str] | None, typer.Option(metavar="OWNER/NAME", help="Only this one. Repeatable.")] = None,
    license: Annotated[list[str] | None, typer.Option(metavar="SPDX", help="Only this licence. Repeatable.")] = None,
    failure_kind: Annotated[Literal["assertion", "compile"] | None, typer.Option(help="How the bug shows.")] = None,
    without: Annotated[list[str] | None, typer.Option(metavar="FLAG", help="Drop tasks with it. Repeatable.")] = None,
    valid: Annotated[bool, typer.Option("--valid", help="Only tasks that `audit` found valid.")] = False,
    exclude: Annotated[list[str] | None, typer.Option(metavar="SET", help="Drop its fixes. Repeatable.")] = None,
    held_out: Annotated[
        list[str] | None, typer.Option(metavar="SET", help="Drop its fixes, and tasks that show one. Repeatable.")
    ] = None,
    max_per_repo: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Then keep the newest N of each.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Then draw N at random.")] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The seed of --sample.")] = 0,
    repo_path: RepoPaths = None,
) -> None:
    """Filter, merge and sample task sets."""
    from fixbench.cli.common import default_output, parse_pairs, say, say_next
    from fixbench.errors import InputError
    from fixbench.settings import cache_folder
    from fixbench.tasks.held_out import showing_fixes
    from fixbench.tasks.saving import save_tasks, united
    from fixbench.tasks.selection import UNAUDITED, UNPROVEN_PARENT, Selection, select
    from fixbench.tasks.sets import open_set, set_hash
    from fixbench.tasks.sources import Sources
    from fixbench.text import counted

    if output and any(Path(location).resolve() == output.resolve() for location in sets):
        raise InputError(f"{output} is both read and written, and a set only ever grows.", "Choose another -o.")
    origins = [open_set(location) for location in sets]
    tasks = united(origins)
    tests = [open_set(location) for location in held_out or ()]
    fixes = [task for task_set in tests for task in task_set.tasks]
    sources = Sources(cache_folder(), parse_pairs(repo_path, "--repo-path"))
    wanted = Selection(
        max_chars=max_chars,
        since=since,
        until=until,
        repos=repo or (),
        licenses=license or (),
        failure_kind=failure_kind,
        without=without or (),
        exclude=[task for location in exclude or () for task in open_set(location).tasks],
        valid=valid,
        spoilers=partial(showing_fixes, fixes, [*tests, *origins], sources) if tests else None,
        max_per_repo=max_per_repo,
        sample=sample,
        seed=seed,
    )
    chosen, removed = select(tasks, wanted)
    for flag, count in removed.items():
        say(f"{flag} removed {count:,}")
    remedy = "Filter less."
    if UNPROVEN_PARENT in removed:
        remedy = "A derived task stays only if its parent is valid and in one of the sets. Name that set too."
    if UNAUDITED in removed:
        remedy = "A task is not valid until it is audited. Run `fixbench audit SET`, and select from what it writes."
    if chosen and removed.keys() & {UNAUDITED, UNPROVEN_PARENT}:
        say(remedy)
    if not chosen:
        raise InputError(f"None of {counted(len(tasks), 'task')} is left, so nothing was written.", remedy)
    if sample and len(chosen) < sample:
        say(f"warning: --sample {sample} had only {counted(len(chosen), 'task')} to draw from.")
    # Named after its tasks, so that another selection does not grow this one by accident.
    output = output or default_output("sets", sets[0], set_hash(chosen)[:6])
    added = save_tasks(output, chosen, origins)
    print(f"Selected {len(chosen):,} of {counted(len(tasks), 'task')}; {added:,} new in {output}.")
    say_next(output, "check", output)
