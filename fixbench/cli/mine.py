from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, exit_on_faults, pool_options, say, say_next
from fixbench.errors import FixbenchError, InputError
from fixbench.text import counted, printable

if TYPE_CHECKING:
    from fixbench.tasks.records import Funnel


def command(
    context: typer.Context,
    repos: Annotated[list[str] | None, typer.Argument(metavar="REPO...", help="A path (bare too) or a URL.")] = None,
    output: options.Output = None,
    repos_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Repositories, one a line.")] = None,
    name: options.RepoName = None,
    rev: Annotated[str, typer.Option(metavar="REV", help="The branch, tag, commit or A..B range to mine.")] = "HEAD",
    path: Annotated[str, typer.Option(metavar="DIR", help="Only fixes to source below this folder.")] = "",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only commits from this day on.")] = None,
    max_per_repo: Annotated[int | None, typer.Option(min=1, help="Stop at this many tasks, newest first.")] = None,
    message_regex: Annotated[str | None, typer.Option(metavar="RE", help="What a fix's message must match.")] = None,
    commit: Annotated[
        list[str] | None,
        typer.Option(metavar="SHA", help="Only this commit, whatever its message and size. Repeatable."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of red and of green.")] = 3,
    scope: Annotated[Literal["near", "all"], typer.Option(help="The tests near the fix, or the whole suite.")] = "near",
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on when the first candidates all fail in the same way.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the candidates, and run nothing.")] = False,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Find fixes that change tests, and prove each red before and green after."""
    from fixbench.miner.history import Filters
    from fixbench.miner.mining import MineOptions, histories, mine
    from fixbench.miner.origin import read_repos_file
    from fixbench.progress import on_stderr
    from fixbench.tasks.selection import parse_moment

    listed = [("", repo) for repo in repos or []] + (read_repos_file(repos_file) if repos_file else [])
    if repos_file and not listed:
        raise InputError(
            f"{repos_file} names no repository.", "Write a path or a URL on each line. # begins a comment."
        )
    if not listed:
        raise InputError("No repository was named.", "Try `fixbench mine .` in a clone.")
    if name and len(listed) > 1:
        raise InputError("--name fits one repository.", "Mine them one at a time, into the same set.")
    filters = Filters(rev, path, parse_moment("--since", since) if since else None, message_regex, commit or ())
    chosen = MineOptions(filters, name, max_per_repo, repeats, scope, keep_going)
    pool = pool_options(context, sandbox, jobs, timeout, cluster)
    if dry_run:
        faults = []
        for history in histories(listed, chosen, pool.settings, on_stderr()):
            if isinstance(history, FixbenchError):
                faults.append(history)
                continue
            for found in history.scan.candidates:
                day = found.commit.date[:10] or "undated"
                print(history.origin.name, found.commit.id, day, printable(found.commit.subject))
            on_stderr().say(f"{len(history.scan.candidates):,} candidates among {history.scan.commits:,} commits")
        return exit_on_faults(faults)

    output = output or default_output("sets", repos_file.stem if repos_file else name or listed[0][1])
    mined = mine(listed, output, chosen, pool, on_stderr())
    for repo, funnel in mined.funnel.items():
        print_funnel(repo, funnel)
        if repo in mined.advice:
            say(f"\n{mined.advice[repo]}")
    if any(funnel.tasks for funnel in mined.funnel.values()):
        say_validity(output)
    elif any(funnel.rejections for funnel in mined.funnel.values()):
        on_stderr().say(f"\nNo task was found. {output / 'rejected.jsonl'} says why for each candidate.")
    exit_on_faults(mined.faults)


def say_validity(output: Path) -> None:
    from fixbench.tasks.sets import open_set
    from fixbench.tasks.validity import validity, validity_counts

    tasks = open_set(output).tasks
    say(f"\nThe set has {counted(len(tasks), 'task')}: {validity_counts(tasks)}.")
    if any(validity(task) == "unaudited" for task in tasks):
        say_next(output, "audit", output, "-o", output)
    elif any(task.is_valid for task in tasks):
        say_next(output, "select", output, "--valid")
    else:
        say_next(output, "show", output)


def print_funnel(repo: str, funnel: "Funnel") -> None:
    def parts(counts: dict[str, int]) -> str:
        ranked = sorted(counts.items(), key=lambda item: -item[1])
        return f" ({', '.join(f'{count:,} {name}' for name, count in ranked)})" if counts else ""

    tasks, rejected = sum(funnel.tasks.values()), sum(funnel.rejections.values())
    print(f"\n{repo}")
    print(f"{funnel.commits:>9,} commits")
    print(f"{funnel.candidates:>9,} candidates")
    print(f"{tasks:>9,} tasks{parts(funnel.tasks)}")
    print(f"{rejected:>9,} rejected{parts(funnel.rejections)}")
    if funnel.errors:
        print(f"{funnel.errors:>9,} errors, tried again by the same command")
    if untried := funnel.candidates - tasks - rejected - funnel.errors:
        print(f"{untried:>9,} not tried")
