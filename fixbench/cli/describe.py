"""`fixbench describe`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import (
    default_output,
    exit_on_faults,
    parse_pairs,
    pool_options,
    say,
    say_next,
)
from fixbench.cli.models import named_models
from fixbench.errors import InputError
from fixbench.text import counted, printable

if TYPE_CHECKING:
    from fixbench.audit.describing import Described

_STATEMENT_FLAGS = ("statement_leaks_fix", "vague_statement")


def command(
    context: typer.Context,
    task_set: options.Set,
    source: Annotated[
        Literal["commit", "failure", "issue", "model", "file"],
        typer.Option("--from", help="Where the statements come from."),
    ],
    output: options.Output = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Rows of instance_id and problem_statement.")
    ] = None,
    api_url: Annotated[str | None, typer.Option(metavar="URL", help="The API of your own GitHub or GitLab.")] = None,
    token_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the API's token.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Who writes the reports, named as for evaluate.")
    ] = None,
    base_url: options.BaseUrl = None,
    temperature: options.Temperature = None,
    max_tokens: options.MaxTokens = None,
    seed: options.Seed = None,
    param: options.Params = None,
    model_jobs: options.ModelJobs = 8,
    model_timeout: options.ModelTimeout = 600,
    price: options.Price = None,
    max_cost: options.MaxCost = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Give tasks better statements, and keep the old ones."""
    from fixbench.audit.describing import Source, describe_set, from_commit
    from fixbench.audit.from_failure import failure_source
    from fixbench.audit.from_file import file_source
    from fixbench.audit.from_model import model_source
    from fixbench.audit.issues import issue_source
    from fixbench.progress import on_stderr
    from fixbench.settings import cache_folder
    from fixbench.tasks.sets import open_set
    from fixbench.tasks.sources import Sources
    from fixbench.workers.opening import open_workers

    _require_own_flags(source, file=file, model=model)
    opened, progress = open_set(task_set), on_stderr()
    if not any(task.expected == "patch" for task in opened.tasks):
        raise InputError(f"{task_set} has no mined tasks.", "Describe a set that `fixbench mine` wrote, then derive.")
    sources = Sources(cache_folder(), parse_pairs(repo_path, "--repo-path"))
    output = output or default_output("sets", task_set, source)
    with ExitStack() as stack:
        table: dict[str, Callable[[], Source]] = {
            "commit": lambda: Source(from_commit),
            "failure": lambda: failure_source(
                stack.enter_context(open_workers(pool_options(context, sandbox, jobs, timeout, cluster), progress))
            ),
            "issue": lambda: stack.enter_context(issue_source(opened.tasks, api_url, token_variable, progress)),
            "model": lambda: model_source(named_models(context, [str(model)])[str(model)], model_jobs, max_cost),
            "file": lambda: file_source(Path(file or ""), opened),
        }
        described = describe_set(opened, output, source, table[source](), sources, progress)
    _print_summary(described, source, len(opened.tasks))
    if described.faults:
        say(f"\nWrote {output}. Run the same command again for the tasks that met an error.")
    else:
        say_next(output, *(("select", output, "--valid") if _audited(described) else ("audit", output, "-o", output)))
    exit_on_faults(described.faults)


def _require_own_flags(source: str, **values: object) -> None:
    """`values` has the flag that each source needs, which is named after it."""
    for name, value in values.items():
        if value is None and name == source:
            raise InputError(f"--from {name} needs --{name}.", f"Add --{name} {name.upper()}.")
        if value is not None and name != source:
            raise InputError(f"--from {source} does not use --{name}.", f"Drop it, or use --from {name}.")


def _audited(described: "Described") -> bool:
    return all(task.is_audited for task in described.tasks)


def _print_summary(described: "Described", source: str, total: int) -> None:
    print(f"Described {len(described.given):,} of {counted(total, 'task')} from {source}.")
    for flag in _STATEMENT_FLAGS:
        if ids := [task.instance_id for task in described.given if flag in task.flags]:
            print(f"{len(ids):>6,} flagged {flag}, such as {ids[0]}")
    for warning, ids in described.warnings.items():
        print(f"{len(ids):>6,} {warning}, such as {ids[0]}")
    if described.kept:
        print(f"{counted(total - len(described.given), 'task')} kept the old statement:")
    for reason, ids in described.kept.items():
        print(printable(f"{len(ids):>6,} {reason}, such as {ids[0]}"))
    if empty := sum(not task.is_stated for task in described.tasks):
        print(f"Still without a statement, and so left out by `evaluate`: {empty:,}. Try another --from.")
