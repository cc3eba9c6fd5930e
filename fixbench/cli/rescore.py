from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, end_run, run_context_of


def command(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run that `evaluate` wrote.")],
    output: options.Output = None,
    task_set: Annotated[str | None, typer.Option("--set", metavar="SET", help="Where its set is now.")] = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: Annotated[
        float | None, typer.Option(min=1, metavar="S", help="Seconds for one test run. [default: the run's]")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Put a run's saved replies through today's parser and applier. No model is called."""
    from fixbench.loop.evaluation import rescore
    from fixbench.tasks.runs import read_info

    timeout = timeout or read_info(run).limits.get("timeout_s") or options.DEFAULT_TIMEOUT
    output = output or default_output("runs", run, "rescored")
    end_run(output, rescore(run, task_set, output, run_context_of(context, sandbox, jobs, timeout, repo_path, cluster)))
